/**
 * @file
 * Streams: ordered queues of work, and the ways to wait for them.
 */
#ifndef GPUKIT_STREAM_H
#define GPUKIT_STREAM_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

/** Options of gpukit_stream_create() and gpukit_stream_borrow(). */
typedef struct gpukit_stream_options {
  uint32_t struct_size; /**< Set by the caller. */
  /**
   * From 0 up, and higher runs sooner. (CUDA's run from 0 down; a negative one is refused here.)
   * A number past the device's highest, such as `INT32_MAX`, gives the highest.
   */
  int32_t priority;
  const char* name; /**< Shown in messages and traces; copied. */
} gpukit_stream_options;

/**
 * Called when work has ended. It runs once, on a library thread and under no lock, so it may call
 * gpukit. If `status` is a failure, that thread's last error describes it. Callbacks share their
 * thread: one that blocks delays the others.
 */
typedef void (*gpukit_callback)(gpukit_status status, void* user_data);

/**
 * Creates a stream that never synchronises with the legacy default stream. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_stream_create(gpukit_context context,
                                              const gpukit_stream_options* options,
                                              gpukit_stream* stream);

/**
 * Creates a stream whose kernels run on `count` of the device's multiprocessors from `first` on: a
 * green context. The device hands them out in groups, and the stream gets each group that starts
 * in that range. So ranges that do not overlap share none. Needs the primary context. Blocks the
 * first time for each range.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if the range ends past the device's, or no group
 *   starts in it; GPUKIT_ERROR_UNSUPPORTED.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_create_confined(gpukit_context context, uint32_t first,
                                                       uint32_t count,
                                                       const gpukit_stream_options* options,
                                                       gpukit_stream* stream);

/**
 * Gets how many multiprocessors the stream's kernels can use. Does not block.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_get_multiprocessors(gpukit_stream stream, uint32_t* count);

/**
 * Wraps a `CUstream` or an in-order `cl_command_queue` without owning it. It must outlive the
 * handle. NULL is CUDA's legacy default stream; the per-thread one is refused, since a handle
 * works on any thread. It keeps its priority, so that of the options must be 0. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if it belongs to another context;
 *   GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_stream_borrow(gpukit_context context, void* native,
                                              const gpukit_stream_options* options,
                                              gpukit_stream* stream);

/**
 * Gives up the handle; NULL is ignored. Queued work and callbacks still run. A capture begun on
 * this stream is discarded. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_stream_destroy(gpukit_stream stream);

/**
 * Gets a new handle to the stream's context, which the caller destroys. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_stream_get_context(gpukit_stream stream, gpukit_context* context);

/**
 * Gets the priority in effect. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_stream_get_priority(gpukit_stream stream, int32_t* priority);

/**
 * Asks whether all queued work is done. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE during a capture.
 */
GPUKIT_API gpukit_status gpukit_stream_query(gpukit_stream stream, gpukit_bool* done);

/**
 * Blocks until the work queued so far is done. It does not wait for callbacks.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE during a capture.
 */
GPUKIT_API gpukit_status gpukit_stream_synchronize(gpukit_stream stream);

/**
 * Blocks until the work queued so far is done, or for `timeout_ns` at most.
 * @return GPUKIT_OK; GPUKIT_ERROR_TIMEOUT; GPUKIT_ERROR_INVALID_STATE during a capture.
 */
GPUKIT_API gpukit_status gpukit_stream_synchronize_for(gpukit_stream stream, uint64_t timeout_ns);

/**
 * Makes later work on the stream wait for the event's latest record. The event may belong to
 * another context of the same backend. One recorded in a capture joins the stream to that capture.
 * Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if the event was never recorded;
 *   GPUKIT_ERROR_UNSUPPORTED if the stream's device cannot see it.
 */
GPUKIT_API gpukit_status gpukit_stream_wait_event(gpukit_stream stream, gpukit_event event);

/**
 * Calls `callback` once the work queued so far has finished or faulted. A stream's callbacks
 * run in order, and later work does not wait for them. `user_data` is kept until then. Does not
 * block.
 * @return GPUKIT_OK, even after a fault; GPUKIT_ERROR_INVALID_STATE during a capture. After a
 *   failure the callback is never called.
 */
GPUKIT_API gpukit_status gpukit_stream_add_callback(gpukit_stream stream, gpukit_callback callback,
                                                    void* user_data);

/**
 * Opens a file descriptor that turns readable once the work queued so far has ended. Reading gives
 * a `uint64_t` that is the status plus one. The caller closes it, at any time. Does not block.
 * @return As gpukit_stream_add_callback(). On failure `fd` is -1.
 */
GPUKIT_API gpukit_status gpukit_stream_open_fd(gpukit_stream stream, int32_t* fd);

/**
 * Gets the `CUstream` or `cl_command_queue`, valid until the handle is destroyed. Other libraries
 * may then queue work on it, and capture it. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_stream_get_native(gpukit_stream stream, void** native);

GPUKIT_END_DECLS

#endif
