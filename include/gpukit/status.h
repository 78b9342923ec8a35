/**
 * @file
 * Statuses, and the thread's last error.
 */
#ifndef GPUKIT_STATUS_H
#define GPUKIT_STATUS_H

#include <gpukit/types.h>

GPUKIT_BEGIN_DECLS

/** What a call returns: GPUKIT_OK or a `GPUKIT_ERROR_` value. Treat unknown values as failures. */
typedef int32_t gpukit_status;

/** Values of gpukit_status. */
enum gpukit_status_value {
#ifdef GPUKIT_FFI
  GPUKIT_STATUS_IS_SIGNED = -1, /* It gives the others the type of a status. No call returns it. */
#endif
  GPUKIT_OK = 0,
  GPUKIT_ERROR_INVALID_ARGUMENT = 1, /**< A value is out of range, or does not fit the others. */
  GPUKIT_ERROR_INVALID_HANDLE = 2,   /**< A handle is null, destroyed or of another kind. */
  GPUKIT_ERROR_INVALID_STATE = 3,    /**< Not now: in a capture, after a fork or a shutdown. */
  GPUKIT_ERROR_NOT_FOUND = 4,        /**< No such device, file, kernel or name. */
  GPUKIT_ERROR_UNSUPPORTED = 5,      /**< This device, driver or compiler cannot do that. */
  GPUKIT_ERROR_UNAVAILABLE = 6,      /**< A driver, library or tool is missing or unusable. */
  GPUKIT_ERROR_OUT_OF_MEMORY = 7,    /**< On the device or on the host. */
  GPUKIT_ERROR_COMPILE = 8,          /**< The message holds the compiler's or linker's log. */
  GPUKIT_ERROR_INVALID_IMAGE = 9,    /**< The bytes are damaged, or made for another device. */
  GPUKIT_ERROR_DEVICE_FAULT = 10,    /**< A kernel went wrong. */
  GPUKIT_ERROR_PERMISSION = 11,      /**< The system forbids it. */
  GPUKIT_ERROR_BUSY = 12,            /**< Something else holds the device or the profiler. */
  GPUKIT_ERROR_TIMEOUT = 13,         /**< The time ran out; the work goes on. */
  GPUKIT_ERROR_DRIVER = 14,          /**< Any other failure of the driver or the system. */
  GPUKIT_ERROR_OVERRUN = 15, /**< Debug mode saw a write outside a buffer; work can go on. */
  GPUKIT_ERROR_CHECK = 16,   /**< The checker found a mistake; work can go on. @since 0.2 */
  /** A rank was too late or is lost, or the communicator was aborted; destroy it. @since 0.2 */
  GPUKIT_ERROR_COMMUNICATOR = 17
};

/**
 * The name of a status, such as "GPUKIT_ERROR_NOT_FOUND". Does not block or fail.
 * @return Static text; "GPUKIT_ERROR_UNKNOWN" for a value that this version does not know.
 */
GPUKIT_API const char* gpukit_status_name(gpukit_status status);

/**
 * The status of this thread's last failed call. Successes and destroys do not change the last
 * error. Does not block or fail.
 * @return GPUKIT_OK if no call has failed on this thread.
 */
GPUKIT_API gpukit_status gpukit_last_error_status(void);

/**
 * What went wrong in this thread's last failed call. Does not block or fail.
 * @return Text that lives until the next failure on this thread; "" if there was none.
 */
GPUKIT_API const char* gpukit_last_error_message(void);

/**
 * The code behind this thread's last failed call: a `CUresult`, `nvrtcResult`, `cl_int`,
 * `ncclResult_t` or `errno`, as the message says. Does not block or fail.
 * @return 0 if gpukit found the error itself.
 */
GPUKIT_API int64_t gpukit_last_error_native_code(void);

GPUKIT_END_DECLS

#endif
