// An inclusive scan of each block's part, in place. It needs an int of shared memory a thread.
__global__ void scan_blocks(int* x, int n, int* totals) {
  extern __shared__ int sums[];
  const int t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + t;
  sums[t] = i < n ? x[i] : 0;
  for (int by = 1; by < blockDim.x; by *= 2) {
    __syncthreads();
    const int earlier = t >= by ? sums[t - by] : 0;
    __syncthreads();
    sums[t] += earlier;
  }
  if (i < n) x[i] = sums[t];
  if (t == blockDim.x - 1) totals[blockIdx.x] = sums[t];
}

__global__ void add_totals(int* x, int n, const int* scanned_totals) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (blockIdx.x > 0 && i < n) x[i] += scanned_totals[blockIdx.x - 1];
}
