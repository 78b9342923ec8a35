#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/gpu/device.hpp"
#include "backend/gpu/scopes.hpp"

namespace gpukit::backend::gpu {

// Copies ordinary host memory through pinned slots, on several threads. The driver does the same on
// one thread, whose memcpy is several times slower than the bus.
class Stager : support::Immovable {
 public:
  // Below this, waking the threads costs more than they save.
  static constexpr std::uint64_t smallest_copy = 4ULL << 20;

  Stager(ContextRef context, GpuDevice& device);
  ~Stager();

  [[nodiscard]] std::uint64_t threads() const;
  void set_threads(std::uint64_t threads);

  struct Job {
    CUstream stream;
    CUdeviceptr device;
    std::byte* host;
    std::uint64_t size;
    bool upload;
  };

  // Returns when the copy is complete, or false at once if the driver should do it.
  bool copy(const Job& job);

 private:
  class Lane;

  bool prepare_lanes(std::size_t count);

  ContextRef context_;
  const Driver& driver_ = context_.driver;
  GpuDevice& device_;
  std::atomic<std::uint64_t> threads_{UINT64_MAX};  // until it is set or needed

  std::mutex mutex_;  // held for a whole copy
  bool admitted_ = false;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace gpukit::backend::gpu
