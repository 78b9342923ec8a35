#include "backend/gpu/sequence.hpp"

#include "backend/gpu/queue.hpp"

namespace gpukit::backend::gpu {

void GpuSequence::replay(Queue& queue, const std::function<void()>& give_commands) {
  const Current scope{context_};
  stream_ = static_cast<GpuQueue&>(queue).stream();
  const bool is_new = !executable_;
  if (is_new) {
    CUgraph graph = nullptr;
    context_.driver.GraphCreate(&graph, 0U);
    graph_ = own(context_, graph);
  }
  give_commands();
  if (is_new) {
    executable_ = instantiate(context_, graph_.get());
    after_instantiating();
  }
  context_.driver.GraphLaunch(executable_.get(), stream_);
}

void GpuSequence::launch(Function& function, const Launch& launch) {
  const CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(function, launch);
  if (executable_) return replace(context_.driver.GraphExecKernelNodeSetParams, &parameters);
  add(context_.driver.GraphAddKernelNode, {}, &parameters);
}

void GpuSequence::copy(const Copy& copy) {
  CUDA_MEMCPY3D parameters{};
  parameters.srcMemoryType = parameters.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  parameters.srcDevice = copy.from.memory->address + copy.from.offset;
  parameters.dstDevice = copy.to.memory->address + copy.to.offset;
  parameters.WidthInBytes = copy.width;
  parameters.Height = parameters.Depth = 1;
  if (executable_)
    return replace(context_.driver.GraphExecMemcpyNodeSetParams, &parameters, context_.handle);
  add(context_.driver.GraphAddMemcpyNode, {}, &parameters, context_.handle);
}

void GpuSequence::fill(const Fill& fill) {
  const CUDA_MEMSET_NODE_PARAMS parameters{.dst = fill.memory->address + fill.offset,
                                           .pitch = 0,
                                           .value = fill.value,
                                           .elementSize = fill.element_size,
                                           .width = fill.count,
                                           .height = 1};
  if (executable_)
    return replace(context_.driver.GraphExecMemsetNodeSetParams, &parameters, context_.handle);
  add(context_.driver.GraphAddMemsetNode, {}, &parameters, context_.handle);
}

}  // namespace gpukit::backend::gpu
