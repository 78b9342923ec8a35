// c (m by n) = a (m by k) times b (k by n), in blocks of Tile by Tile threads.
template <class T, int Tile>
__global__ void __launch_bounds__(Tile* Tile)
    matmul(const T* __restrict__ a, const T* __restrict__ b, T* __restrict__ c, int m, int n,
           int k) {
  __shared__ T of_a[Tile][Tile];
  __shared__ T of_b[Tile][Tile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * Tile + y;
  const int column = blockIdx.x * Tile + x;
  T sum = 0;
  for (int start = 0; start < k; start += Tile) {
    of_a[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    of_b[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Tile; ++i) sum += of_a[y][i] * of_b[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}
