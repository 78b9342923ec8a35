// What CUDA source counts on, and hiprtc lacks or does another way.
#pragma once

#define __CUDACC__ 1
// As on the CPU device: the oldest CUDA that gpukit supports, and an architecture for which source
// seldom has inline PTX.
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH__ 700

#define __grid_constant__
#define __inline_hint__
#define __device_builtin__
#define __maxnreg__(count)
#define __builtin_align__(bytes) __align__(bytes)
// HIP's second number counts wavefronts for each SIMD, and CUDA's blocks for each multiprocessor.
#undef __launch_bounds__
#define __launch_bounds__(...) __GPUKIT_LAUNCH_BOUNDS(__VA_ARGS__, )
#define __GPUKIT_LAUNCH_BOUNDS(threads, ...) \
  __attribute__((amdgpu_flat_work_group_size(1, threads)))

#include "rounding.h"
#include "shared.h"

// hiprtc rounds most of these to nearest whatever their names say, and fuses the rest.
// clang-format off
#define __GPUKIT_DIRECTED(f, fma, Real, format, mode)                                                                     \
  __GPUKIT_OVERRIDE Real f##add_##mode(Real x, Real y) { return fused(x, 1, y, format, gpukit_hip::round_##mode); }       \
  __GPUKIT_OVERRIDE Real f##sub_##mode(Real x, Real y) { return fused(x, 1, -y, format, gpukit_hip::round_##mode); }      \
  __GPUKIT_OVERRIDE Real f##mul_##mode(Real x, Real y) { return product(x, y, format, gpukit_hip::round_##mode); }        \
  __GPUKIT_OVERRIDE Real f##div_##mode(Real x, Real y) { return quotient(x, y, format, gpukit_hip::round_##mode); }       \
  __GPUKIT_OVERRIDE Real f##rcp_##mode(Real x) { return quotient(1, x, format, gpukit_hip::round_##mode); }               \
  __GPUKIT_OVERRIDE Real f##sqrt_##mode(Real x) { return root(x, format, gpukit_hip::round_##mode); }                     \
  __GPUKIT_OVERRIDE Real fma##_##mode(Real x, Real y, Real z) { return fused(x, y, z, format, gpukit_hip::round_##mode); }
#define __GPUKIT_CONVERT(name, From, Wide, To, format, mode) \
  __GPUKIT_OVERRIDE To name##_##mode(From x) { return rounded(gpukit_hip::exact(static_cast<Wide>(x)), format, gpukit_hip::round_##mode); }
#define __GPUKIT_IN_MODE(mode)                                                                                \
  __GPUKIT_DIRECTED(__f, __fmaf, float, gpukit_hip::float32, mode)                                            \
  __GPUKIT_DIRECTED(__d, __fma, double, gpukit_hip::float64, mode)                                            \
  __GPUKIT_CONVERT(__int2float, int, long long, float, gpukit_hip::float32, mode)                             \
  __GPUKIT_CONVERT(__uint2float, unsigned, long long, float, gpukit_hip::float32, mode)                       \
  __GPUKIT_CONVERT(__ll2float, long long, long long, float, gpukit_hip::float32, mode)                        \
  __GPUKIT_CONVERT(__ull2float, unsigned long long, unsigned long long, float, gpukit_hip::float32, mode)     \
  __GPUKIT_CONVERT(__ll2double, long long, long long, double, gpukit_hip::float64, mode)                      \
  __GPUKIT_CONVERT(__ull2double, unsigned long long, unsigned long long, double, gpukit_hip::float64, mode)   \
  __GPUKIT_OVERRIDE float __double2float_##mode(double x) { return rounded(x, gpukit_hip::float32, gpukit_hip::round_##mode); }
__GPUKIT_IN_MODE(rz) __GPUKIT_IN_MODE(ru) __GPUKIT_IN_MODE(rd)

#define __GPUKIT_UNFUSED(name, Real, sign) \
  __GPUKIT_OVERRIDE Real name(Real x, Real y) { _Pragma("clang fp contract(off)") return x sign y; }
__GPUKIT_UNFUSED(__fadd_rn, float, +) __GPUKIT_UNFUSED(__fsub_rn, float, -) __GPUKIT_UNFUSED(__fmul_rn, float, *)
__GPUKIT_UNFUSED(__dadd_rn, double, +) __GPUKIT_UNFUSED(__dsub_rn, double, -) __GPUKIT_UNFUSED(__dmul_rn, double, *)
__GPUKIT_OVERRIDE float __fsqrt_rn(float x) { return __builtin_sqrtf(x); }

// hiprtc's take some of the selector's bits in another way, or are missing.
__GPUKIT_OVERRIDE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  return __builtin_amdgcn_perm(high, low, (selector & 7) | (selector & 0x70) << 4 | (selector & 0x700) << 8 | (selector & 0x7000) << 12);
}
__GPUKIT_OVERRIDE unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base % 32 & 1 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned place = base; place < 32; place += step) {
    if ((mask >> place & 1) != 0 && (offset -= step) == 0) return place;
  }
  return ~0U;
}

// hiprtc's give a double for these pairs, and an unsigned number for these counts.
#define __GPUKIT_MIXED(name, sign, Signed)                                                                              \
  __GPUKIT_OVERRIDE unsigned Signed name(Signed a, unsigned Signed b) { return (unsigned Signed)a sign b ? a : b; }     \
  __GPUKIT_OVERRIDE unsigned Signed name(unsigned Signed a, Signed b) { return name(b, a); }
__GPUKIT_MIXED(min, <, int) __GPUKIT_MIXED(min, <, long) __GPUKIT_MIXED(min, <, long long)
__GPUKIT_MIXED(max, >, int) __GPUKIT_MIXED(max, >, long) __GPUKIT_MIXED(max, >, long long)
#define __GPUKIT_TYPED(prefix, T)                                                       \
  template <int = 0> __device__ inline T prefix##min(T a, T b) { return a < b ? a : b; } \
  template <int = 0> __device__ inline T prefix##max(T a, T b) { return a < b ? b : a; }
__GPUKIT_TYPED(u, unsigned) __GPUKIT_TYPED(ll, long long) __GPUKIT_TYPED(ull, unsigned long long)
template <int = 0> __device__ inline float __tanhf(float x) { return tanhf(x); }
#define __popc __gpukit_popc
#define __popcll __gpukit_popcll
#define __ffs __gpukit_ffs
#define __ffsll __gpukit_ffsll
__device__ inline int __popc(unsigned x) { return __builtin_popcount(x); }
__device__ inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__device__ inline int __ffs(int x) { return __builtin_ffs(x); }
__device__ inline int __ffsll(long long x) { return __builtin_ffsll(x); }

// A step of s_sleep is 64 cycles.
template <int = 0> __device__ inline void __nanosleep(unsigned nanoseconds) {
  for (unsigned slept = 0; slept < nanoseconds && slept < 1000000; slept += 64) __builtin_amdgcn_s_sleep(2);
}

__GPUKIT_OVERRIDE unsigned __isShared(const void* address) { return __builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void*)address); }
template <int = 0> __device__ inline unsigned __isLocal(const void* address) { return __builtin_amdgcn_is_private((const __attribute__((address_space(0))) void*)address); }
template <int = 0> __device__ inline unsigned __isGlobal(const void* address) { return !__isShared(address) && !__isLocal(address); }
template <int = 0> __device__ inline __SIZE_TYPE__ __cvta_generic_to_global(const void* address) { return (__SIZE_TYPE__)address; }
template <int = 0> __device__ inline void* __cvta_global_to_generic(__SIZE_TYPE__ address) { return (void*)address; }
template <int = 0> __device__ inline __SIZE_TYPE__ __cvta_generic_to_shared(const void* address) { return (__SIZE_TYPE__)(const __attribute__((address_space(3))) void*)address; }
template <int = 0> __device__ inline void* __cvta_shared_to_generic(__SIZE_TYPE__ offset) { return (void*)(__attribute__((address_space(3))) void*)offset; }

// A launch begins only when the one before it has ended.
template <int = 0> __device__ inline void cudaGridDependencySynchronize() {}
template <int = 0> __device__ inline void cudaTriggerProgrammaticLaunchCompletion() {}

// Hints at caches. Those that go past the nearest one must read again.
template <class T> __device__ inline T __ldg(const T* address) { return *address; }
template <class T> __device__ inline T __ldca(const T* address) { return *address; }
template <class T> __device__ inline T __ldcs(const T* address) { return *address; }
template <class T> __device__ inline T __ldlu(const T* address) { return *address; }
template <class T> __device__ inline T __ldcg(const T* address) { __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent"); return *address; }
template <class T> __device__ inline T __ldcv(const T* address) { __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, ""); return *address; }
template <class T> __device__ inline void __stwb(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> __device__ inline void __stcg(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> __device__ inline void __stcs(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> __device__ inline void __stwt(T* address, gpukit_cpu::Given<T> value) { *address = value; }

// What is atomic for the device is so for a block.
#define __GPUKIT_BLOCK_ATOMIC(name) \
  template <class T, class... Values> __device__ inline T name##_block(T* address, Values... values) { return name(address, static_cast<T>(values)...); }
__GPUKIT_BLOCK_ATOMIC(atomicAdd) __GPUKIT_BLOCK_ATOMIC(atomicSub) __GPUKIT_BLOCK_ATOMIC(atomicExch)
__GPUKIT_BLOCK_ATOMIC(atomicMin) __GPUKIT_BLOCK_ATOMIC(atomicMax) __GPUKIT_BLOCK_ATOMIC(atomicInc)
__GPUKIT_BLOCK_ATOMIC(atomicDec) __GPUKIT_BLOCK_ATOMIC(atomicCAS) __GPUKIT_BLOCK_ATOMIC(atomicAnd)
__GPUKIT_BLOCK_ATOMIC(atomicOr) __GPUKIT_BLOCK_ATOMIC(atomicXor)
template <int = 0> __device__ inline unsigned atomicInc_system(unsigned* address, unsigned most) { return __builtin_amdgcn_atomic_inc32(address, most, __ATOMIC_RELAXED, ""); }
template <int = 0> __device__ inline unsigned atomicDec_system(unsigned* address, unsigned most) { return __builtin_amdgcn_atomic_dec32(address, most, __ATOMIC_RELAXED, ""); }

#pragma clang force_cuda_host_device begin
#include <gpukit_cpu/simd.h>
#pragma clang force_cuda_host_device end
// clang-format on
