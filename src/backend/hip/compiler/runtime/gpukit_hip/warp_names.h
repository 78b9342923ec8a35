// The intrinsics of a warp under their usual names. Those of hiprtc, which some releases have, take
// only masks of 64 bits. The last two parameters are for the headers that shared.h is about.
#pragma once

// clang-format off
#define __GPUKIT_SITE const char* = nullptr, unsigned = 0
using __gpukit_warp = gpukit_hip::Warp<__GPUKIT_WARP__>;

// On all whose result depends on the width of a warp. HIP source may count on 32 lanes or on 64,
// and nothing in it tells which.
#define __GPUKIT_REFUSED __attribute__((unavailable(                                                \
    "it depends on the width of a warp, and this GPU has 64 lanes; add one of these to the "        \
    "defines: GPUKIT_WARP_SIZE=32 to get warps of 32, GPUKIT_WARP_SIZE=64 if the source is right "  \
    "for 64, or GPUKIT_WARP_SIZE=any if it is right for both")))
#if __GPUKIT_WARP__ == 64 && !__GPUKIT_LANES_STATED__
#define __GPUKIT_BY_WIDTH __GPUKIT_REFUSED
#else
#define __GPUKIT_BY_WIDTH
#endif

// A source for both vendors may choose a width of 64 by AMD's macros, and yet count as CUDA.
#if __GPUKIT_WARP__ < __GPUKIT_WAVEFRONT__ && !__GPUKIT_LANES_STATED__
#define __GPUKIT_WITHIN_WARP(width) __attribute__((diagnose_if(width > 32,                          \
    "this exceeds the width of a warp, which is 32 in CUDA source; if the source is right for "     \
    "64 lanes, add GPUKIT_WARP_SIZE=64 to the defines", "error")))
#else
#define __GPUKIT_WITHIN_WARP(width)
#endif

template <class Mask = __gpukit_warp::Mask>
__device__ inline void __gpukit_syncwarp(Mask = 0, __GPUKIT_SITE) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__GPUKIT_BY_WIDTH __device__ inline __gpukit_warp::Mask __gpukit_activemask(__GPUKIT_SITE) { return __gpukit_warp::ballot(~__gpukit_warp::Mask{0}, true); }

#define __GPUKIT_VOTE(Result, name, result)                                                  \
  template <class Mask>                                                                      \
  __GPUKIT_BY_WIDTH __device__ inline Result __gpukit_##name##_sync(Mask given, int predicate, __GPUKIT_SITE) { \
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
  __device__ inline Value __gpukit_##name##_sync(Mask mask, T value, unsigned operand, int width) __GPUKIT_WITHIN_WARP(width) { \
    __gpukit_warp::checked(mask);                                                             \
    return __gpukit_warp::read<Value>(value, __gpukit_warp::source(operand % __GPUKIT_WARP__, width)); \
  }                                                                                           \
  template <class Mask, class T, class Value = decltype(gpukit_hip::promoted(*(T*)nullptr))>  \
  __GPUKIT_BY_WIDTH __device__ inline Value __gpukit_##name##_sync(Mask mask, T value, unsigned operand) { \
    return __gpukit_##name##_sync(mask, value, operand, __GPUKIT_WARP__);                     \
  }
__GPUKIT_SHUFFLE(shfl, at)
__GPUKIT_SHUFFLE(shfl_up, up)
__GPUKIT_SHUFFLE(shfl_down, down)
__GPUKIT_SHUFFLE(shfl_xor, across)

template <class Mask, class T>
__GPUKIT_BY_WIDTH __device__ inline __gpukit_warp::Mask __gpukit_match_any_sync(Mask mask, T value, __GPUKIT_SITE) {
  return __gpukit_warp::match(__gpukit_warp::checked(mask), value);
}

template <class Mask, class T>
__GPUKIT_BY_WIDTH __device__ inline __gpukit_warp::Mask __gpukit_match_all_sync(Mask given, T value, int* all_equal, __GPUKIT_SITE) {
  const auto mask = __gpukit_warp::checked(given), same = __gpukit_warp::match(mask, value);
  *all_equal = same == __gpukit_warp::ballot(mask, true);
  return *all_equal ? mask : 0;
}

#define __GPUKIT_REDUCE(name, combined)                                                       \
  template <class Mask, class T, class Value = decltype(gpukit_hip::promoted(*(T*)nullptr))>  \
  __GPUKIT_BY_WIDTH __device__ inline Value __gpukit_reduce_##name##_sync(Mask mask, T value) { \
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
__GPUKIT_BY_WIDTH constexpr int warpSize = __GPUKIT_WARP__;
// clang-format on
