// A sequence's graph is built node by node. A capture would be shorter to write, but while it
// lasted, a cuCtxSynchronize on any other thread would fail.
#pragma once

#include <vector>

#include "backend/gpu/graph.hpp"

namespace gpukit::backend::gpu {

class GpuSequence : public Sequence {
 public:
  explicit GpuSequence(SharedContext context)
      : owner_(std::move(context)), context_(owner_->ref()) {}

  void replay(Queue& queue, const std::function<void()>& give_commands) override;
  void launch(Function& function, const Launch& launch) override;
  void copy(const Copy& copy) final;
  void fill(const Fill& fill) final;

 protected:
  virtual void after_instantiating() {}

  // `edge` is the one from the node before it.
  template <class Pointer, class... Args>
  CUgraphNode add(const Entry<Pointer>& add_node, CUgraphEdgeData edge, Args... args) {
    CUgraphNode node = nullptr;
    add_node(&node, graph_.get(), nullptr, 0U, args...);
    if (!nodes_.empty())
      context_.driver.GraphAddDependencies(graph_.get(), &nodes_.back(), &node, &edge, 1U);
    return nodes_.emplace_back(node);
  }

  template <class Pointer, class... Args>
  void replace(const Entry<Pointer>& set, Args... args) {
    set(executable_.get(), nodes_[place], args...);
  }

  SharedContext owner_;
  ContextRef context_;
  GraphPointer graph_;
  ExecutablePointer executable_;
  std::vector<CUgraphNode> nodes_;
  CUstream stream_ = nullptr;  // of the replay in progress
};

}  // namespace gpukit::backend::gpu
