#pragma once

#include <gpukit/launch.h>

#include <algorithm>

#include "core/objects/stream.hpp"
#include "core/work/arguments.hpp"

namespace gpukit::core {

inline backend::Extent extent_of(const std::uint32_t* axes) {
  return {axes[0], std::max(axes[1], 1U), std::max(axes[2], 1U)};
}

inline bool is_set(const std::uint32_t* axes) {
  return (axes[0] | axes[1] | axes[2]) != 0;
}

inline bool has_extras(const gpukit_launch_config& config) {
  return (config.flags | config.cluster[0] | config.cluster[1] | config.cluster[2] |
          config.native_attribute_count) != 0;
}

// The axes are within a device's limits, so this cannot overflow.
inline std::uint64_t volume(const backend::Extent& extent) {
  return std::uint64_t{extent[0]} * extent[1] * extent[2];
}

// Whether it has the block, and a grid of the clusters, that the kernel was compiled for.
bool has_required_shape(const Kernel& kernel, const backend::Launch& launch);

inline bool is_within_limits(const Kernel& kernel, const backend::Launch& launch,
                             std::uint64_t shared_bytes) {
  // An x of 0 wraps around, and so is outside too.
  const auto within = [](const backend::Extent& extent, const backend::Extent& limit) {
    return extent[0] - 1 < limit[0] && extent[1] <= limit[1] && extent[2] <= limit[2];
  };
  const Kernel::Limits& limits = kernel.limits();
  return within(launch.grid, limits.grid) && within(launch.block, limits.block) &&
         volume(launch.block) <= limits.block_threads && shared_bytes <= limits.shared_bytes &&
         (!limits.has_required_shape || has_required_shape(kernel, launch));
}

// Sets the grid, and perhaps the block, for the config's number of threads.
void cover_threads(const Kernel& kernel, const gpukit_launch_config& config,
                   backend::Launch& launch);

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
