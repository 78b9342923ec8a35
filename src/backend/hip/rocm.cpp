#include "backend/hip/rocm.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <vector>

#include "support/error.hpp"
#include "support/paths.hpp"

namespace gpukit::backend::hip {
namespace {

using support::fail;
using Folders = std::vector<std::string>;

#ifdef __aarch64__
constexpr auto multiarch_folder = "/usr/lib/aarch64-linux-gnu";
#else
constexpr auto multiarch_folder = "/usr/lib/x86_64-linux-gnu";
#endif

constexpr std::array supported_majors{7, 6};
constexpr int refused_major = 5;

// PyTorch brings a ROCm of its own, and two runtimes in one process would not know each other's
// memory. "" if there is none.
std::string loaded_runtime() {
  std::string found;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* result) {
        const std::string_view path = object->dlpi_name;
        if (path.find("/libamdhip64.so") == std::string_view::npos) return 0;
        *static_cast<std::string*>(result) = path;
        return 1;
      },
      &found);
  return found;
}

void add_roots(Folders& folders, const Folders& roots) {
  for (const std::string& root : roots)
    folders.insert(folders.end(), {root + "/lib", root + "/lib64"});
}

Folders usual_folders() {
  Folders folders = support::folders_in("LD_LIBRARY_PATH");
  add_roots(folders, support::folders_in("CONDA_PREFIX"));
  add_roots(folders, {"/opt/rocm"});
  add_roots(folders, support::matching("/opt", "/rocm-*"));
  folders.insert(folders.end(), {"/usr/local/lib", multiarch_folder, "/usr/lib64", "/usr/lib"});
  return folders;
}

std::string file_in(const std::string& folder, std::string_view stem, int major) {
  return support::real_path(support::format("{}/{}.so.{}", folder, stem, major));
}

// The result's path is "" if there is none.
RocmLibrary search(const Folders& folders, std::string_view stem) {
  for (const std::string& folder : folders) {
    for (const int major : supported_majors) {
      if (auto path = file_in(folder, stem, major); !path.empty()) return {std::move(path)};
    }
  }
  for (const std::string& folder : folders) {
    const std::string old = file_in(folder, "libamdhip64", refused_major);
    if (old.empty()) continue;
    fail(GPUKIT_ERROR_UNAVAILABLE,
         "{} is of ROCm 5, whose ABI is another; install ROCm 6 or 7, and set ROCM_PATH to it",
         old);
  }
  return {};
}

}  // namespace

RocmLibrary find_rocm_library(std::string_view stem) {
  if (const std::string runtime = loaded_runtime(); !runtime.empty()) {
    if (stem == "libamdhip64") return {runtime};
    // A wheel's files have no version in their names.
    const std::string folder = RocmLibrary{runtime}.folder();
    const auto files = support::matching(folder, support::format("/{}.so*", stem));
    if (!files.empty()) return {support::real_path(files.front())};
  }
  Folders tried;
  add_roots(tried, support::folders_in("ROCM_PATH"));
  if (RocmLibrary found = search(tried, stem); !found.path.empty()) return found;
  const Folders usual = usual_folders();
  if (RocmLibrary found = search(usual, stem); !found.path.empty()) return found;
  tried.insert(tried.end(), usual.begin(), usual.end());
  std::erase_if(tried, [](const std::string& folder) {
    return folder.ends_with("/lib64") && !support::exists(folder);
  });
  fail(GPUKIT_ERROR_UNAVAILABLE,
       "no ROCm: {0}.so.7 or {0}.so.6 is not in {1}; install ROCm 6 or 7, or set ROCM_PATH to it",
       stem, support::join(tried));
}

support::SharedLibrary RocmLibrary::open() const {
  try {
    return support::SharedLibrary{std::span{&path, 1}};
  } catch (const support::Error& error) {
    // The process has the system's by now, and conda's ROCm is built for a newer one.
    if (std::string_view{error.what()}.find("libstdc++") != std::string_view::npos) {
      fail(GPUKIT_ERROR_UNAVAILABLE,
           "ROCm does not load: {}; to use its own libstdc++, add {} to LD_LIBRARY_PATH",
           error.what(), folder());
    }
    fail(GPUKIT_ERROR_UNAVAILABLE,
         "ROCm does not load: {}; reinstall it, or set ROCM_PATH to another", error.what());
  }
}

void* rocm_symbol(const support::SharedLibrary& library, const char* name) {
  if (void* symbol = library.symbol(name)) return symbol;
  fail(GPUKIT_ERROR_UNAVAILABLE, "{} lacks {}; gpukit needs ROCm 6 or 7", library.path(), name);
}

}  // namespace gpukit::backend::hip
