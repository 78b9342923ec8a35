#pragma once

#include <cstdint>
#include <memory>

#include "backend/gpu/context.hpp"

namespace gpukit::backend::gpu {

class GpuMemory : public Memory {
 public:
  static std::unique_ptr<Memory> allocate(SharedContext context, gpukit_memory_kind kind,
                                          std::uint64_t size);
  static std::unique_ptr<Memory> register_host(SharedContext context, void* host,
                                               std::uint64_t size, bool read_only);
  static std::unique_ptr<Memory> borrow(SharedContext context, CUdeviceptr address,
                                        std::uint64_t size);

  // It owns nothing yet.
  GpuMemory(SharedContext context, CUdeviceptr start, std::uint64_t bytes);
  ~GpuMemory() override;

  [[nodiscard]] ContextRef context() const { return context_->ref(); }
  [[nodiscard]] const Driver& driver() const { return context_->driver(); }

  CUarray array = nullptr;  // if it is one

 protected:
  [[nodiscard]] GpuContext& owner() const { return *context_; }

 private:
  void own(gpukit_memory_kind kind, CUdeviceptr start);

  SharedContext context_;
  gpukit_memory_kind kind_ = GPUKIT_MEMORY_BORROWED;
};

// What the driver knows of an address.
struct PointerFacts {
  unsigned type = 0;  // a CUmemorytype
  int device = 0;
  unsigned managed = 0;
  void* host = nullptr;

  // If not, it is ordinary host memory or nothing at all.
  [[nodiscard]] bool known() const { return type != 0; }
};

// With a context current.
PointerFacts look_up(const Driver& driver, CUdeviceptr address);

inline CUdeviceptr address_of(const void* host) {
  return reinterpret_cast<std::uintptr_t>(host);
}

}  // namespace gpukit::backend::gpu
