// Compiles a source that was written for nvcc: a whole program, or kernels that count on the types
// and headers of Linux.
//
// 1. The backend compiles the text as it is. If that works, nothing here runs.
// 2. The user's files are preprocessed and split into declarations, without the host's headers.
// 3. What the device code does not need is blanked, and the templates that launches name are added
//    to the kernel names.
// 4. The backend compiles that. While it reports errors in code that may be the host's, that code
//    is given up, and step 3 runs again.
#pragma once

#include <functional>

#include "compile/source/pre_includes.hpp"

namespace gpukit::compile {

// One run of a backend's compiler.
struct Attempt {
  Job job;
  PreIncludes first;
  // False for the text as it is. Otherwise __GPUKIT_AS_NVCC__ is defined, and `edit` is set.
  bool as_nvcc = false;
  decltype(Search::edit) edit{};
  // int64_t is to be long, in the toolkit's headers too. __GPUKIT_LONG_INT64__ is then defined.
  bool long_int64 = false;
  // Functions that lost their bodies. The attempt must fail if its image calls one.
  std::vector<std::string> bodiless{};
};

struct Toolchain {
  std::function<Result(const Attempt&)> compile;
  Search search;                             // that `compile` uses
  std::vector<std::string> toolkit_folders;  // of its headers
  // The compiler's own macros, as directives. Called only after a failure.
  std::function<std::string(const Job&)> predefined;
};

// __cplusplus and the common tests for features, as directives. The default standard is C++17.
std::string standard_macros(std::span<const std::string> options);
// The same, after a GPU compiler's `own` macros and those that NVRTC and hiprtc both have.
std::string gpu_macros(std::vector<std::string> own, std::span<const std::string> options);

Result compile_cuda_source(const Job& job, const PreIncludes& first, const Toolchain& toolchain);

}  // namespace gpukit::compile
