#include "backend/hip/graphs.hpp"

#include <gpukit/event.h>
#include <gpukit/launch.h>

#include <algorithm>
#include <atomic>

#include "backend/gpu/capture.hpp"
#include "backend/gpu/graph.hpp"
#include "backend/gpu/sequence.hpp"

namespace gpukit::backend::hip {
namespace {

// Each change to a node takes new memory for its arguments, until the executable is destroyed.
constexpr std::size_t most_changes = 4096;

class HipGraph final : public gpu::GpuGraph {
 public:
  HipGraph(const gpu::SharedContext& context, CUgraph graph)
      : GpuGraph(context, graph), replayed_(context->create_event(GPUKIT_EVENT_NO_TIMING)) {}

  // HIP compares only how many edges each node has, and takes any two copies for the same kind.
  bool take_over(Graph& earlier) override {
    const auto is_alike = [](const NodeInfo& a, const NodeInfo& b) {
      return a.kind == b.kind && a.after == b.after && (a.kind == "kernel" || a.kind == "fill");
    };
    auto& old = static_cast<HipGraph&>(earlier);
    const auto nodes = describe();
    if (old.changes_ > most_changes + 4 * nodes.size() ||
        !std::ranges::equal(nodes, old.describe(), is_alike) || !GpuGraph::take_over(old))
      return false;
    changes_ = old.changes_ + nodes.size();
    std::swap(replayed_, old.replayed_);
    last_queue_ = old.last_queue_;
    return true;
  }

  void update(const Update& update) override {
    const bool was_off = skipped_.contains(update.node);
    GpuGraph::update(update);
    // In ROCm 7, a node that took its arguments while it was off launches nothing.
    if (was_off) GpuGraph::update(update);
    worn_out = ++changes_ > allowed_changes_ && !is_lent_;
  }

  void renew(std::span<const Update> updates) override {
    if (is_lent_) return;
    auto executable = executable_;
    auto skipped = std::exchange(skipped_, {});
    try {
      instantiate();
      for (const Update& each : updates) GpuGraph::update(each);
    } catch (...) {
      executable_ = std::move(executable);
      skipped_ = std::move(skipped);
      throw;
    }
    changes_ = 0;
    allowed_changes_ = most_changes + 4 * updates.size();
    worn_out = false;
  }

  [[nodiscard]] void* native_executable() const override {
    is_lent_ = true;
    return executable();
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
  std::size_t changes_ = 0;
  std::size_t allowed_changes_ = most_changes;
  mutable std::atomic<bool> is_lent_{false};  // so its executable must stay
};

class HipSequence final : public gpu::GpuSequence {
 public:
  using GpuSequence::GpuSequence;

  void launch(Function& function, const Launch& launch) override {
    if ((launch.flags & GPUKIT_LAUNCH_COOPERATIVE) != 0)
      unsupported("cooperative launches in a graph");
    GpuSequence::launch(function, launch);
    ++changes_;
  }

  // Each replay may have changed a fill or a copy too.
  void replay(Queue& queue, const std::function<void()>& give_commands) override {
    GpuSequence::replay(queue, give_commands);
    worn_out = ++changes_ > most_changes + 4 * nodes_.size();
  }

 private:
  std::size_t changes_ = 0;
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
