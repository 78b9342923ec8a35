/**
 * @file
 * The whole C API of gpukit.
 *
 * These rules hold for every function, so the comments do not repeat them.
 *
 * - **Threads.** Any call may be made on any thread, even a destroy that races a use. No call
 *   changes the thread's current CUDA context, except those that exist to change it.
 * - **Ownership.** A call that outputs a handle gives it to the caller, who destroys it once, at
 *   any time. Children keep their parents alive, and queued work keeps what it uses alive. Devices
 *   are never destroyed. Pointers passed in are not kept after the call, unless it says so.
 * - **Failure.** A failed call nulls its output handles, leaves nothing to clean up and sets the
 *   thread's last error. Besides the statuses that it lists, a call can return
 *   GPUKIT_ERROR_INVALID_HANDLE, GPUKIT_ERROR_INVALID_ARGUMENT (a null pointer or a bad struct),
 *   GPUKIT_ERROR_INVALID_STATE (after a fork or shutdown), GPUKIT_ERROR_OUT_OF_MEMORY,
 *   GPUKIT_ERROR_UNAVAILABLE (a driver that is too old) and GPUKIT_ERROR_DRIVER; and, if it reaches
 *   a device, GPUKIT_ERROR_DEVICE_FAULT. One that waits for work of a checking context can return
 *   GPUKIT_ERROR_CHECK.
 * - **Structs.** Zero a struct, then set `struct_size` to its `sizeof`. Zero is each field's
 *   default, and a null options pointer means all defaults. Later versions add fields at the end,
 *   and in the place of those called `reserved` or `unused`. So set fields by name, and not those.
 * - **Uses.** Work *uses* the buffers, kernels and other objects that it is given. gpukit *tracks*
 *   those uses: it frees nothing that queued work uses, and a blocking read or write waits for it.
 * - **Native handles.** Where a comment names CUDA's type or attribute, an AMD GPU has HIP's, such
 *   as `hipStream_t` for `CUstream`.
 * - **Open sets.** Later versions add statuses, backends, features and kinds.
 */
#ifndef GPUKIT_GPUKIT_H
#define GPUKIT_GPUKIT_H

#include <gpukit/arg.h>
#include <gpukit/batch.h>
#include <gpukit/buffer.h>
#include <gpukit/check.h>
#include <gpukit/collectives.h>
#include <gpukit/context.h>
#include <gpukit/copy.h>
#include <gpukit/counters.h>
#include <gpukit/device.h>
#include <gpukit/dlpack.h>
#include <gpukit/event.h>
#include <gpukit/graph.h>
#include <gpukit/image.h>
#include <gpukit/kernel.h>
#include <gpukit/launch.h>
#include <gpukit/library.h>
#include <gpukit/module.h>
#include <gpukit/sharing.h>
#include <gpukit/status.h>
#include <gpukit/stream.h>
#include <gpukit/table.h>
#include <gpukit/tensor_map.h>
#include <gpukit/texture.h>
#include <gpukit/trace.h>
#include <gpukit/types.h>

#endif
