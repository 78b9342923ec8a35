// For the CPU device: a block of 64 threads plays a wavefront, under the intrinsics that an AMD GPU
// gets. As warps of 32, its halves must do what the CPU device's own warps do.
#include <initializer_list>

#include "expect.cuh"

// clang-format off
#define OWN(name) template <class... T> __device__ auto own##name(T... x) { return name##_sync(x...); }
OWN(__shfl) OWN(__shfl_up) OWN(__shfl_down) OWN(__shfl_xor) OWN(__ballot) OWN(__any) OWN(__all)
OWN(__uni) OWN(__match_any) OWN(__match_all) OWN(__reduce_add) OWN(__reduce_min) OWN(__reduce_xor)
    // clang-format on

    __device__ const int* gather(int word) {
  __shared__ int words[64];
  __syncthreads();
  words[threadIdx.x] = word;
  __syncthreads();
  return words;
}

__device__ unsigned long long ballot_of_64(int predicate) {
  const int* const votes = gather(predicate != 0);
  unsigned long long bits = 0;
  for (int i = 0; i < 64; ++i) bits |= static_cast<unsigned long long>(votes[i]) << i;
  return bits;
}

#define __lane_id() threadIdx.x
#define __ballot ballot_of_64
#define __builtin_amdgcn_ds_bpermute(address, word) gather(word)[(address) / 4 % 64]
#define __builtin_amdgcn_fence(...)
#define __builtin_amdgcn_wave_barrier()
#include "warps.h"
#undef __lane_id
#undef __ballot
#undef __builtin_amdgcn_ds_bpermute
#undef warpSize
#include "warp_names.h"
#include "wavefront.h"

#if __GPUKIT_WARP__ == 32
#define ALIKE(name, ...) EXPECT(name##_sync(__VA_ARGS__) == own##name(__VA_ARGS__))

// All lanes must come to a wavefront's intrinsic, but only those of the mask to a warp's.
#define ALIKE_WITHIN(name, mask, value)                                      \
  if (const auto ours = name##_sync(mask, value); (mask >> t % 32 & 1) != 0) \
  EXPECT(ours == own##name(mask, value))

__global__ void check(int* report) {
  const int t = threadIdx.x, value = t * t % 23 - 7;
  for (const int width : {1, 2, 8, 32}) {
    for (const int operand : {0, 1, 3, 8, 16, 31, 33, t / 2}) {
      ALIKE(__shfl, ~0U, t, operand, width);
      ALIKE(__shfl_up, ~0U, t + 0.5, operand, width);
      ALIKE(__shfl_down, ~0U, short(-t), operand, width);
      ALIKE(__shfl_xor, ~0U, t * (1LL << 35), operand, width);
    }
  }
  ALIKE(__shfl_down, ~0U, t, 16);
  EXPECT(__shfl(t, 3) == t / 32 * 32 + 3 && __lane_id() == t % 32);
  EXPECT(__shfl_down(t, 4, 8) == own__shfl_down(~0U, t, 4, 8));
  EXPECT(__ballot(t > 30) == own__ballot(~0U, t > 30));
  EXPECT(__any(t == 40) == t / 32);
  EXPECT(__all(t != 40) != t / 32);
  EXPECT(warpSize == 32 && __activemask() == ~0U);
  for (const unsigned mask : {~0U, 0xffffU, 0x80000001U, t % 2 == 0 ? 0x55555555U : 0xaaaaaaaaU}) {
    for (const int predicate : {t < 32, t == 40, t % 3 == 0, true}) {
      ALIKE_WITHIN(__ballot, mask, predicate);
      ALIKE_WITHIN(__any, mask, predicate);
      ALIKE_WITHIN(__all, mask, predicate);
      ALIKE_WITHIN(__uni, mask, predicate);
    }
    ALIKE_WITHIN(__match_any, mask, value);
    ALIKE_WITHIN(__reduce_add, mask, value);
    ALIKE_WITHIN(__reduce_min, mask, value);
    ALIKE_WITHIN(__reduce_xor, mask, unsigned(value));
  }
  int ours = 0, own = 0;
  EXPECT(__match_all_sync(~0U, t / 48, &ours) == own__match_all(~0U, t / 48, &own) && ours == own);
  EXPECT(__match_all(t / 48, &ours) == own__match_all(~0U, t / 48, &own) && ours == own);
  EXPECT(__match_any(value) == own__match_any(~0U, value));
}
#else
__global__ void check(int* report) {
  const int t = threadIdx.x;
  EXPECT(warpSize == 64 && __activemask() == ~0ULL);
  EXPECT(__shfl_down_sync(~0ULL, t, 32) == (t < 32 ? t + 32 : t));
  EXPECT(__shfl_xor_sync(~0ULL, t, 33) == (t ^ 33));
  // With a width, as on a GPU with 32 lanes.
  for (const int operand : {1, 16, 31}) {
    EXPECT(__shfl_sync(~0ULL, t, operand, 32) == own__shfl(~0U, t, operand, 32));
    EXPECT(__shfl_up_sync(~0ULL, t, operand, 32) == own__shfl_up(~0U, t, operand, 32));
    EXPECT(__shfl_down_sync(~0ULL, t, operand, 32) == own__shfl_down(~0U, t, operand, 32));
    EXPECT(__shfl_xor_sync(~0ULL, t, operand, 8) == own__shfl_xor(~0U, t, operand, 8));
  }
  EXPECT(__ballot_sync(~0ULL, t >= 60) == 0xfULL << 60);
  EXPECT(__match_any_sync(~0ULL, t / 8) == 0xffULL << t / 8 * 8);
  EXPECT(__reduce_add_sync(~0ULL, t) == 2016);
}
#endif
