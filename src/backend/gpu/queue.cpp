#include "backend/gpu/queue.hpp"

#include <gpukit/event.h>

#include "backend/gpu/capture.hpp"

namespace gpukit::backend::gpu {
namespace {

template <class Query, class Handle>
bool is_done(const Query& query, Handle handle) {
  const CUresult result = query.result(handle);
  if (result != CUDA_ERROR_NOT_READY) query.check(result);
  return result == CUDA_SUCCESS;
}

struct Delivery {
  const Driver& driver;
  Queue::Notification notification;
};

// Unlike a host function, this kind of callback also runs after a fault.
void CUDA_CB deliver(CUstream /*stream*/, CUresult result, void* raw) {
  if (support::process_has_ended()) return;
  const std::unique_ptr<Delivery> delivery{static_cast<Delivery*>(raw)};
  support::attempt("deliver a callback", [&] {
    delivery->notification(result == CUDA_SUCCESS ? nullptr
                                                  : std::make_exception_ptr(delivery->driver.error(
                                                        result, "the stream's work")));
  });
}

}  // namespace

GpuEvent::GpuEvent(SharedContext context, std::uint32_t flags)
    : context_(std::move(context)), owned_(true) {
  unsigned native_flags = CU_EVENT_DEFAULT;
  if ((flags & GPUKIT_EVENT_NO_TIMING) != 0) native_flags |= CU_EVENT_DISABLE_TIMING;
  if ((flags & GPUKIT_EVENT_SLEEP) != 0) native_flags |= CU_EVENT_BLOCKING_SYNC;
  if ((flags & GPUKIT_EVENT_SHAREABLE) != 0) native_flags |= CU_EVENT_INTERPROCESS;
  const Current scope{context_->ref()};
  driver().EventCreate(&handle_, native_flags);
}

GpuEvent::~GpuEvent() {
  if (owned_) release(context(), driver().EventDestroy, handle_);
}

bool GpuEvent::done() {
  const Relaxed scope{context()};
  return is_done(driver().EventQuery, handle_);
}

void GpuEvent::wait() {
  const Relaxed scope{context()};
  driver().EventSynchronize(handle_);
}

double GpuEvent::milliseconds_since(Event& start) {
  const Relaxed scope{context()};
  float milliseconds = 0;
  driver().EventElapsedTime(&milliseconds, static_cast<GpuEvent&>(start).handle_, handle_);
  return milliseconds;
}

GpuQueue::~GpuQueue() {
  if (owned_) release(context_, driver().StreamDestroy, own_);
}

void GpuQueue::create_stream(CUcontext in, std::int32_t priority) {
  const Relaxed scope{ContextRef{driver(), in}};
  driver().StreamCreateWithPriority(&own_, CU_STREAM_NON_BLOCKING, -priority);
  stream_ = own_;
  owned_ = true;
}

void GpuQueue::borrow_stream(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                  "the per-thread default stream is another stream on each thread, so it cannot be "
                  "borrowed; create a stream and share that");
  }
  const Relaxed scope{context_};
  CUcontext its_context = nullptr;
  driver().StreamGetCtx(stream, &its_context);
  if (its_context != context_.handle) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the native stream belongs to another context");
  }
  stream_ = own_ = stream;
}

void GpuQueue::copy(const Copy& copy) {
  const Current scope{context_};
  enqueue_copy(*owner_, stream(), copy);
}

void GpuQueue::fill(const Fill& fill) {
  const Current scope{context_};
  const CUdeviceptr start = fill.memory->address + fill.offset;
  if (fill.element_size == 1) {
    driver().MemsetD8Async(start, static_cast<unsigned char>(fill.value), fill.count, stream());
  } else if (fill.element_size == 2) {
    driver().MemsetD16Async(start, static_cast<unsigned short>(fill.value), fill.count, stream());
  } else {
    driver().MemsetD32Async(start, fill.value, fill.count, stream());
  }
}

void GpuQueue::prefetch(const Memory& memory, std::uint64_t offset, std::uint64_t size,
                        bool to_host) {
  const Relaxed scope{context_};
  const CUdevice where = to_host ? CU_DEVICE_CPU : owner_->device().handle();
  driver().MemPrefetchAsync(memory.address + offset, size, where, stream());
}

void GpuQueue::record(Event& event) {
  const Current scope{context_};
  driver().EventRecord(static_cast<GpuEvent&>(event).handle(), stream());
}

void GpuQueue::wait_for(Event& event) {
  const Current scope{context_};
  driver().StreamWaitEvent(stream(), static_cast<GpuEvent&>(event).handle(), 0U);
}

void GpuQueue::notify(Notification notification) {
  const Relaxed scope{context_};
  auto owned = std::make_unique<Delivery>(Delivery{driver(), std::move(notification)});
  driver().StreamAddCallback(stream(), deliver, owned.get(), 0U);
  (void)owned.release();
}

bool GpuQueue::done() {
  const Relaxed scope{context_};
  return is_done(driver().StreamQuery, stream());
}

void GpuQueue::synchronize() {
  const Relaxed scope{context_};
  driver().StreamSynchronize(stream());
}

std::int32_t GpuQueue::priority() const {
  const Relaxed scope{context_};
  int priority = 0;
  driver().StreamGetPriority(own_, &priority);
  return -priority;
}

[[gnu::hot]] std::uint64_t GpuQueue::capture_id() {
  return capture_id_of(context_, own_);
}

}  // namespace gpukit::backend::gpu
