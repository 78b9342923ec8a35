#pragma once

#include <cstdint>

#include "backend/gpu/queue.hpp"
#include "backend/graphs.hpp"

namespace gpukit::backend::gpu {

struct CaptureInfo {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  const CUgraphNode* last_nodes = nullptr;
  std::size_t last_node_count = 0;
};

CaptureInfo capture_of(ContextRef context, CUstream stream);
// As Queue::capture_id().
std::uint64_t capture_id_of(ContextRef context, CUstream stream);
// Throws unless there is one.
CaptureInfo active_capture(const GpuQueue& queue);

// The context is current for these three.
void continue_after(ContextRef context, CUstream stream, CUgraphNode node);
// Returns false if a fork had not been joined.
bool join_forks(ContextRef context, CUstream stream, const CaptureInfo& now);
CUgraph end_capture_of(ContextRef context, CUstream stream);

[[noreturn]] void refuse_unjoined();

// All but bodies and sequences.
class GpuGraphs : public Graphs {
 public:
  void begin_capture(Queue& on) override;
  std::unique_ptr<Graph> end_capture(Queue& on) override;
  Graph::Node last_node(Queue& on) override;
  void attach_to_capture(Queue& on, std::function<void()> release) override;
  void capture_graph(Queue& on, Graph& graph, std::span<const Graph::Update> updates) override;
  void capture_record(Queue& on, Event& event) override;
  void replay(Queue& on, Graph& graph) override;
};

}  // namespace gpukit::backend::gpu
