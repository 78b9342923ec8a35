#include <gpukit/portable.h>

// Blocks of 32 by 8 threads, for tiles of 32 by 32.
GPUKIT_KERNEL void transpose(GPUKIT_GLOBAL const float* in, GPUKIT_GLOBAL float* out, int rows,
                             int columns) {
  GPUKIT_STATIC_SHARED float tile[32][33];
  const int left = GPUKIT_BLOCK_INDEX(x) * 32;
  const int top = GPUKIT_BLOCK_INDEX(y) * 32;
  for (int y = GPUKIT_THREAD_INDEX(y); y < 32; y += GPUKIT_BLOCK_SIZE(y)) {
    if (top + y < rows && left + GPUKIT_THREAD_INDEX(x) < columns) {
      tile[y][GPUKIT_THREAD_INDEX(x)] = in[(top + y) * columns + left + GPUKIT_THREAD_INDEX(x)];
    }
  }
  GPUKIT_BARRIER();
  for (int x = GPUKIT_THREAD_INDEX(y); x < 32; x += GPUKIT_BLOCK_SIZE(y)) {
    if (left + x < columns && top + GPUKIT_THREAD_INDEX(x) < rows) {
      out[(left + x) * rows + top + GPUKIT_THREAD_INDEX(x)] = tile[GPUKIT_THREAD_INDEX(x)][x];
    }
  }
}
