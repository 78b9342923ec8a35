// The thread's state around driver calls, which gpukit always leaves as it was.
#pragma once

#include <optional>

#include "backend/gpu/driver.hpp"
#include "support/basics.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::backend::gpu {

// A native context, and the driver that knows it.
struct ContextRef {
  const Driver& driver;
  CUcontext handle;
};

// Makes a context current. Enough for calls that only queue work.
class Current : support::Immovable {
 public:
  explicit Current(ContextRef context) : driver_(context.driver) {
    CUcontext current = nullptr;
    driver_.CtxGetCurrent(&current);
    if (current == context.handle) return;
    driver_.CtxPushCurrent(context.handle);
    pushed_ = true;
  }

  ~Current() {
    CUcontext popped = nullptr;
    if (pushed_ && driver_.CtxPopCurrent) driver_.CtxPopCurrent.pointer(&popped);
  }

 private:
  const Driver& driver_;
  bool pushed_ = false;
};

// Also relaxes the capture mode, so that an allocation or a wait spoils nobody's capture.
class Relaxed : support::Immovable {
 public:
  explicit Relaxed(ContextRef context)
      : current_(context), exchange_(context.driver.ThreadExchangeStreamCaptureMode) {
    if (exchange_) exchange_(&mode_);
  }

  ~Relaxed() {
    if (exchange_) exchange_.pointer(&mode_);
  }

 private:
  Current current_;
  const decltype(Driver::ThreadExchangeStreamCaptureMode)& exchange_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// As Relaxed, for ending something. Nobody can ask for that again, so it tries twice.
class Ending {
 public:
  explicit Ending(ContextRef context) {
    const auto enter = [&] { scope_.emplace(context); };
    if (!support::attempt("make a context current", enter)) enter();
  }

 private:
  std::optional<Relaxed> scope_;
};

// For destructors. At exit the driver may be gone, and the process frees everything anyway.
template <class Pointer, class... Args>
void release(ContextRef context, const Entry<Pointer>& function, Args... args) noexcept {
  if (support::process_has_ended()) return;
  support::attempt("release a driver object", [&] {
    const Ending scope{context};
    function(args...);
  });
}

}  // namespace gpukit::backend::gpu
