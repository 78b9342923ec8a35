#include <gpukit/portable.h>

// Sorts each block's part. The block's size is a power of two, with an int of shared memory each.
GPUKIT_KERNEL void bitonic_sort(GPUKIT_GLOBAL int* x, GPUKIT_SHARED int* keys) {
  GPUKIT_BIND_SHARED(keys);
  const unsigned t = GPUKIT_THREAD_INDEX(x);
  keys[t] = x[GPUKIT_BLOCK_INDEX(x) * GPUKIT_BLOCK_SIZE(x) + t];
  GPUKIT_BARRIER();
  for (unsigned run = 2; run <= GPUKIT_BLOCK_SIZE(x); run *= 2) {
    for (unsigned gap = run / 2; gap > 0; gap /= 2) {
      const unsigned other = t ^ gap;
      if (other > t && (keys[t] > keys[other]) == ((t & run) == 0)) {
        const int key = keys[t];
        keys[t] = keys[other];
        keys[other] = key;
      }
      GPUKIT_BARRIER();
    }
  }
  x[GPUKIT_BLOCK_INDEX(x) * GPUKIT_BLOCK_SIZE(x) + t] = keys[t];
}
