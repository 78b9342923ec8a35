#include "backend/cpu/check/instrument.hpp"

#include <algorithm>
#include <regex>
#include <set>
#include <sstream>

#include "backend/cpu/compiler/object.hpp"

namespace gpukit::backend::cpu::check {
namespace {

Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// GCC instruments after it has begun to optimise. So the passes that would add, move or merge
// accesses are off. It sees no struct that a call takes or returns, so calls are inlined.
std::string compile_with_gcc(std::string text, const Words& options,
                             const compile::Workspace& workspace, const Make& make) {
  constexpr std::string_view noinline = "__attribute__((noinline))";
  for (std::size_t at = 0; (at = text.find(noinline, at)) != std::string::npos;) {
    text.replace(at, noinline.size(), noinline.size(), ' ');
  }
  return make(
      "kernels.o", {"-c", "-pipe", workspace.write("translated.ii", text)},
      joined(options, {"-O1", "-fsanitize=object-size", "--param=tsan-instrument-func-entry-exit=0",
                       "--param=tsan-distinguish-volatile=1", "-Wno-tsan", "-fno-builtin-memcpy",
                       "-fno-builtin-memmove", "-fno-builtin-memset", "-fno-tree-loop-im",
                       "-fno-tree-sink", "-fno-tree-cselim", "-fno-tree-dse", "-fno-thread-jumps",
                       "-fno-ipa-reference", "-fno-ipa-reference-addressable",
                       "-fno-aggressive-loop-optimizations", "-fno-delete-null-pointer-checks"}));
}

// Clang does not check the alignment of a struct that is assigned, such as a float4, but its code
// states it: "call void @llvm.memcpy.p0.p0.i64(ptr align 16 %1, ptr align 16 %2, ...), !dbg !7".
std::string with_alignment_checks(const std::string& code) {
  static const std::regex end_of_copy{R"(([(]|, )ptr align (\d+) (%[\w.]+))"};
  std::istringstream lines{code};
  std::string checked;
  for (std::string line; std::getline(lines, line); checked += line + '\n') {
    const auto place = line.find(", !dbg ");
    if (!line.starts_with("  call void @llvm.memcpy.") || place == std::string::npos) continue;
    for (std::sregex_iterator end{line.begin(), line.end(), end_of_copy}; end != decltype(end){};
         ++end) {
      if (end->str(2) == "1") continue;
      checked += support::format("  call void @gpukit_cpu_aligned(ptr {}, i64 {}, i32 {}){}\n",
                                 end->str(3), end->str(2), end->str(1) == "(" ? 1 : 0,
                                 line.substr(place, line.find(',', place + 1) - place));
    }
  }
  return checked;
}

// Clang can instrument the code as it was written, and optimise it afterwards.
std::string compile_with_clang(const std::string& text, const Words& options,
                               const compile::Workspace& workspace, const Make& make) {
  const std::string plain =
      make("plain.ll", {"-S", "-emit-llvm", workspace.write("translated.ii", text)},
           joined(options, {"-O2", "-Xclang", "-disable-llvm-passes"}));
  make("checked.bc",
       {"-c", "-emit-llvm", workspace.write("aligned.ll", with_alignment_checks(plain))},
       {"-O0", "-fPIC", "-fsanitize=thread", "-fno-sanitize-thread-func-entry-exit", "-mllvm",
        "-tsan-distinguish-volatile", "-mllvm", "-tsan-instrument-read-before-write"});
  return make("kernels.o", {"-c", workspace.path("checked.bc")},
              {"-O2", "-fPIC", "-fsanitize=local-bounds", "-ffunction-sections", "-fdata-sections",
               "-mllvm", "-enable-tail-merge=false", "-mllvm", "-simplifycfg-hoist-common=false",
               "-mllvm", "-simplifycfg-sink-common=false", "-mllvm", "-inline-threshold=10000"});
}

// Each variable has a section to itself, which moves to the end of the file and grows there.
std::string pad_variables(const std::string& bytes) {
  const Object object{bytes};
  std::set<std::uint32_t> sections;
  for (const Object::Symbol& symbol : object.symbols()) {
    if (symbol.section == SHN_UNDEF) continue;
    const bool own_section = object.section_name(symbol).ends_with(symbol.name);
    const bool global = symbol.type == STT_OBJECT && own_section &&
                        symbol.name.find("gpukit_cpu") == std::string_view::npos;
    if (symbol.type == STT_TLS || global) sections.insert(symbol.section);
  }

  const compile::Bytes file{bytes, "host compiler's output"};
  const auto table = file.get<Elf64_Ehdr>(0, "the header").e_shoff;
  std::string padded = bytes;
  for (const std::uint32_t index : sections) {
    const std::uint64_t place = table + index * sizeof(Elf64_Shdr);
    auto section = file.get<Elf64_Shdr>(place, "a section");
    const std::uint64_t padding = padding_after(section.sh_size);
    if (section.sh_type != SHT_NOBITS) {
      const auto contents = file.part(section.sh_offset, section.sh_size, "a variable").view();
      section.sh_offset = padded.size();
      padded.append(contents).append(padding, '\0');
    }
    section.sh_size += padding;
    section.sh_addralign = std::max(section.sh_addralign, granule_bytes);
    padded.replace(place, sizeof section, compile::bytes_of(section));
  }
  return padded;
}

}  // namespace

std::uint64_t padding_after(std::uint64_t size) {
  return std::clamp<std::uint64_t>(2 * size, 2 << 10, 64 << 10);
}

std::string compile_object(std::string text, const Words& options, const Words& toolkit,
                           const compile::Workspace& workspace, const Make& make) {
  Words all = joined(options, {"-fsanitize=thread,alignment,integer-divide-by-zero",
                               "-fno-optimize-sibling-calls", "-gdwarf-4", "-g1"});
  for (const std::string_view name : {"sincos", "frexp", "modf", "remquo"}) {
    for (const char* suffix : {"", "f"})
      all.push_back(support::format("-fno-builtin-{}{}", name, suffix));
  }
  if (std::ranges::count(options, "-g") != 0) all.emplace_back("-g2");
  for (const std::string& folder : joined({workspace.path("runtime")}, toolkit))
    all.push_back(support::format("-fdebug-prefix-map={}={}", folder, library_folder));
  const bool clang = text.find("gpukit_cpu_compiler_is_clang") != std::string::npos;
  std::string object =
      pad_variables(clang ? compile_with_clang(text, all, workspace, make)
                          : compile_with_gcc(std::move(text), all, workspace, make));
  workspace.write("kernels.o", object);
  return object;
}

}  // namespace gpukit::backend::cpu::check
