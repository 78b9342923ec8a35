// What CUDA adds to a sequence: launch attributes, and patches from the device.
#include "backend/cuda/sequence.hpp"

#include <gpukit/launch.h>

#include <optional>

#include "backend/cuda/module.hpp"
#include "backend/cuda/patches.hpp"
#include "backend/cuda/queue.hpp"
#include "backend/gpu/sequence.hpp"

namespace gpukit::backend::cuda {
namespace {

class CudaSequence final : public gpu::GpuSequence {
 public:
  using GpuSequence::GpuSequence;

  void replay(Queue& queue, const std::function<void()>& give_commands) override {
    if (!patches_) return GpuSequence::replay(queue, give_commands);
    const auto give_with_patches = [&] {
      executable_ ? give_patches(give_commands) : build_behind_patch_node(give_commands);
    };
    try {
      GpuSequence::replay(queue, std::cref(give_with_patches));
    } catch (...) {
      owner().can_patch = false;
      throw;
    }
  }

  [[gnu::hot]] void patch(const Extent& grid, std::span<const std::byte> arguments) override {
    auto& [node, last_grid] = on_device_[place];
    const bool same_grid = std::exchange(last_grid, grid) == grid;
    patches_->add(stream_, node, arguments, same_grid ? nullptr : &grid);
  }

  [[nodiscard]] std::unique_ptr<Sequence> patched_on_device() const override {
    if (!only_plain_launches_ || !owner().can_patch) return nullptr;
    auto sequence = std::make_unique<CudaSequence>(owner_);
    const gpu::Current scope{context_};
    sequence->patches_.emplace(Patches::load(owner()));
    return sequence;
  }

  void launch(Function& function, const Launch& launch) override {
    auto& kernel = static_cast<CudaFunction&>(function);
    const CUDA_KERNEL_NODE_PARAMS parameters = gpu::node_parameters(function, launch);
    if (executable_) return replace(cu().GraphExecKernelNodeSetParams, &parameters);

    CUgraphEdgeData edge{};
    // It may start when the kernel before it says so.
    if ((launch.flags & GPUKIT_LAUNCH_DEPENDENT) != 0 && !nodes_.empty() &&
        nodes_.back() == last_kernel_) {
      edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
      edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    }
    CUgraphNode node = last_kernel_ = add(cu().GraphAddKernelNode, edge, &parameters);
    if (launch.flags != 0 || launch.cluster[0] != 0 ||
        kernel.argument_bytes > Patches::most_argument_bytes) {
      only_plain_launches_ = false;
    }
    if (patches_) open_to_device(node, launch.grid);
    if (launch.cluster[0] != 0) kernel.allow_cluster(launch.cluster);
    for (const CUlaunchAttribute& attribute : attributes_of(launch)) {
      if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) continue;
      cu().GraphKernelNodeSetAttribute(node, attribute.id, &attribute.value);
    }
  }

 private:
  struct OnDevice {
    CUgraphDeviceNode node;
    Extent grid;
  };

  [[nodiscard]] CudaContext& owner() const { return static_cast<CudaContext&>(*owner_); }

  void build_behind_patch_node(const std::function<void()>& give_commands) {
    const CUDA_KERNEL_NODE_PARAMS nothing = patches_->finish(stream_);
    cu().GraphAddKernelNode(&patch_node_, graph_.get(), nullptr, 0U, &nothing);
    give_commands();
    cu().GraphAddDependencies(graph_.get(), &patch_node_, nodes_.data(), nullptr, 1U);
  }

  void give_patches(const std::function<void()>& give_commands) {
    give_commands();
    const CUDA_KERNEL_NODE_PARAMS launch = patches_->finish(stream_);
    // The node must not apply its last patches again.
    const bool had_some = std::exchange(patch_node_has_some_, patches_->count() != 0);
    if (had_some || patch_node_has_some_)
      cu().GraphExecKernelNodeSetParams(executable_.get(), patch_node_, &launch);
  }

  void after_instantiating() override {
    if (patches_) cu().GraphUpload(executable_.get(), stream_);
  }

  void open_to_device(CUgraphNode node, const Extent& grid) {
    constexpr auto id = CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
    CUkernelNodeAttrValue value{};
    value.deviceUpdatableKernelNode.deviceUpdatable = 1;
    cu().GraphKernelNodeSetAttribute(node, id, &value);
    cu().GraphKernelNodeGetAttribute(node, id, &value);
    on_device_.resize(nodes_.size());
    on_device_.back() = {value.deviceUpdatableKernelNode.devNode, grid};
  }

  CUgraphNode last_kernel_ = nullptr;
  bool only_plain_launches_ = true;
  std::optional<Patches> patches_;  // if the device patches it
  std::vector<OnDevice> on_device_;
  CUgraphNode patch_node_ = nullptr;
  bool patch_node_has_some_ = false;
};

}  // namespace

std::unique_ptr<Sequence> create_sequence(SharedContext context) {
  return std::make_unique<CudaSequence>(std::move(context));
}

}  // namespace gpukit::backend::cuda
