// Graphs, whose nodes HIP describes in structs of its own.
#include <tuple>

#include "backend/hip/driver/driver.hpp"
#include "backend/hip/module.hpp"

namespace gpukit::backend::hip {
namespace {

using Nodes = const CUgraphNode*;

KernelNode for_hip(const CUDA_KERNEL_NODE_PARAMS* from) {
  const KernelNode node{.block = {from->blockDimX, from->blockDimY, from->blockDimZ},
                        .extra = nullptr,
                        .function = from->func,
                        .grid = {from->gridDimX, from->gridDimY, from->gridDimZ},
                        .values = from->kernelParams,
                        .shared_bytes = from->sharedMemBytes};
  check_thread_count(node.grid, node.block);
  return node;
}

FillNode for_hip(const CUDA_MEMSET_NODE_PARAMS* from) {
  return {from->dst, from->elementSize, from->height, from->pitch, from->value, from->width};
}

CUresult get_kernel_node(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* to) {
  KernelNode from{};
  const CUresult result = api().GraphKernelNodeGetParams(node, &from);
  to->func = from.function;
  std::tie(to->gridDimX, to->gridDimY, to->gridDimZ) = std::tuple_cat(from.grid);
  std::tie(to->blockDimX, to->blockDimY, to->blockDimZ) = std::tuple_cat(from.block);
  return result;
}

void bind_nodes(gpu::Driver& to) {
  bind(to.GraphAddKernelNode, "hipGraphAddKernelNode",
       [](CUgraphNode* node, CUgraph graph, Nodes after, std::size_t count, auto* parameters) {
         const KernelNode kernel = for_hip(parameters);
         return api().GraphAddKernelNode(node, graph, after, count, &kernel);
       });
  bind(to.GraphKernelNodeSetParams, "hipGraphKernelNodeSetParams",
       [](CUgraphNode node, auto* parameters) {
         const KernelNode kernel = for_hip(parameters);
         return api().GraphKernelNodeSetParams(node, &kernel);
       });
  bind(to.GraphExecKernelNodeSetParams, "hipGraphExecKernelNodeSetParams",
       [](CUgraphExec executable, CUgraphNode node, auto* parameters) {
         const KernelNode kernel = for_hip(parameters);
         return api().GraphExecKernelNodeSetParams(executable, node, &kernel);
       });
  bind(to.GraphKernelNodeGetParams, "hipGraphKernelNodeGetParams", get_kernel_node);
  // Another library's node holds the address of a host function, which HIP would take for a kernel.
  bind(to.FuncGetName, "hipKernelNameRef", [](const char** name, CUfunction function) {
    *name = symbol_of(function);
    return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });

  bind(to.GraphAddMemsetNode, "hipGraphAddMemsetNode",
       [](CUgraphNode* node, CUgraph graph, Nodes after, std::size_t count, auto* parameters,
          CUcontext) {
         const FillNode fill = for_hip(parameters);
         return api().GraphAddMemsetNode(node, graph, after, count, &fill);
       });
  bind(to.GraphExecMemsetNodeSetParams, "hipGraphExecMemsetNodeSetParams",
       [](CUgraphExec executable, CUgraphNode node, auto* parameters, CUcontext) {
         const FillNode fill = for_hip(parameters);
         return api().GraphExecMemsetNodeSetParams(executable, node, &fill);
       });

  // Only sequences make these, and their copies are linear.
  bind(to.GraphAddMemcpyNode, "hipGraphAddMemcpyNode1D",
       [](CUgraphNode* node, CUgraph graph, Nodes after, std::size_t count, auto* copy, CUcontext) {
         return api().GraphAddMemcpyNode1D(node, graph, after, count, copy->dstDevice,
                                           copy->srcDevice, copy->WidthInBytes, copy_by_address);
       });
  bind(to.GraphExecMemcpyNodeSetParams, "hipGraphExecMemcpyNodeSetParams1D",
       [](CUgraphExec executable, CUgraphNode node, auto* copy, CUcontext) {
         return api().GraphExecMemcpyNodeSetParams1D(executable, node, copy->dstDevice,
                                                     copy->srcDevice, copy->WidthInBytes,
                                                     copy_by_address);
       });

  GPUKIT_BIND(GraphAddEmptyNode);
  GPUKIT_BIND(GraphAddChildGraphNode);
  GPUKIT_BIND(GraphDestroyNode);
  GPUKIT_BIND(GraphNodeFindInClone);
  GPUKIT_BIND(GraphNodeGetType);
  GPUKIT_BIND(GraphNodeSetEnabled);
}

}  // namespace

void bind_graphs(gpu::Driver& to) {
  bind_nodes(to);
  GPUKIT_BIND(GraphCreate);
  GPUKIT_BIND(GraphClone);
  GPUKIT_BIND(GraphDestroy);
  GPUKIT_BIND(GraphGetNodes);
  // HIP's edges are all of one kind.
  bind(to.GraphAddDependencies, "hipGraphAddDependencies",
       [](CUgraph graph, Nodes from, Nodes into, auto* /*kinds*/, std::size_t count) {
         return api().GraphAddDependencies(graph, from, into, count);
       });
  bind(to.GraphGetEdges, "hipGraphGetEdges",
       [](CUgraph graph, auto* from, auto* into, auto* /*kinds*/, std::size_t* count) {
         return api().GraphGetEdges(graph, from, into, count);
       });
  GPUKIT_BIND(GraphInstantiateWithFlags);
  GPUKIT_BIND(GraphLaunch);
  GPUKIT_BIND(GraphExecDestroy);
  bind(to.GraphExecUpdate, "hipGraphExecUpdate",
       [](CUgraphExec executable, CUgraph graph, auto* info) {
         int why = 0;
         return api().GraphExecUpdate(executable, graph, &info->errorNode, &why);
       });
  GPUKIT_BIND(UserObjectCreate);
  GPUKIT_BIND(UserObjectRelease);
  GPUKIT_BIND(GraphRetainUserObject);
}

}  // namespace gpukit::backend::hip
