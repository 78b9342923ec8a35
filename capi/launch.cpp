#include "core/work/launch.hpp"
#include "capi/launch.hpp"
#include "core/work/plain_launch.hpp"

using namespace gpukit;
using namespace gpukit::capi;

namespace {

static_assert(core::most_plain_arguments == LaunchPins::most_args);

template <std::size_t count>
bool launch_if_plain(gpukit_stream stream, gpukit_kernel kernel, const gpukit_launch_config* config,
                     std::span<const gpukit_arg, count> args) {
  ThreadState* thread = capi::detail::thread_state;
  if (thread == nullptr || thread->own_pins() != 0 || support::process_has_ended()) [[unlikely]]
    return false;
  LaunchPins pins{*thread, stream, kernel, args};
  core::Stream* on = LaunchPins::find<gpukit_stream>(stream);
  core::Kernel* found = on != nullptr ? LaunchPins::find<gpukit_kernel>(kernel) : nullptr;
  return found != nullptr && core::launch_if_plain(*on, *found, *config, args, pins);
}

[[gnu::noinline]] gpukit_status launch_any(gpukit_stream stream, gpukit_kernel kernel,
                                           const gpukit_launch_config* config,
                                           const gpukit_arg* args, uint64_t count) {
  return call([&](Pins& pins) {
    const gpukit_launch_config chosen = read_config(config);
    core::Stream& on = pins[stream];
    core::launch(on, chosen, check_arguments(pins, pins[kernel], args, count));
  });
}

// The driver leaves little of gpukit in the processor's caches between launches. So the functions
// of a launch are marked hot, which puts them side by side.
template <std::size_t extent>
[[gnu::hot, gnu::flatten]] gpukit_status launch_with(gpukit_stream stream, gpukit_kernel kernel,
                                                     const gpukit_launch_config* config,
                                                     const gpukit_arg* args, uint64_t count) {
  if constexpr (extent != std::dynamic_extent) count = extent;
  try {
    if (launch_if_plain(stream, kernel, config, std::span<const gpukit_arg, extent>{args, count}))
        [[likely]] {
      return GPUKIT_OK;
    }
  } catch (...) {
    return report(support::caught());
  }
  return launch_any(stream, kernel, config, args, count);
}

// By the count of arguments. The usual counts have code of their own, with no loops.
constexpr auto launchers = [] {
  std::array<decltype(&launch_any), core::most_plain_arguments + 1> all{};
  all.fill(launch_with<std::dynamic_extent>);
  std::ranges::copy(std::array{launch_with<1>, launch_with<2>, launch_with<3>, launch_with<4>,
                               launch_with<5>, launch_with<6>, launch_with<7>, launch_with<8>},
                    all.begin() + 1);
  return all;
}();

}  // namespace

[[gnu::hot]] gpukit_status gpukit_launch(gpukit_stream stream, gpukit_kernel kernel,
                                         const gpukit_launch_config* config, const gpukit_arg* args,
                                         uint64_t arg_count) {
  if (arg_count >= launchers.size() || !is_this_version(config)) [[unlikely]]
    return launch_any(stream, kernel, config, args, arg_count);
  if (args == nullptr) [[unlikely]]
    return (arg_count == 0 ? launchers[0] : launch_any)(stream, kernel, config, args, arg_count);
  return launchers[arg_count](stream, kernel, config, args, arg_count);
}

gpukit_status gpukit_launch_unchecked(gpukit_stream stream, gpukit_kernel kernel,
                                      const gpukit_launch_config* config, void** values) {
  return call([&](Pins& pins) {
    core::Stream& on = pins[stream];
    core::Kernel& found = pins[kernel];
    core::launch_unchecked(on, found, read_config(config), values);
  });
}
