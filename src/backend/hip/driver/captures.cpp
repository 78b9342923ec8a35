// Captures, and the records and waits that fork and join them.
#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "backend/gpu/capture.hpp"
#include "backend/hip/driver/driver.hpp"
#include "support/log.hpp"

namespace gpukit::backend::hip {
namespace {

// The events that were last recorded in a capture.
class CapturedEvents {
 public:
  struct Record {
    cuuint64_t capture_id;
    std::vector<CUgraphNode> nodes;
  };

  void set(CUevent event, Record record) {
    const std::scoped_lock lock{mutex_};
    records_[event] = std::move(record);
    any_ = true;
  }

  void forget(CUevent event) {
    if (!any_) return;
    const std::scoped_lock lock{mutex_};
    records_.erase(event);
    any_ = !records_.empty();
  }

  std::optional<Record> find(CUevent event) {
    if (!any_) return std::nullopt;
    const std::scoped_lock lock{mutex_};
    const auto found = records_.find(event);
    return found != records_.end() ? std::optional{found->second} : std::nullopt;
  }

 private:
  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::map<CUevent, Record> records_;
};

CapturedEvents& captured_events() {
  return support::immortal<CapturedEvents>();
}

// Its status is none if the stream cannot be asked.
gpu::CaptureInfo capture_on(CUstream stream) {
  gpu::CaptureInfo now;
  api().StreamGetCaptureInfo_v2(stream, &now.status, &now.id, &now.graph, &now.last_nodes,
                                &now.last_node_count);
  return now;
}

CUresult continue_from(CUstream stream, CUgraphNode node) {
  return api().StreamUpdateCaptureDependencies(stream, &node, 1,
                                               CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

// HIP's commands keep the memory that they used until they are retired, even once it is freed. A
// query has them retired as they end, which a record does not.
void retire_commands(CUstream stream) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  api().ThreadExchangeStreamCaptureMode(&mode);
  api().StreamQuery(stream);
  api().ThreadExchangeStreamCaptureMode(&mode);
}

CUresult record_event(CUevent event, CUstream stream) {
  const gpu::CaptureInfo now = capture_on(stream);
  if (now.status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    captured_events().forget(event);
    if (now.status == CU_STREAM_CAPTURE_STATUS_NONE) retire_commands(stream);
    return api().EventRecord(event, stream);
  }
  std::vector<CUgraphNode> nodes(now.last_nodes, now.last_nodes + now.last_node_count);
  // With no node before it, the event would keep those of an earlier capture.
  if (nodes.empty()) {
    CUresult result = api().GraphAddEmptyNode(&nodes.emplace_back(), now.graph, nullptr, 0);
    if (result == CUDA_SUCCESS) result = continue_from(stream, nodes.front());
    if (result != CUDA_SUCCESS) return result;
  }
  captured_events().set(event, {now.id, std::move(nodes)});
  return api().EventRecord(event, stream);
}

// Only ROCm 6.4 has a flag for this.
CUresult record_at_replays(CUevent event, CUstream stream, unsigned /*flags*/) {
  const gpu::CaptureInfo now = capture_on(stream);
  if (now.status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  CUgraphNode node = nullptr;
  const CUresult result =
      api().GraphAddEventRecordNode(&node, now.graph, now.last_nodes, now.last_node_count, event);
  return result == CUDA_SUCCESS ? continue_from(stream, node) : result;
}

CUresult stream_wait(CUstream stream, CUevent event, unsigned flags) {
  // HIP takes each wait for a fork. If two forks wait for each other, it recurses without end.
  if (auto record = captured_events().find(event)) {
    const gpu::CaptureInfo now = capture_on(stream);
    if (now.status == CU_STREAM_CAPTURE_STATUS_ACTIVE && now.id != record->capture_id)
      return CUDA_ERROR_STREAM_CAPTURE_MERGE;
    if (now.status == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
      return api().StreamUpdateCaptureDependencies(
          stream, record->nodes.data(), record->nodes.size(), CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
    }
  }
  const CUresult result = api().StreamWaitEvent(stream, event, flags);
  if (result != CUDA_ERROR_STREAM_CAPTURE_ISOLATION) return result;
  if (driver().EventQuery.result(event) == CUDA_ERROR_NOT_READY)
    support::inform("HIP lets no stream wait for work from before a capture, so this thread waits");
  return wait_for_event(event);
}

CUresult end_capture(CUstream stream, CUgraph* graph) {
  const CUresult result = api().StreamEndCapture(stream, graph);
  if (result != CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
      capture_on(stream).status == CU_STREAM_CAPTURE_STATUS_NONE) {
    return result;
  }
  // A spoilt capture's streams stay spoilt until another capture ends well.
  CUgraph empty = nullptr;
  api().StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  api().StreamUpdateCaptureDependencies(stream, nullptr, 0, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  if (api().StreamEndCapture(stream, &empty) == CUDA_SUCCESS) api().GraphDestroy(empty);
  return result;
}

}  // namespace

void bind_captures(gpu::Driver& to) {
  GPUKIT_BIND(ThreadExchangeStreamCaptureMode);
  GPUKIT_BIND(StreamBeginCapture);
  bind(to.StreamEndCapture, "hipStreamEndCapture", end_capture);
  bind(to.StreamGetCaptureInfo, "hipStreamGetCaptureInfo",
       [](CUstream stream, auto* status, auto* id, auto* graph, auto* nodes, auto* /*edges*/,
          auto* count) {
         return api().StreamGetCaptureInfo_v2(stream, status, id, graph, nodes, count);
       });
  bind(to.StreamUpdateCaptureDependencies, "hipStreamUpdateCaptureDependencies",
       [](CUstream stream, auto* nodes, auto* /*edges*/, std::size_t count, unsigned flags) {
         return api().StreamUpdateCaptureDependencies(stream, nodes, count, flags);
       });
  bind(to.StreamWaitEvent, "hipStreamWaitEvent", stream_wait);
  bind(to.EventRecord, "hipEventRecord", record_event);
  bind(to.EventRecordWithFlags, "hipGraphAddEventRecordNode", record_at_replays);
  bind(to.EventDestroy, "hipEventDestroy", [](CUevent event) {
    captured_events().forget(event);
    return api().EventDestroy(event);
  });
}

}  // namespace gpukit::backend::hip
