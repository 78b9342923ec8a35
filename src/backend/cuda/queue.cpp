#include "backend/cuda/queue.hpp"

#include <gpukit/launch.h>

#include <cstring>
#include <vector>

#include "backend/cuda/module.hpp"
#include "backend/gpu/capture.hpp"

namespace gpukit::backend::cuda {
namespace {

// Whether a launch needs no current context, which saves it 1%. Older drivers are not known to.
bool gives_context(CUstream stream) {
  return stream != nullptr && stream != CU_STREAM_LEGACY && cu().version_number >= 13000 &&
         cu().LaunchKernel;
}

// The driver has the function. Asking that here would cost a third of the instructions.
[[gnu::always_inline]] inline void launch_plainly(CUstream stream, const CudaFunction& function,
                                                  const Launch& launch) {
  cu().LaunchKernel.check(cu().LaunchKernel.pointer(
      function.handle(), launch.grid[0], launch.grid[1], launch.grid[2], launch.block[0],
      launch.block[1], launch.block[2], launch.shared_bytes, stream, launch.values, nullptr));
}

bool has_attributes(const Launch& launch) {
  return (launch.flags | launch.cluster[0] | launch.native_attribute_count) != 0;
}

[[gnu::hot, gnu::noinline]] void launch_in_context(CUcontext context, CUstream stream,
                                                   CudaFunction& function, const Launch& launch) {
  const Current scope{context};
  function.allow_shared(launch.shared_bytes);
  if (!has_attributes(launch) && cu().LaunchKernel) return launch_plainly(stream, function, launch);
  std::vector<CUlaunchAttribute> attributes = attributes_of(launch);
  if (launch.cluster[0] != 0) function.allow_cluster(launch.cluster);
  const CUlaunchConfig config{.gridDimX = launch.grid[0],
                              .gridDimY = launch.grid[1],
                              .gridDimZ = launch.grid[2],
                              .blockDimX = launch.block[0],
                              .blockDimY = launch.block[1],
                              .blockDimZ = launch.block[2],
                              .sharedMemBytes = launch.shared_bytes,
                              .hStream = stream,
                              .attrs = attributes.data(),
                              .numAttrs = static_cast<unsigned>(attributes.size())};
  cu().LaunchKernelEx(&config, function.handle(), launch.values, nullptr);
}

}  // namespace

std::vector<CUlaunchAttribute> attributes_of(const Launch& launch) {
  std::vector<CUlaunchAttribute> attributes(launch.native_attribute_count);
  if (!attributes.empty()) {
    std::memcpy(attributes.data(), launch.native_attributes,
                attributes.size() * sizeof(CUlaunchAttribute));
  }
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes.emplace_back().id = id;
    return attributes.back().value;
  };
  if (launch.cluster[0] != 0) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {launch.cluster[0], launch.cluster[1],
                                                             launch.cluster[2]};
  }
  if ((launch.flags & GPUKIT_LAUNCH_COOPERATIVE) != 0) {
    add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  }
  if ((launch.flags & GPUKIT_LAUNCH_DEPENDENT) != 0) {
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  }
  return attributes;
}

std::unique_ptr<Queue> CudaQueue::create(SharedContext context, std::int32_t priority,
                                         Partition* partition) {
  auto queue = std::make_unique<CudaQueue>(std::move(context));
  queue->partition_ = partition;
  const auto lock =
      partition != nullptr ? std::unique_lock{partition->current} : std::unique_lock<std::mutex>{};
  queue->create_stream(partition != nullptr ? partition->context : queue->context().handle,
                       priority);
  queue->stream_gives_context_ = gives_context(queue->stream());
  return queue;
}

std::unique_ptr<Queue> CudaQueue::borrow(SharedContext context, CUstream stream) {
  auto queue = std::make_unique<CudaQueue>(std::move(context));
  queue->borrow_stream(stream);
  queue->stream_gives_context_ = gives_context(stream);
  queue->capturable = stream != nullptr && stream != CU_STREAM_LEGACY;
  return queue;
}

[[gnu::hot]] void CudaQueue::launch(Function& function, const Launch& launch) {
  auto& kernel = static_cast<CudaFunction&>(function);
  if (has_attributes(launch) || !stream_gives_context_ ||
      !kernel.allows_shared(launch.shared_bytes)) [[unlikely]] {
    return launch_in_context(context().handle, stream(), kernel, launch);
  }
  launch_plainly(stream(), kernel, launch);
}

void CudaQueue::prefetch(const Memory& memory, std::uint64_t offset, std::uint64_t size,
                         bool to_host) {
  // It is only a hint, which such a device refuses.
  if (owner()->device().attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) == 0) return;
  GpuQueue::prefetch(memory, offset, size, to_host);
}

void CudaQueue::record(Event& event) {
  GpuQueue::record(event);
  static_cast<gpu::GpuEvent&>(event).capture_id =
      owner()->bodies.any ? gpu::capture_id_of(context(), stream()) : 0;
}

void CudaQueue::wait_for(Event& event) {
  const auto& awaited = static_cast<gpu::GpuEvent&>(event);
  // The driver would spoil the body, which it does not survive.
  if (const std::uint64_t id = owner()->bodies.any ? gpu::capture_id_of(context(), stream()) : 0;
      id != 0 && id != awaited.capture_id) {
    const std::scoped_lock lock{owner()->bodies.mutex};
    if (owner()->bodies.ids.contains(id) || owner()->bodies.ids.contains(awaited.capture_id)) {
      support::fail(GPUKIT_ERROR_INVALID_STATE,
                    "a wait cannot cross the edge of an if or while; wait before it, or record "
                    "after it");
    }
  }
  GpuQueue::wait_for(event);
}

CUstream CudaQueue::stream_for_body() {
  if (body_queues_.size() == bodies_.size())
    body_queues_.push_back(create(share(*owner()), 0, partition_));
  return static_cast<CudaQueue&>(*body_queues_[bodies_.size()]).stream();
}

}  // namespace gpukit::backend::cuda
