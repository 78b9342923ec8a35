// Keeps the positive values in any order, with one atomic for each warp.
__global__ void keep_positive(const int* x, int n, int* kept, int* count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const bool keep = i < n && x[i] > 0;
  const unsigned keepers = __ballot_sync(~0u, keep);
  if (!keep) return;
  const int lane = threadIdx.x % 32;
  const int leader = __ffs(keepers) - 1;
  int first = 0;
  if (lane == leader) first = atomicAdd(count, __popc(keepers));
  first = __shfl_sync(keepers, first, leader);
  kept[first + __popc(keepers & ((1u << lane) - 1))] = x[i];
}
