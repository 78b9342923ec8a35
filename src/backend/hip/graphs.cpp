#include "backend/hip/graphs.hpp"

#include <gpukit/event.h>
#include <gpukit/launch.h>

#include <algorithm>

#include "backend/gpu/capture.hpp"
#include "backend/gpu/graph.hpp"
#include "backend/gpu/sequence.hpp"

namespace gpukit::backend::hip {
namespace {

class HipGraph final : public gpu::GpuGraph {
 public:
  HipGraph(const gpu::SharedContext& context, CUgraph graph)
      : GpuGraph(context, graph), replayed_(context->create_event(GPUKIT_EVENT_NO_TIMING)) {}

  // HIP compares only how many edges each node has, and takes any two copies for the same kind.
  bool take_over(Graph& earlier) override {
    const auto is_alike = [](const NodeInfo& a, const NodeInfo& b) {
      return a.kind == b.kind && a.after == b.after && (a.kind == "kernel" || a.kind == "fill");
    };
    if (!std::ranges::equal(describe(), earlier.describe(), is_alike) ||
        !GpuGraph::take_over(earlier))
      return false;
    auto& old = static_cast<HipGraph&>(earlier);
    std::swap(replayed_, old.replayed_);
    last_queue_ = old.last_queue_;
    return true;
  }

  // HIP lets replays on two streams overlap.
  void order_replay(Queue& queue, const auto& replay) {
    if (last_queue_ != nullptr && last_queue_ != &queue) queue.wait_for(*replayed_);
    replay();
    queue.record(*replayed_);
    last_queue_ = &queue;
  }

 private:
  std::unique_ptr<Event> replayed_;
  const Queue* last_queue_ = nullptr;
};

class HipSequence final : public gpu::GpuSequence {
 public:
  using GpuSequence::GpuSequence;

  void launch(Function& function, const Launch& launch) override {
    if ((launch.flags & GPUKIT_LAUNCH_COOPERATIVE) != 0)
      unsupported("cooperative launches in a graph");
    GpuSequence::launch(function, launch);
  }
};

class HipGraphs final : public gpu::GpuGraphs {
 public:
  // If HIP itself finds a fork that was not joined, the capture can never be ended.
  std::unique_ptr<Graph> end_capture(Queue& on) override {
    const auto& queue = static_cast<gpu::GpuQueue&>(on);
    const gpu::Ending scope{queue.context()};
    const gpu::CaptureInfo now = capture_of(queue.context(), queue.stream());
    const bool joined = now.status != CU_STREAM_CAPTURE_STATUS_ACTIVE ||
                        join_forks(queue.context(), queue.stream(), now);
    auto graph = std::make_unique<HipGraph>(queue.shared_owner(),
                                            end_capture_of(queue.context(), queue.stream()));
    if (!joined) gpu::refuse_unjoined();
    return graph;
  }

  std::uint64_t begin_body(Queue& /*queue*/, const Condition& /*condition*/) override {
    support::fail(
        GPUKIT_ERROR_UNSUPPORTED,
        "HIP's graphs have no if or while; test the condition in the kernels, or on the host");
  }

  void end_body(Queue& /*queue*/) override { unsupported("an if or while"); }

  void replay(Queue& queue, Graph& graph) override {
    static_cast<HipGraph&>(graph).order_replay(queue, [&] { GpuGraphs::replay(queue, graph); });
  }

  std::unique_ptr<Sequence> create_sequence(Queue& queue) override {
    return std::make_unique<HipSequence>(static_cast<gpu::GpuQueue&>(queue).shared_owner());
  }
};

}  // namespace

Graphs& hip_graphs() {
  return support::immortal<HipGraphs>();
}

}  // namespace gpukit::backend::hip
