#include <gpukit/portable.h>

// Gives every thread the block's sum. The block's size is a power of two, up to 256.
GPUKIT_FUNCTION float block_sum(float value, GPUKIT_SHARED float* partial) {
  GPUKIT_BARRIER();
  partial[GPUKIT_THREAD_INDEX(x)] = value;
  for (int width = GPUKIT_BLOCK_SIZE(x) / 2; width > 0; width /= 2) {
    GPUKIT_BARRIER();
    if (GPUKIT_THREAD_INDEX(x) < width)
      partial[GPUKIT_THREAD_INDEX(x)] += partial[GPUKIT_THREAD_INDEX(x) + width];
  }
  GPUKIT_BARRIER();
  return partial[0];
}

// A block for each row.
GPUKIT_KERNEL void layer_norm(GPUKIT_GLOBAL float* x, int columns, float epsilon) {
  GPUKIT_STATIC_SHARED float partial[256];
  GPUKIT_GLOBAL float* row = x + GPUKIT_BLOCK_INDEX(x) * columns;
  float sum = 0;
  for (int c = GPUKIT_THREAD_INDEX(x); c < columns; c += GPUKIT_BLOCK_SIZE(x)) sum += row[c];
  const float mean = block_sum(sum, partial) / columns;
  float squares = 0;
  for (int c = GPUKIT_THREAD_INDEX(x); c < columns; c += GPUKIT_BLOCK_SIZE(x))
    squares += (row[c] - mean) * (row[c] - mean);
  const float scale = 1 / sqrt(block_sum(squares, partial) / columns + epsilon);
  for (int c = GPUKIT_THREAD_INDEX(x); c < columns; c += GPUKIT_BLOCK_SIZE(x))
    row[c] = (row[c] - mean) * scale;
}
