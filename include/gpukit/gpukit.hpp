/**
 * @file
 * The C++17 API of gpukit, except future.hpp.
 *
 * It is a header-only layer over the C API, whose comments say what each call does and when it
 * blocks. Objects own their handles and can be moved, not copied. A failure throws gpukit::Error,
 * which holds the caller's file and line: that is what each function's last parameter is for.
 * What the reference leaves out, such as the namespace `detail`, is not for use and may change.
 */
#ifndef GPUKIT_GPUKIT_HPP
#define GPUKIT_GPUKIT_HPP

#include <gpukit/gpukit.h>

#include <gpukit/arg.hpp>
#include <gpukit/buffer.hpp>
#include <gpukit/callback.hpp>
#include <gpukit/check.hpp>
#include <gpukit/collectives.hpp>
#include <gpukit/context.hpp>
#include <gpukit/copy.hpp>
#include <gpukit/counters.hpp>
#include <gpukit/device.hpp>
#include <gpukit/dlpack.hpp>
#include <gpukit/error.hpp>
#include <gpukit/event.hpp>
#include <gpukit/fields.hpp>
#include <gpukit/graph.hpp>
#include <gpukit/image.hpp>
#include <gpukit/kernel.hpp>
#include <gpukit/library.hpp>
#include <gpukit/module.hpp>
#include <gpukit/names.hpp>
#include <gpukit/shape.hpp>
#include <gpukit/stream.hpp>
#include <gpukit/table.hpp>
#include <gpukit/tensor_map.hpp>
#include <gpukit/texture.hpp>
#include <gpukit/trace.hpp>

#endif
