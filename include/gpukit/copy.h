/**
 * @file
 * Copies and fills. Offsets and sizes are in bytes, and the destination comes first.
 *
 * The `gpukit_buffer_` calls block: they wait for what is queued on the streams that used the
 * buffers, and their result is visible to every stream on return. The `gpukit_stream_` calls take
 * their place in a stream. Either way, a call is finished with a host pointer when it returns; to
 * overlap a transfer with host work, copy from or to a pinned buffer.
 *
 * A range that is out of bounds is refused with GPUKIT_ERROR_INVALID_ARGUMENT, and nothing is
 * touched. An empty one succeeds.
 */
#ifndef GPUKIT_COPY_H
#define GPUKIT_COPY_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

/** One side of a pitched copy: a buffer, or host memory. */
typedef struct gpukit_pitched {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t reserved;    /**< Zero. */
  gpukit_buffer buffer; /**< The buffer, or NULL if `host` is set. */
  void* host;           /**< Host memory, or NULL if `buffer` is set. A source is only read. */
  uint64_t offset;      /**< Of the first byte to copy. */
  uint64_t row_pitch;   /**< From one row to the next; 0 means the copy's width. */
  uint64_t slice_pitch; /**< From one slice to the next; 0 means `row_pitch` times the height. */
} gpukit_pitched;

/** Where gpukit_stream_prefetch() moves memory: a `GPUKIT_PREFETCH_` value. */
typedef uint32_t gpukit_prefetch_target;

/** Values of gpukit_prefetch_target. */
enum gpukit_prefetch_target_value {
  GPUKIT_PREFETCH_TO_DEVICE = 0, /**< The stream's device. */
  GPUKIT_PREFETCH_TO_HOST = 1
};

/**
 * Copies host memory into a buffer. Blocks.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if a capture in progress uses the buffer, or
 * another library is capturing a stream that may still use it.
 */
GPUKIT_API gpukit_status gpukit_buffer_write(gpukit_buffer buffer, uint64_t offset,
                                             const void* data, uint64_t size);

/**
 * Copies from a buffer into host memory. Blocks.
 * @return As gpukit_buffer_write().
 */
GPUKIT_API gpukit_status gpukit_buffer_read(gpukit_buffer buffer, uint64_t offset, void* data,
                                            uint64_t size);

/**
 * Copies between buffers of any two contexts. Overlapping ranges are refused. Blocks.
 * @return As gpukit_buffer_write().
 */
GPUKIT_API gpukit_status gpukit_buffer_copy(gpukit_buffer destination, uint64_t destination_offset,
                                            gpukit_buffer source, uint64_t source_offset,
                                            uint64_t size);

/**
 * Copies `depth` slices of `height` rows of `width` bytes; a 2D copy has a depth of 1. At least
 * one side is a buffer, and the bytes copied must not overlap. Blocks.
 * @return As gpukit_buffer_write().
 */
GPUKIT_API gpukit_status gpukit_buffer_copy_pitched(const gpukit_pitched* destination,
                                                    const gpukit_pitched* source, uint64_t width,
                                                    uint64_t height, uint64_t depth);

/**
 * Repeats a pattern of 1 to 1024 bytes over a range whose size is a multiple of it. Blocks.
 * @return As gpukit_buffer_write().
 */
GPUKIT_API gpukit_status gpukit_buffer_fill(gpukit_buffer buffer, uint64_t offset, uint64_t size,
                                            const void* pattern, uint64_t pattern_size);

/**
 * Copies host memory into a buffer, in stream order. Blocks until `data` has been read, which may
 * take until the stream's earlier work is done.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE during a capture.
 */
GPUKIT_API gpukit_status gpukit_stream_write(gpukit_stream stream, gpukit_buffer buffer,
                                             uint64_t offset, const void* data, uint64_t size);

/**
 * Copies from a buffer into host memory, in stream order. Blocks until the bytes are there.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE during a capture.
 */
GPUKIT_API gpukit_status gpukit_stream_read(gpukit_stream stream, gpukit_buffer buffer,
                                            uint64_t offset, void* data, uint64_t size);

/**
 * Queues a copy between buffers, of which one at least belongs to the stream's context.
 * Overlapping ranges are refused. Does not block, unless both are host memory, which the CUDA
 * driver copies at once.
 * @return GPUKIT_OK; GPUKIT_ERROR_UNSUPPORTED if the stream's device cannot see the other buffer;
 * GPUKIT_ERROR_INVALID_STATE for two contexts during a capture.
 */
GPUKIT_API gpukit_status gpukit_stream_copy(gpukit_stream stream, gpukit_buffer destination,
                                            uint64_t destination_offset, gpukit_buffer source,
                                            uint64_t source_offset, uint64_t size);

/**
 * Queues a copy as gpukit_buffer_copy_pitched() describes it. Blocks only if one side is host
 * memory, as gpukit_stream_write() and gpukit_stream_read() do.
 * @return As those, or as gpukit_stream_copy().
 */
GPUKIT_API gpukit_status gpukit_stream_copy_pitched(gpukit_stream stream,
                                                    const gpukit_pitched* destination,
                                                    const gpukit_pitched* source, uint64_t width,
                                                    uint64_t height, uint64_t depth);

/**
 * Queues a fill as gpukit_buffer_fill() describes it. Does not block, unless it fills host memory
 * with a pattern other than 1, 2 or 4 aligned bytes.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_stream_fill(gpukit_stream stream, gpukit_buffer buffer,
                                            uint64_t offset, uint64_t size, const void* pattern,
                                            uint64_t pattern_size);

/**
 * Queues the move of a managed buffer; use a view for a part of one. It is a hint, which a GPU
 * without concurrent managed access ignores. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if it is not managed;
 *   GPUKIT_ERROR_INVALID_STATE during a capture.
 */
GPUKIT_API gpukit_status gpukit_stream_prefetch(gpukit_stream stream, gpukit_buffer buffer,
                                                gpukit_prefetch_target where);

GPUKIT_END_DECLS

#endif
