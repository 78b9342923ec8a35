// Finding ROCm's libraries and headers, without loading any of it.
#pragma once

#include <string>
#include <string_view>

#include "support/shared_library.hpp"

namespace gpukit::backend::hip {

struct RocmLibrary {
  std::string path;  // its real one

  [[nodiscard]] std::string folder() const { return path.substr(0, path.rfind('/')); }
  // Throws "unavailable", with the loader's reason.
  [[nodiscard]] support::SharedLibrary open() const;
};

// For a stem such as "libhiprtc": the one that the process has loaded, or else that of ROCM_PATH,
// or else the first in the usual places. Throws "unavailable", with the places tried.
RocmLibrary find_rocm_library(std::string_view stem);

// Throws "unavailable" if the library lacks it.
void* rocm_symbol(const support::SharedLibrary& library, const char* name);

}  // namespace gpukit::backend::hip
