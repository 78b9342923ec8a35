#pragma once

#include <gpukit/launch.h>

#include "core/arguments.hpp"
#include "core/stream.hpp"

namespace gpukit::core {

// The launch that `config` means, checked against the kernel's and the device's limits. A grid x of
// 0 means that there is nothing to launch. Without `arguments`, the caller sets the values.
backend::Launch plan_launch(const Kernel& kernel, const gpukit_launch_config& config,
                            const Arguments* arguments);

void launch(Stream& stream, Kernel& kernel, const gpukit_launch_config& config,
            const ArgumentList& list);
void launch_unchecked(Stream& stream, Kernel& kernel, const gpukit_launch_config& config,
                      void** values);

// Refuses a kernel of another context.
inline void check_same_context(const Stream& stream, const Kernel& kernel) {
  if (&stream.context() != &kernel.context()) [[unlikely]] {
    stream.context().require_same(kernel.context(), "kernel " + kernel.name(), stream.label());
  }
}

}  // namespace gpukit::core
