// Structs that begin with struct_size, from callers built against older or newer headers.
#pragma once

#include <gpukit/gpukit.h>

#include <cstddef>
#include <cstdint>

#include "capi/boundary.hpp"

namespace gpukit::capi {

// A struct's name, and its size in the first release that had it. That size never changes.
struct Layout {
  const char* name;
  std::uint32_t first_size;
};

template <class T>
constexpr Layout layout{};

#define GPUKIT_LAYOUT(type, size)        \
  static_assert(sizeof(type) >= (size)); \
  template <>                            \
  inline constexpr Layout layout<type> { \
    #type, size                          \
  }

GPUKIT_LAYOUT(gpukit_batch_info, 40);
GPUKIT_LAYOUT(gpukit_borrow_options, 24);
GPUKIT_LAYOUT(gpukit_buffer_info, 24);
GPUKIT_LAYOUT(gpukit_buffer_options, 24);
GPUKIT_LAYOUT(gpukit_cache_info, 48);
GPUKIT_LAYOUT(gpukit_capture_options, 16);
GPUKIT_LAYOUT(gpukit_communicator_info, 24);
GPUKIT_LAYOUT(gpukit_communicator_options, 24);
GPUKIT_LAYOUT(gpukit_compile_options, 96);
GPUKIT_LAYOUT(gpukit_context_options, 8);
GPUKIT_LAYOUT(gpukit_counters_info, 16);
GPUKIT_LAYOUT(gpukit_counters_options, 8);
GPUKIT_LAYOUT(gpukit_dependency_info, 40);
GPUKIT_LAYOUT(gpukit_device_info, 128);
GPUKIT_LAYOUT(gpukit_event_options, 8);
GPUKIT_LAYOUT(gpukit_finding_info, 48);
GPUKIT_LAYOUT(gpukit_finding_side, 56);
GPUKIT_LAYOUT(gpukit_image_info, 48);
GPUKIT_LAYOUT(gpukit_image_kernel_info, 24);
GPUKIT_LAYOUT(gpukit_kernel_info, 40);
GPUKIT_LAYOUT(gpukit_launch_config, 72);
GPUKIT_LAYOUT(gpukit_link_options, 24);
GPUKIT_LAYOUT(gpukit_memory_info, 56);
GPUKIT_LAYOUT(gpukit_metric_info, 48);
GPUKIT_LAYOUT(gpukit_module_info, 32);
GPUKIT_LAYOUT(gpukit_module_options, 16);
GPUKIT_LAYOUT(gpukit_parameter_info, 24);
GPUKIT_LAYOUT(gpukit_pitched, 48);
GPUKIT_LAYOUT(gpukit_sampling, 24);
GPUKIT_LAYOUT(gpukit_stream_options, 16);
GPUKIT_LAYOUT(gpukit_tensor_map_options, 144);
GPUKIT_LAYOUT(gpukit_tensor_options, 24);
GPUKIT_LAYOUT(gpukit_texel_box, 56);
GPUKIT_LAYOUT(gpukit_texture_options, 72);
GPUKIT_LAYOUT(gpukit_timing, 40);
GPUKIT_LAYOUT(gpukit_timing_options, 16);
GPUKIT_LAYOUT(gpukit_trace_options, 8);

#undef GPUKIT_LAYOUT

void read_other_size(const void* given, void* ours, std::size_t our_size, const Layout& layout);
void write_any_size(void* given, const void* ours, std::size_t our_size, const Layout& layout);

template <class T>
bool is_this_version(const T* given) {
  return given != nullptr && given->struct_size == sizeof(T);
}

// The caller's struct as this version knows it; all zero for null.
template <class T>
T read_struct(const T* given) {
  static_assert(layout<T>.first_size != 0, "list the struct above");
  if (is_this_version(given)) [[likely]]
    return *given;
  T ours{};
  if (given != nullptr) read_other_size(given, &ours, sizeof ours, layout<T>);
  return ours;
}

// Fills the caller's struct from the one that `body(pins)` returns.
template <class T, class Body>
gpukit_status describe(T* info, const Body& body) {
  static_assert(layout<T>.first_size != 0, "list the struct above");
  return call([&](Pins& pins) {
    required(info, "info");
    const T ours = body(pins);
    write_any_size(info, &ours, sizeof ours, layout<T>);
  });
}

}  // namespace gpukit::capi
