/**
 * @file
 * Callbacks and timeouts. An exception that leaves a callback goes no further: it becomes a warning
 * in the log.
 */
#ifndef GPUKIT_CALLBACK_HPP
#define GPUKIT_CALLBACK_HPP

#include <gpukit/buffer.h>
#include <gpukit/stream.h>
#include <gpukit/library.hpp>

#include <chrono>
#include <functional>
#include <memory>

namespace gpukit {

/** Called when work has ended, as a gpukit_callback is. `error` is null if it succeeded. */
using Callback = std::function<void(const Error* error)>;

/** Called when the caller's memory is free again, as a gpukit_release_callback is. */
using ReleaseCallback = std::function<void()>;

/** How long to wait: any `std::chrono::duration`. A negative one is 0, and a huge one for ever. */
class Timeout {
 public:
  /** From a duration of any unit. */
  template <class Rep, class Period>
  constexpr Timeout(std::chrono::duration<Rep, Period> duration) noexcept {
    const double count = std::chrono::duration<double, std::nano>(duration).count();
    if (count > 0) nanoseconds_ = count < 0x1p64 ? static_cast<std::uint64_t>(count) : UINT64_MAX;
  }

  /** For C calls. */
  [[nodiscard]] constexpr std::uint64_t nanoseconds() const noexcept { return nanoseconds_; }

 private:
  std::uint64_t nanoseconds_ = 0;
};

namespace detail {

template <class Action>
void run_contained(const Action& action) {
  try {
    try {
      action();
    } catch (const std::exception& error) {
      const std::string message = std::string("a callback threw: ") + error.what();
      gpukit_log_write(GPUKIT_LOG_WARNING, message.c_str());
    }
  } catch (...) {
    if (!std::current_exception()) throw;  // the thread is being ended, as by pthread_exit
    gpukit_log_write(GPUKIT_LOG_WARNING, "a callback threw");
  }
}

struct PendingCallback {
  static void run(gpukit_status status, void* user_data) {
    const std::unique_ptr<PendingCallback> self(static_cast<PendingCallback*>(user_data));
    run_contained([&] {
      if (status == GPUKIT_OK) return self->callback(nullptr);
      const Error error = Error::last(status, "queued work", self->where);
      self->callback(&error);
    });
  }

  Callback callback;
  Where where;
};

template <class C>
void add_callback(gpukit_status (*add)(C, gpukit_callback, void*), const char* operation, C handle,
                  Callback callback, Where where) {
  if (!callback) refuse(operation, "the callback is empty", where);
  auto* const pending = new PendingCallback{std::move(callback), where};
  const gpukit_status status = add(handle, PendingCallback::run, pending);
  if (status == GPUKIT_OK) return;
  const std::unique_ptr<PendingCallback> never_run(pending);
  throw_last_error(status, operation, where);
}

// Borrow options that own their callback until the library has taken it.
class BorrowOptions {
 public:
  explicit BorrowOptions(ReleaseCallback callback) {
    if (!callback) return;
    callback_ = std::make_unique<ReleaseCallback>(std::move(callback));
    options_.user_data = callback_.get();
    options_.release = [](void* user_data) {
      const std::unique_ptr<ReleaseCallback> owned(static_cast<ReleaseCallback*>(user_data));
      run_contained(*owned);
    };
  }

  [[nodiscard]] const gpukit_borrow_options* get() const noexcept { return &options_; }
  void disown() noexcept { options_.user_data = callback_.release(); }

 private:
  gpukit_borrow_options options_ = sized<gpukit_borrow_options>();
  std::unique_ptr<ReleaseCallback> callback_;
};

inline bool done_in_time(gpukit_status status, const char* operation, Where where) {
  if (status != GPUKIT_ERROR_TIMEOUT) check(status, operation, where);
  return status == GPUKIT_OK;
}

}  // namespace detail
}  // namespace gpukit

#endif
