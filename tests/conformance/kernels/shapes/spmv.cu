#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// y = A x, for A in compressed rows, with eight threads for each row.
__global__ void spmv(const int* starts, const int* columns, const float* values, const float* x,
                     float* y, int rows) {
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  const int row = blockIdx.x * tile.meta_group_size() + tile.meta_group_rank();
  if (row >= rows) return;
  float sum = 0;
  for (int i = starts[row] + tile.thread_rank(); i < starts[row + 1]; i += tile.size()) {
    sum += values[i] * __ldg(&x[columns[i]]);
  }
  for (int by = 4; by > 0; by /= 2) sum += tile.shfl_down(sum, by);
  if (tile.thread_rank() == 0) y[row] = sum;
}
