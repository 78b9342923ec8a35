/**
 * @file
 * The library as a whole: its version, what it depends on, its log and its end.
 */
#ifndef GPUKIT_LIBRARY_H
#define GPUKIT_LIBRARY_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

#define GPUKIT_VERSION_MAJOR 0 /**< Of these headers. */
#define GPUKIT_VERSION_MINOR 2 /**< Of these headers. */
#define GPUKIT_VERSION_PATCH 0 /**< Of these headers. */

/**
 * The version of the loaded library. Does not block or fail.
 * @return major * 1000000 + minor * 1000 + patch.
 */
GPUKIT_API uint32_t gpukit_version(void);

/**
 * The version of the loaded library. Does not block or fail.
 * @return Static text, such as "1.2.3".
 */
GPUKIT_API const char* gpukit_version_string(void);

/** A library or tool that gpukit opens on first use. Its text lives as long as the process. */
typedef struct gpukit_dependency_info {
  uint32_t struct_size;  /**< Set by the caller. */
  gpukit_bool available; /**< Whether it was found and works. */
  const char* name;      /**< Such as "cuda-driver", "nvrtc", "cupti", "nccl", "c++", "opencl". */
  const char* version;   /**< Such as "13.0"; "" if unknown. */
  const char* path;      /**< The file in use; "" if there is none. */
  const char* problem;   /**< Why it is unavailable, and what to do; "" if it is available. */
} gpukit_dependency_info;

/**
 * Counts the dependencies, opening none. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_dependency_count(uint32_t* count);

/**
 * Describes one dependency, and blocks to open it if nothing has yet.
 * @return GPUKIT_OK, also for one that is unavailable; GPUKIT_ERROR_NOT_FOUND past the last.
 */
GPUKIT_API gpukit_status gpukit_dependency_get_info(uint32_t index, gpukit_dependency_info* info);

/**
 * Finds the index of a dependency by its name, opening none. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_NOT_FOUND.
 */
GPUKIT_API gpukit_status gpukit_dependency_find(const char* name, uint32_t* index);

/** How much a log message matters: a `GPUKIT_LOG_` value. */
typedef uint32_t gpukit_log_level;

/** Values of gpukit_log_level. */
enum gpukit_log_level_value {
  GPUKIT_LOG_WARNING = 1, /**< Something failed that no status could report. */
  GPUKIT_LOG_INFO = 2     /**< A choice that gpukit made, such as which library it opened. */
};

/** Receives log messages, on any thread. It must not call gpukit. `message` ends with the call. */
typedef void (*gpukit_log_callback)(gpukit_log_level level, const char* message, void* user_data);

/**
 * Sends log messages to `callback`, which is kept with `user_data` until it is replaced. NULL
 * restores the default: silence, or standard error if `GPUKIT_LOG` is set. Blocks until the
 * previous callback is no longer running.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_log_set_callback(gpukit_log_callback callback, void* user_data);

/**
 * Adds a message of the caller's to the log: for a wrapper, say, whose user's callback has failed.
 * `message` is not kept. Blocks while the log callback runs.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_ARGUMENT.
 */
GPUKIT_API gpukit_status gpukit_log_write(gpukit_log_level level, const char* message);

/**
 * Stops gpukit's threads and callbacks for good. Later calls return GPUKIT_ERROR_INVALID_STATE,
 * and later destroys neither release nor wait. It affects every user of gpukit in the process, so
 * it is only for the process's end. It runs at exit; call it just before if callbacks must end
 * before your language's run time does. Blocks for at most two seconds for callbacks in progress,
 * as long for an OpenCL kernel's first launch, a second for collectives, which it then aborts,
 * and 15 seconds for NCCL to destroy its communicators; not for other work. Does not fail.
 */
GPUKIT_API void gpukit_shutdown(void);

GPUKIT_END_DECLS

#endif
