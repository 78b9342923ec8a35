// Sorts each block's part. The block's size is a power of two, with an int of shared memory each.
__global__ void bitonic_sort(int* x) {
  extern __shared__ int keys[];
  const unsigned t = threadIdx.x;
  keys[t] = x[blockIdx.x * blockDim.x + t];
  __syncthreads();
  for (unsigned run = 2; run <= blockDim.x; run *= 2) {
    for (unsigned gap = run / 2; gap > 0; gap /= 2) {
      const unsigned other = t ^ gap;
      if (other > t && (keys[t] > keys[other]) == ((t & run) == 0)) {
        const int key = keys[t];
        keys[t] = keys[other];
        keys[other] = key;
      }
      __syncthreads();
    }
  }
  x[blockIdx.x * blockDim.x + t] = keys[t];
}
