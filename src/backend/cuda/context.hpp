#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "backend/cuda/device.hpp"
#include "backend/cuda/partitions.hpp"
#include "backend/cuda/scopes.hpp"
#include "backend/gpu/context.hpp"

namespace gpukit::backend::cuda {

// Holds a CUcontext in one of three ways, and lets go of it in the matching one.
class ContextOwner {
 public:
  static ContextOwner primary(CUdevice device);
  static ContextOwner created(CUdevice device);
  static ContextOwner borrowed(CUcontext context);

  [[nodiscard]] CUcontext get() const { return context_.get(); }

 private:
  friend class CudaContext;

  explicit ContextOwner(std::shared_ptr<CUctx_st> context) : context_(std::move(context)) {}

  std::shared_ptr<CUctx_st> context_;
};

class CudaContext final : public gpu::GpuContext {
 public:
  CudaContext(CudaDevice& device, ContextOwner owner);

  [[nodiscard]] CudaDevice& device() const {
    return static_cast<CudaDevice&>(GpuContext::device());
  }
  // One of gpukit's own, which the first call loads. `ptx` is a constant, and the context current.
  CUfunction own_kernel(const char* ptx, const char* name);
  // The captures of bodies of an `if` or `while` that are in progress.
  struct {
    std::atomic<bool> any{false};
    std::mutex mutex;
    std::set<std::uint64_t> ids;
  } bodies;
  std::atomic<bool> can_patch{false};  // the kernels of Patches are loaded

  std::unique_ptr<Queue> create_queue(std::int32_t priority) override;
  std::unique_ptr<Queue> create_confined_queue(std::int32_t priority, std::uint32_t first,
                                               std::uint32_t count) override;
  std::unique_ptr<Queue> borrow_queue(void* native) override;
  std::unique_ptr<Module> load(const compile::Image& image) override;
  std::unique_ptr<Module> borrow_function(void* native) override;

  void synchronize() override;

 private:
  Partitions partitions_{device().handle()};
  std::mutex loading_;
  std::map<const char*, std::shared_ptr<CUmod_st>> own_modules_;
};

using SharedContext = std::shared_ptr<CudaContext>;

inline SharedContext share(Context& context) {
  return std::static_pointer_cast<CudaContext>(gpu::shared_context(context));
}

}  // namespace gpukit::backend::cuda
