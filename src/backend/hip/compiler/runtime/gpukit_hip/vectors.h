// CUDA's vector types and indices, in place of HIP's, which gpukit has renamed. Those are no
// aggregates: they have other alignments, operators that clash with a source's own, and take {1}
// for all their lanes.
#pragma once

#pragma clang force_cuda_host_device begin
#include <gpukit_cpu/vectors.h>
#pragma clang force_cuda_host_device end

// clang-format off
#define __GPUKIT_AXIS(name, axis)                                           \
  static __device__ __forceinline__ unsigned get_##axis() { return decltype(__hiprtc_##name)::__get_##axis(); } \
  __declspec(property(get = get_##axis)) unsigned axis;
#define __GPUKIT_INDEX(name)                                                \
  struct __gpukit_##name {                                                  \
    __GPUKIT_AXIS(name, x) __GPUKIT_AXIS(name, y) __GPUKIT_AXIS(name, z)    \
    __device__ operator uint3() const { return {x, y, z}; }                 \
    __device__ operator dim3() const { return {x, y, z}; }                  \
  };                                                                        \
  static constexpr __gpukit_##name name{};
__GPUKIT_INDEX(threadIdx) __GPUKIT_INDEX(blockIdx) __GPUKIT_INDEX(blockDim) __GPUKIT_INDEX(gridDim)
    // clang-format on
