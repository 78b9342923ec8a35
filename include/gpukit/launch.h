/**
 * @file
 * Launching kernels.
 */
#ifndef GPUKIT_LAUNCH_H
#define GPUKIT_LAUNCH_H

#include <gpukit/arg.h>
#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

/** Bits of gpukit_launch_config::flags. */
enum gpukit_launch_flag {
  /** All blocks run at once, so that the grid can synchronise. */
  GPUKIT_LAUNCH_COOPERATIVE = 1,
  /**
   * Programmatic dependent launch: the kernel may start before the previous one in the stream
   * ends, and calls `cudaGridDependencySynchronize()` before it reads that one's results or writes
   * to a stream-ordered buffer.
   */
  GPUKIT_LAUNCH_DEPENDENT = 2
};

/** The shape of a launch. A y or z left at 0 means 1. */
typedef struct gpukit_launch_config {
  uint32_t struct_size;  /**< Set by the caller. */
  uint32_t flags;        /**< `GPUKIT_LAUNCH_` bits. */
  uint32_t grid[3];      /**< In blocks. If x and `threads` are both 0, nothing is launched. */
  uint32_t block[3];     /**< In threads. With `threads`, all zero lets gpukit choose. */
  uint32_t cluster[3];   /**< In blocks; all zero for none. */
  uint32_t shared_bytes; /**< Dynamic shared memory; 0 if an argument is a shared array. */
  /** Instead of `grid`: at least this many threads along x, in whole blocks and clusters. */
  uint64_t threads;
  const void* native_attributes;   /**< More `CUlaunchAttribute`s, passed through. */
  uint64_t native_attribute_count; /**< Their number. */
} gpukit_launch_config;

/**
 * Checks the shape against the device's limits and the arguments against the kernel's parameters,
 * then queues the kernel. It keeps the kernel and the buffers alive until it has run. Blocks only
 * in debug mode, or while the driver's queue is full.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if a check fails; GPUKIT_ERROR_UNSUPPORTED if
 *   the device lacks a feature that `config` asks for; in debug mode, GPUKIT_ERROR_OVERRUN.
 */
GPUKIT_API gpukit_status gpukit_launch(gpukit_stream stream, gpukit_kernel kernel,
                                       const gpukit_launch_config* config, const gpukit_arg* args,
                                       uint64_t arg_count);

/**
 * As gpukit_launch(), for code generators: `values` holds a pointer to each argument's value, as
 * for `cuLaunchKernel`. The shape is checked, and the arguments are neither checked nor tracked.
 * Blocks as gpukit_launch() does.
 * @return As gpukit_launch().
 */
GPUKIT_API gpukit_status gpukit_launch_unchecked(gpukit_stream stream, gpukit_kernel kernel,
                                                 const gpukit_launch_config* config, void** values);

GPUKIT_END_DECLS

#endif
