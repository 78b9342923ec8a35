// Each kernel has one mistake. The comment above it gives the kind and parts of the message, and
// the finding must name just the lines that end in "// here". Each runs as 4 blocks of 64 threads.
// clang-format off
#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

// Both have 1,024 ints. `a` is zero, and nothing has written `fresh`.
#define KERNEL(name) __global__ void name(int* a, int* fresh)
#define T int(threadIdx.x)
#define B int(blockIdx.x)
#define I (B * 64 + T)

// RACE | shared array "tile" | no barrier between them
KERNEL(missing_barrier) {
  __shared__ int tile[64];
  tile[T] = T;              // here
  a[I] = tile[(T + 32) % 64];  // here
}

// Every thread reads what an earlier one wrote, so the CPU's order gives the right answer.
// RACE | lockstep
KERNEL(lockstep) {
  __shared__ volatile int tile[64];
  tile[T] = T;                          // here
  if (T % 32 != 0) a[I] = tile[T - 1];  // here
}

// RACE | shared array "tile"
KERNEL(write_after_read) {
  __shared__ int tile[64];
  tile[T] = T;
  __syncthreads();
  a[I] = tile[63 - T];  // here
  tile[T] = 0;          // here
}

// RACE | shared array "tile"
KERNEL(warp_barrier_between_warps) {
  __shared__ int tile[64];
  tile[T] = T;  // here
  __syncwarp();
  if (T >= 32) a[I] = tile[T - 32];  // here
}

// RACE | lockstep
KERNEL(tile_barrier_between_tiles) {
  __shared__ int tile[64];
  tile[T] = T;  // here
  cg::tiled_partition<8>(cg::this_thread_block()).sync();
  a[I] = tile[T ^ 8];  // here
}

// RACE | lockstep
KERNEL(shuffle_is_no_barrier) {
  __shared__ int tile[64];
  tile[T] = T;  // here
  const int other = __shfl_xor_sync(~0U, T, 1);
  a[I] = tile[other];  // here
}

// RACE | the dynamic shared memory
KERNEL(dynamic_shared) {
  extern __shared__ int dynamic[];
  dynamic[T / 2] = T;  // here
}

// RACE | offset 12 of buffer "a" | between the blocks
KERNEL(between_blocks) {
  if (T == 0) a[3] += 1;  // here
}

// RACE | between the blocks
KERNEL(barrier_between_blocks) {
  a[I] = I;  // here
  __syncthreads();
  if (B > 0) fresh[I] = a[I - 64];  // here
}

// RACE | offset 7 of buffer "a"
KERNEL(one_byte) {
  if (I == 0) a[1] = -1;                               // here
  if (I == 200) fresh[0] = reinterpret_cast<char*>(a)[7];  // here
  if (I == 100) reinterpret_cast<char*>(a)[8] = 1;
}

__device__ int total;

// RACE | global "total"
KERNEL(global_variable) {
  total += T;  // here
}

// RACE | atomically update
KERNEL(read_beside_atomic) {
  if (a[0] < I)        // here
    atomicMax(a, I);  // here
}

// The reads that begin loops of atomicCAS are forgiven, and must not hide another.
// RACE | atomically updates | which thread (1, 0, 0) read
KERNEL(read_among_guesses) {
  if (B != 0 || T > 3) return;
  int old = 0;
  if (T == 1) fresh[0] = a[0];  // here
  if (T != 1) old = a[0];
  __shfl_sync(15, old, 0);
  if (T != 1) atomicCAS(a, old, 1);  // here
}

// RACE | atomically updates | which thread (0, 0, 0) read
KERNEL(read_before_own_guess) {
  if (B != 0 || T > 1) return;
  int old = 0;
  if (T == 0) fresh[0] = a[0];  // here
  old = a[0];
  __shfl_sync(3, old, 0);
  atomicCAS(a, old, 1);  // here
}

// RACE | offset 4 of | which thread (5, 0, 0) read
KERNEL(unfenced_read_among_guesses) {
  if (B != 0 || T > 31) return;
  fresh[T] = a[1];  // here
  if (T != 5) __threadfence();
  atomicAdd(a, 1);
  while (atomicAdd(a, 0) != 32) continue;
  const int old = a[1];
  __shfl_sync(~0U, old, 0);
  atomicCAS(a + 1, old, 1);  // here
}

// RACE | block scope
KERNEL(block_scope) {
  atomicAdd_block(a, 1);  // here
}

// RACE | offset 4 of
KERNEL(flag_without_fence) {
  if (I == 0) {
    a[1] = 7;  // here
    atomicExch(a, 1);
  } else if (I == 64) {
    while (atomicAdd(a, 0) == 0) continue;
    __threadfence();
    fresh[0] = a[1];  // here
  }
}

// RACE | offset 4 of
KERNEL(flag_with_block_fence) {
  if (I == 0) {
    a[1] = 7;  // here
    __threadfence_block();
    atomicExch(a, 1);
  } else if (I == 64) {
    while (atomicAdd(a, 0) == 0) continue;
    fresh[0] = a[1];  // here
  }
}

// RACE | offset 4 of
KERNEL(write_after_fence) {
  if (I == 0) {
    __threadfence();
    a[1] = 7;  // here
    atomicExch(a, 1);
  } else if (I == 64) {
    while (atomicAdd(a, 0) == 0) continue;
    fresh[0] = a[1];  // here
  }
}

// The thread that lacks its fence takes the lock first, where that does no harm.
// RACE | no fence after taking
KERNEL(lock_without_fence) {
  if (I == 0) {
    while (atomicCAS(a, 0, 1) != 0) continue;
    a[1] = 1;  // here
    __threadfence();
    atomicExch(a, 0);
  } else if (I == 32) {
    while (atomicCAS(a, 0, 1) != 0) continue;
    __threadfence();
    a[1] = 2;  // here
    __threadfence();
    atomicExch(a, 0);
  }
}

// RACE | no fence after taking
KERNEL(exchange_lock_without_fence) {
  if (T != 0) return;
  while (atomicExch(a, 1) != 0) continue;
  a[1] = B + 1;  // here
  __threadfence();
  atomicExch(a, 0);
}

// RACE | offset 8 of
KERNEL(two_locks) {
  if (T != 0) return;
  while (atomicCAS(a + B % 2, 0, 1) != 0) continue;
  __threadfence();
  a[2] += 1;  // here
  __threadfence();
  atomicExch(a + B % 2, 0);
}

// RACE | offset 4 of | which thread (37, 0, 0)
KERNEL(one_skips_its_ticket) {
  fresh[I] = a[1];  // here
  if (I == 101) return;
  __threadfence();
  if (atomicAdd(a, 1) == 254) a[1] = 5;  // here
}

// RACE | offset 4 of | which thread (37, 0, 0)
KERNEL(one_skips_its_fence) {
  atomicAdd(a + 1, 1);  // here
  if (I != 101) __threadfence();
  if (atomicAdd(a, 1) == 255) fresh[0] = a[1];  // here
}

// RACE | offset 4 of | which thread (37, 0, 0)
KERNEL(one_of_the_same_writes) {
  a[1] = 1;  // here
  if (I != 101) __threadfence();
  if (atomicAdd(a, 1) == 255) fresh[0] = a[1];  // here
}

// RACE | shared array "value" | thread (13, 0, 0) read
KERNEL(mask_with_a_hole) {
  __shared__ int value;
  if (T >= 32) return;
  if (T == 0) value = 1;
  __syncwarp();
  a[I] = value;  // here
  if (T != 13) __syncwarp(~(1U << 13));
  if (T == 0) value = 2;  // here
}

// The two writes are of one value, but the read is not ordered before the second.
// RACE | which thread (0, 0, 0) read
KERNEL(read_before_the_same_writes) {
  if (I == 0) fresh[0] = a[0];  // here
  if (I <= 1) *static_cast<volatile int*>(a) = 1;  // here
}

// All that set the flag write one value, and the thread that clears it is the first of them.
// RACE | shared array "any"
KERNEL(flag_cleared_without_barrier) {
  __shared__ bool any;
  if (T == 0) any = false;  // here
  if (a[I] == 0) any = true;  // here
  __syncthreads();
  fresh[I] = any;
}

struct Pair {
  int first, second;
};

// RACE | buffer "a"
KERNEL(whole_struct) {
  Pair* const pairs = reinterpret_cast<Pair*>(a);
  if (I == 0) pairs[0].second = 1;  // here
  if (I == 1) pairs[1] = pairs[0];  // here
}

// RACE | buffer "a"
KERNEL(through_memset) {
  if (T == 0) memset(a + B, B + 1, 8);  // here
}

// OUT_OF_BOUNDS | buffer "a"
KERNEL(through_sincos) {
  float sine;
  if (I == 0) sincosf(a[0], &sine, reinterpret_cast<float*>(a + 1024));  // here
}

// RACE | buffer "a"
KERNEL(through_frexp) {
  fresh[I] = frexp(I + 1.0, a);  // here
}

__device__ __noinline__ void store(int* to, int value) {
  *to = value;  // here
}

// RACE | buffer "a"
KERNEL(in_a_function) {
  store(a, I);
}

// RACE | shared array "storage"
KERNEL(storage_reused) {
  using Reduce = cub::BlockReduce<int, 64>;
  __shared__ Reduce::TempStorage storage;
  a[I] = Reduce(storage).Sum(T);      // here
  fresh[I] = Reduce(storage).Sum(1);  // here
}

// UNWRITTEN | offset 252 of shared array "tile" | thread (0, 0, 0)
KERNEL(unwritten_shared) {
  __shared__ int tile[64];
  if (T < 63) tile[T] = T;
  __syncthreads();
  a[I] = tile[63 - T];  // here
}

// UNWRITTEN | shared array "tile"
KERNEL(copy_without_wait) {
  __shared__ int tile[64];
  tile[T] = 0;
  __pipeline_memcpy_async(tile + T, a + I, 4);
  __pipeline_commit();
  __syncthreads();
  fresh[I] = tile[T];  // here
}

// UNWRITTEN | shared array "flag"
KERNEL(left_by_another_block) {
  __shared__ int flag;
  if (I == 0) flag = 1;
  __syncthreads();
  a[I] = flag;  // here
}

// UNWRITTEN | offset 20 of buffer "fresh" (argument 2)
KERNEL(unwritten_buffer) {
  if (I == 0) a[0] = fresh[5];  // here
}

// UNWRITTEN | buffer "fresh"
KERNEL(unwritten_counter) {
  atomicAdd(fresh, 1);  // here
}

// OUT_OF_BOUNDS | writes 4 bytes at offset 4096 of buffer "a" | past the end of its 4096 bytes
KERNEL(past_buffer) {
  a[769 + I] = 1;  // here
}

// OUT_OF_BOUNDS | reads 4 bytes at offset -4 of buffer "a" | before its start
KERNEL(before_buffer) {
  fresh[I] = a[I - 1];  // here
}

// OUT_OF_BOUNDS | offset 256 of shared array "one"
KERNEL(into_next_array) {
  __shared__ int one[64], two[64];
  two[T] = T;
  one[T + 1] = T;  // here
  __syncthreads();
  a[I] = one[1] + two[T];
}

// OUT_OF_BOUNDS | offset 256 of the dynamic shared memory
KERNEL(past_dynamic_shared) {
  extern __shared__ int dynamic[];
  dynamic[T + 1] = T;  // here
}

__constant__ int table[4] = {1, 2, 3, 4};

// OUT_OF_BOUNDS | offset 16 of global "table"
KERNEL(past_constant) {
  a[I] = table[T % 5];  // here
}

// OUT_OF_BOUNDS | local array
KERNEL(past_local_array) {
  int own[4] = {};
  own[T % 5] = 1;  // here
  a[I] = own[a[I]];
}

// OUT_OF_BOUNDS | a heap block
KERNEL(past_heap_block) {
  if (I != 0) return;
  volatile int* const block = static_cast<int*>(malloc(8));
  block[2 + a[0]] = 1;  // here
}

// DESTROYED | which has been freed
KERNEL(after_free) {
  if (I != 0) return;
  int* volatile block = new int{1};
  delete block;
  a[0] = *block;  // here
}

// NULL | null pointer
KERNEL(null_pointer) {
  int* const lost = reinterpret_cast<int**>(a)[0];
  lost[I] = 1;  // here
}

// ADDRESS | there is no memory
KERNEL(wild_pointer) {
  a[(1LL << 60) + I] = 1;  // here
}

// ADDRESS | there is no memory
KERNEL(wild_string) {
  printf("%d%% %*.2f %s\n", I, 8, 0.5, reinterpret_cast<char*>(a) + (1LL << 60));  // here
}

// OUT_OF_BOUNDS | reads 1 byte at offset 4096 of buffer "a"
KERNEL(endless_string) {
  if (I != 0) return;
  a[1023] = 0x20202020;
  printf("%.4s%.*s", reinterpret_cast<char*>(a + 1023), 4, reinterpret_cast<char*>(a + 1023));
  printf("%s\n", reinterpret_cast<char*>(a + 1023));  // here
}

// RACE | buffer "a"
KERNEL(string_being_written) {
  if (I == 0) printf("%s", reinterpret_cast<char*>(a));  // here
  if (I == 1) a[0] = ' ';                                // here
}

// MISALIGNED | offset 4 of buffer "a" | 16 bytes
KERNEL(misaligned_vector) {
  if (I == 0) *reinterpret_cast<int4*>(a + 1) = make_int4(1, 2, 3, 4);  // here
}

// MISALIGNED | offset 4 of buffer "a" | 8 bytes
KERNEL(misaligned_atomic) {
  atomicAdd(reinterpret_cast<unsigned long long*>(a + 1), 1);  // here
}

// BARRIER | another __syncthreads()
KERNEL(barriers_in_branches) {
  if (T < 32) {
    __syncthreads();  // here
  } else {
    __syncthreads();  // here
  }
}

// BARRIER | another __syncthreads()
KERNEL(barriers_on_one_line) {
  T % 2 == 0 ? __syncthreads() : __syncthreads();  // here
}

// BARRIER | goes round the barrier
KERNEL(skipped_barrier) {
  if (T < 16) __syncthreads();  // here
  a[I] = 1;                     // here
}

// BARRIER | goes round the barrier
KERNEL(uneven_loop) {
  int sum = 0;
  for (int i = T; i < 100; i += 64) {
    __syncthreads();  // here
    sum += i;
    __syncthreads();
  }
  a[I] = sum;  // here
}

// BARRIER | its own lane is missing
KERNEL(outside_mask) {
  a[I] = __shfl_sync(0xffff, T, 0);  // here
}

// DIVISION | thread (0, 0, 0) | by zero
KERNEL(divide_by_zero) {
  fresh[I] = 100 / (a[I] + T);  // here
}

// DIVISION | by zero
KERNEL(remainder_of_zero) {
  fresh[I] = 100ULL % a[I];  // here
}

__device__ int descend(int depth) { volatile char frame[1024]; frame[depth % 9] = 1; return depth < 0 ? 0 : descend(depth + 1) + frame[0]; }  // here

// STACK_OVERFLOW | 512 KiB
KERNEL(endless_recursion) {
  a[I] = descend(T);
}

// CRASH | signal 11
KERNEL(wild_call) {
  reinterpret_cast<void (**)()>(a)[0]();  // here
}
