#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "core/callbacks.hpp"
#include "core/resource.hpp"
#include "core/trace.hpp"

namespace gpukit::core {

class Graph;

// What is being queued.
struct Work {
  enum class Kind : std::uint8_t { kernel, graph, copy, fill, prefetch, foreign };

  Kind kind;
  std::string_view name;
  std::span<Resource* const> resources;
  std::uint64_t bytes = 0;
  const char* route = nullptr;  // of a copy: "host to device"
};

class Stream : support::Immovable {
 public:
  using Enqueue = std::function<void(backend::Queue&)>;

  static std::shared_ptr<Stream> create(Context& context, std::int32_t priority,
                                        std::string_view name);
  static std::shared_ptr<Stream> borrow(Context& context, void* native, std::string_view name);

  Stream(Context& context, std::unique_ptr<backend::Queue> queue, bool borrowed,
         std::string_view name);
  ~Stream();

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] Timeline& timeline() const { return *timeline_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // Counts the process's streams from 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] bool destroy_waits() const {
    return timeline_->borrowed() || context_->destroy_waits();
  }
  // For messages: `stream "upload"`, or "the stream".
  [[nodiscard]] std::string label() const;

  // All work goes through here: `enqueue` queues it, and what it uses is then kept alive.
  template <class Function>
  void submit(const Work& work, const Function& enqueue) {
    const bool captured = timeline_->may_be_captured();
    const bool debugged = context_->debug();
    const bool traced = trace::may_be_on();
    if (captured || debugged || traced) [[unlikely]] {
      submit_carefully(work, std::cref(enqueue));
      return;
    }
    run_and_stamp(work, enqueue);
    // Another thread may have begun a capture while the work was on its way.
    if (timeline_->may_be_captured()) [[unlikely]]
      keep_for_capture(work, timeline_->capture_id());
  }

  // Refuses to `action` ("synchronise") the stream during a capture.
  void refuse_capture(std::string_view action) const;

  [[nodiscard]] bool done() const;
  void synchronize() const;
  void synchronize_for(std::uint64_t timeout_ns) const;
  void add_callback(Callback callback);

  void begin_capture(std::string_view name);
  std::shared_ptr<Graph> end_capture();

  [[nodiscard]] void* expose() const;

 private:
  template <class Function>
  void run_and_stamp(const Work& work, const Function& enqueue) {
    context_->faults().check();
    context_->upkeep().pause().await_end();
    try {
      enqueue(timeline_->queue());
    } catch (...) {
      fail_submit(work);
    }
    stamp(work);
  }

  void stamp(const Work& work) {
    Timeline& timeline = *timeline_;
    const Epoch epoch = timeline.now();
    for (Resource* resource : work.resources) resource->stamp(timeline, epoch);
  }

  [[noreturn]] void fail_submit(const Work& work);
  void submit_carefully(const Work& work, const Enqueue& enqueue);
  void keep_for_capture(const Work& work, std::uint64_t capture_id);
  std::unique_ptr<backend::Graph> stop_capturing();

  std::shared_ptr<Context> context_;
  std::shared_ptr<Timeline> timeline_;
  std::shared_ptr<Callbacks> callbacks_;
  std::string name_;
  std::uint64_t number_;

  std::mutex capture_mutex_;
  std::shared_ptr<Graph> capture_;  // begun on this stream
  std::uint64_t capture_id_ = 0;
};

// Polls `done` until it holds, spinning at first. Throws "timeout", naming `what`.
void wait_until(const std::function<bool()>& done, std::uint64_t timeout_ns, std::string_view what);

}  // namespace gpukit::core
