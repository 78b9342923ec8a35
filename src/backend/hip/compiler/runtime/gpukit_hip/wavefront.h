// What HIP and Clang have for a whole wavefront. Where that has 64 lanes, a source gets none of it
// as it is, unless the user has said that the source is right for 64.
#pragma once

// ROCm 7 has dropped these.
#undef __AMDGCN_WAVEFRONT_SIZE
#undef __AMDGCN_WAVEFRONT_SIZE__
#if __GPUKIT_WAVEFRONT__ == 32 || __GPUKIT_LANES_STATED__
#define __AMDGCN_WAVEFRONT_SIZE __GPUKIT_WARP__
#define __AMDGCN_WAVEFRONT_SIZE__ __GPUKIT_WARP__
#else
#pragma GCC poison __AMDGCN_WAVEFRONT_SIZE __AMDGCN_WAVEFRONT_SIZE__
#endif

// clang-format off
#if __GPUKIT_WAVEFRONT__ == 64 && !(__GPUKIT_WARP__ == 64 && __GPUKIT_LANES_STATED__)

#if __GPUKIT_LANES_STATED__
#define __GPUKIT_IF_STATED
#else
#define __GPUKIT_IF_STATED __GPUKIT_REFUSED
#endif

// A shuffle with a width means the same on every GPU, but CUDA source gets none wider than 32.
#if __GPUKIT_WARP__ == 64
#define __GPUKIT_WITH_WIDTH
#else
#define __GPUKIT_WITH_WIDTH __GPUKIT_IF_STATED
#endif

#define __GPUKIT_UNMASKED(name)                                                                      \
  template <class T> __GPUKIT_WITH_WIDTH __device__ inline auto __gpukit_##name(T value, unsigned operand, int width) { \
    return __gpukit_##name##_sync(~0U, value, operand, width);                                       \
  }                                                                                                  \
  template <class T> __GPUKIT_IF_STATED __device__ inline auto __gpukit_##name(T value, unsigned operand) { \
    return __gpukit_##name##_sync(~0U, value, operand, 32);                                          \
  }
__GPUKIT_UNMASKED(shfl) __GPUKIT_UNMASKED(shfl_up) __GPUKIT_UNMASKED(shfl_down) __GPUKIT_UNMASKED(shfl_xor)

__GPUKIT_IF_STATED __device__ inline unsigned __gpukit_lane_id() { return __gpukit_warp::lane(); }
__GPUKIT_IF_STATED __device__ inline unsigned long long __gpukit_ballot(int predicate) { return __ballot_sync(~0U, predicate); }
__GPUKIT_IF_STATED __device__ inline int __gpukit_any(int predicate) { return __any_sync(~0U, predicate); }
__GPUKIT_IF_STATED __device__ inline int __gpukit_all(int predicate) { return __all_sync(~0U, predicate); }
template <class T> __GPUKIT_IF_STATED __device__ inline unsigned long long __gpukit_match_any(T value) { return __gpukit_warp::match(~0U, value); }
template <class T> __GPUKIT_IF_STATED __device__ inline unsigned long long __gpukit_match_all(T value, int* all_equal) {
  const auto active = __gpukit_warp::ballot(~0U, true);
  *all_equal = __gpukit_warp::match(active, value) == active;
  return *all_equal ? active : 0;
}

#define __shfl __gpukit_shfl
#define __shfl_up __gpukit_shfl_up
#define __shfl_down __gpukit_shfl_down
#define __shfl_xor __gpukit_shfl_xor
#define __lane_id __gpukit_lane_id
#define __ballot __gpukit_ballot
#define __ballot64 __gpukit_ballot
#define __any __gpukit_any
#define __all __gpukit_all
#define __match_any __gpukit_match_any
#define __match_all __gpukit_match_all

// hiprtc's own groups are made of wavefronts. Only its tiles and larger groups hide that.
#if __GPUKIT_WARP__ == 32
#define cooperative_groups gpukit_groups
#else
namespace cooperative_groups {
__GPUKIT_REFUSED __device__ coalesced_group __gpukit_coalesced_threads();
}
#define coalesced_threads __gpukit_coalesced_threads
#endif

// The rest has no form for half a wavefront.
#undef __hip_ds_swizzle
#undef __hip_ds_swizzlef
#undef __hip_move_dpp
#pragma GCC poison __lanemask_eq __lanemask_gt __lanemask_lt __mbcnt_lo __mbcnt_hi
#pragma GCC poison __hip_ds_bpermute __hip_ds_bpermutef __hip_ds_permute __hip_ds_permutef __hip_readfirstlane
#pragma GCC poison __hip_ds_swizzle __hip_ds_swizzlef __hip_ds_swizzle_N __hip_ds_swizzlef_N
#pragma GCC poison __hip_move_dpp __hip_move_dpp_N __reduce_op_sync
#pragma GCC poison __ockl_lane_u32 __ockl_activelane_u32 __ockl_wfany_i32 __ockl_wfall_i32

#define __GPUKIT_PRAGMA(text) _Pragma(#text)
#define __GPUKIT_POISON(name) __GPUKIT_PRAGMA(GCC poison __builtin_amdgcn_##name)
#define __GPUKIT_POISON_REDUCTIONS(type)                                                             \
  __GPUKIT_PRAGMA(GCC poison __ockl_wfred_add_##type __ockl_wfred_min_##type __ockl_wfred_max_##type \
                  __ockl_wfred_and_##type __ockl_wfred_or_##type __ockl_wfred_xor_##type)            \
  __GPUKIT_POISON(wave_reduce_add_##type) __GPUKIT_POISON(wave_reduce_fadd_##type)                   \
  __GPUKIT_POISON(wave_reduce_sub_##type) __GPUKIT_POISON(wave_reduce_fsub_##type)                   \
  __GPUKIT_POISON(wave_reduce_min_##type) __GPUKIT_POISON(wave_reduce_fmin_##type)                   \
  __GPUKIT_POISON(wave_reduce_max_##type) __GPUKIT_POISON(wave_reduce_fmax_##type)                   \
  __GPUKIT_POISON(wave_reduce_and_##type) __GPUKIT_POISON(wave_reduce_or_##type)                     \
  __GPUKIT_POISON(wave_reduce_xor_##type)
__GPUKIT_POISON_REDUCTIONS(i32) __GPUKIT_POISON_REDUCTIONS(u32) __GPUKIT_POISON_REDUCTIONS(b32)
__GPUKIT_POISON_REDUCTIONS(i64) __GPUKIT_POISON_REDUCTIONS(u64) __GPUKIT_POISON_REDUCTIONS(b64)
__GPUKIT_POISON_REDUCTIONS(f16) __GPUKIT_POISON_REDUCTIONS(f32) __GPUKIT_POISON_REDUCTIONS(f64)
__GPUKIT_POISON(wavefrontsize) __GPUKIT_POISON(mbcnt_lo) __GPUKIT_POISON(mbcnt_hi)
__GPUKIT_POISON(ballot_w32) __GPUKIT_POISON(ballot_w64) __GPUKIT_POISON(inverse_ballot_w32) __GPUKIT_POISON(inverse_ballot_w64)
__GPUKIT_POISON(read_exec) __GPUKIT_POISON(read_exec_lo) __GPUKIT_POISON(read_exec_hi)
__GPUKIT_POISON(sicmp) __GPUKIT_POISON(sicmpl) __GPUKIT_POISON(uicmp) __GPUKIT_POISON(uicmpl) __GPUKIT_POISON(fcmp) __GPUKIT_POISON(fcmpf)
__GPUKIT_POISON(readlane) __GPUKIT_POISON(readfirstlane) __GPUKIT_POISON(mov_dpp) __GPUKIT_POISON(update_dpp)
__GPUKIT_POISON(ds_permute) __GPUKIT_POISON(ds_bpermute) __GPUKIT_POISON(ds_swizzle) __GPUKIT_POISON(ds_append) __GPUKIT_POISON(ds_consume)
__GPUKIT_POISON(permlane16_swap) __GPUKIT_POISON(permlane32_swap)

#endif
    // clang-format on
