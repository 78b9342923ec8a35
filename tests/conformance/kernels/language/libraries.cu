// NVIDIA's libraries for kernels. The block has 80 threads.
#include <cooperative_groups.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>

#include "expect.cuh"

// On an AMD GPU, there is only CUB.
#ifndef __HIP__
#include <cooperative_groups/memcpy_async.h>
#include <cuda_awbarrier_primitives.h>
#include <cuda_fp4.h>
#include <cuda_pipeline_primitives.h>
#include <curand_kernel.h>
#include <mma.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/std/array>

#if !defined(_LIBCUDACXX_CUDA_API_VERSION) || _LIBCUDACXX_CUDA_API_VERSION >= 2008000
#define HAS_PIPELINE  // the CPU device refuses that of CUDA 12.8 and older
#include <cuda/pipeline>
#endif
#endif

namespace cg = cooperative_groups;

// Each block's own part of global memory, filled with 0, 1, 2 and so on.
__device__ int* numbers() {
  __align__(16) static __device__ int all[3][320];
  for (int i = threadIdx.x; i < 320; i += 80) all[blockIdx.x][i] = i;
  __syncthreads();
  return all[blockIdx.x];
}

// It is not commutative.
struct Later {
  __device__ int operator()(int a, int b) const { return b != 0 ? b : a; }
};

struct Running {
  __device__ int operator()(int total) { return (sum += total) - total; }
  int sum;
};

__global__ void block_reductions(int* report) {
  using Reduce = cub::BlockReduce<int, 80>;
  __shared__ Reduce::TempStorage storage;
  const int t = threadIdx.x;
  const int sum = Reduce(storage).Sum(t);
  __syncthreads();
  const int some = Reduce(storage).Sum(t, 35);
  __syncthreads();
  int items[2] = {t, t < 70 ? t + 100 : 0};
  const int last = Reduce(storage).Reduce(items, Later{});
  using Pair = cub::KeyValuePair<int, float>;
  const Pair best = cub::BlockReduce<Pair, 80>().Reduce(Pair(t, t % 50), cub::ArgMax{});
  if (t == 0) EXPECT(sum == 3160 && some == 595 && last == 79 && best.key == 49);
}

__global__ void block_scans(int* report) {
  using Scan = cub::BlockScan<int, 80>;
  __shared__ Scan::TempStorage storage;
  const int t = threadIdx.x;
  int result, total;
  Scan(storage).InclusiveSum(t, result, total);
  EXPECT(result == t * (t + 1) / 2 && total == 3160);
  __syncthreads();
  Scan(storage).ExclusiveScan(t % 10 == 9 ? t : 0, result, -1, Later{});
  EXPECT(result == (t < 10 ? -1 : t / 10 * 10 - 1));
  Running running{5};
  for (int round = 0; round < 2; ++round) {
    __syncthreads();
    int items[3] = {1, 1, 1};
    Scan(storage).ExclusiveSum(items, items, running);
    EXPECT(items[0] == 5 + 240 * round + 3 * t && items[2] == items[0] + 2);
  }
}

__global__ void warp_primitives(int* report) {
  using Reduce = cub::WarpReduce<int, 8>;
  using Scan = cub::WarpScan<int, 16>;
  __shared__ Reduce::TempStorage reducing[10];
  __shared__ Scan::TempStorage scanning[5];
  const int t = threadIdx.x;
  const int sum = Reduce(reducing[t / 8]).Sum(t, 3);
  const int segment = Reduce(reducing[t / 8]).HeadSegmentedSum(1, t % 8 == 0 || t % 8 == 5);
  if (t % 8 == 0) EXPECT(sum == 3 * t + 3 && segment == 5);
  if (t % 8 == 5) EXPECT(segment == 3);
  int result, total;
  Scan(scanning[t / 16]).ExclusiveSum(2, result, total);
  EXPECT(result == t % 16 * 2 && total == 32);
  Scan(scanning[t / 16]).InclusiveScan(t % 4 == 0 ? t + 1 : 0, result, Later{});
  EXPECT(result == t / 4 * 4 + 1);
}

__global__ void loads_and_stores(int* report) {
  using Load = cub::BlockLoad<int, 80, 4, cub::BLOCK_LOAD_TRANSPOSE>;
  using Store = cub::BlockStore<int, 80, 4, cub::BLOCK_STORE_STRIPED>;
  using WarpLoad = cub::WarpLoad<int, 4, cub::WARP_LOAD_STRIPED, 16>;
  using WarpStore = cub::WarpStore<int, 4, cub::WARP_STORE_TRANSPOSE, 16>;
  __shared__ union {
    Load::TempStorage load;
    Store::TempStorage store;
    WarpStore::TempStorage warps[5];
  } storage;
  int* const memory = numbers();
  const int t = threadIdx.x;
  int items[4];
  Load(storage.load).Load(memory, items, 319, -1);
  EXPECT(items[0] == 4 * t && items[3] == (t < 79 ? 4 * t + 3 : -1));
  __syncthreads();
  Store(storage.store).Store(memory, items, 300);
  __syncthreads();
  EXPECT(memory[80 + t] == 4 * t + 1 && memory[240 + t] == (t < 60 ? 4 * t + 3 : 240 + t));
  __syncthreads();
  numbers();
  WarpLoad().Load(memory + t / 16 * 64, items);
  EXPECT(items[1] == t / 16 * 64 + t % 16 + 16);
  WarpStore(storage.warps[t / 16]).Store(memory + t / 16 * 64, items);
  __syncthreads();
  EXPECT(memory[4 * t + 1] == t / 16 * 64 + t % 16 + 16);
}

#ifndef __HIP__
__global__ void standard_library(int* report) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ int count, values[80];
  const int t = threadIdx.x;
  if (t == 0) {
    init(&barrier, 80);
    count = 0;
  }
  __syncthreads();
  values[t] = cuda::std::array<int, 2>{t, 1}[0];
  barrier.arrive_and_wait();
  EXPECT(values[79 - t] == 79 - t);
  barrier.arrive_and_wait();
  cuda::memcpy_async(cg::this_thread_block(), values, numbers() + 7, sizeof values, barrier);
  barrier.arrive_and_wait();
  EXPECT(values[79 - t] == 86 - t);
  cuda::atomic_ref<int, cuda::thread_scope_block> counter{count};
  counter.fetch_add(1);
  while (counter.load() != 80) continue;
}

__global__ void random_numbers(int* report) {
  curandStatePhilox4_32_10_t philox;
  curand_init(0, 0, 0, &philox);
  EXPECT(curand(&philox) == 0x6627e8d5);
  curandState state, later;
  curand_init(7, threadIdx.x % 2, 0, &state);
  curand_init(7, threadIdx.x % 2, 1, &later);
  const float uniform = curand_uniform(&state);
  EXPECT(uniform > 0 && uniform <= 1 && curand(&state) == curand(&later));
  EXPECT(fabsf(curand_poisson(&state, 1000) - 1000.0f) < 250);
  EXPECT(fabsf(curand_normal(&state)) < 7 && float(__nv_fp4_e2m1(opaque(2.9f))) == 3);
}

__global__ void asynchronous_copies(int* report) {
  __align__(16) __shared__ int tile[320];
  __shared__ __mbarrier_t barrier;
  const int* const memory = numbers();
  const auto block = cg::this_thread_block();
  const int t = threadIdx.x;
  if (t == 0) __mbarrier_init(&barrier, 80);
  __pipeline_memcpy_async(tile + 2 * t, memory + 2 * t, 8, 4);
  __pipeline_commit();
  __pipeline_memcpy_async(tile + 160 + t, memory + t, 4);
  __pipeline_commit();
  __pipeline_wait_prior(1);
  EXPECT(tile[2 * t] == 2 * t && tile[2 * t + 1] == 0);
  __pipeline_wait_prior(0);
  EXPECT(tile[160 + t] == t);
  block.sync();

  cg::memcpy_async(block, tile, memory + 1, 319 * sizeof(int));
  cg::wait(block);
  EXPECT(tile[318 - t] == 319 - t);
  block.sync();

  __pipeline_memcpy_async(tile + t, memory + 100 + t, 4);
  __pipeline_arrive_on(&barrier);
  const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
  while (!__mbarrier_test_wait(&barrier, token)) continue;
  EXPECT(tile[79 - t] == 179 - t);
  block.sync();

#ifdef HAS_PIPELINE
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int round = 0; round < 3; ++round) {
    pipeline.producer_acquire();
    cuda::memcpy_async(block, tile + round % 2 * 80, memory + round, 80 * sizeof(int), pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    EXPECT(tile[round % 2 * 80 + 79 - t] == round + 79 - t);
    pipeline.consumer_release();
  }
#endif
}

// The first warp takes a (m by k) times b (k by n), plus 1 and then doubled.
template <int m, int n, int k, class T, class Stored, class Sum>
__device__ void multiply(int* report) {
  using namespace nvcuda::wmma;
  __align__(32) __shared__ Stored a[m * k], b[k * n];
  __align__(32) __shared__ Sum c[m * n];
  for (int i = threadIdx.x; i < m * k; i += 80) a[i] = Stored(float(i % 7));
  for (int i = threadIdx.x; i < k * n; i += 80) b[i] = Stored(float(i % 5));
  __syncthreads();
  if (threadIdx.x < 32) {
    fragment<matrix_a, m, n, k, T, row_major> left;
    fragment<matrix_b, m, n, k, T, col_major> right;
    fragment<accumulator, m, n, k, Sum> sum;
    fill_fragment(sum, Sum(1));
    load_matrix_sync(left, a, k);
    load_matrix_sync(right, b, k);
    mma_sync(sum, left, right, sum);
    for (int i = 0; i < sum.num_elements; ++i) sum.x[i] += sum.x[i];
    store_matrix_sync(c, sum, m, mem_col_major);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < m * n; i += 80) {
    int sum = 1;
    for (int j = 0; j < k; ++j) sum += (i % m * k + j) % 7 * ((i / m * k + j) % 5);
    EXPECT(float(c[i]) == 2 * sum);
  }
}

__global__ void tensor_cores(int* report) {
  multiply<16, 16, 16, __half, __half, float>(report);
  multiply<32, 8, 16, __half, __half, __half>(report);
  multiply<8, 32, 16, __nv_bfloat16, __nv_bfloat16, float>(report);
  multiply<16, 16, 16, signed char, signed char, int>(report);
  multiply<16, 16, 8, nvcuda::wmma::precision::tf32, float, float>(report);
  multiply<8, 8, 4, double, double, double>(report);
}
#endif
