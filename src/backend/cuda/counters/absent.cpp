// In place of the rest of this folder, when the build has no headers for the Range Profiler.
#include "backend/counters.hpp"
#include "backend/cuda/counters/dependency.hpp"
#include "support/error.hpp"

namespace gpukit::backend {
namespace {

[[noreturn]] void refuse_counters() {
  support::fail(GPUKIT_ERROR_UNAVAILABLE,
                "this gpukit was built without CUPTI's cupti_range_profiler.h, so it has no "
                "hardware counters; rebuild it with the headers of CUDA 12.6.2 or newer");
}

class NoCounters final : public Counters {
 public:
  std::string chip_of(Device& /*device*/) override { refuse_counters(); }
  std::unique_ptr<CounterSession> open(Context& /*context*/,
                                       std::span<const std::string> /*metrics*/,
                                       std::uint32_t /*max_ranges*/) override {
    refuse_counters();
  }
};

}  // namespace

Dependency::Found cuda::describe_cupti() {
  refuse_counters();
}

Counters& cuda::cupti_counters() {
  return support::immortal<NoCounters>();
}

Chip& find_chip(const std::string& /*name*/) {
  refuse_counters();
}

}  // namespace gpukit::backend
