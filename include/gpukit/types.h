/**
 * @file
 * Handles and the other types that all topics share.
 */
#ifndef GPUKIT_TYPES_H
#define GPUKIT_TYPES_H

/* GPUKIT_FFI leaves plain declarations, for cffi, bindgen and the like. */
#ifndef GPUKIT_FFI
#include <stdint.h>

/** Marks a function that the library exports. */
#define GPUKIT_API __attribute__((visibility("default")))
#else
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;
#define GPUKIT_API
#endif

/** @cond */
#ifdef __cplusplus
#define GPUKIT_BEGIN_DECLS extern "C" {
#define GPUKIT_END_DECLS }
#define GPUKIT_CAST(type, value) static_cast<type>(value)
#define GPUKIT_NULL nullptr
#else
#define GPUKIT_BEGIN_DECLS
#define GPUKIT_END_DECLS
#define GPUKIT_CAST(type, value) ((type)(value))
#define GPUKIT_NULL ((void*)0)
#endif
/** @endcond */

/* A handle has a pointer's type, but points to nothing. To use one after its destroy is an error,
 * and not a crash. */
typedef struct gpukit_device_s* gpukit_device;     /**< A GPU, or the CPU standing in for one. */
typedef struct gpukit_context_s* gpukit_context;   /**< An address space on a device. */
typedef struct gpukit_stream_s* gpukit_stream;     /**< An ordered queue of work. */
typedef struct gpukit_event_s* gpukit_event;       /**< A point in a stream. */
typedef struct gpukit_buffer_s* gpukit_buffer;     /**< A range of memory that a device can use. */
typedef struct gpukit_image_s* gpukit_image;       /**< Compiled code, not tied to a device. */
typedef struct gpukit_module_s* gpukit_module;     /**< Code loaded into a context. */
typedef struct gpukit_kernel_s* gpukit_kernel;     /**< One kernel of a module. */
typedef struct gpukit_graph_s* gpukit_graph;       /**< Captured work that can be replayed. */
typedef struct gpukit_node_s* gpukit_node;         /**< One launch in a graph. */
typedef struct gpukit_counters_s* gpukit_counters; /**< A session of hardware counters. */
typedef struct gpukit_texture_s* gpukit_texture;   /**< Texels that kernels sample. @since 0.2 */
/** A tensor that kernels copy in tiles. @since 0.2 */
typedef struct gpukit_tensor_map_s* gpukit_tensor_map;
/** One rank's part in a set of devices that work together. @since 0.2 */
typedef struct gpukit_communicator_s* gpukit_communicator;

/** 0 or 1. */
typedef uint32_t gpukit_bool;

/** The type of a scalar, or of a buffer's elements: a `GPUKIT_TYPE_` value. */
typedef uint32_t gpukit_type;

/** Values of gpukit_type. */
enum gpukit_type_value {
  GPUKIT_TYPE_UNKNOWN = 0, /**< Not stated, or not a plain number. */
  GPUKIT_TYPE_BOOL = 1,
  GPUKIT_TYPE_I8 = 2,
  GPUKIT_TYPE_U8 = 3,
  GPUKIT_TYPE_I16 = 4,
  GPUKIT_TYPE_U16 = 5,
  GPUKIT_TYPE_I32 = 6,
  GPUKIT_TYPE_U32 = 7,
  GPUKIT_TYPE_I64 = 8,
  GPUKIT_TYPE_U64 = 9,
  GPUKIT_TYPE_F16 = 10,  /**< IEEE 754 binary16: `__half`. */
  GPUKIT_TYPE_BF16 = 11, /**< `__nv_bfloat16`. */
  GPUKIT_TYPE_F32 = 12,
  GPUKIT_TYPE_F64 = 13,
  GPUKIT_TYPE_F8_E4M3 = 14, /**< `__nv_fp8_e4m3`. @since 0.2 */
  GPUKIT_TYPE_F8_E5M2 = 15, /**< `__nv_fp8_e5m2`. @since 0.2 */
  GPUKIT_TYPE_F8_E8M0 = 16, /**< `__nv_fp8_e8m0`. @since 0.2 */
  GPUKIT_TYPE_F4_E2M1 = 17, /**< A byte of FP4, such as `__nv_fp4x2_e2m1`. @since 0.2 */
  GPUKIT_TYPE_C64 = 18,     /**< A complex number of two floats. @since 0.2 */
  GPUKIT_TYPE_C128 = 19     /**< Of two doubles. It is too large for a scalar. @since 0.2 */
};

#endif
