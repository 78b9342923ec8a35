// HIP's calls go by the thread's current device, and its own stack of contexts never restores that.
#include <memory>

#include "backend/hip/driver/driver.hpp"

namespace gpukit::backend::hip {
namespace {

struct Pushed {
  int earlier_ordinal;
  Pushed* below;
};

// A plain pointer, since calls may come while the thread's objects are destroyed.
constinit thread_local Pushed* top_of_stack = nullptr;

CUresult get_current(CUcontext* context) {
  *context = driver().contexts.at(static_cast<std::size_t>(current_ordinal()));
  return CUDA_SUCCESS;
}

CUresult set_current(CUcontext context) {
  return api().SetDevice(driver().ordinal_of(context));
}

CUresult push_current(CUcontext context) {
  auto pushed = std::make_unique<Pushed>(Pushed{current_ordinal(), top_of_stack});
  const CUresult result = set_current(context);
  if (result == CUDA_SUCCESS) top_of_stack = pushed.release();
  return result;
}

CUresult pop_current(CUcontext* context) {
  const std::unique_ptr<Pushed> popped{top_of_stack};
  if (!popped) return CUDA_ERROR_INVALID_CONTEXT;
  top_of_stack = popped->below;
  get_current(context);
  return api().SetDevice(popped->earlier_ordinal);
}

}  // namespace

int current_ordinal() {
  int ordinal = 0;
  api().GetDevice(&ordinal);
  return ordinal;
}

void bind_contexts(gpu::Driver& to) {
  bind(to.CtxGetCurrent, "hipGetDevice", get_current);
  bind(to.CtxSetCurrent, "hipSetDevice", set_current);
  bind(to.CtxPushCurrent, "hipSetDevice", push_current);
  bind(to.CtxPopCurrent, "hipSetDevice", pop_current);
  GPUKIT_BIND_AS(CtxGetLimit, DeviceGetLimit);
  GPUKIT_BIND_AS(CtxSetLimit, DeviceSetLimit);
  bind(to.CtxEnablePeerAccess, "hipDeviceEnablePeerAccess", [](CUcontext peer, unsigned flags) {
    return api().DeviceEnablePeerAccess(driver().ordinal_of(peer), flags);
  });
}

}  // namespace gpukit::backend::hip
