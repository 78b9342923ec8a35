#include "backend/cuda/compiler/stand_ins.hpp"

#include <algorithm>
#include <array>

#include "image/lexer.hpp"
#include "support/format.hpp"

namespace gpukit::backend::cuda {
namespace {

// A source that is written for NVRTC may define for itself what the stand-ins lack. So they gain
// names only under __GPUKIT_AS_NVCC__, which is defined once a source has failed as it is.
struct Group {
  std::string_view file;
  bool implicit;  // whether a source for nvcc gets some of it with no #include
  std::array<std::string_view, 12> names;
};

constexpr std::array groups{
    Group{"gpukit_std/integers.cuh",
          true,
          {"stdint.h", "cstdint", "inttypes.h", "cinttypes", "stddef.h", "cstddef", "limits.h",
           "climits", "stdbool.h"}},
    Group{"gpukit_std/floats.cuh", true, {"float.h", "cfloat"}},
    Group{"gpukit_std/math.cuh", true, {"math.h", "cmath"}},
    Group{"gpukit_std/library.cuh",
          true,
          {"stdio.h", "cstdio", "stdlib.h", "cstdlib", "string.h", "cstring", "assert.h", "cassert",
           "sys/types.h", "time.h", "ctime"}},
    Group{"gpukit_std/cub.cuh", false, {"cub/cub.cuh"}},
    Group{"gpukit_std/iterator.cuh", false, {"iterator", "iostream", "iosfwd", "sstream"}},
    Group{"gpukit_std/algorithm.cuh", false, {"algorithm"}},
    Group{"gpukit_std/array.cuh", false, {"array"}},
    Group{"gpukit_std/bit.cuh", false, {"bit"}},
    Group{"gpukit_std/complex.cuh", false, {"complex"}},
    Group{"gpukit_std/functional.cuh", false, {"functional", "numeric"}},
    Group{"gpukit_std/tuple.cuh", false, {"tuple"}},
    Group{"gpukit_std/limits.cuh", false, {"limits"}},
    Group{"gpukit_std/traits.cuh", false, {"type_traits"}},
    Group{"gpukit_std/utility.cuh", false, {"utility", "initializer_list", "new"}},
};

struct Headers {
  Headers() {
    for (const auto& [name, text] : stand_in_files()) {
      all.push_back({std::string{name}, std::string{text}});
    }
    for (const Group& group : groups) {
      for (const std::string_view name : group.names) {
        if (name.empty()) break;
        all.push_back({std::string{name}, support::format("#include <{}>\n", group.file)});
      }
    }
  }

  std::vector<compile::Header> all;
};

// Whether `name` is one of the file's macros or typedefs.
bool defines(std::string_view file, std::string_view name) {
  compile::Lexer lexer{
      std::ranges::find(stand_in_files(), file, &support::EmbeddedFile::name)->text};
  bool in_typedef = false;
  for (compile::Token token, previous; (token = lexer.next()); previous = token) {
    if (previous == "define" && token == name) return true;
    if (in_typedef && token == ";" && previous == name) return true;
    in_typedef = token == "typedef" || (in_typedef && token != ";");
  }
  return false;
}

}  // namespace

std::span<const compile::Header> stand_in_headers() {
  return support::immortal<Headers>().all;
}

std::vector<std::string> stand_ins_missed_in(std::string_view log) {
  constexpr std::string_view opening = "error: identifier \"";
  std::vector<std::string> files;
  for (std::size_t at = 0; (at = log.find(opening, at)) != std::string_view::npos;) {
    at += opening.size();
    const std::string_view name = log.substr(at, log.find('"', at) - at);
    for (const Group& group : groups) {
      if (group.implicit && std::ranges::count(files, group.file) == 0 &&
          defines(group.file, name)) {
        files.emplace_back(group.file);
      }
    }
  }
  return files;
}

void unmark_host_functions(std::string_view path, std::string& text) {
  if (path.find("/thrust/") == std::string_view::npos) return;
  if (path.ends_with("/complex/stream.h")) text.clear();  // << and >>, which it leaves unmarked
  compile::Lexer lexer{text};
  for (compile::Token token, previous; (token = lexer.next()); previous = token) {
    if ((token != "_CCCL_HOST" && token != "__host__") || previous == "define" ||
        previous.text.starts_with("if") || previous == "(") {
      continue;
    }
    const auto at = static_cast<std::size_t>(token.text.data() - text.data());
    text.replace(at, token.text.size(), token.text.size(), ' ');
  }
}

void use_long_int64(std::string_view path, std::string& text) {
  constexpr std::array files{"/cuda/std/cstdint", "/__cuda/cstdint_prelude.h",
                             "/cuda_pipeline_helpers.h", "/cuda_awbarrier_helpers.h"};
  if (std::ranges::none_of(files, [&](const char* file) { return path.ends_with(file); })) return;
  const auto retype = [&](std::string_view name, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at + 1)) != std::string::npos;) {
      const std::size_t begin = text.rfind('\n', at) + 1;
      const auto line = std::string_view{text}.substr(begin, text.find('\n', at) - begin);
      if (line.find(name) != std::string_view::npos) text.replace(at, from.size(), to);
    }
  };
  retype("int64_t", "long long", "long");
  retype("int_fast16_t", "int16_t", "int64_t");
  retype("int_fast32_t", "int32_t", "int64_t");
  // CUDA 12 declares them in a macro. It then repeats those of the stand-ins.
  retype("int_fast##N", "int##N##_t", "int_fast##N##_t");
}

// An empty line ends each diagnostic.
std::string without_stand_in_warnings(std::string_view log) {
  std::string kept;
  while (!log.empty()) {
    const std::size_t end = log.find("\n\n");
    const std::string_view item =
        log.substr(0, end == std::string_view::npos ? std::string_view::npos : end + 2);
    log.remove_prefix(item.size());
    const bool ours = item.find("warning #47-D") != std::string_view::npos &&
                      item.find("gpukit_std/") != std::string_view::npos;
    if (!ours && !item.starts_with("Remark: The warnings can be suppressed")) kept += item;
  }
  kept.resize(kept.find_last_not_of(" \n") + 1);
  return kept;
}

}  // namespace gpukit::backend::cuda
