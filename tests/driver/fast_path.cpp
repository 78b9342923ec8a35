// The calls of a launch, with no lock, so that a benchmark sees gpukit's own cost. Whatever is
// unusual goes on to the checked function.
#include "state.hpp"

namespace test::driver {
namespace {

bool may_hurry() {
  return !watching.load(std::memory_order_relaxed) && !this_thread.in_callback;
}

template <class Pointer, class... Args>
[[gnu::noinline]] CUresult checked(const char* name, Args... args) {
  return reinterpret_cast<Pointer>(checked_function(name))(args...);
}

CUresult get_current(CUcontext* context) {
  if (!may_hurry()) return checked<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent", context);
  *context = reinterpret_cast<CUcontext>(top());
  return CUDA_SUCCESS;
}

CUresult push(CUcontext handle) {
  auto* context = reinterpret_cast<Context*>(handle);
  if (!may_hurry() || context == nullptr || !context->alive ||
      this_thread.depth == this_thread.stack.size()) {
    return checked<PFN_cuCtxPushCurrent_v4000>("cuCtxPushCurrent", handle);
  }
  this_thread.stack[this_thread.depth++] = context;
  return CUDA_SUCCESS;
}

CUresult pop(CUcontext* context) {
  if (!may_hurry() || context == nullptr || top() == nullptr) {
    return checked<PFN_cuCtxPopCurrent_v4000>("cuCtxPopCurrent", context);
  }
  *context = reinterpret_cast<CUcontext>(this_thread.stack[--this_thread.depth]);
  return CUDA_SUCCESS;
}

CUresult launch(CUfunction function_handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                CUstream stream_handle, void** values, void** extra) {
  const auto* function = reinterpret_cast<const Function*>(function_handle);
  const auto* stream = reinterpret_cast<const Stream*>(stream_handle);
  const Context* context = top();
  const bool is_object = stream_handle != nullptr && stream_handle != CU_STREAM_LEGACY &&
                         stream_handle != CU_STREAM_PER_THREAD;
  if (may_hurry() && is_object && function != nullptr && function->alive && stream->alive &&
      stream->plain && stream->context == context && function->context == context &&
      context->fault == CUDA_SUCCESS && shared == 0 && grid_x - 1 < INT32_MAX && grid_y == 1 &&
      grid_z == 1 && block_x - 1 < 1024 && block_y == 1 && block_z == 1) {
    return CUDA_SUCCESS;
  }
  return checked<PFN_cuLaunchKernel_v4000>("cuLaunchKernel", function_handle, grid_x, grid_y,
                                           grid_z, block_x, block_y, block_z, shared, stream_handle,
                                           values, extra);
}

}  // namespace

void* fast_function(const std::string& name) {
  if (name == "cuCtxGetCurrent") return reinterpret_cast<void*>(get_current);
  if (name == "cuCtxPushCurrent") return reinterpret_cast<void*>(push);
  if (name == "cuCtxPopCurrent") return reinterpret_cast<void*>(pop);
  return name == "cuLaunchKernel" ? reinterpret_cast<void*>(launch) : nullptr;
}

}  // namespace test::driver
