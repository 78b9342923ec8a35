#include "backend/cuda/compiler/toolkit.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <sstream>

#include "support/basics.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace gpukit::backend::cuda {
namespace {

using support::exists;
using support::folders_in;
using support::matching;
using support::real_path;
using Paths = std::vector<std::string>;

#ifdef __aarch64__
constexpr std::string_view target_folder = "targets/sbsa-linux";
#else
constexpr std::string_view target_folder = "targets/x86_64-linux";
#endif

std::vector<int> majors_of(const ToolkitPart& part) {
  return part.own_major != 0 ? std::vector{part.own_major} : std::vector{13, 12};
}

bool has_header(std::span<const std::string> folders, std::string_view name) {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return exists(support::format("{}/{}", folder, name));
  });
}

// The parts that NVIDIA's wheels split a toolkit's headers into.
struct HeaderWheel {
  std::string_view prefixes;  // of its headers' names
  std::string_view sample;    // a header that it has
  std::string_view name;
  std::string_view name_in_12;
};

constexpr std::array header_wheels{
    HeaderWheel{"nv/ cuda/ cub/ thrust/", "nv/target", "nvidia-cuda-cccl", "nvidia-cuda-cccl-cu12"},
    HeaderWheel{"crt/", "crt/mma.h", "nvidia-cuda-crt", "nvidia-cuda-nvcc-cu12"},
    HeaderWheel{"curand", "curand_kernel.h", "nvidia-curand", "nvidia-curand-cu12"}};

// In the words of NVRTC, GCC and Clang.
bool says_it_lacks(std::string_view log, std::string_view prefix) {
  return std::ranges::any_of(
      std::array{"source file \"", "fatal error: ", "fatal error: '"}, [&](const char* words) {
        return log.find(support::format("{}{}", words, prefix)) != std::string_view::npos;
      });
}

// Each step does nothing once the library is found, since a cache hit waits for this search.
class Finder {
 public:
  // With `for_headers`, it stops where the library would be in a toolkit that has headers.
  explicit Finder(const ToolkitPart& part, bool for_headers = false)
      : part_(part), for_headers_(for_headers) {}

  [[nodiscard]] const std::string& found() const { return found_; }
  [[nodiscard]] const Paths& tried() const { return tried_; }

  // Returns whether GPUKIT_CUDA_PATH kept it from the usual places.
  bool search() {
    const Paths only = folders_in("GPUKIT_CUDA_PATH");
    only.empty() ? search_everywhere() : in_roots(only);
    return !only.empty();
  }

 private:
  void search_everywhere() {
    if (const std::string wheels = support::wheels_beside(); !wheels.empty()) in_roots({wheels});
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) in_roots(folders_in(variable));
    for (const auto& folder : folders_in("LD_LIBRARY_PATH")) {
      if (begin(folder)) in_folder(folder);
    }
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
      for (const auto& prefix : folders_in(variable)) {
        in_roots({prefix});
        in_matching(prefix, "/lib/python3*/site-packages/nvidia");
      }
    }
    in_roots({"/usr/local/cuda"});
    in_matching("/usr/local", "/cuda-*");
    in_roots({"/opt/cuda"});
    in_loader_cache();
    in_roots(folders_in("PYTHONPATH"));
    for (const auto& home : folders_in("HOME")) {
      in_matching(home, "/.local/lib/python3*/site-packages/nvidia");
    }
    in_matching("/usr/local/lib", "/python3*/*-packages/nvidia");
  }

  // A root is a toolkit, a conda prefix, a folder of wheels, or the library's own folder.
  void in_roots(const Paths& roots) {
    const std::string target = support::format("/{}/lib", target_folder);
    const std::string wheel = support::format("/{}/lib", part_.wheel);
    for (const auto& root : roots) {
      if (!begin(root) || !exists(root)) continue;
      for (const auto& inner : Paths{"/lib64", "/lib", target, "/extras/CUPTI/lib64", "/cu13/lib",
                                     wheel, "/nvidia/cu13/lib", "/nvidia" + wheel, ""}) {
        in_folder(root + inner);
      }
    }
  }

  bool begin(const std::string& place) {
    if (!found_.empty() || std::ranges::count(tried_, place) != 0) return false;
    tried_.push_back(place);
    return true;
  }

  void in_file(const std::string& path) {
    if (!found_.empty()) return;
    if (for_headers_) {
      if (has_header(toolkit_include_folders(path), "cuda_runtime.h")) found_ = path;
    } else if (exists(path)) {
      found_ = real_path(path);
    }
  }

  void in_folder(const std::string& folder) {
    if (!found_.empty() || !exists(folder)) return;
    for (const int major : majors_of(part_))
      in_file(support::format("{}/{}.so.{}", folder, part_.stem, major));
  }

  void in_matching(std::string_view folder, std::string_view pattern) {
    if (found_.empty()) in_roots(matching(folder, pattern));
  }

  // The loader would have to load the library to say where it is. Its cache holds whole paths,
  // between zero bytes.
  void in_loader_cache() {
    const std::string path = "/etc/ld.so.cache";
    if (!begin(path) || access(path.c_str(), R_OK) != 0) return;
    const std::string cache = support::read_file(path, 1U << 30U);
    for (const int major : majors_of(part_)) {
      const std::string name = support::format("/{}.so.{}", part_.stem, major);
      const std::size_t at = cache.find(name + '\0');
      if (at == std::string::npos) continue;
      const std::size_t start = cache.rfind('\0', at) + 1;
      in_file(cache.substr(start, at - start) + name);
    }
  }

  const ToolkitPart& part_;
  bool for_headers_;
  std::string found_;
  Paths tried_;
};

}  // namespace

std::string find_toolkit_library(const ToolkitPart& part) {
  Finder finder{part};
  const bool confined = finder.search();
  if (!finder.found().empty()) return finder.found();
  if (part.own_major != 0) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE, "{} ({}.so.{}) is not in {}; {}", part.title, part.stem,
                  part.own_major, support::join(finder.tried()), part.way_out);
  }
  support::fail(GPUKIT_ERROR_UNAVAILABLE, "{0} ({1}.so.13 or {1}.so.12) is not in {2}; {3}",
                part.title, part.stem, support::join(finder.tried()),
                !confined ? "install a CUDA toolkit, 12.4 or newer, or set CUDA_HOME to one"
                          : "set GPUKIT_CUDA_PATH to a CUDA toolkit, or unset it to search the "
                            "usual places");
}

support::SharedLibrary open_toolkit_library(const ToolkitPart& part, const std::string& path) {
  try {
    return support::SharedLibrary{std::span{&path, 1}};
  } catch (const support::Error& error) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE,
                  "{} does not load: {}; reinstall it, or set GPUKIT_CUDA_PATH to another toolkit",
                  part.title, error.what());
  }
}

void* required_symbol(const support::SharedLibrary& library, const char* name) {
  if (void* symbol = library.symbol(name)) return symbol;
  support::fail(GPUKIT_ERROR_UNAVAILABLE, "{} lacks {}; use a CUDA toolkit of 12.4 or newer",
                library.path(), name);
}

std::vector<const char*> c_strings(std::span<const std::string> texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const auto& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

std::vector<std::string> toolkit_include_folders(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/'));
  Paths folders;
  const auto add = [&](const std::string& candidate) {
    if (!exists(candidate)) return;
    std::string real = real_path(candidate);
    if (std::ranges::count(folders, real) == 0) folders.push_back(std::move(real));
  };
  // The last is for distributions, which put the library in /usr/lib/TRIPLET.
  for (const auto& inner : Paths{"/../include", support::format("/../{}/include", target_folder),
                                 "/include", "/../../include"}) {
    if (!folders.empty() || !exists(folder + inner + "/cuda_runtime.h")) continue;
    add(folder + inner);
    add(folder + inner + "/cccl");
  }
  // The wheels of CUDA 12 have a folder each.
  if (folder.ends_with("/cuda_runtime/lib") ||
      (folders.empty() && !folder.ends_with("/cu13/lib"))) {
    for (const char* wheel : {"cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand"}) {
      add(support::format("{}/../../{}/include", folder, wheel));
    }
  }
  return folders;
}

std::vector<std::string> find_toolkit_headers() {
  constexpr ToolkitPart runtime{"the CUDA runtime", "libcudart", "cuda_runtime"};
  Finder finder{runtime, true};
  finder.search();
  return finder.found().empty() ? Paths{} : toolkit_include_folders(finder.found());
}

std::string name_missing_wheel(std::string_view log, std::span<const std::string> folders) {
  for (const auto& [prefixes, sample, name, name_in_12] : header_wheels) {
    std::istringstream words{std::string{prefixes}};
    for (std::string prefix; words >> prefix;) {
      if (!says_it_lacks(log, prefix) || has_header(folders, sample)) continue;
      return support::format("the CUDA toolkit lacks {}; install the wheel {}, or for CUDA 12 {}",
                             sample, name, name_in_12);
    }
  }
  return "";
}

}  // namespace gpukit::backend::cuda
