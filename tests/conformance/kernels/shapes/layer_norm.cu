// Gives every thread the block's sum. The block's size is a power of two, up to 256.
__device__ float block_sum(float value) {
  __shared__ float partial[256];
  __syncthreads();
  partial[threadIdx.x] = value;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  __syncthreads();
  return partial[0];
}

// A block for each row.
__global__ void layer_norm(float* x, int columns, float epsilon) {
  float* row = x + blockIdx.x * columns;
  float sum = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) sum += row[c];
  const float mean = block_sum(sum) / columns;
  float squares = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x)
    squares += (row[c] - mean) * (row[c] - mean);
  const float scale = rsqrtf(block_sum(squares) / columns + epsilon);
  for (int c = threadIdx.x; c < columns; c += blockDim.x) row[c] = (row[c] - mean) * scale;
}
