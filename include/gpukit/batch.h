/**
 * @file
 * Batches: ordinary launches that gpukit sends as a graph, which is faster.
 */
#ifndef GPUKIT_BATCH_H
#define GPUKIT_BATCH_H

#include <gpukit/status.h>
#include <gpukit/types.h>

GPUKIT_BEGIN_DECLS

/**
 * How a stream's batches were sent. One that is flushed on its way counts once for each piece.
 * @since 0.2
 */
typedef struct gpukit_batch_info {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t graphs;      /**< The graphs that the stream remembers now. */
  uint64_t replayed;    /**< As a remembered graph, unchanged. */
  uint64_t patched;     /**< As a remembered graph, with new arguments, buffers or shapes. */
  uint64_t built;       /**< As a new graph, since the sequence came for the second time. */
  uint64_t plain;       /**< One operation after another. */
} gpukit_batch_info;

/**
 * Begins a batch. Until it ends, the stream's launches, fills and copies between buffers, from any
 * thread, are checked and recorded. The results are those of the same calls with no batch: a call
 * that needs the recorded work sends it first. Batches nest, and every device takes them. On CUDA
 * it can block: once in each context, to load a kernel of gpukit's while the context is idle, and
 * whenever GPUKIT_LIMIT_BACKLOG_BYTES or _COUNT is reached.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_begin_batch(gpukit_stream stream);

/**
 * Ends the innermost batch, even if it fails. The outermost sends what is recorded, as
 * gpukit_stream_flush() does.
 * @return As gpukit_stream_flush(); GPUKIT_ERROR_INVALID_STATE if no batch was begun.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_end_batch(gpukit_stream stream);

/**
 * Sends what a batch has recorded, and leaves the batch open. Call it before another library uses
 * the native stream, and before the host polls memory that the work writes. Blocks as
 * gpukit_launch() does.
 * @return GPUKIT_OK, also outside a batch; or the first error that the driver gave for recorded
 *   work since the last flush or end. The work after that one was still sent.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_flush(gpukit_stream stream);

/**
 * Fills `info`. Does not block.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_get_batch_info(gpukit_stream stream,
                                                      gpukit_batch_info* info);

GPUKIT_END_DECLS

#endif
