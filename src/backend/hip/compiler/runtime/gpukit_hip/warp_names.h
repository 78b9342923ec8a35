// The intrinsics of a warp under their usual names. Those of hiprtc, which some releases have, take
// only masks of 64 bits. The last two parameters are for the headers that shared.h is about.
#pragma once

// clang-format off
#define __GPUKIT_SITE const char* = nullptr, unsigned = 0
using __gpukit_warp = gpukit_hip::Warp<__GPUKIT_WARP__>;

template <class Mask = __gpukit_warp::Mask>
__device__ inline void __gpukit_syncwarp(Mask = 0, __GPUKIT_SITE) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__device__ inline __gpukit_warp::Mask __gpukit_activemask(__GPUKIT_SITE) { return __gpukit_warp::ballot(~__gpukit_warp::Mask{0}, true); }

#define __GPUKIT_VOTE(Result, name, result)                                                  \
  template <class Mask>                                                                      \
  __device__ inline Result __gpukit_##name##_sync(Mask given, int predicate, __GPUKIT_SITE) { \
    const auto mask = __gpukit_warp::checked(given);                                         \
    [[maybe_unused]] const auto yes = __gpukit_warp::ballot(mask, predicate), no = __gpukit_warp::ballot(mask, !predicate); \
    return result;                                                                           \
  }
__GPUKIT_VOTE(__gpukit_warp::Mask, ballot, yes)
__GPUKIT_VOTE(int, any, yes != 0)
__GPUKIT_VOTE(int, all, no == 0)
__GPUKIT_VOTE(int, uni, yes == 0 || no == 0)

#define __GPUKIT_SHUFFLE(name, source)                                                        \
  template <class Mask, class T, class Value = decltype(gpukit_hip::promoted(*(T*)nullptr))>  \
  __device__ inline Value __gpukit_##name##_sync(Mask mask, T value, unsigned operand, int width = __GPUKIT_WARP__) { \
    __gpukit_warp::checked(mask);                                                             \
    return __gpukit_warp::read<Value>(value, __gpukit_warp::source(operand % __GPUKIT_WARP__, width)); \
  }
__GPUKIT_SHUFFLE(shfl, at)
__GPUKIT_SHUFFLE(shfl_up, up)
__GPUKIT_SHUFFLE(shfl_down, down)
__GPUKIT_SHUFFLE(shfl_xor, across)

template <class Mask, class T>
__device__ inline __gpukit_warp::Mask __gpukit_match_any_sync(Mask mask, T value, __GPUKIT_SITE) {
  return __gpukit_warp::match(__gpukit_warp::checked(mask), value);
}

template <class Mask, class T>
__device__ inline __gpukit_warp::Mask __gpukit_match_all_sync(Mask given, T value, int* all_equal, __GPUKIT_SITE) {
  const auto mask = __gpukit_warp::checked(given), same = __gpukit_warp::match(mask, value);
  *all_equal = same == __gpukit_warp::ballot(mask, true);
  return *all_equal ? mask : 0;
}

#define __GPUKIT_REDUCE(name, combined)                                                       \
  template <class Mask, class T, class Value = decltype(gpukit_hip::promoted(*(T*)nullptr))>  \
  __device__ inline Value __gpukit_reduce_##name##_sync(Mask mask, T value) {                 \
    return __gpukit_warp::reduce<Value>(__gpukit_warp::checked(mask), value, [](Value a, Value b) { return combined; }); \
  }
__GPUKIT_REDUCE(add, a + b)
__GPUKIT_REDUCE(min, a < b ? a : b)
__GPUKIT_REDUCE(max, a < b ? b : a)
__GPUKIT_REDUCE(and, (a & b))
__GPUKIT_REDUCE(or, a | b)
__GPUKIT_REDUCE(xor, a ^ b)

#define __syncwarp __gpukit_syncwarp
#define __activemask __gpukit_activemask
#define __ballot_sync __gpukit_ballot_sync
#define __any_sync __gpukit_any_sync
#define __all_sync __gpukit_all_sync
#define __uni_sync __gpukit_uni_sync
#define __shfl_sync __gpukit_shfl_sync
#define __shfl_up_sync __gpukit_shfl_up_sync
#define __shfl_down_sync __gpukit_shfl_down_sync
#define __shfl_xor_sync __gpukit_shfl_xor_sync
#define __match_any_sync __gpukit_match_any_sync
#define __match_all_sync __gpukit_match_all_sync
#define __reduce_add_sync __gpukit_reduce_add_sync
#define __reduce_min_sync __gpukit_reduce_min_sync
#define __reduce_max_sync __gpukit_reduce_max_sync
#define __reduce_and_sync __gpukit_reduce_and_sync
#define __reduce_or_sync __gpukit_reduce_or_sync
#define __reduce_xor_sync __gpukit_reduce_xor_sync

// In ROCm 7 it is no constant.
#define warpSize __gpukit_warp_size
constexpr int warpSize = __GPUKIT_WARP__;

// What HIP has for a whole wavefront, if a warp is half of one.
#if __GPUKIT_WARP__ != __GPUKIT_WAVEFRONT__

template <class... Arguments>
__device__ int __gpukit_spans_a_wavefront(Arguments...) __attribute__((unavailable(
    "it is not known whether this is meant for 32 lanes or for this GPU's 64; use a _sync intrinsic, "
    "or include <hip/hip_runtime.h> for 64, or add GPUKIT_WARP_SIZE=32 or 64 to the defines")));

#if __GPUKIT_LANES_STATED__
#define __shfl(...) __shfl_sync(~0U, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0U, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0U, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0U, __VA_ARGS__)
#define __ballot(...) __ballot_sync(~0U, __VA_ARGS__)
#define __any(...) __any_sync(~0U, __VA_ARGS__)
#define __all(...) __all_sync(~0U, __VA_ARGS__)
#define __lane_id() unsigned(__gpukit_warp::lane())
#else
#undef __AMDGCN_WAVEFRONT_SIZE
#undef __AMDGCN_WAVEFRONT_SIZE__
#define __AMDGCN_WAVEFRONT_SIZE __gpukit_spans_a_wavefront()
#define __AMDGCN_WAVEFRONT_SIZE__ __AMDGCN_WAVEFRONT_SIZE
#define __builtin_amdgcn_wavefrontsize __shfl
#define __shfl(...) __gpukit_spans_a_wavefront(__VA_ARGS__)
#define __shfl_up __shfl
#define __shfl_down __shfl
#define __shfl_xor __shfl
#define __ballot __shfl
#define __any __shfl
#define __all __shfl
#define __lane_id __shfl
#define __builtin_amdgcn_ds_bpermute __shfl
#define __builtin_amdgcn_ds_permute __shfl
#define __builtin_amdgcn_ds_swizzle __shfl
#define __builtin_amdgcn_mov_dpp __shfl
#define __builtin_amdgcn_update_dpp __shfl
#define __builtin_amdgcn_readlane __shfl
#define __builtin_amdgcn_readfirstlane __shfl
#define __builtin_amdgcn_mbcnt_hi __shfl
#define __builtin_amdgcn_ballot_w64 __shfl
#endif
#define __ballot64(...) __gpukit_spans_a_wavefront(__VA_ARGS__)
#endif
// clang-format on
