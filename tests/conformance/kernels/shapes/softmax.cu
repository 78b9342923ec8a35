// A warp for each row: blockDim.x is 32.
__global__ void softmax(float* x, int rows, int columns) {
  const int r = blockIdx.x * blockDim.y + threadIdx.y;
  if (r >= rows) return;
  float* row = x + r * columns;
  float most = -3.0e38f;
  for (int c = threadIdx.x; c < columns; c += 32) most = fmaxf(most, row[c]);
  for (int bit = 16; bit > 0; bit /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, bit));
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += 32) sum += row[c] = expf(row[c] - most);
  for (int bit = 16; bit > 0; bit /= 2) sum += __shfl_xor_sync(~0u, sum, bit);
  for (int c = threadIdx.x; c < columns; c += 32) row[c] /= sum;
}
