// launch.h and graph.h.
#include "core/launch.hpp"
#include "capi/structs.hpp"
#include "core/graph.hpp"

using namespace gpukit;
using namespace gpukit::capi;

namespace {

auto pinning(Pins& pins) {
  return [&pins](auto handle) -> auto& { return pins[handle]; };
}

// `find` turns a handle into its object: pinning() or Pinned.
template <class Find>
core::Arguments check_arguments(const Find& find, core::Kernel& kernel, const gpukit_arg* args,
                                uint64_t count) {
  const auto find_buffer = [&](const void* buffer) -> core::Buffer& {
    // NOLINTNEXTLINE(*-const-cast): a handle is a number
    return find(static_cast<gpukit_buffer>(const_cast<void*>(buffer)));
  };
  return {kernel, args, count, find_buffer};
}

gpukit_launch_config read_config(const gpukit_launch_config* config) {
  return read_struct(required(config, "config"));
}

template <class Find>
void launch_with(const Find& find, gpukit_stream stream, gpukit_kernel kernel,
                 const gpukit_launch_config& config, const gpukit_arg* args, uint64_t count) {
  core::Stream& on = find(stream);
  core::launch(on, config, check_arguments(find, find(kernel), args, count));
}

// For a config of another version, and for more arguments than can be pinned at once.
[[gnu::noinline]] void launch_unusual(Pins& pins, gpukit_stream stream, gpukit_kernel kernel,
                                      const gpukit_launch_config* config, const gpukit_arg* args,
                                      uint64_t count) {
  launch_with(pinning(pins), stream, kernel, read_config(config), args, count);
}

}  // namespace

// The driver leaves little of gpukit in the processor's caches between launches. So the functions
// of a launch are marked hot, which puts them side by side.
[[gnu::hot, gnu::flatten]] gpukit_status gpukit_launch(gpukit_stream stream, gpukit_kernel kernel,
                                                       const gpukit_launch_config* config,
                                                       const gpukit_arg* args, uint64_t arg_count) {
  return call([&](Pins& pins) {
    if (is_this_version(config) && pins.pin_together(stream, kernel, args, arg_count)) [[likely]] {
      launch_with(Pinned{}, stream, kernel, *config, args, arg_count);
    } else {
      launch_unusual(pins, stream, kernel, config, args, arg_count);
    }
  });
}

gpukit_status gpukit_launch_unchecked(gpukit_stream stream, gpukit_kernel kernel,
                                      const gpukit_launch_config* config, void** values) {
  return call([&](Pins& pins) {
    core::Stream& on = pins[stream];
    core::Kernel& found = pins[kernel];
    core::launch_unchecked(on, found, read_config(config), values);
  });
}

gpukit_status gpukit_stream_begin_capture(gpukit_stream stream,
                                          const gpukit_capture_options* options) {
  return call([&](Pins& pins) {
    const auto chosen = read_struct(options);
    check_flags(chosen.reserved, 0, "gpukit_capture_options::reserved");
    pins[stream].begin_capture(text_or_empty(chosen.name));
  });
}

gpukit_status gpukit_stream_end_capture(gpukit_stream stream, gpukit_graph* graph) {
  return create(graph, [&](Pins& pins) { return pins[stream].end_capture(); });
}

gpukit_status gpukit_stream_is_capturing(gpukit_stream stream, gpukit_bool* capturing) {
  return get(capturing, [&](Pins& pins) {
    const core::Stream& found = pins[stream];
    return found.context().faults().guard([&] { return found.timeline().capture_id() != 0; });
  });
}

gpukit_status gpukit_graph_launch(gpukit_graph graph, gpukit_stream stream) {
  return call([&](Pins& pins) { pins[graph].replay(pins[stream]); });
}

gpukit_status gpukit_graph_get_dot(gpukit_graph graph, const char** dot) {
  return get(dot, [&](Pins& pins) { return pins[graph].dot().c_str(); });
}

gpukit_status gpukit_graph_get_native(gpukit_graph graph, void** native, void** native_executable) {
  if (native_executable != nullptr) *native_executable = nullptr;
  return get(native, [&](Pins& pins) {
    core::Graph& found = pins[graph];
    required(native_executable, "native_executable");
    const backend::Graph& exposed = found.expose();
    *native_executable = exposed.native_executable();
    return exposed.native();
  });
}

gpukit_status gpukit_graph_destroy(gpukit_graph graph) {
  return destroy(graph);
}

gpukit_status gpukit_launch_node(gpukit_stream stream, gpukit_kernel kernel,
                                 const gpukit_launch_config* config, const gpukit_arg* args,
                                 uint64_t arg_count, gpukit_node* node) {
  return create(node, [&](Pins& pins) {
    core::Stream& on = pins[stream];
    const core::Arguments arguments = check_arguments(pinning(pins), pins[kernel], args, arg_count);
    return std::make_shared<core::Node>(on, read_config(config), arguments);
  });
}

gpukit_status gpukit_node_update(gpukit_node node, const gpukit_launch_config* config,
                                 const gpukit_arg* args, uint64_t arg_count) {
  return call([&](Pins& pins) {
    core::Node& found = pins[node];
    const core::Arguments arguments =
        check_arguments(pinning(pins), found.kernel(), args, arg_count);
    found.update(read_config(config), arguments);
  });
}

gpukit_status gpukit_node_get_native(gpukit_node node, void** native) {
  return get(native, [&](Pins& pins) { return pins[node].expose(); });
}

gpukit_status gpukit_node_destroy(gpukit_node node) {
  return destroy(node);
}
