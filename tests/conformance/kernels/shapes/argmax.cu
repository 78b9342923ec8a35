__device__ unsigned blocks_done;

// The index of the first largest value, in one launch: the last block to finish combines the
// others.
__global__ void argmax(const unsigned* x, int n, volatile unsigned long long* of_block,
                       int* index) {
  __shared__ unsigned long long best;
  if (threadIdx.x == 0) best = 0;
  __syncthreads();
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    atomicMax(&best, static_cast<unsigned long long>(x[i]) << 32 | ~i);
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  of_block[blockIdx.x] = best;
  __threadfence();
  if (atomicInc(&blocks_done, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  unsigned long long all = 0;
  for (int block = 0; block < gridDim.x; ++block) all = max(all, of_block[block]);
  *index = ~static_cast<unsigned>(all);
}
