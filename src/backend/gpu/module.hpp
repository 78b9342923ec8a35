#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "backend/gpu/context.hpp"
#include "backend/module.hpp"

namespace gpukit::backend::gpu {

// All of a module but loading it and its functions.
class GpuModule : public Module {
 public:
  ~GpuModule() override;

  [[nodiscard]] std::span<const compile::Kernel> kernels() const final { return kernels_; }
  std::unique_ptr<Memory> global(const std::string& symbol) override;
  [[nodiscard]] void* native() const final { return handle_; }

 protected:
  explicit GpuModule(SharedContext context) : context_(std::move(context)) {}

  SharedContext context_;
  CUmodule handle_ = nullptr;
  std::vector<compile::Kernel> kernels_;
};

class GpuFunction : public Function {
 public:
  [[nodiscard]] CUfunction handle() const { return handle_; }

  // A driver may allow much shared memory only on request.
  [[nodiscard]] bool allows_shared(std::uint32_t bytes) const {
    return bytes <= allowed_shared_bytes_.load(std::memory_order_acquire);
  }
  void allow_shared(std::uint32_t bytes) {
    if (!allows_shared(bytes)) allow_most_shared();
  }

  [[nodiscard]] const FunctionInfo& info() const final { return info_; }
  Shape suggest_shape(std::uint32_t shared_bytes) final;
  std::uint32_t occupancy(std::uint32_t block_threads, std::uint32_t shared_bytes) final;
  std::int64_t attribute(std::int32_t attribute) final;
  [[nodiscard]] void* native() const final { return handle_; }

 protected:
  // Reads all of info() but the parameters. The context is current.
  GpuFunction(const GpuContext& context, CUfunction handle, const compile::Kernel& known);

  [[nodiscard]] std::uint32_t number(CUfunction_attribute attribute) const;
  virtual void allow_most_shared() {}

  CUfunction handle_;
  std::atomic<std::uint32_t> allowed_shared_bytes_{0};
  ContextRef context_;
  std::uint32_t multiprocessors_;
  FunctionInfo info_;
};

}  // namespace gpukit::backend::gpu
