#include "backend/hip/context.hpp"

#include <gpukit/launch.h>

#include <atomic>

#include "backend/gpu/module.hpp"
#include "backend/gpu/queue.hpp"
#include "backend/hip/driver/driver.hpp"
#include "backend/hip/module.hpp"

namespace gpukit::backend::hip {
namespace {

class HipQueue final : public gpu::GpuQueue {
 public:
  HipQueue(gpu::SharedContext owner, std::int32_t priority) : GpuQueue(std::move(owner)) {
    create_stream(context().handle, priority);
  }

  // Some of HIP's functions take the legacy stream's handle for an address.
  HipQueue(gpu::SharedContext owner, CUstream borrowed) : GpuQueue(std::move(owner)) {
    borrow_stream(borrowed == CU_STREAM_LEGACY ? nullptr : borrowed);
    capturable = borrowed != nullptr && borrowed != CU_STREAM_LEGACY;
  }

  void launch(Function& function, const Launch& launch) override {
    if (launch.native_attribute_count != 0) unsupported("native launch attributes");
    check_thread_count(launch.grid, launch.block);
    const gpu::Current scope{context()};
    const auto call = [&](const auto& hip_launch, auto... extra) {
      return hip_launch(static_cast<gpu::GpuFunction&>(function).handle(), launch.grid[0],
                        launch.grid[1], launch.grid[2], launch.block[0], launch.block[1],
                        launch.block[2], launch.shared_bytes, stream(), launch.values, extra...);
    };
    const bool is_cooperative = (launch.flags & GPUKIT_LAUNCH_COOPERATIVE) != 0;
    // HIP would run it at once, and leave it out of the graph.
    if (is_cooperative && capture_id() != 0) unsupported("cooperative launches in a graph");
    const CUresult result = is_cooperative ? call(api().ModuleLaunchCooperativeKernel)
                                           : call(api().ModuleLaunchKernel, nullptr);
    if (result != CUDA_SUCCESS) [[unlikely]]
      gpu::fail_call(driver(), result, "hipModuleLaunchKernel");
  }
};

class HipContext final : public gpu::GpuContext {
 public:
  HipContext(HipDevice& device, CUcontext native)
      : GpuContext(device, {native, [](CUcontext) {}}) {}

  std::unique_ptr<Queue> create_queue(std::int32_t priority) override {
    return std::make_unique<HipQueue>(shared_from_this(), priority);
  }

  std::unique_ptr<Queue> borrow_queue(void* native) override {
    return std::make_unique<HipQueue>(shared_from_this(), static_cast<CUstream>(native));
  }

  std::unique_ptr<Module> load(const compile::Image& image) override {
    return load_code_object(shared_from_this(), image);
  }

  // hipDeviceSynchronize would spoil the captures of the device's other contexts.
  void synchronize() override { drain(); }

  // HIP's printf has no buffer to fill, so any limit is enough.
  std::uint64_t limit(gpukit_limit limit) override {
    return limit == GPUKIT_LIMIT_PRINTF_BYTES ? printf_bytes_.load() : GpuContext::limit(limit);
  }

  void set_limit(gpukit_limit limit, std::uint64_t value) override {
    if (limit != GPUKIT_LIMIT_PRINTF_BYTES) return GpuContext::set_limit(limit, value);
    printf_bytes_ = value;
  }

 private:
  std::atomic<std::uint64_t> printf_bytes_{1U << 20};
};

}  // namespace

std::shared_ptr<Context> create_hip_context(HipDevice& device) {
  return std::make_shared<HipContext>(
      device, driver().contexts.at(static_cast<std::size_t>(device.handle())));
}

}  // namespace gpukit::backend::hip
