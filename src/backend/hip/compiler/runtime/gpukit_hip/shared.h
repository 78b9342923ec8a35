// The CPU device's cooperative groups, CUB and SIMD intrinsics are plain C++ over the few functions
// here, so AMD's GPUs take those headers too.
#pragma once

#pragma clang force_cuda_host_device begin
#include <gpukit_cpu/traits.h>
#pragma clang force_cuda_host_device end

// hiprtc has its own, whose groups span a wavefront.
#define cooperative_groups gpukit_groups

#define GPUKIT_CPU_SITE const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()

__device__ inline void __syncthreads(const char*, unsigned) {
  __syncthreads();
}

namespace gpukit_cpu {

using Bits = unsigned long long;

__device__ inline unsigned thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

__device__ inline unsigned lane() {
  return __gpukit_warp::lane();
}

__device__ inline Bits shuffle(unsigned, Bits value, unsigned source, const char*, unsigned) {
  return __gpukit_warp::read(value, source);
}

__device__ inline void sync_grid(const char*, unsigned) {
  __ockl_grid_sync();
}

__device__ inline bool is_cooperative() {
  return __ockl_grid_is_valid() != 0;
}

[[noreturn]] __device__ inline void fail(const char* what, const char*, const char*, unsigned) {
  gpukit_hip::fail(what, "", 0);
}

}  // namespace gpukit_cpu
