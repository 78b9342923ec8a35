/**
 * @file
 * Modules: code loaded into a context. The CUDA driver waits for running kernels while it
 * loads code, so load before you launch.
 */
#ifndef GPUKIT_MODULE_H
#define GPUKIT_MODULE_H

#include <gpukit/image.h>

GPUKIT_BEGIN_DECLS

/** Options of the calls that load an image. */
typedef struct gpukit_module_options {
  uint32_t struct_size; /**< Set by the caller. */
  uint32_t reserved;    /**< Zero. */
  const char* name;     /**< Shown in messages; copied. */
} gpukit_module_options;

/** The facts of a module. Its text lives as long as the handle. */
typedef struct gpukit_module_info {
  uint32_t struct_size;   /**< Set by the caller. */
  uint32_t kernel_count;  /**< For gpukit_module_get_kernel_name(). */
  const char* name;       /**< The file's name, or the one from the options. */
  const char* log;        /**< The compiler's warnings; "" if it had none. */
  gpukit_bool from_cache; /**< Whether its image came from the disk cache. */
  uint32_t reserved;      /**< Zero. */
} gpukit_module_info;

/**
 * Compiles `size` bytes of source for the context's device, through the disk cache, and loads the
 * result. Blocks.
 * @return As gpukit_image_compile() and gpukit_module_load().
 */
GPUKIT_API gpukit_status gpukit_module_compile(gpukit_context context, const char* source,
                                               uint64_t size, const gpukit_compile_options* options,
                                               gpukit_module* module);

/**
 * As gpukit_module_compile(), from a file, whose folder is searched for its includes. Blocks.
 * @return GPUKIT_ERROR_NOT_FOUND, GPUKIT_ERROR_PERMISSION, or as gpukit_module_compile().
 */
GPUKIT_API gpukit_status gpukit_module_compile_file(gpukit_context context, const char* path,
                                                    const gpukit_compile_options* options,
                                                    gpukit_module* module);

/**
 * Loads PTX (which needs no terminator), a cubin, a fatbin, or the device's own kind of image.
 * Its structure is checked first. Blocks.
 * @return GPUKIT_OK; GPUKIT_ERROR_INVALID_IMAGE; GPUKIT_ERROR_UNSUPPORTED if the device runs no
 *   such images.
 */
GPUKIT_API gpukit_status gpukit_module_load(gpukit_context context, const void* bytes,
                                            uint64_t size, const gpukit_module_options* options,
                                            gpukit_module* module);

/**
 * As gpukit_module_load(), from a file. Blocks.
 * @return GPUKIT_ERROR_NOT_FOUND, GPUKIT_ERROR_PERMISSION, or as gpukit_module_load().
 */
GPUKIT_API gpukit_status gpukit_module_load_file(gpukit_context context, const char* path,
                                                 const gpukit_module_options* options,
                                                 gpukit_module* module);

/**
 * As gpukit_module_load(), but keeps what the compiler knew of names and parameter types. The
 * image stays the caller's. Blocks.
 * @return As gpukit_module_load().
 */
GPUKIT_API gpukit_status gpukit_module_load_image(gpukit_context context, gpukit_image image,
                                                  const gpukit_module_options* options,
                                                  gpukit_module* module);

/**
 * Gives up the handle; NULL is ignored. The code is unloaded after its kernels, globals and queued
 * launches. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_INVALID_HANDLE.
 */
GPUKIT_API gpukit_status gpukit_module_destroy(gpukit_module module);

/**
 * Fills `info`. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_module_get_info(gpukit_module module, gpukit_module_info* info);

/**
 * Gets a new handle, which the caller destroys, to the image that was loaded. Does not block.
 * @return GPUKIT_OK.
 */
GPUKIT_API gpukit_status gpukit_module_get_image(gpukit_module module, gpukit_image* image);

/**
 * Gets a kernel's name, in a form that gpukit_module_get_kernel() takes. The text lives as long
 * as the handle. Does not block.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND past the last.
 */
GPUKIT_API gpukit_status gpukit_module_get_kernel_name(gpukit_module module, uint32_t index,
                                                       const char** name);

/**
 * Finds a kernel by its C++ name, as "saxpy" or "ns::scale<float, 4>", or by its symbol. The
 * caller destroys the handle, which keeps the module alive. May block to load the kernel.
 * @return GPUKIT_OK; GPUKIT_ERROR_NOT_FOUND, listing the candidates;
 *   GPUKIT_ERROR_INVALID_ARGUMENT if the name is ambiguous.
 */
GPUKIT_API gpukit_status gpukit_module_get_kernel(gpukit_module module, const char* name,
                                                  gpukit_kernel* kernel);

/**
 * Gets a `__device__` or `__constant__` variable as a buffer, to read, write or pass to kernels.
 * The caller destroys the handle, which keeps the module alive. Every launch of the module's
 * kernels counts as a use of it. May block to load the variable.
 * @return GPUKIT_OK, GPUKIT_ERROR_NOT_FOUND or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_module_get_global(gpukit_module module, const char* name,
                                                  gpukit_buffer* buffer);

/**
 * Gets the `CUmodule` or `cl_program`, valid until the handle is destroyed. The module then counts
 * as used by every stream that gpukit knows in its context. Does not block.
 * @return GPUKIT_OK or GPUKIT_ERROR_UNSUPPORTED.
 */
GPUKIT_API gpukit_status gpukit_module_get_native(gpukit_module module, void** native);

GPUKIT_END_DECLS

#endif
