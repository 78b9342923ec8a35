// The process's trace. A failure to trace never fails the work.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "support/basics.hpp"

namespace gpukit::core {

class Context;
class Device;
class Stream;
class TraceFile;
struct Work;

namespace trace {

namespace detail {
// Also true until GPUKIT_TRACE has been read, so that the first work comes to look.
extern constinit std::atomic<bool> may_be_on;
}  // namespace detail

inline bool may_be_on() {
  return detail::may_be_on.load(std::memory_order_relaxed);
}

void start(const std::string& path);
void stop();

void push_range(const char* name);
void pop_range();

// Runs `enqueue`, between two events if a trace is running. The stream is not being captured.
void around(Stream& stream, const Work& work, const std::function<void()>& enqueue);

// The context is ending. With `now`, this waits until the trace holds nothing of it.
void forget(const Context& context, bool now) noexcept;

// Something that this thread waits for, until the scope ends. The text must outlive it.
class Blocking : support::Immovable {
 public:
  Blocking(const char* category, std::string_view name, const Device* device = nullptr,
           std::uint64_t bytes = 0);
  ~Blocking();

 private:
  std::shared_ptr<TraceFile> file_;
  const char* category_;
  std::string_view name_;
  const Device* device_;
  std::uint64_t bytes_;
  double start_us_ = 0;
};

}  // namespace trace
}  // namespace gpukit::core
