#include "backend/gpu/capture.hpp"

#include <algorithm>

#include "backend/gpu/graph.hpp"

namespace gpukit::backend::gpu {
namespace {

using support::fail;

void CUDA_CB release_from_graph(void* raw) {
  if (support::process_has_ended()) return;
  const std::unique_ptr<std::function<void()>> release{static_cast<std::function<void()>*>(raw)};
  support::attempt("release what a graph held", *release);
}

}  // namespace

[[gnu::hot]] CaptureInfo capture_of(ContextRef context, CUstream stream) {
  // Only the legacy stream's handle leaves its context open.
  std::optional<Current> scope;
  if (stream == nullptr || stream == CU_STREAM_LEGACY) scope.emplace(context);
  CaptureInfo capture;
  const CUgraphEdgeData* edges = nullptr;
  const CUresult result = context.driver.StreamGetCaptureInfo.result(
      stream, &capture.status, &capture.id, &capture.graph, &capture.last_nodes, &edges,
      &capture.last_node_count);
  // The legacy stream is unusable while any stream that synchronises with it is captured.
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return {CU_STREAM_CAPTURE_STATUS_INVALIDATED};
  context.driver.StreamGetCaptureInfo.check(result);
  return capture;
}

[[gnu::hot]] std::uint64_t capture_id_of(ContextRef context, CUstream stream) {
  const CaptureInfo now = capture_of(context, stream);
  if (now.status == CU_STREAM_CAPTURE_STATUS_NONE) return 0;
  // A spoilt capture has no id, but goes on until it is ended. The driver's ids may start at 0.
  return now.status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? now.id + 1 : UINT64_MAX;
}

CaptureInfo active_capture(const GpuQueue& queue) {
  const CaptureInfo now = capture_of(queue.context(), queue.stream());
  if (now.status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    fail(GPUKIT_ERROR_INVALID_STATE,
         "a capture that is spoilt, or on another stream, keeps work off this stream; end it");
  }
  return now;
}

void refuse_unjoined() {
  throw support::Error{GPUKIT_ERROR_INVALID_STATE,
                       "a stream that forked from the capture was not joined; make the capturing "
                       "stream wait for an event at that stream's end",
                       CUDA_ERROR_STREAM_CAPTURE_UNJOINED};
}

CUgraph end_capture_of(ContextRef context, CUstream stream) {
  CUgraph graph = nullptr;
  CUresult result = context.driver.StreamEndCapture.result(stream, &graph);
  // A capture that is left open would keep its stream and memory for good.
  if (result != CUDA_SUCCESS && capture_id_of(context, stream) != 0) {
    result = context.driver.StreamEndCapture.result(stream, &graph);
  }
  if (result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) {
    refuse_unjoined();
  }
  context.driver.StreamEndCapture.check(result);
  return graph;
}

void continue_after(ContextRef context, CUstream stream, CUgraphNode node) {
  context.driver.StreamUpdateCaptureDependencies(stream, &node, nullptr, 1U,
                                                 CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

bool join_forks(ContextRef context, CUstream stream, const CaptureInfo& now) {
  std::vector<CUgraphNode> leaves = leaves_of(context.driver, now.graph);
  const std::span awaited{now.last_nodes, now.last_node_count};
  const auto is_awaited = [&](CUgraphNode leaf) { return std::ranges::count(awaited, leaf) != 0; };
  if (std::ranges::all_of(leaves, is_awaited)) return true;
  context.driver.StreamUpdateCaptureDependencies(stream, leaves.data(), nullptr, leaves.size(),
                                                 CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  return false;
}

// Relaxed, so that the capture forbids nothing to any thread, and can be ended on another.
void GpuGraphs::begin_capture(Queue& on) {
  const auto& queue = static_cast<GpuQueue&>(on);
  CUstream stream = queue.stream();
  if (stream == nullptr || stream == CU_STREAM_LEGACY) {
    fail(GPUKIT_ERROR_INVALID_STATE,
         "the legacy default stream cannot be captured; create a stream and capture that");
  }
  const Current scope{queue.context()};
  queue.driver().StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
}

std::unique_ptr<Graph> GpuGraphs::end_capture(Queue& on) {
  const auto& queue = static_cast<GpuQueue&>(on);
  const Ending scope{queue.context()};
  return std::make_unique<GpuGraph>(queue.shared_owner(),
                                    end_capture_of(queue.context(), queue.stream()));
}

Graph::Node GpuGraphs::last_node(Queue& on) {
  const auto& queue = static_cast<GpuQueue&>(on);
  const CaptureInfo now = active_capture(queue);
  if (now.last_node_count != 1) {
    fail(GPUKIT_ERROR_INVALID_STATE, "another thread queued work while the node was captured");
  }
  return now.last_nodes[0];
}

void GpuGraphs::attach_to_capture(Queue& on, std::function<void()> release) {
  const auto& queue = static_cast<GpuQueue&>(on);
  const Relaxed scope{queue.context()};
  CUgraph graph = active_capture(queue).graph;
  auto owned = std::make_unique<std::function<void()>>(std::move(release));
  CUuserObject object = nullptr;
  queue.driver().UserObjectCreate(&object, owned.get(), release_from_graph, 1U,
                                  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  (void)owned.release();
  const CUresult result =
      queue.driver().GraphRetainUserObject.result(graph, object, 1U, CU_GRAPH_USER_OBJECT_MOVE);
  if (result != CUDA_SUCCESS)
    gpu::release(queue.context(), queue.driver().UserObjectRelease, object, 1U);
  queue.driver().GraphRetainUserObject.check(result);
}

void GpuGraphs::capture_graph(Queue& on, Graph& graph, std::span<const Graph::Update> updates) {
  const auto& queue = static_cast<GpuQueue&>(on);
  const Relaxed scope{queue.context()};
  const GraphPointer child = static_cast<GpuGraph&>(graph).with(updates);
  const CaptureInfo now = active_capture(queue);
  CUgraphNode node = nullptr;
  queue.driver().GraphAddChildGraphNode(&node, now.graph, now.last_nodes, now.last_node_count,
                                        child.get());
  continue_after(queue.context(), queue.stream(), node);
}

void GpuGraphs::capture_record(Queue& on, Event& event) {
  const auto& queue = static_cast<GpuQueue&>(on);
  const Current scope{queue.context()};
  queue.driver().EventRecordWithFlags(static_cast<GpuEvent&>(event).handle(), queue.stream(),
                                      CU_EVENT_RECORD_EXTERNAL);
}

void GpuGraphs::replay(Queue& on, Graph& graph) {
  const auto& queue = static_cast<GpuQueue&>(on);
  const Current scope{queue.context()};
  queue.driver().GraphLaunch(static_cast<GpuGraph&>(graph).executable(), queue.stream());
}

}  // namespace gpukit::backend::gpu
