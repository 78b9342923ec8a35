#include "backend/cuda/context.hpp"

#include "backend/cuda/module.hpp"
#include "backend/cuda/queue.hpp"

namespace gpukit::backend::cuda {
namespace {

template <class Function>
void end_context(const Function& function) noexcept {
  if (!support::process_has_ended()) support::attempt("release a context", function);
}

}  // namespace

ContextOwner ContextOwner::primary(CUdevice device) {
  CUcontext context = nullptr;
  cu().DevicePrimaryCtxRetain(&context, device);
  return ContextOwner{{context, [device](CUcontext) {
                         end_context([device] { cu().DevicePrimaryCtxRelease(device); });
                       }}};
}

ContextOwner ContextOwner::created(CUdevice device) {
  CUcontext context = nullptr;
  cu().CtxCreate(&context, 0U, device);
  ContextOwner owner{
      {context, [](CUcontext ended) { end_context([ended] { cu().CtxDestroy(ended); }); }}};
  cu().CtxPopCurrent(&context);  // creating made it current
  return owner;
}

ContextOwner ContextOwner::borrowed(CUcontext context) {
  return ContextOwner{{context, [](CUcontext) {}}};
}

CudaContext::CudaContext(CudaDevice& device, ContextOwner owner)
    : GpuContext(device, std::move(owner.context_)) {}

CUfunction CudaContext::own_kernel(const char* ptx, const char* name) {
  const std::scoped_lock lock{loading_};
  auto& module = own_modules_[ptx];
  if (!module) {
    CUmodule loaded = nullptr;
    cu().ModuleLoadDataEx(&loaded, ptx, 0U, nullptr, nullptr);
    module = {loaded,
              [context = handle()](CUmodule ended) { release(context, cu().ModuleUnload, ended); }};
  }
  CUfunction function = nullptr;
  cu().ModuleGetFunction(&function, module.get(), name);
  return function;
}

std::unique_ptr<Queue> CudaContext::create_queue(std::int32_t priority) {
  return CudaQueue::create(share(*this), priority);
}

std::unique_ptr<Queue> CudaContext::create_confined_queue(std::int32_t priority,
                                                          std::uint32_t first,
                                                          std::uint32_t count) {
  if (!device().is_primary(handle())) {
    support::fail(
        GPUKIT_ERROR_UNSUPPORTED,
        "a confined stream needs the primary context; open it with no GPUKIT_CONTEXT_PRIVATE");
  }
  const Relaxed scope{handle()};
  return CudaQueue::create(share(*this), priority, &partitions_.get(first, count));
}

std::unique_ptr<Queue> CudaContext::borrow_queue(void* native) {
  return CudaQueue::borrow(share(*this), static_cast<CUstream>(native));
}

std::unique_ptr<Module> CudaContext::load(const compile::Image& image) {
  return load_module(share(*this), image);
}

std::unique_ptr<Module> CudaContext::borrow_function(void* native) {
  return cuda::borrow_function(share(*this), static_cast<CUfunction>(native));
}

void CudaContext::synchronize() {
  const Current scope{handle()};
  cu().CtxSynchronize();
}

}  // namespace gpukit::backend::cuda
