// Each kernel here runs in 3 blocks of 80 threads.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "expect.cuh"

namespace cg = cooperative_groups;

__device__ int mirror(cg::thread_group group, int* values, int value) {
  values[group.thread_rank()] = value;
  group.sync();
  return values[group.size() - 1 - group.thread_rank()];
}

__global__ void block_group(int* report) {
  __shared__ int values[80];
  const cg::thread_block block = cg::this_thread_block();
  EXPECT(block.size() == 80 && block.group_index().x == blockIdx.x);
  EXPECT(mirror(block, values, threadIdx.x) == 79 - threadIdx.x);
  cg::sync(block);
  EXPECT(cg::this_grid().size() == 240);
  EXPECT(cg::this_grid().thread_rank() == blockIdx.x * 80 + threadIdx.x);
}

struct Triple {
  int a, b, c;
};

__global__ void tile_group(int* report) {
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  const int rank = tile.thread_rank();
  EXPECT(rank == threadIdx.x % 16 && tile.meta_group_rank() == threadIdx.x / 16);
  EXPECT(tile.size() == 16 && tile.meta_group_size() == 5);
  EXPECT(tile.shfl(threadIdx.x, 3) == threadIdx.x - rank + 3);
  EXPECT(tile.shfl_up(rank, 2) == (rank < 2 ? rank : rank - 2));
  EXPECT(tile.shfl_down(rank, 2) == (rank > 13 ? rank : rank + 2));
  EXPECT(tile.shfl_xor(Triple{0, 1, rank}, 5).c == (rank ^ 5));
  EXPECT(tile.ballot(rank < 3) == 7 && tile.any(rank == 15) && !tile.all(rank > 0));
  EXPECT(tile.match_any(rank / 8) == (rank < 8 ? 0xff : 0xff00));
  EXPECT(cg::reduce(tile, rank, cg::plus<int>()) == 120);
  EXPECT(cg::reduce(tile, rank - 0.5f, cg::greater<float>()) == 14.5f);
  EXPECT(cg::inclusive_scan(tile, rank) == rank * (rank + 1) / 2);
  EXPECT(cg::exclusive_scan(tile, 2) == 2 * rank);

  const auto quad = cg::tiled_partition<4>(tile);
  EXPECT(quad.meta_group_rank() == rank / 4 && quad.shfl(rank, 0) == rank / 4 * 4);
}

__global__ void coalesced(int* report) {
  if (threadIdx.x % 3 != 0) return;
  const cg::coalesced_group group = cg::coalesced_threads();
  EXPECT(group.thread_rank() < group.size() && group.size() <= 11);
  EXPECT(group.shfl(threadIdx.x, 0) <= threadIdx.x);
  EXPECT(cg::reduce(group, 1, cg::plus<int>()) == group.size());
}
