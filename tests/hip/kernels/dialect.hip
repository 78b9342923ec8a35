// What HIP source has that CUDA source has not. It is right for any number of lanes.
#include <hip/hip_bf16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include "expect.cuh"

__global__ void check(int* report) {
  const int t = hipThreadIdx_x, lane = t % warpSize;
  EXPECT(hipBlockDim_x == 64 && hipBlockIdx_x == 0 && __lane_id() == lane);

  int sum = 1;
  for (int by = warpSize / 2; by > 0; by /= 2) sum += __shfl_xor(sum, by);
  EXPECT(sum == warpSize);
  const unsigned long long odd = __ballot(lane % 2);
  EXPECT(__popcll(odd) == warpSize / 2);
  EXPECT(__any(lane == 3));
  EXPECT(!__all(lane == 3));
  EXPECT(__shfl(t, 2, 4) == t / 4 * 4 + 2);

  float4 v = make_float4(1, 2, 3, t) * 2.0f + make_float4(1, 1, 1, 1);
  v -= make_float4(3, 5, 7, 1);
  EXPECT(v == make_float4(0, 0, 0, 2 * t));

  static_assert(alignof(double4) == 32 && alignof(longlong4) == 32);
  EXPECT((make_double4(1, 2, 3, t) * 2.0).w == 2 * t);

  __shared__ float total;
  if (t == 0) total = 0;
  cooperative_groups::this_thread_block().sync();
  unsafeAtomicAdd(&total, __half2float(__float2half(0.5f)) + float(__hip_bfloat16(opaque(1.0f))));
  __syncthreads();
  EXPECT(total == 96);
}

// Host code is left out.
int main() {
  int* report = nullptr;
  hipMalloc(&report, 2 * sizeof(int));
  hipLaunchKernelGGL(check, dim3(1), dim3(64), 0, 0, report);
  return hipDeviceSynchronize() == hipSuccess ? 0 : 1;
}
