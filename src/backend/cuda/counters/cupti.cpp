#include "backend/cuda/counters/cupti.hpp"

#include <dlfcn.h>

#include <cupti_version.h>

#include <vector>

#include "backend/cuda/counters/dependency.hpp"
#include "backend/cuda/driver.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::backend::cuda {
namespace {

constexpr ToolkitPart cupti_part{"CUPTI", "libcupti", "cuda_cupti"};

// From CUDA 13.2 on, every function of CUPTI first starts the driver. With none, 13.2 overflows the
// stack, and later ones answer "unknown error". They are told by a function that came with 13.2.
void require_driver_for(const support::SharedLibrary& library) {
  if (library.symbol("cuptiProfilerHostGetSinglePassSets") == nullptr) return;
  std::string problem;
  try {
    if (open_driver().version_number >= 13000) return;
    problem = "the driver supports CUDA " + cu().version;
  } catch (const support::Error& error) {
    problem = error.what();
  }
  support::fail(
      GPUKIT_ERROR_UNAVAILABLE,
      "CUPTI at {} needs a GPU with a driver for CUDA 13, even to list metrics, which that "
      "of CUDA 13.1 or older does not: {}",
      library.path(), problem);
}

std::uint32_t version_of(const support::SharedLibrary& library) {
  std::uint32_t version = 0;
  const CUptiResult result =
      required_function<decltype(cuptiGetVersion)>(library, "cuptiGetVersion")(&version);
  if (result != CUPTI_SUCCESS) {
    support::fail(
        GPUKIT_ERROR_UNAVAILABLE,
        "CUPTI at {} does not start (CUptiResult {}); it needs a driver as new as its toolkit",
        library.path(), static_cast<int>(result));
  }
  return version;
}

support::SharedLibrary open_cupti() {
  const std::string path = find_toolkit_library(cupti_part);
  support::SharedLibrary library = open_toolkit_library(cupti_part, path);
  if (library.symbol("cuptiRangeProfilerEnable") == nullptr) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE,
                  "CUPTI at {} has no Range Profiler; install CUDA 12.6.2 or newer, or set "
                  "GPUKIT_CUDA_PATH to it",
                  path);
  }
  require_driver_for(library);
  version_of(library);
  // CUPTI asks the loader for this by name, which fails off its path unless it is loaded.
  const std::vector beside{path.substr(0, path.rfind('/') + 1) + "libnvperf_host.so"};
  try {
    const support::SharedLibrary metrics{beside};
  } catch (const support::Error& error) {
    support::inform("CUPTI must find libnvperf_host.so by itself: {}", error.what());
    return library;
  }
  // It opens that library again with RTLD_DEEPBIND, at which a sanitizer ends the process.
  if (dlsym(RTLD_DEFAULT, "__asan_init") != nullptr ||
      dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE,
                  "CUPTI cannot run in a program built with ASan or TSan; count in a plain build");
  }
  return library;
}

struct CuptiRefusal {
  gpukit_status status;
  const char* meaning;
};

CuptiRefusal refusal_of(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return {GPUKIT_ERROR_PERMISSION,
              "the driver keeps hardware counters for administrators; run with CAP_SYS_ADMIN, or "
              "load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0"};
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return {GPUKIT_ERROR_PERMISSION,
              "this virtual GPU may not be profiled; have profiling enabled for it on its host"};
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
    case CUPTI_ERROR_OLD_PROFILER_API_INITIALIZED:
      return {GPUKIT_ERROR_BUSY,
              "another profiler has the device's counters; run without Nsight, or pause DCGM with "
              "`dcgmi profile --pause`"};
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_INVALID_CHIP_NAME:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
      return {GPUKIT_ERROR_UNSUPPORTED,
              "this CUPTI cannot count on the device as it is set up; use another device or "
              "toolkit, or a trace, which needs no counters"};
    case CUPTI_ERROR_NOT_INITIALIZED:
      return {GPUKIT_ERROR_UNAVAILABLE,
              "CUPTI could not start; it needs libnvperf_host.so beside it, and a driver as new as "
              "its toolkit"};
    case CUPTI_ERROR_INVALID_METRIC_NAME:
      return {GPUKIT_ERROR_NOT_FOUND, "the device cannot count one of the metrics"};
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return {GPUKIT_ERROR_OUT_OF_MEMORY, "the profiler is out of memory; allow fewer ranges"};
    default: return {GPUKIT_ERROR_DRIVER, "the profiler failed"};
  }
}

}  // namespace

const Cupti& cupti() {
  static const Cupti* const table = new Cupti{open_cupti()};
  return *table;
}

void fail_cupti(CUptiResult result, const char* function) {
  const char* name = "an unknown result";
  required_function<decltype(cuptiGetResultString)>(cupti().library, "cuptiGetResultString")(result,
                                                                                             &name);
  const auto [status, meaning] = refusal_of(result);
  throw support::Error{status,
                       support::format("{} ({} returned {}, CUptiResult {})", meaning, function,
                                       name != nullptr ? name : "?", static_cast<int>(result)),
                       result};
}

Dependency::Found describe_cupti() {
  const support::SharedLibrary& library = cupti().library;
  const std::uint32_t version = version_of(library);
  // From CUDA 13 on it is the toolkit's version, and before that a count of the API's revisions.
  return {version >= 10000 ? support::format("{}.{}", version / 10000, version / 100 % 100)
                           : support::format("API {}", version),
          library.path()};
}

}  // namespace gpukit::backend::cuda
