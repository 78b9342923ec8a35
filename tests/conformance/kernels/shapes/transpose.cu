// Blocks of 32 by 8 threads, for tiles of 32 by 32.
__global__ void transpose(const float* in, float* out, int rows, int columns) {
  __shared__ float tile[32][33];
  const int left = blockIdx.x * 32;
  const int top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += blockDim.y) {
    if (top + y < rows && left + threadIdx.x < columns) {
      tile[y][threadIdx.x] = in[(top + y) * columns + left + threadIdx.x];
    }
  }
  __syncthreads();
  for (int x = threadIdx.y; x < 32; x += blockDim.y) {
    if (left + x < columns && top + threadIdx.x < rows) {
      out[(left + x) * rows + top + threadIdx.x] = tile[threadIdx.x][x];
    }
  }
}
