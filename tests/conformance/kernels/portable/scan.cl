#include <gpukit/portable.h>

// An inclusive scan of each block's part, in place. It needs an int of shared memory a thread.
GPUKIT_KERNEL void scan_blocks(GPUKIT_GLOBAL int* x, int n, GPUKIT_GLOBAL int* totals,
                               GPUKIT_SHARED int* sums) {
  GPUKIT_BIND_SHARED(sums);
  const int t = GPUKIT_THREAD_INDEX(x);
  const int i = GPUKIT_BLOCK_INDEX(x) * GPUKIT_BLOCK_SIZE(x) + t;
  sums[t] = i < n ? x[i] : 0;
  for (int by = 1; by < GPUKIT_BLOCK_SIZE(x); by *= 2) {
    GPUKIT_BARRIER();
    const int earlier = t >= by ? sums[t - by] : 0;
    GPUKIT_BARRIER();
    sums[t] += earlier;
  }
  if (i < n) x[i] = sums[t];
  if (t == GPUKIT_BLOCK_SIZE(x) - 1) totals[GPUKIT_BLOCK_INDEX(x)] = sums[t];
}

GPUKIT_KERNEL void add_totals(GPUKIT_GLOBAL int* x, int n,
                              GPUKIT_GLOBAL const int* scanned_totals) {
  const int i = GPUKIT_GLOBAL_INDEX(x);
  if (GPUKIT_BLOCK_INDEX(x) > 0 && i < n) x[i] += scanned_totals[GPUKIT_BLOCK_INDEX(x) - 1];
}
