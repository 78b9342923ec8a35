__device__ long long warp_sum(long long value) {
  for (int by = warpSize / 2; by > 0; by /= 2) value += __shfl_down_sync(0xffffffff, value, by);
  return value;
}

// Adds all of x to *total, with a grid of any size.
__global__ void reduce(const int* x, int n, unsigned long long* total) {
  __shared__ long long of_warp[32];
  long long sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += x[i];
  sum = warp_sum(sum);
  if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = sum;
  __syncthreads();
  if (threadIdx.x >= warpSize) return;
  sum = warp_sum(threadIdx.x < blockDim.x / warpSize ? of_warp[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}
