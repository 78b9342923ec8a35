/**
 * @file
 * Graphs: work captured by Stream::capture(), and replayed by Stream::launch().
 */
#ifndef GPUKIT_GRAPH_HPP
#define GPUKIT_GRAPH_HPP

#include <gpukit/graph.h>
#include <gpukit/arg.hpp>
#include <gpukit/shape.hpp>

#include <string>

namespace gpukit {

/** Captured work. It keeps the buffers and kernels that it uses alive. */
class Graph : public Handle<Graph, gpukit_graph, gpukit_graph_destroy> {
 public:
  Graph() noexcept {}  // `= default` would make it an aggregate in C++17

  /** The graph in Graphviz's DOT language. */
  [[nodiscard]] std::string dot(Where where = {}) const {
    const char* text = nullptr;
    GPUKIT_TRY(gpukit_graph_get_dot, handle(), &text);
    return text;
  }

  /** The `CUgraph` and the `CUgraphExec`. */
  [[nodiscard]] std::pair<void*, void*> native(Where where = {}) const {
    std::pair<void*, void*> result;
    GPUKIT_TRY(gpukit_graph_get_native, handle(), &result.first, &result.second);
    return result;
  }
};

/** One launch in a graph, from Stream::launch_node(). It keeps its graph alive. */
class Node : public Handle<Node, gpukit_node, gpukit_node_destroy> {
 public:
  Node() noexcept {}  // `= default` would make it an aggregate in C++17

  /** Sets the shape and the arguments for later replays, with the checks of a launch. */
  template <class... Values>
  void update(detail::Located<Shape> shape, const Values&... values) const {
    const Where where = shape.where;
    const auto& args = detail::pack(values...);
    GPUKIT_TRY(gpukit_node_update, handle(), &shape.value.config(), args.data(), args.size());
  }

  /** The `CUgraphNode`. */
  [[nodiscard]] void* native(Where where = {}) const {
    void* result = nullptr;
    GPUKIT_TRY(gpukit_node_get_native, handle(), &result);
    return result;
  }
};

}  // namespace gpukit

#endif
