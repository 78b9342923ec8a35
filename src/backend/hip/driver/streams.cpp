// Streams and events, outside captures.
//
// A HIP event remembers the stream that it was recorded on. While that stream is captured, however
// much later, hipEventQuery and hipEventSynchronize fail and spoil the capture; once it is
// destroyed, they read freed memory. The second also locks the event against all other threads. So
// neither is used: hipEventElapsedTime tells as well whether an event is done.
#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

#include "backend/hip/driver/driver.hpp"
#include "backend/hip/faults.hpp"

namespace gpukit::backend::hip {
namespace {

CUresult create_timed_event(CUevent* event, unsigned flags) {
  // In ROCm 6.3, such an event is always done.
  if ((flags & CU_EVENT_INTERPROCESS) != 0) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "HIP's events cannot be shared; synchronise, and then tell the other process");
  }
  return api().EventCreateWithFlags(event, flags & ~unsigned{CU_EVENT_DISABLE_TIMING});
}

CUresult query_event(CUevent event) {
  float milliseconds = 0;
  const CUresult result = api().EventElapsedTime(&milliseconds, event, event);
  // A borrowed event may have no timing.
  return or_fault(result == CUDA_ERROR_INVALID_HANDLE ? api().EventQuery(event) : result);
}

CUresult context_of_stream(CUstream stream, CUcontext* context) {
  int ordinal = current_ordinal();
  const CUresult result =
      stream != nullptr ? api().StreamGetDevice(stream, &ordinal) : CUDA_SUCCESS;
  if (result == CUDA_SUCCESS) *context = driver().contexts.at(static_cast<std::size_t>(ordinal));
  return result == CUDA_ERROR_CONTEXT_IS_DESTROYED ? CUDA_ERROR_INVALID_HANDLE : result;
}

struct Callback {
  CUstreamCallback function;
  void* data;
  int ordinal;
};

CUresult add_callback(CUstream stream, CUstreamCallback function, void* data, unsigned flags) {
  const auto call = [](CUstream on, CUresult result, void* raw) {
    const std::unique_ptr<Callback> callback{static_cast<Callback*>(raw)};
    callback->function(on, or_fault(result, callback->ordinal), callback->data);
  };
  auto callback = std::make_unique<Callback>(Callback{function, data, current_ordinal()});
  const CUresult result = api().StreamAddCallback(stream, call, callback.get(), flags);
  if (result == CUDA_SUCCESS) (void)callback.release();
  return result;
}

}  // namespace

// A sleep is at most a sixteenth of the wait so far.
CUresult wait_for_event(CUevent event) {
  using namespace std::chrono_literals;
  using std::chrono::steady_clock;
  for (const auto start = steady_clock::now();;) {
    if (const CUresult result = query_event(event); result != CUDA_ERROR_NOT_READY) return result;
    const steady_clock::duration waited = steady_clock::now() - start;
    if (waited < 1ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<steady_clock::duration>(waited / 16, 1ms));
    }
  }
}

void bind_streams(gpu::Driver& to) {
  GPUKIT_BIND(StreamCreateWithPriority);
  GPUKIT_BIND(StreamDestroy);
  bind(to.StreamGetCtx, "hipStreamGetDevice", context_of_stream);
  GPUKIT_BIND(StreamGetPriority);
  bind(to.StreamQuery, "hipStreamQuery",
       [](CUstream stream) { return or_fault(api().StreamQuery(stream)); });
  bind(to.StreamSynchronize, "hipStreamSynchronize",
       [](CUstream stream) { return or_fault(api().StreamSynchronize(stream)); });
  bind(to.StreamAddCallback, "hipStreamAddCallback", add_callback);

  bind(to.EventCreate, "hipEventCreateWithFlags", create_timed_event);
  bind(to.EventQuery, "hipEventQuery", query_event);
  bind(to.EventSynchronize, "hipEventQuery", wait_for_event);
  GPUKIT_BIND(EventElapsedTime);
}

}  // namespace gpukit::backend::hip
