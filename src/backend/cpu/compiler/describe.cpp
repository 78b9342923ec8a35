#include "backend/cpu/compiler/describe.hpp"

#include <algorithm>
#include <cstddef>

#include "backend/cpu/limits.hpp"
#include "backend/cpu/runtime/gpukit_cpu/abi.h"
#include "image/demangle/demangle.hpp"
#include "image/names.hpp"

namespace gpukit::backend::cpu {

namespace {

using gpukit_cpu::Entry;
using Symbol = Object::Symbol;

// Whether the source declared it, rather than the compiler or the runtime headers.
bool is_users(const Symbol& symbol) {
  const auto name = symbol.name;
  return symbol.section != SHN_UNDEF && name.find("gpukit_cpu") == std::string_view::npos &&
         !name.starts_with("_ZG") && !name.starts_with("_ZT") && name != "__tls_guard";
}

bool is_global(const Symbol& symbol) {
  const auto name = symbol.name;
  return symbol.type == STT_OBJECT && is_users(symbol) && symbol.size > 0 &&
         name.find('.') == std::string_view::npos && !name.starts_with("_ZZ") &&
         !name.starts_with("_ZSt") && !name.starts_with("_ZNSt") && name != "_ZL8warpSize";
}

// The T of gpukit_cpu::parameter<T>.
std::string type_name_in(const Symbol& symbol) {
  const std::string name = compile::demangle(symbol.name);
  const auto first = name.find('<') + 1;
  if (first == 0) return "";
  return name.substr(first, name.find_last_not_of(' ', name.size() - 2) + 1 - first);
}

// Each of the compiler's atomics but a load can be a fence too.
check::Traits traits_of(const Symbol& symbol) {
  const auto name = symbol.name;
  if (name.starts_with("__tsan_atomic") && !name.ends_with("_load")) return check::has_fences;
  if (name == "gpukit_cpu_will_swap") return check::has_swaps;
  return name == "gpukit_cpu_part_of_warp" ? check::has_masks : check::Traits{};
}

class Describer {
 public:
  Describer(const compile::Job& job, const Object& object, std::string linked)
      : job_(job), object_(object), linked_bytes_(std::move(linked)), linked_(linked_bytes_) {}

  Program run() {
    std::vector<const Symbol*> entries;
    for (const Symbol& symbol : object_.symbols()) {
      if (is_global(symbol)) add_global(symbol);
      if (is_global(symbol) || symbol.name.starts_with("_ZTV")) add_table(symbol);
      if (symbol.type == STT_OBJECT && object_.section_name(symbol) == "gpukit_cpu_entries") {
        entries.push_back(&symbol);
      }
    }
    std::ranges::sort(entries, {}, [&](const Symbol* entry) {
      const auto [name_index, position] = object_.read<Entry>(*entry).origin;
      return std::pair{name_index, position};
    });
    for (const Symbol* entry : entries) add_entry(*entry);
    compile::distinguish_overloads(program_.image.kernels);
    program_.shared_object = linked_bytes_;
    return std::move(program_);
  }

 private:
  void add_global(const Symbol& symbol) {
    program_.image.globals.push_back(compile::describe_global(symbol.name));
    program_.globals.push_back({linked_.named(symbol.name).value, symbol.size});
  }

  // Any kernel may be given the functions that a variable or a virtual table points to.
  void add_table(const Symbol& symbol) {
    for (const Symbol* used : object_.reachable_from(symbol)) {
      through_pointers_ |= traits_of(*used);
    }
  }

  void add_entry(const Symbol& entry) {
    const auto alias = [&](auto& list, std::string_view symbol) {
      const auto found = std::ranges::find(list, symbol, &compile::Symbol::symbol);
      const auto index = object_.read<Entry>(entry).origin.name_index;
      if (found == list.end() || index < 0) return;
      found->aliases.push_back(job_.kernel_names.at(static_cast<std::size_t>(index)));
    };
    if (const Symbol* variable = object_.pointee(entry, offsetof(Entry, variable))) {
      return alias(program_.image.globals, variable->name);
    }
    const Symbol& signature = pointee(entry, offsetof(Entry, signature));
    const auto symbol = pointee(signature, 0).name;
    auto& kernels = program_.image.kernels;
    if (std::ranges::find(kernels, symbol, &compile::Symbol::symbol) == kernels.end()) {
      kernels.push_back(compile::describe_kernel(symbol));
      kernels.back().parameters = parameters_of(signature, kernels.back().name);
      program_.kernels.push_back(
          facts_of(pointee(entry, offsetof(Entry, run)), kernels.back().name));
    }
    alias(kernels, symbol);
  }

  [[nodiscard]] std::vector<compile::Parameter> parameters_of(const Symbol& signature,
                                                              const std::string& kernel) const {
    std::vector<compile::Parameter> parameters;
    std::uint64_t bytes = 0;
    for (std::uint64_t at = sizeof(void*); at + sizeof(void*) < signature.size;
         at += sizeof(void*)) {
      const Symbol& symbol = pointee(signature, at);
      const auto [kind, type, size, alignment] = object_.read<gpukit_cpu::Parameter>(symbol);
      parameters.push_back({kind, type, size, type_name_in(symbol)});
      bytes = (bytes + alignment - 1) / alignment * alignment + size;
    }
    if (bytes > max_parameter_bytes) {
      support::fail(GPUKIT_ERROR_COMPILE,
                    "{}: the parameters of {} take {} bytes, more than the limit of {}; pass the "
                    "data in a buffer",
                    job_.name, kernel, bytes, max_parameter_bytes);
    }
    return parameters;
  }

  [[nodiscard]] Program::Kernel facts_of(const Symbol& run, const std::string& kernel) const {
    Program::Kernel facts{linked_.named(run.name).value, 0, max_threads_per_block, 0,
                          through_pointers_};
    std::uint64_t shared_bytes = 0;
    for (const Symbol* used : object_.reachable_from(run)) {
      if (used->type == STT_TLS && is_users(*used)) shared_bytes += used->size;
      if (used->name == "printf") facts.prints = 1;
      facts.traits |= traits_of(*used);
      if (used->name.starts_with("_ZN10gpukit_cpu12thread_limit")) {
        facts.max_threads = static_cast<std::uint16_t>(
            std::min<unsigned>(facts.max_threads, object_.read<unsigned>(*used)));
      }
    }
    if (shared_bytes > max_static_shared_bytes) {
      support::fail(GPUKIT_ERROR_COMPILE,
                    "{}: {} uses {} bytes of static shared memory, more than the limit of {}; "
                    "declare it `extern __shared__`, and give its size at the launch",
                    job_.name, kernel, shared_bytes, max_static_shared_bytes);
    }
    facts.static_shared_bytes = static_cast<std::uint32_t>(shared_bytes);
    return facts;
  }

  [[nodiscard]] const Symbol& pointee(const Symbol& symbol, std::uint64_t offset) const {
    if (const Symbol* found = object_.pointee(symbol, offset)) return *found;
    support::fail(GPUKIT_ERROR_COMPILE,
                  "{}: the host compiler's output lacks a kernel's description; remove raw options "
                  "that change how it emits code",
                  job_.name);
  }

  const compile::Job& job_;
  const Object& object_;
  std::string linked_bytes_;
  Object linked_;
  Program program_;
  check::Traits through_pointers_ = 0;
};

}  // namespace

Program describe(const compile::Job& job, const Object& object, std::string linked) {
  return Describer{job, object, std::move(linked)}.run();
}

}  // namespace gpukit::backend::cpu
