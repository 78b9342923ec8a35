// Each kernel here runs in 3 blocks of 80 threads, so the last warp has 16 lanes.
#include "expect.cuh"

constexpr unsigned full = 0xffffffff;

__global__ void barriers(int* report) {
  __shared__ int values[80];
  const int t = threadIdx.x;
  for (int round = 0; round < 3; ++round) {
    values[t] = t * round + blockIdx.x;
    __syncthreads();
    EXPECT(values[79 - t] == (79 - t) * round + blockIdx.x);
    __syncthreads();
  }
  EXPECT(__syncthreads_count(t % 3 == 0) == 27);
  EXPECT(__syncthreads_count(false) == 0);
  EXPECT(__syncthreads_or(t == 79) && !__syncthreads_or(t == 80));
  EXPECT(__syncthreads_and(t < 80) && !__syncthreads_and(t < 79));
}

__global__ void barrier_after_returns(int* report) {
  __shared__ int values[80];
  const int t = threadIdx.x;
  if (t < 32 || t >= 70) return;
  values[t] = t;
  __syncthreads();
  EXPECT(values[101 - t] == 101 - t);
}

__global__ void shuffles(int* report) {
  if (threadIdx.x >= 64) return;
  const int lane = threadIdx.x % 32;
  EXPECT(__shfl_sync(full, lane * 3, 5) == 15);
  EXPECT(__shfl_sync(full, lane, lane + 1) == (lane + 1) % 32);
  EXPECT(__shfl_sync(full, lane, 11, 8) == lane / 8 * 8 + 3);
  EXPECT(__shfl_up_sync(full, lane, 3) == (lane < 3 ? lane : lane - 3));
  EXPECT(__shfl_up_sync(full, lane, 3, 8) == (lane % 8 < 3 ? lane : lane - 3));
  EXPECT(__shfl_down_sync(full, lane, 5) == (lane > 26 ? lane : lane + 5));
  EXPECT(__shfl_down_sync(full, lane, 5, 16) == (lane % 16 > 10 ? lane : lane + 5));
  EXPECT(__shfl_xor_sync(full, lane, 21) == (lane ^ 21));
  EXPECT(__shfl_xor_sync(full, lane, 8, 8) == (lane & ~8));  // only earlier groups can be read
  EXPECT(__shfl_xor_sync(full, lane + 0.25, 1) == (lane ^ 1) + 0.25);
  EXPECT(__shfl_sync(full, -(1LL << 40) * lane, 2) == -(1LL << 41));
  EXPECT(__shfl_sync(full, static_cast<short>(-lane), 2) == -2);
  if (lane % 2 == 0) {
    EXPECT(__shfl_sync(0x55555555, lane, 4) == 4);
  } else {
    EXPECT(__shfl_xor_sync(0xaaaaaaaa, lane, 2) == (lane ^ 2));
  }
}

__global__ void votes(int* report) {
  const int lane = threadIdx.x % 32;
  const unsigned mask = threadIdx.x < 64 ? full : 0xffff;
  EXPECT(__ballot_sync(full, true) == mask);
  EXPECT(__ballot_sync(mask, lane % 4 == 1) == (0x22222222 & mask));
  EXPECT(__any_sync(mask, lane == 7) && !__any_sync(mask, lane == 32));
  EXPECT(__all_sync(mask, lane < 32) && !__all_sync(mask, lane != 7));
  EXPECT(__uni_sync(mask, false) && !__uni_sync(mask, lane == 0));
  EXPECT(__match_any_sync(mask, lane / 4) == 0xfu << lane / 4 * 4);
  int same = 0;
  EXPECT(__match_all_sync(mask, 2.5f, &same) == mask && same);
  EXPECT(__match_all_sync(mask, lane, &same) == 0 && !same);
  if (lane % 2 == 1) {
    const unsigned active = __activemask();
    EXPECT((active >> lane & 1) == 1 && (active & 0x55555555) == 0);
  }
}

#if __CUDA_ARCH__ >= 800 || defined(__GPUKIT_CPU__) || defined(__HIP__)
__global__ void warp_reductions(int* report) {
  const int lane = threadIdx.x % 32;
  if (lane >= 16) return;
  EXPECT(__reduce_add_sync(0xffff, lane) == 120);
  EXPECT(__reduce_min_sync(0xffff, 3 - lane) == -12);
  EXPECT(__reduce_max_sync(0xffff, 3u - lane) == 0xffffffff);
  EXPECT(__reduce_or_sync(0xffff, 1u << lane) == 0xffff);
}
#endif

__global__ void warp_barrier(int* report) {
  __shared__ int values[80];
  const int t = threadIdx.x;
  values[t] = t;
  __syncwarp();
  const int neighbour = values[t ^ 1];
  __syncwarp();
  values[t] = -1;
  EXPECT(neighbour == (t ^ 1));
}

// The last thread goes first, so each waits for one that a plain loop would run after it. The
// lanes of an AMD GPU run in step, so there one cannot wait for another.
#ifndef __HIP__
__global__ void spinning(int* report) {
  __shared__ int turn;
  if (threadIdx.x == 0) turn = 79;
  __syncthreads();
  if (threadIdx.x % 2 == 0) {
    while (atomicAdd(&turn, 0) != threadIdx.x) continue;
  } else {
    while (*static_cast<volatile int*>(&turn) != threadIdx.x) __nanosleep(20);
  }
  EXPECT(atomicSub(&turn, 1) == threadIdx.x);
}
#endif

__global__ void atomics(int* report) {
  __shared__ int sum, least, most, exchanged, winners;
  __shared__ unsigned up, down, bits[3];
  __shared__ unsigned long long wide;
  __shared__ float real;
  __shared__ double precise;
  const int t = threadIdx.x;
  if (t == 0) {
    sum = least = most = exchanged = winners = up = down = bits[1] = bits[2] = 0;
    bits[0] = full, wide = 0, real = 0, precise = 0;
  }
  __syncthreads();
  atomicAdd(&sum, 2 * t), atomicSub_block(&sum, t);
  atomicMin(&least, 10 - t), atomicMax(&most, t - 10);
  atomicInc(&up, 6), atomicDec(&down, 6);
  atomicAnd(&bits[0], ~(1u << t % 8)), atomicOr(&bits[1], 1u << t % 8), atomicXor(&bits[2], t + 1);
  atomicAdd(&wide, 1ULL << 40), atomicAdd(&real, 0.5f), atomicAdd(&precise, 0.25);
  const int first = __syncthreads_count(atomicExch(&exchanged, 1) == 0);
  const int won = __syncthreads_count(atomicCAS(&winners, 0, t + 1) == 0);
  EXPECT(first == 1 && won == 1);
  EXPECT(sum == 3160 && least == -69 && most == 69);
  EXPECT(up == 3 && down == 4);
  EXPECT(bits[0] == 0xffffff00 && bits[1] == 0xff && bits[2] == 80);
  EXPECT(wide == 80ULL << 40 && real == 40 && precise == 20);
}

__global__ void clocks(int* report) {
  const long long start = clock64();
  __nanosleep(2000);
  while (clock64() - start < 10000) continue;
  __threadfence_system();
  EXPECT(clock64() > start);
}
