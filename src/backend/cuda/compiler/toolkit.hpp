// Finding the libraries and headers of a CUDA toolkit, without loading any of it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/shared_library.hpp"

namespace gpukit::backend::cuda {

struct ToolkitPart {
  std::string_view title;  // "NVRTC"
  std::string_view stem;   // "libnvrtc"
  std::string_view wheel;  // its folder in the wheels of CUDA 12: "cuda_nvrtc"
  // For a library that is released apart from the toolkit.
  int own_major = 0;
  std::string_view way_out{};
};

// The real path of the library. If GPUKIT_CUDA_PATH is set, only its folders are searched. Throws
// "unavailable", with the places tried and what to do.
std::string find_toolkit_library(const ToolkitPart& part);

// Throws "unavailable", with the loader's reason.
support::SharedLibrary open_toolkit_library(const ToolkitPart& part, const std::string& path);

// Throws "unavailable" if the library lacks it.
void* required_symbol(const support::SharedLibrary& library, const char* name);

template <class Function>
Function* required_function(const support::SharedLibrary& library, const char* name) {
  return reinterpret_cast<Function*>(required_symbol(library, name));  // NOLINT(*-reinterpret-cast)
}

// As the toolkit's functions take lists of options.
std::vector<const char*> c_strings(std::span<const std::string> texts);

// The include folders that belong with the library at `path`; none if its toolkit has no headers.
std::vector<std::string> toolkit_include_folders(const std::string& path);

// Those of the first toolkit that has headers, whether or not it has NVRTC; none if there is none.
std::vector<std::string> find_toolkit_headers();

// If a compiler's log says that it lacks a header of a part that the toolkit in `folders` lacks,
// a sentence that names the wheel to install. Else "".
std::string name_missing_wheel(std::string_view log, std::span<const std::string> folders);

}  // namespace gpukit::backend::cuda
