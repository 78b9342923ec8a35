#include "backend/gpu/graph.hpp"

#include <map>

#include "backend/gpu/module.hpp"

namespace gpukit::backend::gpu {
namespace {

const char* kind_of(CUgraphNodeType type) {
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return "kernel";
    case CU_GRAPH_NODE_TYPE_MEMCPY: return "copy";
    case CU_GRAPH_NODE_TYPE_MEMSET: return "fill";
    case CU_GRAPH_NODE_TYPE_HOST: return "host function";
    case CU_GRAPH_NODE_TYPE_GRAPH: return "child graph";
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return "event wait";
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return "event record";
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return "allocation";
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return "free";
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return "conditional";
    default: return "other";
  }
}

std::vector<CUgraphNode> nodes_of(const Driver& driver, CUgraph graph) {
  std::size_t count = 0;
  driver.GraphGetNodes(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count != 0) driver.GraphGetNodes(graph, nodes.data(), &count);
  return nodes;
}

struct Edges {
  Edges(const Driver& driver, CUgraph graph) {
    std::size_t count = 0;
    driver.GraphGetEdges(graph, nullptr, nullptr, nullptr, &count);
    from.resize(count);
    to.resize(count);
    std::vector<CUgraphEdgeData> data(count);
    if (count != 0) driver.GraphGetEdges(graph, from.data(), to.data(), data.data(), &count);
  }

  std::vector<CUgraphNode> from;
  std::vector<CUgraphNode> to;
};

// Only an executable's nodes can be turned off.
void replace_by_empty_node(const Driver& driver, CUgraph graph, CUgraphNode node) {
  CUgraphNode empty = nullptr;
  driver.GraphAddEmptyNode(&empty, graph, nullptr, 0U);
  const Edges edges{driver, graph};
  for (std::size_t i = 0; i < edges.from.size(); ++i) {
    if (edges.to[i] == node)
      driver.GraphAddDependencies(graph, &edges.from[i], &empty, nullptr, 1U);
    if (edges.from[i] == node)
      driver.GraphAddDependencies(graph, &empty, &edges.to[i], nullptr, 1U);
  }
  driver.GraphDestroyNode(node);
}

Graph::NodeInfo describe_node(const Driver& driver, CUgraphNode node) {
  CUgraphNodeType type{};
  driver.GraphNodeGetType(node, &type);
  Graph::NodeInfo info;
  info.kind = kind_of(type);
  if (type != CU_GRAPH_NODE_TYPE_KERNEL) return info;

  CUDA_KERNEL_NODE_PARAMS kernel{};
  driver.GraphKernelNodeGetParams(node, &kernel);
  const char* symbol = nullptr;
  // Another library's kernel may have no function in this context.
  if (driver.FuncGetName.result(&symbol, kernel.func) == CUDA_SUCCESS) info.symbol = symbol;
  info.detail =
      support::format("grid {}x{}x{}, block {}x{}x{}", kernel.gridDimX, kernel.gridDimY,
                      kernel.gridDimZ, kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ);
  return info;
}

}  // namespace

GraphPointer own(ContextRef context, CUgraph graph) {
  return {graph,
          [context](CUgraph ended) { release(context, context.driver.GraphDestroy, ended); }};
}

ExecutablePointer instantiate(ContextRef context, CUgraph graph) {
  const Relaxed scope{context};
  CUgraphExec executable = nullptr;
  context.driver.GraphInstantiateWithFlags(&executable, graph, 0ULL);
  return {executable, [context](CUgraphExec ended) {
            release(context, context.driver.GraphExecDestroy, ended);
          }};
}

std::vector<CUgraphNode> leaves_of(const Driver& driver, CUgraph graph) {
  const Edges edges{driver, graph};
  const std::set awaited(edges.from.begin(), edges.from.end());
  std::vector<CUgraphNode> nodes = nodes_of(driver, graph);
  std::erase_if(nodes, [&](CUgraphNode node) { return awaited.contains(node); });
  return nodes;
}

CUDA_KERNEL_NODE_PARAMS node_parameters(Function& function, const Launch& launch) {
  auto& kernel = static_cast<GpuFunction&>(function);
  kernel.allow_shared(launch.shared_bytes);
  CUDA_KERNEL_NODE_PARAMS parameters{};
  parameters.func = kernel.handle();
  parameters.gridDimX = launch.grid[0];
  parameters.gridDimY = launch.grid[1];
  parameters.gridDimZ = launch.grid[2];
  parameters.blockDimX = launch.block[0];
  parameters.blockDimY = launch.block[1];
  parameters.blockDimZ = launch.block[2];
  parameters.sharedMemBytes = launch.shared_bytes;
  parameters.kernelParams = launch.values;
  return parameters;
}

void GpuGraph::instantiate() {
  executable_ = gpu::instantiate(context_->ref(), graph_.get());
}

bool GpuGraph::take_over(Graph& earlier) {
  const auto& old = static_cast<GpuGraph&>(earlier);
  if (!old.skipped_.empty()) return false;  // they would stay off
  const Relaxed scope{context_->ref()};
  CUgraphExecUpdateResultInfo why{};
  const CUresult result = driver().GraphExecUpdate.result(old.executable(), graph_.get(), &why);
  if (result == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE) return false;
  driver().GraphExecUpdate.check(result);
  executable_ = old.executable_;
  return true;
}

GraphPointer GpuGraph::with(std::span<const Update> updates) const {
  if (updates.empty()) return graph_;
  CUgraph clone = nullptr;
  driver().GraphClone(&clone, graph_.get());
  GraphPointer owned = own(context_->ref(), clone);
  for (const Update& update : updates) {
    CUgraphNode node = nullptr;
    driver().GraphNodeFindInClone(&node, static_cast<CUgraphNode>(update.node), clone);
    if (update.launch == nullptr) {
      replace_by_empty_node(driver(), clone, node);
    } else {
      const CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(*update.function, *update.launch);
      driver().GraphKernelNodeSetParams(node, &parameters);
    }
  }
  return owned;
}

std::vector<Graph::NodeInfo> GpuGraph::describe() {
  const Relaxed scope{context_->ref()};
  std::vector<NodeInfo> infos;
  std::map<CUgraphNode, std::size_t> index_of;
  for (CUgraphNode node : nodes_of(driver(), graph_.get())) {
    index_of[node] = infos.size();
    infos.push_back(describe_node(driver(), node));
  }

  const Edges edges{driver(), graph_.get()};
  for (std::size_t i = 0; i < edges.from.size(); ++i) {
    infos[index_of.at(edges.to[i])].after.push_back(index_of.at(edges.from[i]));
  }
  return infos;
}

void GpuGraph::update(const Update& update) {
  const Relaxed scope{context_->ref()};
  auto* const node = static_cast<CUgraphNode>(update.node);
  if (update.launch == nullptr) {
    skipped_.insert(node);
    driver().GraphNodeSetEnabled(executable(), node, 0U);
    return;
  }
  const CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(*update.function, *update.launch);
  driver().GraphExecKernelNodeSetParams(executable(), node, &parameters);
  if (!skipped_.contains(node)) return;
  driver().GraphNodeSetEnabled(executable(), node, 1U);
  skipped_.erase(node);
}

}  // namespace gpukit::backend::gpu
