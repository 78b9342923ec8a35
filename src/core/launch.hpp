#pragma once

#include <gpukit/launch.h>

#include "core/arguments.hpp"
#include "core/stream.hpp"

namespace gpukit::core {

// The launch that `config` means, checked against the kernel's and the device's limits. A grid x of
// 0 means that there is nothing to launch. Without `arguments`, the caller sets the values.
backend::Launch plan_launch(const Kernel& kernel, const gpukit_launch_config& config,
                            const Arguments* arguments);

void launch(Stream& stream, const gpukit_launch_config& config, const Arguments& arguments);
void launch_unchecked(Stream& stream, Kernel& kernel, const gpukit_launch_config& config,
                      void** values);

[[gnu::cold]] void refuse_other_context(const Stream& stream, const Kernel& kernel);

inline void check_same_context(const Stream& stream, const Kernel& kernel) {
  if (&stream.context() != &kernel.context()) [[unlikely]]
    refuse_other_context(stream, kernel);
}

}  // namespace gpukit::core
