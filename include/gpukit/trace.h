/**
 * @file
 * Traces, named ranges and timing. They work on every backend, and need no privileges.
 */
#ifndef GPUKIT_TRACE_H
#define GPUKIT_TRACE_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

/** Options of gpukit_trace_start(). */
typedef struct gpukit_trace_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t reserved;    /**< Zero. */
} gpukit_trace_options;

/**
 * Starts to write the process's kernels, copies, compiles and ranges to a JSON file that Perfetto
 * opens, replacing it. `GPUKIT_TRACE=PATH` does the same. Blocks to create the file.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if a trace is running; GPUKIT_ERROR_BUSY if another
 *   process is tracing to the file; GPUKIT_ERROR_NOT_FOUND or GPUKIT_ERROR_PERMISSION for the path.
 */
GPUKIT_API gpukit_status gpukit_trace_start(const char* path, const gpukit_trace_options* options);

/**
 * Ends the trace, even if the call fails. Blocks until the traced work has run and the file is
 * complete. Shutdown completes the file too, but leaves out the work that is still running.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if no trace is running; the system's refusal if
 *   some of the file could not be written.
 */
GPUKIT_API gpukit_status gpukit_trace_stop(void);

/**
 * Begins a named range on this thread, for the trace and, through NVTX, for Nsight. Ranges nest.
 * Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_range_push(const char* name);

/**
 * Ends this thread's innermost range. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if it has none.
 */
GPUKIT_API gpukit_status gpukit_range_pop(void);

/**
 * Queues the work to be measured. It runs on the caller's thread and may call gpukit. Any status
 * but GPUKIT_OK ends the measurement, which then returns that status.
 */
typedef gpukit_status (*gpukit_work_callback)(void* user_data);

/** Bits of gpukit_timing_options::flags. */
enum gpukit_timing_flag {
  GPUKIT_TIMING_NO_WARMUP = 1 /**< Time the first run too. */
};

/** Options of gpukit_stream_time(). */
typedef struct gpukit_timing_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t flags;       /**< `GPUKIT_TIMING_` bits. */
  uint32_t warmups;     /**< Runs that are not timed; 0 means 3. */
  uint32_t repeats;     /**< Runs that are timed, at most 1,000,000; 0 means 20. */
} gpukit_timing_options;

/** How long one run took on the device, in milliseconds. */
typedef struct gpukit_timing {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t repeats;     /**< How many runs were timed. */
  double median_ms;     /**< The middle run. */
  double spread_ms;     /**< From the first quartile to the third. */
  double min_ms;        /**< The fastest run. */
  double max_ms;        /**< The slowest run. */
} gpukit_timing;

/**
 * Calls `work` to warm up, and then again and again, each time between two events on the stream.
 * Blocks until all of it has run.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if the stream is being captured; what `work`
 *   returned.
 */
GPUKIT_API gpukit_status gpukit_stream_time(gpukit_stream stream, gpukit_work_callback work,
                                            void* user_data, const gpukit_timing_options* options,
                                            gpukit_timing* timing);

GPUKIT_END_DECLS

#endif
