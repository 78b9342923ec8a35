// The thread's state around driver calls, which gpukit always leaves as it was.
#pragma once

#include <optional>

#include "backend/cuda/driver.hpp"
#include "support/basics.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::backend::cuda {

// Makes a context current. Enough for calls that only queue work.
class Current : support::Immovable {
 public:
  explicit Current(CUcontext context) {
    CUcontext current = nullptr;
    cu().CtxGetCurrent(&current);
    if (current == context) return;
    cu().CtxPushCurrent(context);
    pushed_ = true;
  }

  ~Current() {
    CUcontext popped = nullptr;
    if (pushed_ && cu().CtxPopCurrent) cu().CtxPopCurrent.pointer(&popped);
  }

 private:
  bool pushed_ = false;
};

// Also relaxes the capture mode, so that an allocation or a wait spoils nobody's capture.
class Relaxed : support::Immovable {
 public:
  explicit Relaxed(CUcontext context) : current_(context) {
    if (cu().ThreadExchangeStreamCaptureMode) cu().ThreadExchangeStreamCaptureMode(&mode_);
  }

  ~Relaxed() {
    if (cu().ThreadExchangeStreamCaptureMode) cu().ThreadExchangeStreamCaptureMode.pointer(&mode_);
  }

 private:
  Current current_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// As Relaxed, for ending something. Nobody can ask for that again, so it tries twice.
class Ending {
 public:
  explicit Ending(CUcontext context) {
    const auto enter = [&] { scope_.emplace(context); };
    if (!support::attempt("make a context current", enter)) enter();
  }

 private:
  std::optional<Relaxed> scope_;
};

// For destructors. At exit the driver may be gone, and the process frees everything anyway.
template <class Pointer, class... Args>
void release(CUcontext context, const Entry<Pointer>& function, Args... args) noexcept {
  if (support::process_has_ended()) return;
  support::attempt("release a driver object", [&] {
    const Ending scope{context};
    function(args...);
  });
}

}  // namespace gpukit::backend::cuda
