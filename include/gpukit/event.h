/**
 * @file
 * Events: points in a stream to wait for and to time.
 */
#ifndef GPUKIT_EVENT_H
#define GPUKIT_EVENT_H

#include <gpukit/stream.h>

GPUKIT_BEGIN_DECLS

/** Bits of gpukit_event_options::flags. */
enum gpukit_event_flag {
  GPUKIT_EVENT_SLEEP = 1,     /**< A thread that waits for it sleeps, and does not spin. */
  GPUKIT_EVENT_NO_TIMING = 2, /**< Cheaper to record and to wait for, but cannot be timed. */
  /**
   * Recording it in a capture has each replay record it, so that it can be timed and waited for.
   * It does not fork or join the capture.
   * @since 0.2
   */
  GPUKIT_EVENT_IN_GRAPH = 4,
  /** For gpukit_event_export_fd(). It has no timing, and no place in a capture. @since 0.2 */
  GPUKIT_EVENT_SHAREABLE = 8
};

/** Options of gpukit_event_create() and gpukit_event_borrow(). */
typedef struct gpukit_event_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t flags;       /**< `GPUKIT_EVENT_` bits. */
} gpukit_event_options;

/**
 * Creates an event. Until it is recorded, queries and waits are refused. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_event_create(gpukit_context context,
                                             const gpukit_event_options* options,
                                             gpukit_event* event);

/**
 * Wraps a `CUevent` or `cl_event` of the context without owning it. It must outlive the handle,
 * and counts as recorded. It keeps its flags, so those of the options must be 0. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_event_borrow(gpukit_context context, void* native,
                                             const gpukit_event_options* options,
                                             gpukit_event* event);

/**
 * Gives up the handle; NULL is ignored. Waits that were queued still hold. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_event_destroy(gpukit_event event);

/**
 * Moves the event to the present end of a stream of its context. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_event_record(gpukit_event event, gpukit_stream stream);

/**
 * Asks whether the work before the event is done. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if it was never recorded, or last in a capture.
 */
GPUKIT_API gpukit_status gpukit_event_query(gpukit_event event, gpukit_bool* done);

/**
 * Blocks until the work before the event is done.
 * @return As gpukit_event_query().
 */
GPUKIT_API gpukit_status gpukit_event_synchronize(gpukit_event event);

/**
 * Blocks until the work before the event is done, or for `timeout_ns` at most.
 * @return GPUKIT_ERROR_TIMEOUT, or as gpukit_event_query().
 */
GPUKIT_API gpukit_status gpukit_event_synchronize_for(gpukit_event event, uint64_t timeout_ns);

/**
 * Gets the device time between two events of one context. Blocks until both are done.
 * @return GPUKIT_ERROR_INVALID_ARGUMENT if one has no timing, or as gpukit_event_query().
 */
GPUKIT_API gpukit_status gpukit_event_get_elapsed_ms(gpukit_event start, gpukit_event end,
                                                     double* milliseconds);

/**
 * Calls `callback` once the work before the event's latest record has finished or faulted.
 * `user_data` is kept until then. Does not block.
 * @return As gpukit_event_query(), but GPUKIT_OK after a fault. After a failure the callback is
 *   never called.
 */
GPUKIT_API gpukit_status gpukit_event_add_callback(gpukit_event event, gpukit_callback callback,
                                                   void* user_data);

/**
 * As gpukit_stream_open_fd(), for the event's latest record. The caller closes `fd`. Does not
 * block.
 * @return As gpukit_event_add_callback(). On failure `fd` is -1.
 */
GPUKIT_API gpukit_status gpukit_event_open_fd(gpukit_event event, int32_t* fd);

/**
 * Gets the `CUevent`, valid until the handle is destroyed, or the latest record's `cl_event`. The
 * event then counts as recorded, since others can record it. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_event_get_native(gpukit_event event, void** native);

GPUKIT_END_DECLS

#endif
