/**
 * @file
 * Kernel arguments. FFI callers fill gpukit_arg themselves.
 */
#ifndef GPUKIT_ARG_H
#define GPUKIT_ARG_H

#include <gpukit/types.h>

#ifndef GPUKIT_FFI
#include <string.h>
#endif

GPUKIT_BEGIN_DECLS

/** What an argument is: a `GPUKIT_ARG_` value. */
typedef uint32_t gpukit_arg_kind;

/** Values of gpukit_arg_kind. Fields that a kind does not name must be zero. */
enum gpukit_arg_kind_value {
  /** A number of `type` in the low bits of `value`. The others are zero, or repeat its sign. */
  GPUKIT_ARG_SCALAR = 1,
  /** The gpukit_buffer in `pointer`, from byte `value` on. `type` may name its elements. */
  GPUKIT_ARG_BUFFER = 2,
  /** The device address in `value`, which is not tracked. `type` may name its elements. */
  GPUKIT_ARG_ADDRESS = 3,
  /** `value` bytes at `pointer`, copied during the call, for any parameter of that size. */
  GPUKIT_ARG_BYTES = 4,
  /**
   * `value` bytes of dynamic shared memory, in the place of a pointer parameter. In OpenCL that is
   * a `__local` pointer. In CUDA it is null, and the kernel declares an `extern __shared__` array.
   */
  GPUKIT_ARG_SHARED = 5,
  /**
   * As GPUKIT_ARG_BYTES, but refused where the kernel is known to take a pointer or a number. A
   * float of 16 bits may be a struct on the host, and so is taken.
   */
  GPUKIT_ARG_STRUCT = 6,
  /**
   * A struct or an array, as the `value` gpukit_arg at `pointer`: one for each field, in order.
   * gpukit lays them out, and tracks their buffers. If the parameter's information lists its
   * fields, each is checked as an argument is. Otherwise they are aligned as C aligns them, and
   * only the size is checked.
   * @since 0.2
   */
  GPUKIT_ARG_FIELDS = 7,
  /** The gpukit_texture in `pointer`, for a `cudaTextureObject_t`. @since 0.2 */
  GPUKIT_ARG_TEXTURE = 8,
  /** The gpukit_texture in `pointer`, for a `cudaSurfaceObject_t`. @since 0.2 */
  GPUKIT_ARG_SURFACE = 9,
  /**
   * As GPUKIT_ARG_BUFFER, with more checks: `type` against the numbers in a vector or a complex
   * type, the depth of the pointer, and read-only memory against a pointer that is not to const.
   * @since 0.2
   */
  GPUKIT_ARG_STRICT_BUFFER = 10,
  /** The gpukit_tensor_map in `pointer`, for a `CUtensorMap` by value. @since 0.2 */
  GPUKIT_ARG_TENSOR_MAP = 11
};

/** One argument of a launch. It is an array element, so it will always be 32 bytes. */
typedef struct gpukit_arg {
  gpukit_arg_kind kind; /**< Says what the other fields mean. */
  gpukit_type type;     /**< Of the scalar or the elements. */
  const void* pointer;  /**< A handle, bytes or fields. */
  uint64_t value;       /**< Bits, an offset, an address or a size. */
  uint64_t reserved;    /**< Zero. */
} gpukit_arg;

#ifndef GPUKIT_FFI

/** Fills a gpukit_arg, as all the helpers here do. None of them calls the library. */
static inline gpukit_arg gpukit_arg_make(gpukit_arg_kind kind, gpukit_type type,
                                         const void* pointer, uint64_t value) {
  const gpukit_arg arg = {kind, type, pointer, value, 0};
  return arg;
}

/** A number of any type, from its bits. */
static inline gpukit_arg gpukit_arg_scalar(gpukit_type type, uint64_t bits) {
  return gpukit_arg_make(GPUKIT_ARG_SCALAR, type, GPUKIT_NULL, bits);
}

/** A `bool`. */
static inline gpukit_arg gpukit_arg_bool(gpukit_bool value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_BOOL, value ? 1U : 0U);
}

/** An `int8_t`. */
static inline gpukit_arg gpukit_arg_i8(int8_t value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_I8, GPUKIT_CAST(uint8_t, value));
}

/** A `uint8_t`. */
static inline gpukit_arg gpukit_arg_u8(uint8_t value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_U8, value);
}

/** An `int16_t`. */
static inline gpukit_arg gpukit_arg_i16(int16_t value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_I16, GPUKIT_CAST(uint16_t, value));
}

/** A `uint16_t`. */
static inline gpukit_arg gpukit_arg_u16(uint16_t value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_U16, value);
}

/** An `int32_t`. */
static inline gpukit_arg gpukit_arg_i32(int32_t value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_I32, GPUKIT_CAST(uint32_t, value));
}

/** A `uint32_t`. */
static inline gpukit_arg gpukit_arg_u32(uint32_t value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_U32, value);
}

/** An `int64_t`. */
static inline gpukit_arg gpukit_arg_i64(int64_t value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_I64, GPUKIT_CAST(uint64_t, value));
}

/** A `uint64_t`. */
static inline gpukit_arg gpukit_arg_u64(uint64_t value) {
  return gpukit_arg_scalar(GPUKIT_TYPE_U64, value);
}

/** A `__half`, from its bits. */
static inline gpukit_arg gpukit_arg_f16_bits(uint16_t bits) {
  return gpukit_arg_scalar(GPUKIT_TYPE_F16, bits);
}

/** A `__nv_bfloat16`, from its bits. */
static inline gpukit_arg gpukit_arg_bf16_bits(uint16_t bits) {
  return gpukit_arg_scalar(GPUKIT_TYPE_BF16, bits);
}

/** A `float`. */
static inline gpukit_arg gpukit_arg_f32(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return gpukit_arg_scalar(GPUKIT_TYPE_F32, bits);
}

/** A `double`. */
static inline gpukit_arg gpukit_arg_f64(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return gpukit_arg_scalar(GPUKIT_TYPE_F64, bits);
}

/** A buffer from byte `offset` on, whose elements are checked to be of `type` unless unknown. */
static inline gpukit_arg gpukit_arg_typed_buffer(gpukit_buffer buffer, gpukit_type type,
                                                 uint64_t offset) {
  return gpukit_arg_make(GPUKIT_ARG_STRICT_BUFFER, type, buffer, offset);
}

/** A whole buffer, for a pointer of any type. */
static inline gpukit_arg gpukit_arg_buffer(gpukit_buffer buffer) {
  return gpukit_arg_typed_buffer(buffer, GPUKIT_TYPE_UNKNOWN, 0);
}

/** A raw device address; 0 is a null pointer. */
static inline gpukit_arg gpukit_arg_address(uint64_t address) {
  return gpukit_arg_make(GPUKIT_ARG_ADDRESS, GPUKIT_TYPE_UNKNOWN, GPUKIT_NULL, address);
}

/** Bytes of any alignment, for any parameter of that size. */
static inline gpukit_arg gpukit_arg_bytes(const void* bytes, uint64_t size) {
  return gpukit_arg_make(GPUKIT_ARG_BYTES, GPUKIT_TYPE_UNKNOWN, bytes, size);
}

/** A struct by value. */
static inline gpukit_arg gpukit_arg_struct(const void* value, uint64_t size) {
  return gpukit_arg_make(GPUKIT_ARG_STRUCT, GPUKIT_TYPE_UNKNOWN, value, size);
}

/** A struct by its fields, which must last until the launch returns. @since 0.2 */
static inline gpukit_arg gpukit_arg_fields(const gpukit_arg* fields, uint64_t count) {
  return gpukit_arg_make(GPUKIT_ARG_FIELDS, GPUKIT_TYPE_UNKNOWN, fields, count);
}

/** A `cudaTextureObject_t`. @since 0.2 */
static inline gpukit_arg gpukit_arg_texture(gpukit_texture texture) {
  return gpukit_arg_make(GPUKIT_ARG_TEXTURE, GPUKIT_TYPE_UNKNOWN, texture, 0);
}

/** A `cudaSurfaceObject_t`. @since 0.2 */
static inline gpukit_arg gpukit_arg_surface(gpukit_texture texture) {
  return gpukit_arg_make(GPUKIT_ARG_SURFACE, GPUKIT_TYPE_UNKNOWN, texture, 0);
}

/** A `const __grid_constant__ CUtensorMap`. @since 0.2 */
static inline gpukit_arg gpukit_arg_tensor_map(gpukit_tensor_map map) {
  return gpukit_arg_make(GPUKIT_ARG_TENSOR_MAP, GPUKIT_TYPE_UNKNOWN, map, 0);
}

/** A shared array of `size` bytes. */
static inline gpukit_arg gpukit_arg_shared(uint64_t size) {
  return gpukit_arg_make(GPUKIT_ARG_SHARED, GPUKIT_TYPE_UNKNOWN, GPUKIT_NULL, size);
}

#endif

GPUKIT_END_DECLS

#endif
