// Stands in for <cub/cub.cuh>, whose device-wide algorithms are host code that NVRTC refuses.
#pragma once

// That of CUDA 12.9 uses names that it has deprecated itself.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1444

// First: in CUDA 12.4 it includes Thrust's host code once a sort has defined THRUST_VERSION.
#include <cub/block/block_load.cuh>

// The rest.
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cub/block/block_store.cuh>
#include <cub/thread/thread_load.cuh>
#include <cub/thread/thread_operators.cuh>
#include <cub/thread/thread_reduce.cuh>
#include <cub/thread/thread_store.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>

#pragma nv_diagnostic pop
