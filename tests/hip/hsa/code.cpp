// Executables, and the dispatch of their kernels.
#include <gpukit/launch.h>

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "backend/cpu/module.hpp"
#include "backend/cpu/work.hpp"
#include "backend/hip/compiler/runtime/gpukit_hip/fault_record.h"
#include "backend/hip/faults.hpp"
#include "hsa.hpp"
#include "image/names.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "twins.hpp"

using gpukit::support::format;
using hsa::give;
using hsa::ok;

namespace {

namespace backend = gpukit::backend;
namespace compile = gpukit::compile;

constexpr std::string_view blit_prefix = "__amd_rocclr_";

// A variable, or a kernel's descriptor.
struct Symbol {
  std::string name;
  std::vector<char> own_bytes;  // unless the twin has the variable
  void* address = nullptr;
  std::uint32_t size = 0;
  bool is_kernel = false;
  std::vector<compile::AmdMetadata::Argument> arguments;
  std::unique_ptr<backend::Function> twin;
  gpukit_hip::FaultRecord* fault_record = nullptr;
};

struct LoadedKernels {
  std::mutex mutex;
  std::set<const Symbol*> all;
};

LoadedKernels& loaded_kernels() {
  return gpukit::support::immortal<LoadedKernels>();
}

class Executable : gpukit::support::Immovable {
 public:
  ~Executable() {
    const std::scoped_lock lock{loaded_kernels().mutex};
    for (const auto& [name, symbol] : symbols) loaded_kernels().all.erase(&symbol);
    symbols.clear();
  }

  void load(std::string_view bytes) {
    const compile::CodeObject object{bytes};
    for (const auto& each : object.symbols) {
      if (!each.is_variable || !each.is_exported) continue;
      Symbol& symbol = symbols[std::string{each.name}];
      symbol.name = each.name;
      symbol.size = static_cast<std::uint32_t>(each.size);
      symbol.own_bytes.resize(each.size);
      if (each.offset != 0) bytes.copy(symbol.own_bytes.data(), each.size, each.offset);
      symbol.address = symbol.own_bytes.data();
    }
    for (const auto& kernel : object.kernels) {
      Symbol& symbol = symbols.at(std::string{kernel.descriptor});
      symbol.name = kernel.symbol;
      symbol.is_kernel = true;
      symbol.arguments = kernel.arguments;
      if (const auto* slot = object.find(backend::hip::fault_record_symbol))
        std::memcpy(static_cast<void*>(&symbol.fault_record), &bytes[slot->offset], slot->size);
      const std::scoped_lock lock{loaded_kernels().mutex};
      loaded_kernels().all.insert(&symbol);
    }
    if (!object.kernels.empty() && object.kernels.front().symbol.starts_with(blit_prefix)) return;
    if (const auto twin = hsa::twin_of(object)) join(object, *twin);
  }

  std::map<std::string, Symbol> symbols;

 private:
  // By their names, since vector types and int64_t are mangled in other ways.
  void join(const compile::CodeObject& object, const compile::Image& twin) {
    gpukit::support::require_running();
    module_ = backend::cpu::load(twin, false);
    std::vector<compile::Kernel> kernels;
    kernels.reserve(object.kernels.size());
    for (const auto& kernel : object.kernels)
      kernels.push_back(compile::describe_kernel(kernel.symbol));
    compile::distinguish_overloads(kernels);
    for (const compile::Kernel& kernel : kernels) {
      try {
        symbols.at(kernel.symbol + ".kd").twin =
            module_->function(compile::find_kernel(module_->kernels(), kernel.name, "", {}));
      } catch (const gpukit::support::Error&) {  // it is only for AMD's GPUs
      }
    }
    for (auto& [name, symbol] : symbols) {
      const compile::Symbol* global =
          compile::find_global(twin.globals, compile::describe_global(name).name);
      if (global != nullptr)
        symbol.address = reinterpret_cast<void*>(module_->global(global->symbol)->address);
    }
  }

  std::unique_ptr<backend::Module> module_;
};

// As gpukit_hip::fail() does on a GPU.
void report_fault(const Symbol& kernel, const std::string& what) {
  if (kernel.fault_record == nullptr || reinterpret_cast<std::uintptr_t>(kernel.fault_record) == 1)
    hsa::abort_with(format("{} trapped: {}", kernel.name, what));
  if (std::atomic_ref{kernel.fault_record->written} != 0) return;
  what.copy(kernel.fault_record->what, sizeof kernel.fault_record->what - 1);
  std::atomic_ref{kernel.fault_record->written} = 1;
}

void run_twin(const Symbol& kernel, backend::Launch launch) {
  if (!kernel.twin)
    hsa::abort_with(format("this process has not compiled the source of {}", kernel.name));
  if (!std::ranges::equal(kernel.arguments, kernel.twin->info().parameters, {},
                          &compile::AmdMetadata::Argument::size, &compile::Parameter::size)) {
    hsa::abort_with(format("the parameters of {} have other sizes on the CPU device", kernel.name));
  }
  backend::cpu::Health health;
  backend::cpu::launch_task(*kernel.twin, launch)(health);
  if (health.failed()) report_fault(kernel, gpukit::support::to_error(health.fault()).what());
}

}  // namespace

void hsa::run(const hsa_kernel_dispatch_packet_t& packet, bool is_cooperative) {
  const auto* kernel = reinterpret_cast<const Symbol*>(packet.kernel_object);
  if (const std::scoped_lock lock{loaded_kernels().mutex}; !loaded_kernels().all.contains(kernel))
    abort_with("a kernel was unloaded before its launch ran");
  std::vector<void*> values;
  values.reserve(kernel->arguments.size());
  for (const auto& argument : kernel->arguments)
    values.push_back(static_cast<char*>(packet.kernarg_address) + argument.offset);
  if (kernel->name.starts_with(blit_prefix))
    return run_blit(kernel->name.substr(blit_prefix.size()), values);

  std::uint32_t static_shared_bytes = 0;
  std::memcpy(&static_shared_bytes, kernel->own_bytes.data(), sizeof static_shared_bytes);
  run_twin(*kernel,
           {.grid = {packet.grid_size_x / packet.workgroup_size_x,
                     packet.grid_size_y / packet.workgroup_size_y,
                     packet.grid_size_z / packet.workgroup_size_z},
            .block = {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z},
            .shared_bytes = packet.group_segment_size - static_shared_bytes,
            .flags = is_cooperative ? std::uint32_t{GPUKIT_LAUNCH_COOPERATIVE} : 0,
            .values = values.data()});
}

hsa_status_t hsa_code_object_reader_create_from_memory(
    const void* code_object, std::size_t size, hsa_code_object_reader_t* code_object_reader) {
  *code_object_reader = hsa::handle_of<hsa_code_object_reader_t>(
      new std::string_view{static_cast<const char*>(code_object), size});
  return ok;
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t code_object_reader) {
  delete &hsa::object_of<std::string_view>(code_object_reader);
  return ok;
}

hsa_status_t hsa_executable_create_alt(
    hsa_profile_t /*profile*/, hsa_default_float_rounding_mode_t /*default_float_rounding_mode*/,
    const char* /*options*/, hsa_executable_t* executable) {
  *executable = hsa::handle_of<hsa_executable_t>(new Executable);
  return ok;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
  delete &hsa::object_of<Executable>(executable);
  return ok;
}

hsa_status_t hsa_executable_load_agent_code_object(
    hsa_executable_t executable, hsa_agent_t /*agent*/, hsa_code_object_reader_t code_object_reader,
    const char* /*options*/, hsa_loaded_code_object_t* /*loaded_code_object*/) {
  try {
    hsa::object_of<Executable>(executable)
        .load(hsa::object_of<std::string_view>(code_object_reader));
    return ok;
  } catch (const gpukit::support::Error& error) {
    hsa::abort_with(format("it was given code that gpukit should have refused: {}", error.what()));
  }
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char* symbol_name,
                                               const hsa_agent_t* /*agent*/,
                                               hsa_executable_symbol_t* symbol) {
  const auto& symbols = hsa::object_of<Executable>(executable).symbols;
  const auto found = symbols.find(symbol_name);
  if (found == symbols.end()) return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  *symbol = hsa::handle_of<hsa_executable_symbol_t>(&found->second);
  return ok;
}

hsa_status_t hsa_executable_iterate_symbols(
    hsa_executable_t executable,
    hsa_status_t (*callback)(hsa_executable_t, hsa_executable_symbol_t, void*), void* data) {
  for (const auto& [name, symbol] : hsa::object_of<Executable>(executable).symbols) {
    if (const hsa_status_t status =
            callback(executable, hsa::handle_of<hsa_executable_symbol_t>(&symbol), data);
        status != ok)
      return status;
  }
  return ok;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t executable_symbol,
                                            hsa_executable_symbol_info_t attribute, void* value) {
  const auto& symbol = hsa::object_of<Symbol>(executable_symbol);
  switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
      return give(value, symbol.is_kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT: return give(value, executable_symbol.handle);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS: return give(value, symbol.address);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE: return give(value, symbol.size);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST: return give(value, false);
    default: hsa::abort_with(format("it has no symbol attribute {}", +attribute));
  }
}
