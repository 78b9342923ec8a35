/**
 * @file
 * Buffers: memory that a device can use, and how long it lives.
 */
#ifndef GPUKIT_BUFFER_H
#define GPUKIT_BUFFER_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

/** Where a buffer's bytes are: a `GPUKIT_MEMORY_` value. */
typedef uint32_t gpukit_memory_kind;

/** Values of gpukit_memory_kind. */
enum gpukit_memory_kind_value {
  GPUKIT_MEMORY_DEVICE = 0,     /**< On the device, from a cache and the driver's pool. */
  GPUKIT_MEMORY_UNPOOLED = 1,   /**< On the device, as an allocation of its own: for IPC. */
  GPUKIT_MEMORY_PINNED = 2,     /**< Page-locked on the host, from a cache. */
  GPUKIT_MEMORY_MANAGED = 3,    /**< Moves between host and device on demand. */
  GPUKIT_MEMORY_REGISTERED = 4, /**< Made by gpukit_buffer_register(). */
  GPUKIT_MEMORY_BORROWED = 5,   /**< Made by gpukit_buffer_borrow(). */
  GPUKIT_MEMORY_GLOBAL = 6,     /**< Made by gpukit_module_get_global(). */
  GPUKIT_MEMORY_SHAREABLE = 7,  /**< On the device, for gpukit_buffer_export_fd(). @since 0.2 */
  GPUKIT_MEMORY_IMPORTED = 8,   /**< Made by gpukit_buffer_import_fd(). @since 0.2 */
  GPUKIT_MEMORY_GROWABLE = 9,   /**< Made by gpukit_buffer_reserve(). @since 0.2 */
  GPUKIT_MEMORY_TABLE = 10      /**< Made by gpukit_table_create(). @since 0.2 */
};

/** Options of gpukit_buffer_create(). */
typedef struct gpukit_buffer_options {
  uint32_t struct_size;      /**< Set by the caller. */
  gpukit_memory_kind memory; /**< Device, unpooled, pinned, managed or shareable. */
  /**
   * If set, memory may be reused while earlier work on this stream still uses it. Such a
   * *stream-ordered* buffer can be used on this stream at once, and other streams must first wait
   * for an event on it. Only for GPUKIT_MEMORY_DEVICE.
   */
  gpukit_stream stream;
  const char* name; /**< Shown in messages; copied. */
} gpukit_buffer_options;

/** Called on a library thread when gpukit and the device are finished with some memory. */
typedef void (*gpukit_release_callback)(void* user_data);

/** Bits of gpukit_borrow_options::flags. @since 0.2 */
enum gpukit_borrow_flag {
  /**
   * gpukit refuses to write it, or to give it for a pointer that is not to const. Registered
   * memory that the process cannot write gets this by itself.
   */
  GPUKIT_BORROW_READ_ONLY = 1
};

/** Options for memory that the caller owns. */
typedef struct gpukit_borrow_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t flags;       /**< `GPUKIT_BORROW_` bits. @since 0.2 */
  /**
   * Called once, when the memory is the caller's again; never if the call fails. That is after its
   * last use, and for registered memory also after gpukit has unregistered it, which it puts off
   * while the device is busy. Without a callback, the last destroy (of the buffer, or of a view or
   * graph that holds it) waits for the last use instead.
   */
  gpukit_release_callback release;
  void* user_data; /**< Passed to `release`. */
} gpukit_borrow_options;

/** The facts of a buffer. Only the size of a growable one changes. */
typedef struct gpukit_buffer_info {
  uint32_t struct_size;      /**< Set by the caller. */
  gpukit_memory_kind memory; /**< A view has its parent's. */
  uint64_t size;             /**< In bytes. */
  /**
   * Where the host can read and write it, or NULL. Such access is not ordered with queued work.
   * For an address to give to device code, use gpukit_buffer_get_address().
   */
  void* host_pointer;
} gpukit_buffer_info;

/**
 * Allocates `size` bytes with unspecified contents, aligned to 256 bytes; 0 is allowed. The buffer
 * is valid on every stream unless the options name one. Blocks if memory is short: it then
 * waits for the memory of destroyed buffers, frees what it has cached, and tries again. Any kind
 * but GPUKIT_MEMORY_DEVICE can also block at GPUKIT_LIMIT_BACKLOG_BYTES or _COUNT, and pinned
 * memory when it would exceed twice its peak use plus GPUKIT_LIMIT_IDLE_MEMORY_BYTES.
 * @return GPUKIT_OK, GPUKIT_ERROR_OUT_OF_MEMORY or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_buffer_create(gpukit_context context, uint64_t size,
                                              const gpukit_buffer_options* options,
                                              gpukit_buffer* buffer);

/**
 * Page-locks the caller's host memory, so that kernels and asynchronous copies can use it. The
 * caller keeps it valid as gpukit_borrow_options describes. Blocks while the pages are locked,
 * and at GPUKIT_LIMIT_BACKLOG_BYTES or _COUNT.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if it is registered already;
 *   GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_buffer_register(gpukit_context context, void* host, uint64_t size,
                                                const gpukit_borrow_options* options,
                                                gpukit_buffer* buffer);

/**
 * Wraps another library's memory without owning it. `native` is a device address, or a `cl_mem`.
 * The caller keeps it valid as gpukit_borrow_options describes. Other code has its address, so it
 * is tracked as gpukit_buffer_get_address() describes. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if the device cannot use that range.
 */
GPUKIT_API gpukit_status gpukit_buffer_borrow(gpukit_context context, uint64_t native,
                                              uint64_t size, const gpukit_borrow_options* options,
                                              gpukit_buffer* buffer);

/**
 * Reserves addresses for `max_size` bytes, as a buffer of size 0 that gpukit_buffer_grow() gives
 * memory. Of the options, only the name may be set. Blocks as gpukit_buffer_create() does.
 * @return GPUKIT_OK, GPUKIT_ERROR_OUT_OF_MEMORY or GPUKIT_ERROR_UNSUPPORTED.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_buffer_reserve(gpukit_context context, uint64_t max_size,
                                               const gpukit_buffer_options* options,
                                               gpukit_buffer* buffer);

/**
 * Makes a reserved buffer `size` bytes long, unless it is longer. Its address and its contents
 * stay, so queued work, graphs, tables and views stay valid. The new bytes are unspecified. It
 * waits for no work, unless memory is short.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT past the reserved size, or for another buffer or
 *   a view; GPUKIT_ERROR_OUT_OF_MEMORY, after which it is as it was.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_buffer_grow(gpukit_buffer buffer, uint64_t size);

/**
 * Creates a buffer over a range of another, whose memory it keeps alive. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if the range is out of bounds.
 */
GPUKIT_API gpukit_status gpukit_buffer_create_view(gpukit_buffer buffer, uint64_t offset,
                                                   uint64_t size, gpukit_buffer* view);

/**
 * Gives up the handle; NULL is ignored. The memory is reused only after the work that uses it.
 * Does not block, except as gpukit_borrow_options describes.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_buffer_destroy(gpukit_buffer buffer);

/**
 * Fills `info`. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_buffer_get_info(gpukit_buffer buffer, gpukit_buffer_info* info);

/**
 * Gets a new handle to the buffer's context, which the caller destroys. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_buffer_get_context(gpukit_buffer buffer, gpukit_context* context);

/**
 * Gets the device address, for a struct or another library; the buffer still owns the memory.
 * Since gpukit cannot see such uses, the buffer from now on counts as used by every stream that
 * gpukit created or borrowed in its context, and the graphs that gpukit captures there keep it.
 * Another library's graph, and any graph for registered or borrowed memory, needs
 * gpukit_buffer_mark_used(). Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_buffer_get_address(gpukit_buffer buffer, uint64_t* address);

/**
 * Gets the device address, and leaves it to the caller to declare each use with
 * gpukit_buffer_mark_used(). Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_buffer_get_untracked_address(gpukit_buffer buffer,
                                                             uint64_t* address);

/**
 * Declares that the work queued on `stream` so far uses the buffer. During a capture, the graph
 * keeps the buffer alive. To name another library's stream here, borrow it. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_buffer_mark_used(gpukit_buffer buffer, gpukit_stream stream);

/**
 * Blocks until the work queued so far that uses the buffer is done, or for `timeout_ns` at most. A
 * blocking read or write then waits for none of it.
 * @return GPUKIT_OK; GPUKIT_ERROR_TIMEOUT; GPUKIT_ERROR_INVALID_STATE as for gpukit_buffer_write().
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_buffer_synchronize_for(gpukit_buffer buffer, uint64_t timeout_ns);

/**
 * Makes later work on `stream` wait for the work queued so far that uses the buffer. Does not
 * block, unless the stream is being captured: the caller then waits instead.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_STATE as for gpukit_buffer_write().
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_stream_wait_buffer(gpukit_stream stream, gpukit_buffer buffer);

/**
 * Gets the `CUdeviceptr` or `cl_mem` that holds the buffer, and the buffer's offset in it. It is
 * tracked as gpukit_buffer_get_address() describes. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_buffer_get_native(gpukit_buffer buffer, uint64_t* native,
                                                  uint64_t* offset);

GPUKIT_END_DECLS

#endif
