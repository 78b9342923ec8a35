#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/lifetime/notifications.hpp"
#include "core/lifetime/resource.hpp"

namespace gpukit::core {

class Buffer;
class Context;
class Stream;

// What is being queued.
struct Work {
  // A marker records an event, waits for one or calls back. It runs nothing.
  enum class Kind : std::uint8_t {
    kernel,
    graph,
    copy,
    fill,
    prefetch,
    foreign,
    collective,
    marker
  };

  Kind kind;
  std::string_view name;
  std::span<Resource* const> resources = {};
  std::uint64_t bytes = 0;
  const char* route = nullptr;  // of a copy: "host to device"
  std::uint64_t records = 0;    // a number for the record of an event that a marker makes
  std::uint64_t awaits = 0;     // or waits for
};

// Watches what happens in one context, and lives as long. Captures, debug mode, the checker and
// the trace attach this way, so that streams and buffers know none of them.
class Observer : support::Immovable {
 public:
  using Next = std::function<void()>;

  virtual ~Observer() = default;

  // Whether around() must see all work. It takes no lock. Whoever makes it true then calls
  // Timelines::alert().
  [[nodiscard]] virtual bool watches_work() const { return false; }
  // Work on a stream that is not being captured, markers apart. `next` queues it.
  virtual void around(Stream& /*stream*/, const Work& /*work*/, const Next& next) { next(); }
  // A copy or fill that the caller waits for. `next` does it.
  virtual void around_blocking(const Work& /*work*/, const Next& next) { next(); }
  // The work is part of that capture, or may be.
  virtual void captured(Stream& /*stream*/, const Work& /*work*/, std::uint64_t /*capture_id*/) {}
  virtual void stream_destroyed(Stream& /*stream*/) {}
  // The user's wait or query has seen work end. What this throws, their call fails with.
  virtual void waited() {}
  // It may put another in the place of a user's callback.
  virtual void before_callback(Notification& /*notification*/) {}

  // Bytes to add on each side of a new buffer. If any observer gives a number, all then hear of
  // the buffer's creation, and of the end of its memory. It changes only when debug mode begins.
  [[nodiscard]] virtual std::optional<std::uint64_t> margin() const { return std::nullopt; }
  virtual void created_with_margin(Buffer& /*buffer*/) {}
  virtual void freeing_with_margin(const Resource& /*memory*/) {}

  // Kernels can now reach the memory without it being their argument.
  virtual void address_taken(Resource& /*memory*/) {}
  // Its uses have ended or are waited for, and another library has it too.
  virtual void exported(Resource& /*memory*/) {}
  // The last handle is gone of memory whose tracked address was first taken at that time.
  virtual void address_dropped(Resource& /*memory*/,
                               std::chrono::steady_clock::time_point /*taken*/) {}
};

// Work passes through them in this order.
using Observers = std::vector<std::unique_ptr<Observer>>;
using MakeObservers = Observers (*)(Context& context);

}  // namespace gpukit::core
