// The scopes of backend/gpu, for a context of the CUDA driver.
#pragma once

#include "backend/cuda/driver.hpp"
#include "backend/gpu/scopes.hpp"

namespace gpukit::backend::cuda {

template <class Scope>
struct OfCuda : Scope {
  explicit OfCuda(CUcontext context) : Scope(gpu::ContextRef{cu(), context}) {}
};

using Current = OfCuda<gpu::Current>;
using Relaxed = OfCuda<gpu::Relaxed>;
using Ending = OfCuda<gpu::Ending>;

template <class Pointer, class... Args>
void release(CUcontext context, const gpu::Entry<Pointer>& function, Args... args) noexcept {
  gpu::release({cu(), context}, function, args...);
}

}  // namespace gpukit::backend::cuda
