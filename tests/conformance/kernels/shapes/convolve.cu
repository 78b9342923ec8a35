constexpr int radius = 4;
__constant__ float weights[2 * radius + 1];

// Blocks of 128 threads; x is zero outside its range.
__global__ void convolve(const float* x, float* y, int n) {
  __shared__ float window[128 + 2 * radius];
  const int first = blockIdx.x * 128;
  for (int w = threadIdx.x; w < 128 + 2 * radius; w += 128) {
    const int i = first + w - radius;
    window[w] = i >= 0 && i < n ? x[i] : 0;
  }
  __syncthreads();
  float sum = 0;
  for (int w = 0; w <= 2 * radius; ++w) sum = fmaf(weights[w], window[threadIdx.x + w], sum);
  if (first + threadIdx.x < n) y[first + threadIdx.x] = sum;
}
