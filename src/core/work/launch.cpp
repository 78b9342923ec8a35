#include "core/work/launch.hpp"

#include <algorithm>
#include <array>

#include "support/error.hpp"

namespace gpukit::core {
namespace {

using backend::Extent;
using support::fail;

constexpr std::uint32_t known_flags = GPUKIT_LAUNCH_COOPERATIVE | GPUKIT_LAUNCH_DEPENDENT;
constexpr std::array axis_names{'x', 'y', 'z'};

[[noreturn, gnu::cold]] void refuse_axis(const Kernel& kernel, const char* what, std::size_t axis,
                                         std::uint64_t value, std::uint32_t limit) {
  if (value == 0) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: {} x is 0; give its size", kernel.name(), what);
  }
  fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: {} {} of {} exceeds the limit of {} on {}",
       kernel.name(), what, axis_names.at(axis), value, limit,
       kernel.context().device().info().name);
}

void check_axes(const Kernel& kernel, const char* what, const Extent& extent, const Extent& limit) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (extent[axis] - 1 >= limit[axis]) refuse_axis(kernel, what, axis, extent[axis], limit[axis]);
  }
}

void check_required(const Kernel& kernel, const char* what, const Extent& given,
                    const Extent& required) {
  if (required[0] == 0 || given == required) return;
  fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: the {} is {}x{}x{}, but the kernel requires {}x{}x{}",
       kernel.name(), what, given[0], given[1], given[2], required[0], required[1], required[2]);
}

// Where the grid counts clusters, CUDA takes a block of 1 for the kernel's own.
Extent effective_block(const backend::FunctionInfo& info, const Extent& block) {
  const bool is_own = info.grid_unit == compile::GridUnit::clusters && block == Extent{1, 1, 1} &&
                      info.required_block[0] != 0;
  return is_own ? info.required_block : block;
}

// What the grid must be a multiple of; all zero if nothing, or if that is not known.
Extent grid_step(const backend::FunctionInfo& info) {
  return info.grid_unit == compile::GridUnit::blocks ? info.required_cluster : Extent{};
}

void check_whole_clusters(const Kernel& kernel, const Extent& grid, const Extent& cluster) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (cluster[axis] == 0 || grid[axis] % cluster[axis] == 0) continue;
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: grid {} of {} is not a multiple of the cluster's {}",
         kernel.name(), axis_names.at(axis), grid[axis], cluster[axis]);
  }
}

[[gnu::cold, gnu::noinline]] void refuse_shape(const Kernel& kernel, const backend::Launch& launch,
                                               std::uint64_t shared_bytes) {
  check_required(kernel, "block", effective_block(kernel.info(), launch.block),
                 kernel.info().required_block);
  // The kernel's limit says more than an axis's does, so a flat block meets that first.
  kernel.check_block(launch.block[0], shared_bytes);
  check_axes(kernel, "block", launch.block, kernel.limits().block);
  kernel.check_block(volume(launch.block), shared_bytes);
  check_axes(kernel, "grid", launch.grid, kernel.limits().grid);
  check_whole_clusters(kernel, launch.grid, grid_step(kernel.info()));
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_config(const Kernel& kernel,
                                                          const char* problem) {
  fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: {}", kernel.name(), problem);
}

std::uint64_t divide_up(std::uint64_t a, std::uint64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

void check_cluster(const Kernel& kernel, const backend::Launch& launch) {
  kernel.context().device().require(GPUKIT_FEATURE_CLUSTER_LAUNCH);
  if (launch.cluster[0] == 0) refuse_axis(kernel, "cluster", 0, 0, 0);
  check_required(kernel, "cluster", launch.cluster, kernel.info().required_cluster);
  check_whole_clusters(kernel, launch.grid, launch.cluster);
}

void check_cooperative(const Kernel& kernel, const backend::Launch& launch) {
  const Device& device = kernel.context().device();
  device.require(GPUKIT_FEATURE_COOPERATIVE_LAUNCH);
  if (!device.supports(GPUKIT_FEATURE_OCCUPANCY)) return;
  const auto threads = static_cast<std::uint32_t>(volume(launch.block));
  const std::uint64_t most = kernel.context().faults().guard([&] {
    if (const std::uint64_t blocks = kernel.function().cooperative_blocks(threads)) return blocks;
    return std::uint64_t{kernel.function().occupancy(threads, launch.shared_bytes)} *
           device.info().multiprocessors;
  });
  if (volume(launch.grid) > most) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "{}: cooperative grid of {} blocks exceeds the {} that run at once on {}", kernel.name(),
         volume(launch.grid), most, device.info().name);
  }
}

[[gnu::noinline]] void add_extras(const Kernel& kernel, const gpukit_launch_config& config,
                                  backend::Launch& launch) {
  const Device& device = kernel.context().device();
  if ((config.flags & ~known_flags) != 0) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: unknown launch flags {:#x}", kernel.name(),
         config.flags & ~known_flags);
  }
  if (launch.grid[0] == 0) return;
  launch.flags = config.flags;
  if (is_set(config.cluster)) {
    launch.cluster = extent_of(config.cluster);
    check_cluster(kernel, launch);
  }
  if ((config.flags & GPUKIT_LAUNCH_COOPERATIVE) != 0) check_cooperative(kernel, launch);
  if ((config.flags & GPUKIT_LAUNCH_DEPENDENT) != 0)
    device.require(GPUKIT_FEATURE_DEPENDENT_LAUNCH);
  if (config.native_attribute_count != 0) {
    device.require(GPUKIT_FEATURE_NATIVE_ATTRIBUTES);
    if (config.native_attributes == nullptr) refuse_config(kernel, "native_attributes is null");
    launch.native_attributes = config.native_attributes;
    launch.native_attribute_count = config.native_attribute_count;
  }
}

std::uint64_t shared_bytes_of(const Kernel& kernel, const gpukit_launch_config& config,
                              const Arguments* arguments) {
  if (arguments == nullptr || !arguments->has_shared_array()) return config.shared_bytes;
  if (config.shared_bytes != 0) {
    refuse_config(kernel, "dynamic shared memory is given both as a size and as a shared array");
  }
  return arguments->shared_bytes();
}

void set_checked_shape(const Kernel& kernel, std::uint64_t shared_bytes, backend::Launch& launch) {
  if (!is_within_limits(kernel, launch, shared_bytes)) refuse_shape(kernel, launch, shared_bytes);
  launch.shared_bytes = static_cast<std::uint32_t>(shared_bytes);
}

void submit(Stream& stream, Kernel& kernel, const backend::Launch& plan,
            std::span<Resource* const> resources) {
  if (plan.grid[0] == 0) [[unlikely]] {
    stream.context().faults().check();
    return;
  }
  const Work work{Work::Kind::kernel, kernel.name(), resources};
  const auto launch = [&](backend::Commands& to) { to.launch(kernel.function(), plan); };
  if (plan.native_attribute_count == 0) return stream.submit(work, launch);
  stream.submit(work, [&](backend::Queue& queue) { launch(queue); });  // no batch knows them
}

}  // namespace

bool has_required_shape(const Kernel& kernel, const backend::Launch& launch) {
  const backend::FunctionInfo& info = kernel.info();
  const auto is_multiple = [](std::uint32_t grid, std::uint32_t cluster) {
    return cluster == 0 || grid % cluster == 0;
  };
  return (info.required_block[0] == 0 ||
          effective_block(info, launch.block) == info.required_block) &&
         std::ranges::equal(launch.grid, grid_step(info), is_multiple);
}

[[gnu::hot]] void cover_threads(const Kernel& kernel, const gpukit_launch_config& config,
                                backend::Launch& launch) {
  if (is_set(config.grid)) refuse_config(kernel, "the launch has both a grid and a thread count");
  const Kernel::Limits& limits = kernel.limits();
  if (!is_set(config.block)) launch.block = limits.default_block;
  if (launch.block[0] == 0) refuse_axis(kernel, "block", 0, 0, 0);
  std::uint32_t cluster = config.cluster[0];
  std::uint64_t threads_each = launch.block[0];
  if (limits.has_required_shape) [[unlikely]] {
    const backend::FunctionInfo& info = kernel.info();
    if (info.grid_unit == compile::GridUnit::clusters) {
      threads_each = std::uint64_t{effective_block(info, launch.block)[0]} *
                     std::max(1U, info.required_cluster[0]);
    } else if (cluster == 0) {
      cluster = info.required_cluster[0];
    }
  }
  std::uint64_t blocks = divide_up(config.threads, threads_each);
  if (cluster > 1 && blocks <= limits.grid[0]) blocks = divide_up(blocks, cluster) * cluster;
  if (blocks > limits.grid[0]) refuse_axis(kernel, "grid", 0, blocks, limits.grid[0]);
  launch.grid[0] = static_cast<std::uint32_t>(blocks);
}

backend::Launch plan_launch(const Kernel& kernel, const gpukit_launch_config& config,
                            const Arguments* arguments) {
  backend::Launch launch{.grid = extent_of(config.grid), .block = extent_of(config.block)};
  if (config.threads != 0) cover_threads(kernel, config, launch);
  if (launch.grid[0] != 0)
    set_checked_shape(kernel, shared_bytes_of(kernel, config, arguments), launch);
  if (has_extras(config)) add_extras(kernel, config, launch);
  if (arguments != nullptr) {
    launch.values = arguments->values();
    launch.arguments = arguments->details();
  }
  return launch;
}

void refuse_other_context(const Stream& stream, const Kernel& kernel) {
  stream.context().require_same(kernel.context(), "kernel " + kernel.name(), stream.label());
}

void launch(Stream& stream, const gpukit_launch_config& config, const Arguments& arguments) {
  Kernel& kernel = arguments.kernel();
  check_same_context(stream, kernel);
  submit(stream, kernel, plan_launch(kernel, config, &arguments), arguments.resources());
}

void launch_unchecked(Stream& stream, Kernel& kernel, const gpukit_launch_config& config,
                      void** values) {
  check_same_context(stream, kernel);
  stream.context().device().require(GPUKIT_FEATURE_UNCHECKED_LAUNCH);
  if (values == nullptr && kernel.parameter_count() != 0) refuse_argument_count(kernel, 0);
  backend::Launch plan = plan_launch(kernel, config, nullptr);
  plan.values = values;
  submit(stream, kernel, plan, std::array<Resource*, 1>{&kernel});
}

}  // namespace gpukit::core
