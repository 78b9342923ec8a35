#include "backend/cuda/capture.hpp"

#include <array>

#include "backend/cuda/patches.hpp"
#include "backend/cuda/queue.hpp"
#include "backend/cuda/sequence.hpp"
#include "backend/gpu/capture.hpp"
#include "support/environment.hpp"

namespace gpukit::backend::cuda {
namespace {

using gpu::CaptureInfo;
using support::fail;

// Only a kernel can set a condition. This one copies the user's value into it.
constexpr auto set_condition_ptx = R"(.version 8.0
.target sm_50
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
.visible .entry gpukit_set_condition(.param .u64 condition, .param .u64 source)
{
  .reg .b64 %condition, %source;
  .reg .b32 %value;
  ld.param.u64 %condition, [condition];
  ld.param.u64 %source, [source];
  ld.volatile.u32 %value, [%source];
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], %condition;
    st.param.b32 [second], %value;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
}
)";

CudaQueue& its(Queue& queue) {
  return static_cast<CudaQueue&>(queue);
}

void set_condition(CudaQueue& queue, CudaQueue::Body body) {
  std::array<void*, 2> values{&body.condition, &body.source};
  cu().LaunchKernel(queue.owner()->own_kernel(set_condition_ptx, "gpukit_set_condition"), 1U, 1U,
                    1U, 1U, 1U, 1U, 0U, queue.stream(), values.data(), nullptr);
}

class CudaGraphs final : public gpu::GpuGraphs {
 public:
  void capture_record(Queue& queue, Event& event) override {
    if (!its(queue).bodies().empty()) refuse_record_in_body();
    GpuGraphs::capture_record(queue, event);
  }

  // A stream captures into one graph only, so the body is captured on another one in its place.
  std::uint64_t begin_body(Queue& queue, const Condition& condition) override {
    CudaQueue& outer = its(queue);
    const gpu::ContextRef context = outer.context();
    const gpu::Relaxed scope{context};
    CudaQueue::Body body{.outer = outer.stream(),
                         .source = condition.memory->address + condition.offset,
                         .loops = condition.loops};
    CUstream inner = outer.stream_for_body();
    cu().GraphConditionalHandleCreate(&body.condition, active_capture(outer).graph, context.handle,
                                      0U, 0U);
    set_condition(outer, body);

    CUgraphNodeParams parameters{};
    parameters.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    parameters.conditional = {body.condition,
                              body.loops ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF, 1,
                              nullptr, context.handle};
    const CaptureInfo now = active_capture(outer);
    cu().GraphAddNode(&body.node, now.graph, now.last_nodes, nullptr, now.last_node_count,
                      &parameters);
    continue_after(context, body.outer, body.node);
    cu().StreamBeginCaptureToGraph(inner, parameters.conditional.phGraph_out[0], nullptr, nullptr,
                                   0U, CU_STREAM_CAPTURE_MODE_RELAXED);
    try {
      body.capture_id = capture_id_of(context, inner);
      auto& open = outer.owner()->bodies;
      const std::scoped_lock lock{open.mutex};
      open.ids.insert(body.capture_id);
      open.any = true;
      outer.bodies().push_back(body);
      outer.redirect(inner);
      return body.capture_id;
    } catch (...) {
      support::attempt("discard a body", [&] { end_capture_of(context, inner); });
      throw;
    }
  }

  void end_body(Queue& queue) override {
    CudaQueue& outer = its(queue);
    const gpu::ContextRef context = outer.context();
    const CudaQueue::Body body = outer.bodies().back();
    CUstream inner = outer.stream();
    const support::Finally leave{[&] {
      outer.bodies().pop_back();
      outer.redirect(body.outer);
      auto& open = outer.owner()->bodies;
      const std::scoped_lock lock{open.mutex};
      open.ids.erase(body.capture_id);
      open.any = !open.ids.empty();
    }};
    const gpu::Ending scope{context};
    try {
      // If its end fails, the driver frees the body that the node still owns, and later crashes.
      const CaptureInfo now = capture_of(context, inner);
      if (now.status == CU_STREAM_CAPTURE_STATUS_ACTIVE && !join_forks(context, inner, now))
        gpu::refuse_unjoined();
      if (body.loops) set_condition(outer, body);
    } catch (...) {
      support::attempt("discard a body", [&] { end_capture_of(context, inner); });
      throw;
    }
    end_capture_of(context, inner);
    const CaptureInfo around = capture_of(context, body.outer);
    if (around.last_node_count != 1 || around.last_nodes[0] != body.node) {
      fail(GPUKIT_ERROR_INVALID_STATE,
           "another library queued work outside the if or while during its body; give it the "
           "native stream that gpukit_stream_get_native returns inside the body");
    }
  }

  std::unique_ptr<Sequence> create_sequence(Queue& queue) override {
    return cuda::create_sequence(share(*its(queue).owner()));
  }

  void prepare_patching(Queue& queue) override {
    // Nsight Compute cannot profile such a graph's kernels. It and compute-sanitizer set these.
    if (support::environment("NV_COMPUTE_PROFILER_PERFWORKS_DIR") ||
        support::environment("NV_SANITIZER_INJECTION_PORT_BASE")) {
      return;
    }
    const gpu::Relaxed scope{its(queue).context()};
    Patches::load(*its(queue).owner());
    its(queue).owner()->can_patch = true;
  }
};

}  // namespace

Graphs& cuda_graphs() {
  return support::immortal<CudaGraphs>();
}

}  // namespace gpukit::backend::cuda
