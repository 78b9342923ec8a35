/**
 * @file
 * Waiting through a `std::future`. gpukit.hpp leaves this header out, as `<future>` is slow to
 * compile.
 */
#ifndef GPUKIT_FUTURE_HPP
#define GPUKIT_FUTURE_HPP

#include <gpukit/stream.hpp>

#include <future>
#include <memory>

namespace gpukit {

/** Ready once a Stream's work so far, or an Event's, has ended. `get()` throws its fault. */
template <class StreamOrEvent>
[[nodiscard]] std::future<void> future_of(const StreamOrEvent& work, Where where = {}) {
  const auto promise = std::make_shared<std::promise<void>>();
  std::future<void> future = promise->get_future();
  work.add_callback(
      [promise](const Error* error) {
        if (error == nullptr) return promise->set_value();
        promise->set_exception(std::make_exception_ptr(*error));
      },
      where);
  return future;
}

}  // namespace gpukit

#endif
