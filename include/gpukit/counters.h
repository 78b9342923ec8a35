/**
 * @file
 * Hardware counters: a value for each named range of work and each metric.
 *
 * A session makes one measurement, of one or more passes. Each pass marks the same ranges around
 * the same work, which gpukit never runs again by itself. The session holds its device's counters
 * until its last pass ends, the profiler fails, or it is destroyed. Sessions on different devices
 * do not wait for each other.
 */
#ifndef GPUKIT_COUNTERS_H
#define GPUKIT_COUNTERS_H

#include <gpukit/trace.h>

GPUKIT_BEGIN_DECLS

/**
 * Gets the name of the device's chip, such as "GH100", which lives as long as the process. Blocks
 * to start the profiler.
 * @return GPUKIT_OK, or a refusal of the device as from gpukit_counters_create().
 */
GPUKIT_API gpukit_status gpukit_device_get_chip(gpukit_device device, const char** chip);

/** A metric of a chip. Its text lives as long as the process. */
typedef struct gpukit_metric_info {
  uint32_t struct_size;    /**< Set by the caller. */
  uint32_t reserved;       /**< Zero. */
  const char* name;        /**< As it was listed or asked for, such as "inst_executed". */
  const char* full_name;   /**< What that stands for, such as "smsp__inst_executed.sum". */
  const char* description; /**< Of what is counted. */
  const char* unit;        /**< Such as "byte" or "percent"; "" if there is none. */
  const char* suffixes;    /**< All that its base name takes, as ".avg, .max, .sum". */
} gpukit_metric_info;

/**
 * Counts a chip's metrics: the short names, then the base names. Needs no device, unless CUPTI is
 * of CUDA 13.2 or later. Blocks to load the chip's list.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND, naming the chips there are; GPUKIT_ERROR_UNAVAILABLE.
 */
GPUKIT_API gpukit_status gpukit_metric_count(const char* chip, uint32_t* count);

/**
 * Describes one of a chip's metrics. Blocks as gpukit_metric_count() does.
 * @return As gpukit_metric_count(); GPUKIT_ERROR_NOT_FOUND past the last.
 */
GPUKIT_API gpukit_status gpukit_metric_get_info(const char* chip, uint32_t index,
                                                gpukit_metric_info* info);

/**
 * Describes a metric by its short, base or full name. Blocks as gpukit_metric_count() does.
 * @return As gpukit_metric_count(); GPUKIT_ERROR_NOT_FOUND, with suggestions.
 */
GPUKIT_API gpukit_status gpukit_metric_find(const char* chip, const char* name,
                                            gpukit_metric_info* info);

/** Options of gpukit_counters_create(). */
typedef struct gpukit_counters_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t max_ranges;  /**< The most ranges in a pass, up to 4096; 0 means 64. */
} gpukit_counters_options;

/**
 * Opens a session for one or more metrics. The caller destroys it. Blocks to set the profiler up,
 * which can take a second. After a refusal, the context works as before.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND for a metric, with suggestions;
 *   GPUKIT_ERROR_UNSUPPORTED on a device without counters; GPUKIT_ERROR_UNAVAILABLE without CUPTI;
 *   GPUKIT_ERROR_PERMISSION; GPUKIT_ERROR_BUSY if another session or profiler has the device;
 *   GPUKIT_ERROR_INVALID_STATE while a stream of the context is being captured.
 */
GPUKIT_API gpukit_status gpukit_counters_create(gpukit_context context, const char* const* metrics,
                                                uint64_t metric_count,
                                                const gpukit_counters_options* options,
                                                gpukit_counters* counters);

/** How far a session has come. */
typedef struct gpukit_counters_info {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t pass_count;  /**< How many times the work must run. */
  uint32_t passes_done; /**< Values can be read once this is `pass_count`. */
  uint32_t range_count; /**< How many ranges the first pass has marked. */
} gpukit_counters_info;

/**
 * Describes the session. Blocks only while another thread is in a call on it.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_counters_get_info(gpukit_counters counters,
                                                  gpukit_counters_info* info);

/**
 * Begins the next pass. Blocks until the context's earlier work has run.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE in a pass or a capture, after the last pass, or
 *   after a failure; a refusal of the device as from gpukit_counters_create().
 */
GPUKIT_API gpukit_status gpukit_counters_begin_pass(gpukit_counters counters);

/**
 * Begins a range of the pass, which counts what all the context's streams run. Ranges do not nest.
 * Blocks until the context's earlier work has run.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE outside a pass, or in a range or a capture;
 *   GPUKIT_ERROR_INVALID_ARGUMENT for a name used twice, one that the first pass did not have at
 *   this place, or more than `max_ranges`.
 */
GPUKIT_API gpukit_status gpukit_counters_begin_range(gpukit_counters counters, const char* name);

/**
 * Ends the range. Blocks until the context's work has run.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE outside a range, or in a capture.
 */
GPUKIT_API gpukit_status gpukit_counters_end_range(gpukit_counters counters);

/**
 * Ends the pass, and after the last one works out the values. Blocks until the context's work has
 * run.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE outside a pass, in a range or a capture, or if the
 *   pass has no range or fewer than the first.
 */
GPUKIT_API gpukit_status gpukit_counters_end_pass(gpukit_counters counters);

/**
 * Calls `work` once in each pass that is left: inside a range named `range`, or, if that is NULL,
 * to mark its own. A failure in a pass ends the session. Blocks until all of it has run.
 * @return As the four calls above; what `work` returned.
 */
GPUKIT_API gpukit_status gpukit_counters_collect(gpukit_counters counters, const char* range,
                                                 gpukit_work_callback work, void* user_data);

/**
 * Gets a range's name, which lives as long as the handle. Blocks as gpukit_counters_get_info().
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND past the last.
 */
GPUKIT_API gpukit_status gpukit_counters_get_range_name(gpukit_counters counters, uint32_t index,
                                                        const char** name);

/**
 * Gets a value. `metric` is named as the session was given it. A ratio of nothing to nothing is
 * NaN. Blocks as gpukit_counters_get_info().
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE before the last pass has ended, or after a failure;
 *   GPUKIT_ERROR_NOT_FOUND.
 */
GPUKIT_API gpukit_status gpukit_counters_read(gpukit_counters counters, const char* range,
                                              const char* metric, double* value);

/**
 * Gives up the handle; NULL is ignored. In the middle of a measurement it detaches the profiler,
 * which can block until the context's work has run.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_counters_destroy(gpukit_counters counters);

GPUKIT_END_DECLS

#endif
