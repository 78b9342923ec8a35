// Kernels with no mistake, which run as 4 blocks of 64 threads. The tests also break each in every
// way they can: without each barrier and fence, with each atomic made plain or narrowed to the
// block, and with each bound that is written "< Name" one larger. Each of those is a mistake,
// unless its line ends in "// spare".
// clang-format off
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// `in` has N small numbers, `zero` N zeros, and nothing has written the N ints of `out`.
#define KERNEL(name) __global__ void name(const int* in, int* zero, int* out)
#define T int(threadIdx.x)
#define B int(blockIdx.x)
#define I (B * 64 + T)

constexpr int N = 1000;
constexpr int Bins = 16;
constexpr int Blocks = 4;
constexpr int Tile = 8;

struct Padded {
  char tag;
  double value;
  short last;
};

KERNEL(tree_reduction) {
  __shared__ int sums[64];
  int sum = 0;
  for (int i = I; i < N; i += 256) sum += in[i];
  sums[T] = sum;
  __syncthreads();
  for (int Half = 32; Half > 0; Half /= 2) {
    if (T < Half) sums[T] += sums[T + Half];
    __syncthreads();
  }
  if (T == 0) atomicAdd(zero, sums[0]);
}

KERNEL(warp_reduction) {
  __shared__ int sums[64];
  sums[T] = in[I] + 1;
  __syncthreads();
  if (T >= 32) return;
  int sum = sums[T];
  for (int half = 32; half > 0; half /= 2) {
    sum += sums[T + half];
    __syncwarp();
    sums[T] = sum;
    __syncwarp();
  }
  if (T == 0) out[B] = sum;
}

KERNEL(shuffle_reduction) {
  constexpr int Warps = 2;
  __shared__ int sums[32];
  int sum = in[I];
  for (int half = 16; half > 0; half /= 2) sum += __shfl_down_sync(~0U, sum, half);
  if (T % 32 == 0) sums[T / 32] = sum;
  __syncthreads();
  if (T < Warps) atomicAdd(zero, sums[T]);
}

KERNEL(step_scan) {
  __shared__ int sums[64];
  sums[T] = in[I];
  for (int step = 1; step < 64; step *= 2) {
    __syncthreads();
    const int earlier = T >= step ? sums[T - step] : 0;
    __syncthreads();
    sums[T] += earlier;
  }
  out[I] = sums[T];
}

KERNEL(tree_scan) {
  __shared__ int sums[128];
  sums[T] = in[I];
  sums[T + 64] = in[I + 256];
  int step = 1;
  for (int Active = 64; Active > 0; Active /= 2, step *= 2) {
    __syncthreads();
    if (T < Active) sums[step * (2 * T + 2) - 1] += sums[step * (2 * T + 1) - 1];
  }
  if (T == 0) sums[127] = 0;
  for (int Active = 1; Active <= 64; Active *= 2) {
    step /= 2;
    __syncthreads();
    if (T < Active) {
      const int left = sums[step * (2 * T + 1) - 1];
      sums[step * (2 * T + 1) - 1] = sums[step * (2 * T + 2) - 1];
      sums[step * (2 * T + 2) - 1] += left;
    }
  }
  __syncthreads();
  out[I] = sums[T] + sums[T + 64];
}

// 16 by 60, times 60 by 16.
KERNEL(tiled_product) {
  __shared__ int left[Tile][Tile], right[Tile][Tile];
  const int x = T % Tile, y = T / Tile, row = B / 2 * Tile + y, column = B % 2 * Tile + x;
  constexpr int Depth = 60;
  int sum = 0;
  for (int start = 0; start <= Depth - 1; start += Tile) {
    left[y][x] = start + x < Depth ? in[40 + row * Depth + start + x] : 0;
    right[y][x] = start + y < Depth ? in[40 + (start + y) * 16 + column] : 0;
    __syncthreads();
    for (int k = 0; k < Tile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[row * 16 + column] = sum;
}

KERNEL(histogram) {
  __shared__ int bins[Bins];
  if (T < Bins) bins[T] = 0;
  __syncthreads();
  for (int i = I; i < N; i += 256) atomicAdd_block(&bins[in[i] % Bins], 1);
  __syncthreads();
  if (T < Bins) atomicAdd(&zero[T], bins[T]);
}

KERNEL(swap_in_a_loop) {
  int old = *zero, assumed;
  do {
    assumed = old;
    old = atomicCAS(zero, assumed, assumed + in[I]);
  } while (old != assumed);
}

KERNEL(read_then_swap) {
  if (I >= 64) return;
  out[I] = *zero;
  __syncthreads();
  const int old = *zero;
  atomicCAS(zero, old, old + 1);  // spare
}

KERNEL(compaction) {
  if (in[I] % 2 == 0) out[atomicAdd(zero, 1)] = I;
}

KERNEL(lock_for_each_thread) {
  while (atomicCAS(zero, 0, 1) != 0) continue;
  __threadfence();
  zero[1] += in[I];
  __threadfence();
  atomicExch(zero, 0);
}

KERNEL(lock_for_each_block) {
  if (T == 0) {
    while (atomicExch(zero, 1) != 0) continue;
    __threadfence();  // spare
  }
  __syncthreads();
  zero[1 + T] += in[I];
  __threadfence();
  __syncthreads();
  if (T == 0) atomicExch(zero, 0);
}

// What is read after the lock is given back was ordered by what was read under it.
KERNEL(locked_stack) {
  if (T % 16 != 0) return;
  out[I] = in[I];
  while (atomicCAS(zero, 0, 1) != 0) continue;
  __threadfence();
  const int earlier = zero[1];
  zero[1] = I + 1;
  __threadfence();
  atomicExch(zero, 0);
  if (earlier != 0) out[I + 1] = out[earlier - 1];
}

// The compare-and-swap claims a slot for good, so it is no lock.
KERNEL(claim_and_publish) {
  int* const state = &zero[T % 4];
  if (atomicCAS(state, 0, 1) == 0) {
    out[T % 4] = I;
    __threadfence();
    atomicExch(state, 2);
  }
  while (atomicOr(state, 0) != 2) continue;
  out[4 + I] = out[T % 4];
}

KERNEL(last_block) {
  __shared__ bool last;
  if (T == 0) {
    out[B] = in[B];
    __threadfence();
    last = atomicAdd(zero, 1) == Blocks - 1;
  }
  __syncthreads();
  if (last && T < Blocks) out[8 + T] = out[T];
  if (last && T == 0) *zero = 0;
}

KERNEL(last_block_of_rows) {
  __shared__ bool last;
  out[I] = in[I];
  __syncthreads();
  if (T == 0) {
    __threadfence();
    last = atomicAdd(zero, 1) == Blocks - 1;
  }
  __syncthreads();
  for (int block = 0; last && block < Blocks; ++block) zero[1 + T] += out[block * 64 + T];
}

// All have read the parameter and added to the total by the time that the last one resets both.
KERNEL(last_thread_resets) {
  atomicAdd(zero + 2, zero[1] + 1);
  __threadfence();
  if (atomicAdd(zero, 1) == Blocks * 64 - 1) zero[1] = zero[2] = 0;
}

// Blocks take their places in the order in which they start.
KERNEL(chained_scan) {
  if (T != 0) return;
  volatile int* const ready = zero + 1;
  const int place = atomicAdd(zero, 1);
  while (place > 0 && ready[place - 1] == 0) continue;
  out[place] = in[place] + (place > 0 ? out[place - 1] : 0);
  __threadfence();
  ready[place] = 1;
}

KERNEL(flag_in_block) {
  __shared__ int flag, value;
  if (T == 0) flag = 0;
  __syncthreads();
  if (T == 63) {
    value = in[B];
    __threadfence_block();
    atomicExch_block(&flag, 1);
  }
  while (atomicAdd_block(&flag, 0) == 0) continue;
  out[I] = value;
}

KERNEL(groups) {
  __shared__ int values[64];
  const auto block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<4>(block);
  values[T] = in[I];
  tile.sync();
  const int neighbour = values[T ^ 3];
  tile.sync();
  values[T] = neighbour + 1;
  block.sync();
  out[I] = values[63 - T];
}

// Lane 0's write reaches lane 3 by way of lane 1.
KERNEL(barriers_in_a_chain) {
  __shared__ int value;
  if (T == 0) value = in[B];
  if (T <= 1) __syncwarp(0b0011);
  if (T == 1 || T == 3) __syncwarp(0b1010);
  if (T == 3) out[B] = value;
}

KERNEL(grid_rounds) {
  const auto grid = cg::this_grid();
  int value = in[I];
  for (int round = 0; round <= 2; ++round) {
    out[I] = value;
    grid.sync();
    value += out[255 - I];
    grid.sync();
  }
}

KERNEL(early_return) {
  __shared__ int values[64];
  if (T >= 40) {
    out[I] = 0;
    return;
  }
  values[T] = in[I];
  __syncthreads();
  out[I] = values[39 - T];
}

KERNEL(neighbouring_bytes) {
  reinterpret_cast<char*>(out)[I] = char(in[I]);
  reinterpret_cast<short*>(zero)[I] += 1;
}

KERNEL(same_value) {
  __shared__ bool any;
  any = false;
  __syncthreads();
  if (in[I] % 2 != 0) any = true;
  __syncthreads();
  if (any) *out = 1;
}

KERNEL(padding) {
  __shared__ Padded own[64];
  own[T].tag = 1;
  own[T].value = in[I];
  own[T].last = 2;
  __syncthreads();
  const Padded copy = own[63 - T];
  if (T <= 31) reinterpret_cast<Padded*>(out)[B * 32 + T] = copy;
}

KERNEL(own_memory) {
  int local[8];
  for (int i = 0; i < Tile; ++i) local[i] = in[i];
  int* const block = new int[2]{local[T % 8], "text"[T % 4]};
  out[I] = block[0] + block[1];
  delete[] block;
}
