/**
 * @file
 * Contexts: where buffers, modules and streams live.
 */
#ifndef GPUKIT_CONTEXT_H
#define GPUKIT_CONTEXT_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

/** Bits of gpukit_context_options::flags. */
enum gpukit_context_flag {
  /** A context of its own, not the primary one that the CUDA runtime and PyTorch share. */
  GPUKIT_CONTEXT_PRIVATE = 1,
  /**
   * Debug mode, as with `GPUKIT_DEBUG=1`: every operation is waited for, new buffers are filled
   * with 0xff, writes just outside them are caught, and raw pointers are checked. It holds for all
   * handles of the context.
   */
  GPUKIT_CONTEXT_DEBUG = 2,
  /**
   * Finds races and memory errors in the context's work, as `GPUKIT_CHECK=1` does; see check.h. It
   * implies GPUKIT_CONTEXT_PRIVATE, and needs the CPU device. @since 0.2
   */
  GPUKIT_CONTEXT_CHECK = 4,
  /**
   * As GPUKIT_CONTEXT_CHECK, and races between writes of the same value count too, as with
   * `GPUKIT_CHECK=all`. @since 0.2
   */
  GPUKIT_CONTEXT_CHECK_SAME_VALUE = 8
};

/** Options of gpukit_context_create(). */
typedef struct gpukit_context_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t flags;       /**< `GPUKIT_CONTEXT_` bits. */
} gpukit_context_options;

/** A setting of a context: a `GPUKIT_LIMIT_` value. */
typedef uint32_t gpukit_limit;

/** Values of gpukit_limit. */
enum gpukit_limit_value {
  GPUKIT_LIMIT_STACK_BYTES = 1,  /**< The stack of each device thread. */
  GPUKIT_LIMIT_HEAP_BYTES = 2,   /**< The heap behind `malloc` in kernels. */
  GPUKIT_LIMIT_PRINTF_BYTES = 3, /**< The buffer behind `printf` in kernels. */
  /** The most device memory that gpukit may hold for buffers. Default: `UINT64_MAX`. */
  GPUKIT_LIMIT_MEMORY_CAP_BYTES = 4,
  /** The most device memory, and pinned memory, kept after it falls idle. Default: 256 MiB. */
  GPUKIT_LIMIT_IDLE_MEMORY_BYTES = 5,
  /** How many threads speed up large copies of ordinary memory; 0 leaves those to the driver. */
  GPUKIT_LIMIT_COPY_THREADS = 6,
  /**
   * The driver waits for the whole device when it frees a module, or memory that is not from its
   * pool. So gpukit puts such frees off until the device is idle, and this is the most that may
   * wait. Once it is reached, the next call that makes such an object waits for the device and
   * frees half. Default: 256 MiB.
   * @since 0.2
   */
  GPUKIT_LIMIT_BACKLOG_BYTES = 7,
  /** The same limit, as a count of objects. Default: 128. @since 0.2 */
  GPUKIT_LIMIT_BACKLOG_COUNT = 8
};

/** Where a context's memory is. */
typedef struct gpukit_memory_info {
  uint32_t struct_size;           /**< Set by the caller. */
  uint32_t unused;                /**< Zero. */
  uint64_t free_bytes;            /**< Free on the device, as the driver sees it. */
  uint64_t total_bytes;           /**< All of the device's memory. */
  uint64_t used_bytes;            /**< Device memory in this context's live buffers. */
  uint64_t reserved_bytes;        /**< That, plus what is cached or awaits queued work. */
  uint64_t pinned_used_bytes;     /**< Pinned memory in live buffers. */
  uint64_t pinned_reserved_bytes; /**< That, plus what is cached or awaits queued work. */
} gpukit_memory_info;

/**
 * Opens the device's primary context, or creates a private one. All handles to a primary context
 * are the same context, and their objects mix. Blocks while the driver starts it.
 * @return GPUKIT_OK; GPUKIT_ERROR_BUSY if another process holds the device exclusively;
 *   GPUKIT_ERROR_UNSUPPORTED if it is to check, and the device cannot.
 */
GPUKIT_API gpukit_status gpukit_context_create(gpukit_device device,
                                               const gpukit_context_options* options,
                                               gpukit_context* context);

/**
 * Wraps a `CUcontext` or `cl_context` of `device` without owning it. Unless it is the primary one,
 * it must outlive the handle and all its children, and the last of their destroys waits for their
 * work. GPUKIT_CONTEXT_PRIVATE is refused. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_context_borrow(gpukit_device device, void* native,
                                               const gpukit_context_options* options,
                                               gpukit_context* context);

/**
 * Gives up the handle; NULL is ignored. The context ends after its children and their work. Does
 * not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_context_destroy(gpukit_context context);

/**
 * Gets the context's device. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_context_get_device(gpukit_context context, gpukit_device* device);

/**
 * Blocks until all work in the context is done, other libraries' too.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE while one of its streams is being captured.
 */
GPUKIT_API gpukit_status gpukit_context_synchronize(gpukit_context context);

/**
 * Fills `info`. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_context_get_memory_info(gpukit_context context,
                                                        gpukit_memory_info* info);

/**
 * Gives all cached memory back to the driver, and frees the destroyed objects that still wait for
 * that. Blocks for the work that still uses those objects, and the driver may wait for other work
 * too.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_context_trim(gpukit_context context);

/**
 * Reads a limit. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_context_get_limit(gpukit_context context, gpukit_limit limit,
                                                  uint64_t* value);

/**
 * Sets a limit, which the driver may round. Set the heap and printf limits before the first kernel
 * that uses them. For those and the stack, the driver may block until the context is idle.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_context_set_limit(gpukit_context context, gpukit_limit limit,
                                                  uint64_t value);

/**
 * Lets kernels in `context` take the buffers of `peer`, pooled ones too, as arguments. Copies
 * between contexts work without it. Enabling twice is harmless. May block.
 * @return GPUKIT_OK; GPUKIT_ERROR_UNSUPPORTED if the devices cannot reach each other.
 */
GPUKIT_API gpukit_status gpukit_context_enable_peer_access(gpukit_context context,
                                                           gpukit_context peer);

/**
 * Makes the context current on this thread, for code that uses the CUDA runtime or driver, and
 * keeps it alive until it is popped. gpukit itself never needs this. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_context_push(gpukit_context context);

/**
 * Undoes this thread's latest gpukit_context_push(). Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE if there is none to undo.
 */
GPUKIT_API gpukit_status gpukit_context_pop(void);

/**
 * Gets the `CUcontext` or `cl_context`, which gpukit still owns. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_context_get_native(gpukit_context context, void** native);

GPUKIT_END_DECLS

#endif
