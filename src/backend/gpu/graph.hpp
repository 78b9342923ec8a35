#pragma once

#include <memory>
#include <set>

#include "backend/gpu/context.hpp"
#include "backend/graphs.hpp"

namespace gpukit::backend::gpu {

using GraphPointer = std::shared_ptr<CUgraph_st>;
using ExecutablePointer = std::shared_ptr<CUgraphExec_st>;

// The context must outlive these two results.
GraphPointer own(ContextRef context, CUgraph graph);
ExecutablePointer instantiate(ContextRef context, CUgraph graph);

// It also opts in to the launch's shared memory.
CUDA_KERNEL_NODE_PARAMS node_parameters(Function& function, const Launch& launch);

// The nodes that no other waits for.
std::vector<CUgraphNode> leaves_of(const Driver& driver, CUgraph graph);

class GpuGraph : public Graph {
 public:
  GpuGraph(SharedContext context, CUgraph graph)
      : context_(std::move(context)), graph_(own(context_->ref(), graph)) {}

  [[nodiscard]] CUgraphExec executable() const { return executable_.get(); }
  // A copy with the updates, which so far only the executable has. The context is current.
  [[nodiscard]] GraphPointer with(std::span<const Update> updates) const;

  void instantiate() override;
  bool take_over(Graph& earlier) override;
  std::vector<NodeInfo> describe() override;
  void update(const Update& update) override;
  [[nodiscard]] void* native() const override { return graph_.get(); }
  [[nodiscard]] void* native_executable() const override { return executable(); }

 protected:
  [[nodiscard]] const Driver& driver() const { return context_->driver(); }

  SharedContext context_;
  GraphPointer graph_;
  ExecutablePointer executable_;
  std::set<Node> skipped_;
};

}  // namespace gpukit::backend::gpu
