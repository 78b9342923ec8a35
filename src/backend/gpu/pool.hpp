#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "backend/gpu/device.hpp"
#include "backend/gpu/scopes.hpp"

namespace gpukit::backend::gpu {

// A context's own stream-ordered pool, so that its settings touch no other library's. The core
// frees only what is idle, so the pool's stream never has anything to wait for.
class Pool : support::Immovable {
 public:
  Pool(ContextRef context, const GpuDevice& device) : context_(context), device_(device) {}
  ~Pool();

  CUdeviceptr allocate(std::uint64_t size);
  void free(CUdeviceptr address) noexcept;

  std::uint64_t idle_bytes();
  void trim(std::uint64_t keep_bytes);
  // Enabling peer access between contexts does not cover pool memory.
  void open_to(CUdevice peer);

 private:
  void start();

  ContextRef context_;
  const Driver& driver_ = context_.driver;
  const GpuDevice& device_;
  std::mutex starting_;
  std::atomic<bool> started_{false};
  CUmemoryPool pool_ = nullptr;
  CUstream stream_ = nullptr;
};

}  // namespace gpukit::backend::gpu
