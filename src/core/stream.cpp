#include "core/stream.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "core/background.hpp"
#include "core/graph.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::core {
namespace {

using support::fail;

constinit std::atomic<std::uint64_t> stream_count{0};

// The graph of another library holds the resources, and may be replayed on any stream.
void attach_to_foreign_capture(backend::Queue& queue, std::span<Resource* const> resources) {
  auto held = std::make_shared<std::vector<std::shared_ptr<Resource>>>();
  for (Resource* resource : resources) {
    resource->escape();
    held->push_back(resource->shared_from_this());
  }
  queue.attach_to_capture([held] { background::release([held] { held->clear(); }); });
}

}  // namespace

std::shared_ptr<Stream> Stream::create(Context& context, std::int32_t priority,
                                       std::string_view name) {
  if (priority < 0) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "the priority is {}, but gpukit's go up from 0 and higher runs sooner; for CUDA's {} give "
         "{}",
         priority, priority, -std::int64_t{priority});
  }
  auto queue = context.faults().guard([&] { return context.native().create_queue(priority); });
  return std::make_shared<Stream>(context, std::move(queue), false, name);
}

std::shared_ptr<Stream> Stream::borrow(Context& context, void* native, std::string_view name) {
  context.device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
  auto queue = context.faults().guard([&] { return context.native().borrow_queue(native); });
  return std::make_shared<Stream>(context, std::move(queue), true, name);
}

Stream::Stream(Context& context, std::unique_ptr<backend::Queue> queue, bool borrowed,
               std::string_view name)
    : context_(context.shared_from_this()),
      timeline_(std::make_shared<Timeline>(context.upkeep().native(), context.shared_faults(),
                                           std::move(queue), borrowed)),
      callbacks_(std::make_shared<Callbacks>(context.shared_faults())),
      name_(name),
      number_(++stream_count) {
  context.upkeep().timelines().add(timeline_);
}

Stream::~Stream() {
  if (capture_) support::attempt("discard a capture", [this] { stop_capturing(); });
  timeline_->close();
  support::attempt("close a stream", [this] { context_->upkeep().wake(); });
}

std::string Stream::label() const {
  return name_.empty() ? "the stream" : support::format("stream \"{}\"", name_);
}

// Work of several steps may have failed after the first, so it is stamped all the same.
void Stream::fail_submit(const Work& work) {
  const auto failure = context_->faults().explain(std::current_exception());
  stamp(work);
  if (is_fault(failure)) std::rethrow_exception(failure);
  const support::Error error = support::to_error(failure);
  throw support::Error{error.status(), support::format("{}: {}", work.name, error.what()),
                       error.native_code()};
}

void Stream::submit_carefully(const Work& work, const Enqueue& enqueue) {
  Faults& faults = context_->faults();
  const std::uint64_t capture_id = faults.guard([this] { return timeline_->capture_id(); });
  if (capture_id != 0) {
    faults.guard([&] {
      keep_for_capture(work, capture_id);
      enqueue(timeline_->queue());
    });
    return;
  }
  trace::around(*this, work, [&] { run_and_stamp(work, enqueue); });
  // Another thread may have begun a capture while the work was on its way.
  if (trace::may_be_on()) keep_for_capture(work, timeline_->capture_id());
  if (timeline_->borrowed() || std::ranges::any_of(work.resources, &Resource::destroy_waits)) {
    timeline_->fence_now();
  }
  if (!context_->debug()) return;
  timeline_->synchronize();
  if (work.kind != Work::Kind::copy && work.kind != Work::Kind::fill) {
    context_->guards().check(*context_, work.name, work.resources);
  }
}

void Stream::keep_for_capture(const Work& work, std::uint64_t capture_id) {
  if (capture_id == 0 || work.resources.empty()) return;
  for (Resource* resource : work.resources) resource->note_capture(*timeline_, capture_id);
  if (const auto graph = context_->captures().find(capture_id)) {
    graph->hold(work.resources);
  } else {
    attach_to_foreign_capture(timeline_->queue(), work.resources);
  }
}

void Stream::refuse_capture(std::string_view action) const {
  if (timeline_->capture_id() != 0) {
    fail(GPUKIT_ERROR_INVALID_STATE,
         "cannot {} {} while it is being captured; do it before the capture or after it", action,
         label());
  }
}

bool Stream::done() const {
  return context_->faults().guard([this] {
    refuse_capture("query");
    return timeline_->done();
  });
}

void Stream::synchronize() const {
  context_->faults().guard([this] {
    refuse_capture("synchronise");
    timeline_->synchronize();
  });
}

void Stream::synchronize_for(std::uint64_t timeout_ns) const {
  if (done()) return;
  const Epoch epoch = timeline_->now();
  wait_until([&] { return timeline_->poll(epoch); }, timeout_ns, label());
  context_->faults().check();
}

void Stream::add_callback(Callback callback) {
  try {
    refuse_capture("add a callback to");
  } catch (const support::Error& error) {
    if (error.status() != GPUKIT_ERROR_DEVICE_FAULT) throw;
  }
  callbacks_->add(timeline_->queue(), std::move(callback));
}

void Stream::begin_capture(std::string_view name) {
  context_->device().require(GPUKIT_FEATURE_GRAPHS);
  const std::scoped_lock lock{capture_mutex_};
  context_->faults().guard([&] {
    refuse_capture("begin a capture of");
    auto graph = std::make_shared<Graph>(*context_, name);
    backend::Queue& queue = timeline_->queue();
    bool begun = false;
    try {
      timeline_->enter_capture([&] {
        queue.begin_capture();
        begun = true;
        capture_id_ = queue.capture_id();
        context_->captures().add(capture_id_, graph);
      });
    } catch (...) {
      if (begun) support::attempt("discard a capture", [this] { stop_capturing(); });
      throw;
    }
    capture_ = std::move(graph);
  });
}

std::unique_ptr<backend::Graph> Stream::stop_capturing() {
  const support::Finally forget{[this] { context_->captures().remove(capture_id_); }};
  return timeline_->queue().end_capture();
}

std::shared_ptr<Graph> Stream::end_capture() {
  const std::scoped_lock lock{capture_mutex_};
  std::shared_ptr<Graph> graph = std::move(capture_);
  if (!graph) {
    fail(GPUKIT_ERROR_INVALID_STATE,
         "no capture was begun on {}; end a capture on the stream that began it", label());
  }
  try {
    graph->complete(stop_capturing());
  } catch (...) {
    std::rethrow_exception(context_->faults().explain(std::current_exception()));
  }
  return graph;
}

void* Stream::expose() const {
  context_->device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
  timeline_->expose();
  return timeline_->queue().native();
}

void wait_until(const std::function<bool()>& done, std::uint64_t timeout_ns,
                std::string_view what) {
  constexpr std::uint64_t spin_ns = 100'000;
  constexpr std::uint64_t longest_nap_ns = 1'000'000;
  const auto start = std::chrono::steady_clock::now();
  while (!done()) {
    const auto waited = static_cast<std::uint64_t>(
        std::chrono::nanoseconds{std::chrono::steady_clock::now() - start}.count());
    if (waited >= timeout_ns) {
      fail(GPUKIT_ERROR_TIMEOUT, "{} was not done after {:g} ms; its work goes on", what,
           static_cast<double>(timeout_ns) / 1e6);
    }
    if (waited < spin_ns) continue;
    const auto nap = std::min({waited / 8, longest_nap_ns, timeout_ns - waited});
    std::this_thread::sleep_for(std::chrono::nanoseconds{nap});
    support::require_running();
  }
}

}  // namespace gpukit::core
