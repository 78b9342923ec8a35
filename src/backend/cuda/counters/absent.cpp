// In place of the rest of this folder, when the build has no headers for the Range Profiler.
#include "backend/counters.hpp"
#include "backend/cuda/counters/dependency.hpp"
#include "support/error.hpp"

namespace gpukit::backend {
namespace {

[[noreturn]] void refuse_counters() {
  support::fail(GPUKIT_ERROR_UNAVAILABLE,
                "this gpukit was built without CUPTI's cupti_range_profiler.h, so it has no "
                "hardware counters; rebuild it with the headers of CUDA 12.6 or newer");
}

}  // namespace

Dependency::Found cuda::describe_cupti() {
  refuse_counters();
}

Profiler& profiler() {
  refuse_counters();
}

}  // namespace gpukit::backend
