// The ways to declare kernels, their parameters, and variables.
#include <assert.h>
#include <stdint.h>
#include <stdio.h>

__global__ void indices(unsigned* out) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  // Only some wait, so that the others' indices must survive a change of order.
  const unsigned waiting = __ballot_sync(~0u, thread % 5 == 0);
  if (thread % 5 == 0) __syncwarp(waiting);
  out[block * blockDim.x * blockDim.y * blockDim.z + thread] = blockIdx.z << 20 | blockIdx.y << 16 |
                                                               blockIdx.x << 12 | threadIdx.z << 8 |
                                                               threadIdx.y << 4 | threadIdx.x;
}

struct Mixed {
  int8_t small;
  double wide;
  int16_t list[3];
};

extern "C" __global__ void by_value(int8_t first, Mixed mixed, float4 vector, bool flag,
                                    uint64_t last, double* out) {
  mixed.list[1] += threadIdx.x;  // each thread has its own copy
  out[threadIdx.x] =
      first + mixed.small + mixed.wide + mixed.list[1] + vector.w + flag + (last >> 40);
}

__device__ int counter = 5;
__constant__ int table[4] = {1, 2, 3, 4};

namespace outer::inner {

__device__ float factor;

template <class T, int N>
__global__ void scaled(T* out) {
  *out = factor * N;
}

__global__ void overloaded(int* out) {
  *out = 1;
}

__global__ void overloaded(float* out) {
  *out = 2;
}

}  // namespace outer::inner

__device__ __noinline__ int look_up(int i) {
  return table[i];
}

#define KERNEL(name) __global__ void name

KERNEL(use_globals)() {
  atomicAdd(&counter, look_up(threadIdx.x));
}

extern __shared__ __align__(16) unsigned char shared_bytes[];

// Both names are the same memory, which lies apart from the static array.
__global__ void __launch_bounds__(96, 1) shared_kinds(int count, int* out) {
  extern __shared__ int shared_ints[];
  __shared__ volatile int fixed[250];
  for (int i = threadIdx.x; i < 250; i += blockDim.x) fixed[i] = 1;
  for (int i = threadIdx.x; i < count; i += blockDim.x) shared_ints[i] = 0x02020202;
  __syncthreads();
  int sum = 0;
  for (int i = threadIdx.x; i < 250; i += blockDim.x) sum += fixed[i];
  for (int i = threadIdx.x; i < count; i += blockDim.x) sum += shared_bytes[4 * i];
  atomicAdd(out, sum);
}

__global__ void print(int number) {
  assert(number == 42);
  if (threadIdx.x == 2) printf("thread %d: %5.2f %s %llx\n", threadIdx.x, 1.5f, "and", 1ULL << 40);
}
