/**
 * @file
 * Finding devices, and asking what they can do.
 */
#ifndef GPUKIT_DEVICE_H
#define GPUKIT_DEVICE_H

#include <gpukit/status.h>

GPUKIT_BEGIN_DECLS

/** What drives a device: a `GPUKIT_BACKEND_` value. */
typedef uint32_t gpukit_backend;

/** Values of gpukit_backend. */
enum gpukit_backend_value {
  GPUKIT_BACKEND_ALL = 0, /**< Every backend, in the order below. */
  GPUKIT_BACKEND_CUDA = 1,
  GPUKIT_BACKEND_CPU = 2, /**< Runs CUDA C++ source on the host. */
  GPUKIT_BACKEND_OPENCL = 3,
  GPUKIT_BACKEND_HIP = 4 /**< AMD's GPUs, through ROCm. @since 0.2 */
};

/** Something that not every device can do: a `GPUKIT_FEATURE_` value. */
typedef uint32_t gpukit_feature;

/** Values of gpukit_feature. */
enum gpukit_feature_value {
  GPUKIT_FEATURE_CUDA_SOURCE = 1,         /**< Compiles CUDA C++. */
  GPUKIT_FEATURE_CUDA_IMAGES = 2,         /**< Loads PTX, cubins and fatbins. */
  GPUKIT_FEATURE_OPENCL_SOURCE = 3,       /**< Compiles OpenCL C. */
  GPUKIT_FEATURE_ADDRESSES = 4,           /**< Buffers have addresses; kernels take raw ones. */
  GPUKIT_FEATURE_PINNED_MEMORY = 5,       /**< GPUKIT_MEMORY_PINNED. */
  GPUKIT_FEATURE_MANAGED_MEMORY = 6,      /**< GPUKIT_MEMORY_MANAGED, and prefetching. */
  GPUKIT_FEATURE_REGISTERED_MEMORY = 7,   /**< gpukit_buffer_register(). */
  GPUKIT_FEATURE_GLOBALS = 8,             /**< gpukit_module_get_global(). */
  GPUKIT_FEATURE_STREAM_PRIORITIES = 9,   /**< Priorities other than 0 have an effect. */
  GPUKIT_FEATURE_COOPERATIVE_LAUNCH = 10, /**< GPUKIT_LAUNCH_COOPERATIVE. */
  GPUKIT_FEATURE_CLUSTER_LAUNCH = 11,     /**< Thread block clusters. */
  GPUKIT_FEATURE_DEPENDENT_LAUNCH = 12,   /**< GPUKIT_LAUNCH_DEPENDENT. */
  GPUKIT_FEATURE_UNCHECKED_LAUNCH = 13,   /**< gpukit_launch_unchecked(). */
  GPUKIT_FEATURE_OCCUPANCY = 14,          /**< gpukit_kernel_get_occupancy(). */
  GPUKIT_FEATURE_GRAPHS = 15,             /**< Capture and replay. */
  GPUKIT_FEATURE_COUNTERS = 16,           /**< Hardware counters. */
  GPUKIT_FEATURE_CURRENT_CONTEXT = 17,    /**< Push, pop, and the thread's current device. */
  GPUKIT_FEATURE_KERNEL_LIMITS = 18,      /**< The stack, heap and printf limits. */
  GPUKIT_FEATURE_NATIVE_HANDLES = 19,     /**< Giving out and borrowing the driver's objects. */
  GPUKIT_FEATURE_NATIVE_ATTRIBUTES = 20,  /**< The driver's device, kernel, launch attributes. */
  GPUKIT_FEATURE_PINNED_ARGUMENTS = 21,   /**< Kernels take pinned buffers, not only copies. */
  GPUKIT_FEATURE_CHECKING = 22,           /**< GPUKIT_CONTEXT_CHECK. @since 0.2 */
  GPUKIT_FEATURE_GROWABLE_MEMORY = 23,    /**< gpukit_buffer_reserve(). @since 0.2 */
  GPUKIT_FEATURE_SHARING = 24,            /**< Buffers and events for other processes. @since 0.2 */
  GPUKIT_FEATURE_TEXTURES = 25,           /**< Textures and surfaces. @since 0.2 */
  GPUKIT_FEATURE_TENSOR_MAPS = 26,        /**< gpukit_tensor_map_create(). @since 0.2 */
  GPUKIT_FEATURE_CONFINED_STREAMS = 27,   /**< gpukit_stream_create_confined(). @since 0.2 */
  GPUKIT_FEATURE_DRIVER_FUNCTIONS =
      28, /**< gpukit_device_get_function(), gpukit_kernel_borrow(). @since 0.2 */
  GPUKIT_FEATURE_COLLECTIVES = 29 /**< gpukit_communicator_create(). @since 0.2 */
};

/** The fixed facts of a device. Its text lives as long as the process. */
typedef struct gpukit_device_info {
  uint32_t struct_size;           /**< Set by the caller. */
  gpukit_backend backend;         /**< What drives it. */
  const char* id;                 /**< What gpukit_device_find() takes, such as "cuda:0". */
  const char* name;               /**< Such as "NVIDIA H100 80GB HBM3". */
  const char* vendor;             /**< Such as "NVIDIA". */
  const char* uuid;               /**< As 8-4-4-4-12 hex digits; "" if it has none. */
  const char* pci_address;        /**< As "0000:3b:00.0"; "" if it has none. */
  const char* driver_version;     /**< For CUDA, the newest CUDA that the driver supports. */
  const char* target;             /**< What source is compiled for, such as "sm_90a". */
  uint64_t memory_bytes;          /**< Total device memory. */
  uint32_t index;                 /**< Among the devices of its backend. */
  uint32_t multiprocessors;       /**< Or compute units, or CPU threads. */
  uint32_t compute_major;         /**< The compute capability; 0 if it has none. */
  uint32_t compute_minor;         /**< The compute capability's second part. */
  uint32_t warp_size;             /**< Threads in a warp. */
  uint32_t max_threads_per_block; /**< A kernel's own limit can be lower. */
  uint32_t max_block[3];          /**< Threads along each axis of a block. */
  uint32_t max_grid[3];           /**< Blocks along each axis of a grid. */
  uint32_t max_shared_bytes;      /**< Static plus dynamic shared memory of a block. */
  uint32_t reserved;              /**< Zero. */
} gpukit_device_info;

/**
 * Counts the devices of a backend. One without a driver has none; gpukit_device_find() says why.
 * Blocks the first time, to start the drivers of the backends asked for and no others.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND for an unknown backend.
 */
GPUKIT_API gpukit_status gpukit_device_count(gpukit_backend backend, uint32_t* count);

/**
 * Gets a device by its index. A device always has the same handle, so `==` compares devices.
 * Blocks as gpukit_device_count() does.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND past the last.
 */
GPUKIT_API gpukit_status gpukit_device_get(gpukit_backend backend, uint32_t index,
                                           gpukit_device* device);

/**
 * Finds a device by "cuda", "cuda:1", "hip", "cpu", "opencl:0", a UUID (or a unique start of one,
 * after "GPU-") or a PCI address. NULL means the first CUDA GPU, or else the first HIP GPU. "auto"
 * means the same, but falls back to the CPU device. `GPUKIT_DEVICE` overrides NULL and "auto".
 * Blocks as gpukit_device_count() does.
 * @return GPUKIT_OK; GPUKIT_ERROR_UNAVAILABLE if the backend has no usable driver;
 *   GPUKIT_ERROR_NOT_FOUND; GPUKIT_ERROR_INVALID_ARGUMENT if `query` is malformed or ambiguous.
 */
GPUKIT_API gpukit_status gpukit_device_find(const char* query, gpukit_device* device);

/**
 * Says why gpukit_device_find() gives what it gives for `query`, as in "no CUDA GPU: ...". The
 * text lives as long as the process. Blocks as gpukit_device_find() does.
 * @return As gpukit_device_find().
 */
GPUKIT_API gpukit_status gpukit_device_explain(const char* query, const char** reason);

/**
 * Fills `info`. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_device_get_info(gpukit_device device, gpukit_device_info* info);

/**
 * Asks whether a device has a feature. One that this version does not know gives 0. Using one that
 * it has can still give GPUKIT_ERROR_UNAVAILABLE, if a library is missing or too old. Does not
 * block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_device_supports(gpukit_device device, gpukit_feature feature,
                                                gpukit_bool* supported);

/**
 * Gets the best way to reach the same card: its CUDA or HIP device if `device` is an OpenCL view of
 * one, else `device` itself. Blocks as gpukit_device_count() does.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_device_get_preferred(gpukit_device device,
                                                     gpukit_device* preferred);

/**
 * Reads any numeric attribute of the driver: a `CUdevice_attribute`, a `hipDeviceAttribute_t` or
 * a `cl_device_info`. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if the driver does not know it;
 *   GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_device_get_attribute(gpukit_device device, int32_t attribute,
                                                     int64_t* value);

/**
 * Asks whether kernels on `device` can be given access to the memory of `peer`. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_device_can_access_peer(gpukit_device device, gpukit_device peer,
                                                       gpukit_bool* possible);

/**
 * Gets the device that the CUDA runtime would use on this thread: that of the current context, or
 * the first GPU if there is none. With no CUDA GPU, it is HIP's current device. Blocks as
 * gpukit_device_count() does.
 * @return GPUKIT_OK, or what gpukit_device_find() returns for "cuda".
 */
GPUKIT_API gpukit_status gpukit_device_get_current(gpukit_device* device);

/**
 * Makes the device's primary context current on this thread, as `cudaSetDevice` does; it then
 * lives until the process ends. gpukit itself never needs this. Blocks if the context must start.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_device_set_current(gpukit_device device);

/**
 * Gets the `CUdevice`, `hipDevice_t` or `cl_device_id`, which the driver owns. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_device_get_native(gpukit_device device, uint64_t* native);

/**
 * Gets a function of the device's driver, so that a program needs no link to it. `name` has no
 * suffix, as in "cuMemAdvise". `version` picks the signature, as for `cuGetProcAddress`: 12040 is
 * that of CUDA 12.4, which 0 also means. Call it inside gpukit_context_push() and _pop(). It is
 * valid as long as the process. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND; GPUKIT_ERROR_UNAVAILABLE if the driver is older than
 *   `version`; GPUKIT_ERROR_UNSUPPORTED.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_device_get_function(gpukit_device device, const char* name,
                                                    uint32_t version, void** function);

GPUKIT_END_DECLS

#endif
