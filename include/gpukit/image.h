/**
 * @file
 * Compiling and linking, with or without a device, and the disk cache.
 */
#ifndef GPUKIT_IMAGE_H
#define GPUKIT_IMAGE_H

#include <gpukit/kernel.h>

GPUKIT_BEGIN_DECLS

/** What an image holds: a `GPUKIT_FORMAT_` value. */
typedef uint32_t gpukit_format;

/** Values of gpukit_format. */
enum gpukit_format_value {
  GPUKIT_FORMAT_DEFAULT = 0, /**< What the target loads best. */
  GPUKIT_FORMAT_PTX = 1,
  GPUKIT_FORMAT_CUBIN = 2,
  GPUKIT_FORMAT_FATBIN = 3,  /**< One program, built for several targets. */
  GPUKIT_FORMAT_LTOIR = 4,   /**< Can only be linked. */
  GPUKIT_FORMAT_CPU = 5,     /**< For the CPU device. */
  GPUKIT_FORMAT_OPENCL = 6,  /**< A binary of one OpenCL device. */
  GPUKIT_FORMAT_OBJECT = 7,  /**< From `nvcc -dc`. Can only be linked. @since 0.2 */
  GPUKIT_FORMAT_ARCHIVE = 8, /**< A static library of those. Can only be linked. @since 0.2 */
  GPUKIT_FORMAT_HIP = 9 /**< A code object for an AMD GPU, or hipcc's bundle of them. @since 0.2 */
};

/** Bits of gpukit_compile_options::flags. */
enum gpukit_compile_flag {
  GPUKIT_COMPILE_NO_CACHE = 1,    /**< Neither read nor write the disk cache. */
  GPUKIT_COMPILE_DEBUG = 2,       /**< Unoptimised, with what a debugger needs. */
  GPUKIT_COMPILE_LINE_INFO = 4,   /**< Optimised, with line numbers for profilers. */
  GPUKIT_COMPILE_RELOCATABLE = 8, /**< To be linked with others by gpukit_image_link(). */
  /**
   * Code for the CPU device that a checking context can check. Any other runs it unchecked, and
   * slowly. A checking context and `GPUKIT_CHECK` set it for you. @since 0.2
   */
  GPUKIT_COMPILE_CHECK = 16
};

/** A header held in memory. It is an array element, so it never grows. */
typedef struct gpukit_header {
  const char* name; /**< As written in `#include`. */
  const char* text; /**< Its contents, which need no terminator. */
  uint64_t size;    /**< Of `text`, in bytes. */
} gpukit_header;

/** Options of a compile. */
typedef struct gpukit_compile_options {
  uint32_t struct_size;             /**< Set by the caller. */
  uint32_t flags;                   /**< `GPUKIT_COMPILE_` bits. */
  const char* name;                 /**< The source's file name in diagnostics. */
  const char* const* include_paths; /**< Folders to search, in order. */
  uint64_t include_path_count;      /**< Their number. */
  const gpukit_header* headers;     /**< Found before any file. */
  uint64_t header_count;            /**< Their number. */
  const char* const* defines;       /**< Each "NAME" or "NAME=VALUE". */
  uint64_t define_count;            /**< Their number. */
  const char* const* kernel_names;  /**< Templates to instantiate, as "scale<float, 4>". */
  uint64_t kernel_name_count;       /**< Their number. */
  const char* const* raw_options;   /**< Given to the compiler as they are, one word each. */
  uint64_t raw_option_count;        /**< Their number. */
} gpukit_compile_options;

/** Options of gpukit_image_link(). */
typedef struct gpukit_link_options {
  uint32_t struct_size;           /**< Set by the caller. */
  uint32_t flags;                 /**< `GPUKIT_COMPILE_` bits, but not relocatable. */
  const char* const* raw_options; /**< Given to nvJitLink as they are, one word each. */
  uint64_t raw_option_count;      /**< Their number. */
} gpukit_link_options;

/** What an image holds. Its bytes and text live as long as the handle. */
typedef struct gpukit_image_info {
  uint32_t struct_size;   /**< Set by the caller. */
  gpukit_format format;   /**< Never GPUKIT_FORMAT_DEFAULT. */
  const void* bytes;      /**< What to store, and later give to gpukit_module_load(). */
  uint64_t size;          /**< Of `bytes`, without the zero byte that follows them. */
  const char* target;     /**< Such as "sm_90" or "sm_80, sm_90"; "" if unknown. */
  const char* log;        /**< The compiler's warnings; "" if it had none. */
  gpukit_bool from_cache; /**< Whether it came from the disk cache. */
  uint32_t kernel_count;  /**< Kernels that can be listed without a device. */
} gpukit_image_info;

/** One kernel of an image. Its text lives as long as the handle. */
typedef struct gpukit_image_kernel_info {
  uint32_t struct_size;     /**< Set by the caller. */
  uint32_t parameter_count; /**< How many arguments a launch takes. */
  const char* name;         /**< As in the source. */
  const char* symbol;       /**< As in the image. */
} gpukit_image_kernel_info;

/** The state of the disk cache. */
typedef struct gpukit_cache_info {
  uint32_t struct_size; /**< Set by the caller. */
  gpukit_bool usable;   /**< Whether compiles use it. */
  const char* folder;   /**< Where it is; "" if nowhere. Lives as long as the process. */
  const char* problem;  /**< Why it is not used; "" if it is. Lives as long as the process. */
  uint64_t entry_count; /**< Results stored. */
  uint64_t bytes;       /**< Their total size. */
  uint64_t max_bytes;   /**< The size past which the least recently used go. */
} gpukit_cache_info;

/**
 * Compiles source for `target`: an architecture such as "sm_90", which needs no GPU, or any
 * gpukit_device_info::target. The source is `size` bytes (0 does not mean "up to a terminator") of
 * UTF-8, UTF-16 or UTF-32. Blocks.
 *
 * Since 0.2, the source may be PTX, and `target` may be a list such as "sm_80,sm_90,compute_90".
 * A list gives a fatbin, with a cubin for each "sm_", PTX for each "compute_", an AMD code
 * object for each "gfx", and for "cpu" an image for the CPU device.
 * @return GPUKIT_OK; GPUKIT_ERROR_COMPILE; GPUKIT_ERROR_UNAVAILABLE without a compiler;
 *   GPUKIT_ERROR_UNSUPPORTED for a target or format that it cannot produce.
 */
GPUKIT_API gpukit_status gpukit_image_compile(const char* target, gpukit_format format,
                                              const char* source, uint64_t size,
                                              const gpukit_compile_options* options,
                                              gpukit_image* image);

/**
 * As gpukit_image_compile(), from a file, whose folder is searched for its includes. Blocks.
 * @return GPUKIT_ERROR_NOT_FOUND, GPUKIT_ERROR_PERMISSION, or as gpukit_image_compile().
 */
GPUKIT_API gpukit_status gpukit_image_compile_file(const char* target, gpukit_format format,
                                                   const char* path,
                                                   const gpukit_compile_options* options,
                                                   gpukit_image* image);

/**
 * Checks and copies PTX, a cubin, a fatbin or LTO IR, to list its kernels or to link it. Since 0.2,
 * it also takes an AMD code object, an object file from `nvcc -dc`, or an archive of such files.
 * Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_IMAGE.
 */
GPUKIT_API gpukit_status gpukit_image_create(const void* bytes, uint64_t size, gpukit_image* image);

/**
 * Links images into one for `target`, with link-time optimisation if any is LTO IR. The inputs
 * stay the caller's. Blocks.
 *
 * Since 0.2, LTO IR links into PTX for a "compute_" target, and a list of targets gives a fatbin.
 * The device runtime (libcudadevrt.a) is added if the code calls it, as a kernel that launches a
 * kernel does.
 * @return As gpukit_image_compile().
 */
GPUKIT_API gpukit_status gpukit_image_link(const char* target, const gpukit_image* inputs,
                                           uint64_t input_count, const gpukit_link_options* options,
                                           gpukit_image* image);

/**
 * Puts builds of one program for different targets into a fatbin, from which a device loads the one
 * that suits it. The inputs are cubins, PTX, AMD code objects, other fatbins and at most one image
 * for the CPU device, and stay the caller's. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_ARGUMENT if two are for one target;
 *   GPUKIT_ERROR_UNSUPPORTED for another format, or if none is for a GPU.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_image_bundle(const gpukit_image* inputs, uint64_t input_count,
                                             gpukit_image* image);

/**
 * Gives up the handle; NULL is ignored. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_image_destroy(gpukit_image image);

/**
 * Fills `info`. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_image_get_info(gpukit_image image, gpukit_image_info* info);

/**
 * Describes a kernel of the image. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND past the last.
 */
GPUKIT_API gpukit_status gpukit_image_get_kernel_info(gpukit_image image, uint32_t index,
                                                      gpukit_image_kernel_info* info);

/**
 * Describes a parameter of a kernel of the image. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND past the last of either.
 */
GPUKIT_API gpukit_status gpukit_image_get_parameter_info(gpukit_image image, uint32_t kernel_index,
                                                         uint32_t index,
                                                         gpukit_parameter_info* info);

/**
 * As gpukit_kernel_get_field_info(), for a kernel of the image. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND past the last.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_image_get_field_info(gpukit_image image, uint32_t kernel_index,
                                                     const uint32_t* path, uint64_t length,
                                                     gpukit_parameter_info* info);

/**
 * Counts the header files that the image was compiled from, so that a build system can tell when to
 * compile it again. An image made from bytes has none. `complete` is 0 if the compile may have
 * depended on something else too. Does not block.
 * @return GPUKIT_OK.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_image_get_header_count(gpukit_image image, uint32_t* count,
                                                       gpukit_bool* complete);

/**
 * Gives the absolute path of one of those files, which lives as long as the handle. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND past the last.
 * @since 0.2
 */
GPUKIT_API gpukit_status gpukit_image_get_header_path(gpukit_image image, uint32_t index,
                                                      const char** path);

/**
 * Fills `info`. Blocks to list the cache's folder.
 * @return GPUKIT_OK, also if the cache is unusable.
 */
GPUKIT_API gpukit_status gpukit_cache_get_info(gpukit_cache_info* info);

/**
 * Removes the cache's entries, and no other files. Other processes may be using it. Blocks.
 * @return GPUKIT_OK or GPUKIT_ERROR_PERMISSION.
 */
GPUKIT_API gpukit_status gpukit_cache_clear(void);

GPUKIT_END_DECLS

#endif
