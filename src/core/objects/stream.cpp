#include "core/objects/stream.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "support/error.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/thread_pool.hpp"

namespace gpukit::core {
namespace {

using support::fail;

constinit std::atomic<std::uint64_t> stream_count{0};

void check_priority(std::int32_t priority) {
  if (priority < 0) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "the priority is {}, but gpukit's go up from 0 and higher runs sooner; for CUDA's {} give "
         "{}",
         priority, priority, -std::int64_t{priority});
  }
}

}  // namespace

std::shared_ptr<Stream> Stream::create_confined(Context& context, std::int32_t priority,
                                                std::uint32_t first, std::uint32_t count,
                                                std::string_view name) {
  const Device& device = context.device();
  device.require(GPUKIT_FEATURE_CONFINED_STREAMS);
  check_priority(priority);
  if (std::uint64_t{first} + count > device.info().multiprocessors) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} from {} on end past the {} of {}",
         support::count_of(count, "multiprocessor"), first, device.info().multiprocessors,
         device.label());
  }
  auto queue =
      context.call([&] { return context.native().create_confined_queue(priority, first, count); });
  return std::make_shared<Stream>(context, std::move(queue), false, name);
}

std::shared_ptr<Stream> Stream::create(Context& context, std::int32_t priority,
                                       std::string_view name) {
  check_priority(priority);
  auto queue = context.call([&] { return context.native().create_queue(priority); });
  return std::make_shared<Stream>(context, std::move(queue), false, name);
}

std::shared_ptr<Stream> Stream::borrow(Context& context, void* native, std::string_view name) {
  context.device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
  auto queue = context.faults().guard([&] { return context.native().borrow_queue(native); });
  auto stream = std::make_shared<Stream>(context, std::move(queue), true, name);
  (void)stream->native_handle();
  return stream;
}

Stream::Stream(Context& context, std::unique_ptr<backend::Queue> queue, bool borrowed,
               std::string_view name)
    : InContext(context),
      timeline_(std::make_shared<Timeline>(context.reclaimer().native(), context.shared_faults(),
                                           std::move(queue), borrowed)),
      faults_(context.faults()),
      notifications_(std::make_shared<Notifications>(context.shared_faults())),
      name_(name),
      number_(++stream_count) {
  const Device& device = context.device();
  // Only batches need it, and they record only where there are graphs.
  if (!device.supports(GPUKIT_FEATURE_NATIVE_HANDLES) || !device.supports(GPUKIT_FEATURE_GRAPHS))
    return;
  claim_ = context.claim_queue(timeline_->queue().native());
  if (claim_.use_count() > 1) context.flush();
}

Stream::~Stream() {
  support::attempt("discard a capture", [this] {
    for (const auto& observer : context().observers()) observer->stream_destroyed(*this);
  });
  const bool can_be_polled = timeline_->close();
  support::attempt("close a stream", [&] {
    Stamps work;
    work.add(*timeline_, timeline_->now());
    if (!can_be_polled) support::thread_pool().post([work] { work.wait_quietly(); });
    auto finish = make_garbage([&timelines = context().timelines(), timeline = timeline_] {
      timelines.remove(timeline);
      timeline->finish();
    });
    context().reclaimer().defer(std::move(finish), std::move(work));
  });
}

std::string Stream::label() const {
  return name_.empty() ? "the stream" : support::format("stream \"{}\"", name_);
}

bool Stream::watched() const {
  return std::ranges::any_of(context().observers(), &Observer::watches_work);
}

bool Stream::check_in() {
  context().timelines().check_in(*timeline_, [this] { return watched(); });
  return watched();
}

void Stream::stamp_anew(Timeline& timeline, Epoch epoch, std::span<Resource* const> resources) {
  for (Resource* resource : resources) resource->stamp(timeline, epoch);
}

void Stream::flush() const {
  context().flush(*timeline_);
}

void Stream::submit_unusual(const Timeline::Submit& submit, const Work& work,
                            const Enqueue& enqueue) {
  if (submit.must_check_in()) check_in();
  if (submit.in_batch()) flush();
  const auto describe = [&] { return work; };

  if (const std::uint64_t id = capture_id(submit); id != 0) {
    report_capture(work, id);
    queue_work(submit, describe, enqueue);
    // Captured work does not run, but another thread may have ended the capture first.
    if (report_captures(submit, work, id)) stamp(submit, work.resources);
    return;
  }
  const auto run = [&] {
    queue_work(submit, describe, enqueue);
    stamp(submit, work.resources);
    if (submit.may_be_captured()) report_captures(submit, work, 0);
  };
  if (!submit.must_check_in() || work.kind == Work::Kind::marker || !watched()) return run();
  context().observe(
      [&](Observer& observer, const auto& next) { observer.around(*this, work, next); },
      std::cref(run));
}

// Called while the failure is being handled.
void Stream::retry_or_fail(const Timeline::Submit& submit, const Work& work,
                           const Enqueue& enqueue) {
  std::exception_ptr failure = support::caught();
  for (int failures = 0;
       Reclaimer::reclaim_for(support::to_error(failure), &context().reclaimer(), failures);
       ++failures) {
    try {
      return enqueue(timeline_->queue());
    } catch (const support::Error&) {
      failure = std::current_exception();
    }
  }
  failure = faults_.explain(failure);
  stamp(submit, work.resources);  // work of several steps may have failed after the first
  if (is_fault(failure) || work.kind == Work::Kind::marker) std::rethrow_exception(failure);
  const support::Error error = support::to_error(failure);
  throw support::Error{error.status(), support::format("{}: {}", work.name, error.what()),
                       error.native_code()};
}

void Stream::report_capture(const Work& work, std::uint64_t capture_id) {
  faults_.guard([&] {
    for (const auto& observer : context().observers()) observer->captured(*this, work, capture_id);
  });
}

// Another thread may have begun a capture while the work was on its way. Returns whether the stream
// is in another capture than `reported` now, or in none.
bool Stream::report_captures(const Timeline::Submit& submit, const Work& work,
                             std::uint64_t reported) {
  const std::uint64_t now = capture_id(submit);
  if (now != 0 && now != reported) report_capture(work, now);
  for (const std::uint64_t id : submit.new_captures()) {
    if (id != now) report_capture(work, id);
  }
  return now != reported;
}

void Stream::refuse_capture(std::string_view action) const {
  if (timeline_->capture_id() != 0) {
    fail(GPUKIT_ERROR_INVALID_STATE,
         "cannot {} {} while it is being captured; do it before the capture or after it", action,
         label());
  }
}

bool Stream::done() const {
  const bool is_done = faults_.guard([this] {
    refuse_capture("query");
    flush();
    return timeline_->done();
  });
  if (is_done) context().waited();
  return is_done;
}

void Stream::synchronize() const {
  faults_.guard([this] {
    refuse_capture("synchronise");
    flush();
    timeline_->synchronize();
  });
  context().waited();
}

void Stream::synchronize_for(std::uint64_t timeout_ns) const {
  if (done()) return;
  const Epoch epoch = timeline_->now();
  const auto passed = [&] {
    flush();
    return timeline_->poll(epoch);
  };
  wait_until(passed, timeout_ns, label());
  faults_.check();
  context().waited();
}

void Stream::notify(Notification notification) {
  notifications_->add(context().observed(std::move(notification)),
                      [this](const Notification& deliver) {
                        refuse_capture("add a callback to");
                        submit({Work::Kind::marker, "callback"},
                               [&](backend::Queue& queue) { queue.notify(deliver); });
                      });
}

void* Stream::native_handle() {
  context().device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
  flush();
  if (!timeline_->shared()) context().timelines().share(*timeline_);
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
