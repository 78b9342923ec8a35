/**
 * @file
 * Tensors of other libraries, through DLPack 1.x and with no copy. Include `dlpack/dlpack.h` too
 * if you want to look inside one.
 */
#ifndef GPUKIT_DLPACK_H
#define GPUKIT_DLPACK_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

struct DLManagedTensorVersioned;

/** What an exported tensor looks like. By default it has one axis of `uint8_t`. */
typedef struct gpukit_tensor_options {
  uint32_t struct_size; /**< Set by the caller. */
  gpukit_type type;     /**< Of its elements. */
  const int64_t* shape; /**< Row-major, covering the whole buffer; NULL for one axis. Copied. */
  uint64_t axis_count;  /**< Of `shape`; 0 with a `shape` is a scalar. */
} gpukit_tensor_options;

/**
 * Wraps a tensor's bytes in a borrowed buffer, and takes the tensor over: its deleter is called
 * once, on a library thread, after the buffer's last use. If the call fails, the tensor stays the
 * caller's. `stream` is the one on which the producer made the data ready, or NULL if the data is
 * ready now; other streams must first wait for an event on it. A GPU takes pinned and managed
 * tensors too. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if the tensor is on another device, or in
 *   ordinary host memory for a GPU; GPUKIT_ERROR_UNSUPPORTED if it is not dense and row-major, is
 *   read-only, or is of another major version of DLPack.
 */
GPUKIT_API gpukit_status gpukit_buffer_import_dlpack(gpukit_context context,
                                                     struct DLManagedTensorVersioned* tensor,
                                                     gpukit_stream stream, gpukit_buffer* buffer);

/**
 * Describes a buffer as a tensor, which keeps the memory alive until the consumer calls its
 * deleter, once and on any thread. The buffer is then tracked as gpukit_buffer_get_address()
 * describes. `stream`, the consumer's, is made to wait for the buffer's uses so far, and is kept
 * until the deleter runs. Blocks for those uses instead if `stream` is NULL or being captured.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if type and shape do not cover the buffer;
 *   GPUKIT_ERROR_INVALID_STATE if a capture in progress uses the buffer, but not on `stream`.
 */
GPUKIT_API gpukit_status gpukit_buffer_export_dlpack(gpukit_buffer buffer,
                                                     const gpukit_tensor_options* options,
                                                     gpukit_stream stream,
                                                     struct DLManagedTensorVersioned** tensor);

GPUKIT_END_DECLS

#endif
