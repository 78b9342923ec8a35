#include "backend/cuda/queue.hpp"

#include <gpukit/event.h>
#include <gpukit/launch.h>

#include <cstring>
#include <vector>

#include "backend/cuda/capture.hpp"
#include "backend/cuda/module.hpp"

namespace gpukit::backend::cuda {
namespace {

using support::fail;

bool is_done(CUresult result, const char* name) {
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) fail_call(result, name);
  return result == CUDA_SUCCESS;
}

// Whether a launch needs no current context, which saves it 1%. Older drivers are not known to.
bool gives_context(CUstream stream) {
  return stream != nullptr && stream != CU_STREAM_LEGACY && cu().version_number >= 13000;
}

[[gnu::always_inline]] inline void launch_plainly(CUstream stream, const CudaFunction& function,
                                                  const Launch& launch) {
  cu().LaunchKernel(function.handle(), launch.grid[0], launch.grid[1], launch.grid[2],
                    launch.block[0], launch.block[1], launch.block[2], launch.shared_bytes, stream,
                    launch.values, nullptr);
}

[[gnu::noinline]] void launch_in_context(CUcontext context, CUstream stream, CudaFunction& function,
                                         const Launch& launch) {
  const Current scope{context};
  function.allow_shared(launch.shared_bytes);
  std::vector<CUlaunchAttribute> attributes = attributes_of(launch);
  if (attributes.empty()) return launch_plainly(stream, function, launch);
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

// Unlike a host function, this kind of callback also runs after a fault.
void CUDA_CB deliver(CUstream /*stream*/, CUresult result, void* raw) {
  if (support::process_has_ended()) return;
  const std::unique_ptr<Queue::Notification> notification{static_cast<Queue::Notification*>(raw)};
  support::attempt("deliver a callback", [&] {
    (*notification)(result == CUDA_SUCCESS
                        ? nullptr
                        : std::make_exception_ptr(make_error(result, "the stream's work")));
  });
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

CudaEvent::CudaEvent(SharedContext context, std::uint32_t flags)
    : context_(std::move(context)), owned_(true) {
  unsigned native_flags = CU_EVENT_DEFAULT;
  if ((flags & GPUKIT_EVENT_NO_TIMING) != 0) native_flags |= CU_EVENT_DISABLE_TIMING;
  if ((flags & GPUKIT_EVENT_SLEEP) != 0) native_flags |= CU_EVENT_BLOCKING_SYNC;
  if ((flags & GPUKIT_EVENT_SHAREABLE) != 0) native_flags |= CU_EVENT_INTERPROCESS;
  const Current scope{context_->handle()};
  cu().EventCreate(&handle_, native_flags);
}

CudaEvent::~CudaEvent() {
  if (owned_) release(context_->handle(), cu().EventDestroy, handle_);
}

bool CudaEvent::done() {
  const Relaxed scope{context_->handle()};
  return is_done(cu().EventQuery.result(handle_), cu().EventQuery.name);
}

void CudaEvent::wait() {
  const Relaxed scope{context_->handle()};
  cu().EventSynchronize(handle_);
}

double CudaEvent::milliseconds_since(Event& start) {
  const Relaxed scope{context_->handle()};
  float milliseconds = 0;
  cu().EventElapsedTime(&milliseconds, static_cast<CudaEvent&>(start).handle_, handle_);
  return milliseconds;
}

std::unique_ptr<Queue> CudaQueue::create(SharedContext context, std::int32_t priority,
                                         Partition* partition) {
  auto queue = std::make_unique<CudaQueue>(std::move(context), nullptr);
  queue->partition_ = partition;
  const auto lock =
      partition != nullptr ? std::unique_lock{partition->current} : std::unique_lock<std::mutex>{};
  const Relaxed scope{partition != nullptr ? partition->context : queue->context_};
  cu().StreamCreateWithPriority(&queue->own_, CU_STREAM_NON_BLOCKING, -priority);
  queue->stream_ = queue->own_;
  queue->owned_ = true;
  queue->stream_gives_context_ = gives_context(queue->own_);
  return queue;
}

std::unique_ptr<Queue> CudaQueue::borrow(SharedContext context, CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "the per-thread default stream is another stream on each thread, so it cannot be "
         "borrowed; create a stream and share that");
  }
  auto queue = std::make_unique<CudaQueue>(std::move(context), stream);
  const Relaxed scope{queue->context_};
  CUcontext its_context = nullptr;
  cu().StreamGetCtx(stream, &its_context);
  if (its_context != queue->context_) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the native stream belongs to another context");
  }
  queue->stream_gives_context_ = gives_context(stream);
  return queue;
}

CudaQueue::~CudaQueue() {
  if (owned_) release(context_, cu().StreamDestroy, own_);
}

[[gnu::hot]] void CudaQueue::launch(Function& function, const Launch& launch) {
  auto& kernel = static_cast<CudaFunction&>(function);
  if ((launch.flags | launch.cluster[0] | launch.native_attribute_count) != 0 ||
      !stream_gives_context_ || !kernel.allows_shared(launch.shared_bytes)) [[unlikely]] {
    return launch_in_context(context_, stream(), kernel, launch);
  }
  launch_plainly(stream(), kernel, launch);
}

void CudaQueue::copy(const Copy& copy) {
  const Current scope{context_};
  enqueue_copy(*owner_, stream(), copy);
}

void CudaQueue::fill(const Fill& fill) {
  const Current scope{context_};
  const CUdeviceptr start = fill.memory->address + fill.offset;
  if (fill.element_size == 1) {
    cu().MemsetD8Async(start, static_cast<unsigned char>(fill.value), fill.count, stream());
  } else if (fill.element_size == 2) {
    cu().MemsetD16Async(start, static_cast<unsigned short>(fill.value), fill.count, stream());
  } else {
    cu().MemsetD32Async(start, fill.value, fill.count, stream());
  }
}

void CudaQueue::prefetch(const Memory& memory, std::uint64_t offset, std::uint64_t size,
                         bool to_host) {
  // It is only a hint, which such a device refuses.
  if (owner_->device().attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) == 0) return;
  const Relaxed scope{context_};
  const CUdevice where = to_host ? CU_DEVICE_CPU : owner_->device().handle();
  cu().MemPrefetchAsync(memory.address + offset, size, where, stream());
}

void CudaQueue::record(Event& event) {
  const Current scope{context_};
  auto& own = static_cast<CudaEvent&>(event);
  cu().EventRecord(own.handle(), stream());
  own.capture_id = owner_->bodies.any ? capture_id_of(context_, stream()) : 0;
}

void CudaQueue::wait_for(Event& event) {
  const Current scope{context_};
  const auto& awaited = static_cast<CudaEvent&>(event);
  // The driver would spoil the body, which it does not survive.
  if (const std::uint64_t id = owner_->bodies.any ? capture_id_of(context_, stream()) : 0;
      id != 0 && id != awaited.capture_id) {
    const std::scoped_lock lock{owner_->bodies.mutex};
    if (owner_->bodies.ids.contains(id) || owner_->bodies.ids.contains(awaited.capture_id)) {
      support::fail(GPUKIT_ERROR_INVALID_STATE,
                    "a wait cannot cross the edge of an if or while; wait before it, or record "
                    "after it");
    }
  }
  cu().StreamWaitEvent(stream(), awaited.handle(), 0U);
}

void CudaQueue::notify(Notification notification) {
  const Relaxed scope{context_};
  auto owned = std::make_unique<Notification>(std::move(notification));
  cu().StreamAddCallback(stream(), deliver, owned.get(), 0U);
  (void)owned.release();
}

bool CudaQueue::done() {
  const Relaxed scope{context_};
  return is_done(cu().StreamQuery.result(stream()), cu().StreamQuery.name);
}

void CudaQueue::synchronize() {
  const Relaxed scope{context_};
  cu().StreamSynchronize(stream());
}

std::int32_t CudaQueue::priority() const {
  const Relaxed scope{context_};
  int priority = 0;
  cu().StreamGetPriority(own_, &priority);
  return -priority;
}

std::uint64_t CudaQueue::capture_id() {
  return capture_id_of(context_, own_);
}

CUstream CudaQueue::stream_for_body() {
  if (body_queues_.size() == bodies.size()) body_queues_.push_back(create(owner_, 0, partition_));
  return static_cast<CudaQueue&>(*body_queues_[bodies.size()]).own_;
}

}  // namespace gpukit::backend::cuda
