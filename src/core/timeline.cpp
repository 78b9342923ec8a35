#include "core/timeline.hpp"

#include <gpukit/event.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "support/log.hpp"

namespace gpukit::core {
namespace {

constexpr Epoch forever = UINT64_MAX;

// Fences that nobody asks about are retired by one query for this many of them.
constexpr std::size_t fences_per_query = 32;

// Longer than an idle device takes to pass a fence.
constexpr std::chrono::microseconds idle_fence_time{200};

constinit std::atomic<Epoch> next_epoch{1};
constinit std::array<std::atomic<unsigned>, Timeline::lane_count> open_in_lane{};

unsigned take_emptiest_lane() {
  const auto load = [](const auto& count) { return count.load(); };
  auto* const lane = std::ranges::min_element(open_in_lane, {}, load);
  ++*lane;
  return static_cast<unsigned>(lane - open_in_lane.begin());
}

void raise_to(std::atomic<Epoch>& value, Epoch epoch) {
  for (Epoch old = value.load(); old < epoch && !value.compare_exchange_weak(old, epoch);) {
  }
}

}  // namespace

Timeline::Timeline(std::shared_ptr<backend::Context> context, std::shared_ptr<Faults> faults,
                   std::unique_ptr<backend::Queue> queue, bool borrowed)
    : context_(std::move(context)),
      faults_(std::move(faults)),
      queue_(std::move(queue)),
      borrowed_(borrowed),
      lane_(take_emptiest_lane()),
      now_(next_epoch++),
      may_be_captured_(borrowed),
      exposed_(borrowed) {}

template <class Function>
decltype(auto) Timeline::watch_for_fault(const Function& function) {
  try {
    return function();
  } catch (const support::Error& error) {
    if (error.status() != GPUKIT_ERROR_DEVICE_FAULT) throw;
    const auto fault = faults_->explain(std::current_exception());
    passed_ = forever;
    std::rethrow_exception(fault);
  }
}

// For questions that are asked again anyway: a fault is a yes, and another failure a no.
template <class Function>
bool Timeline::ask_quietly(const Function& question) noexcept {
  try {
    const std::scoped_lock lock{mutex_};
    return passed(forever) || watch_for_fault(question);
  } catch (...) {
    if (!warned_.exchange(true)) support::log_failure("query a stream", std::current_exception());
    return passed(forever);
  }
}

Epoch Timeline::end_epoch() {
  const Epoch ended = now_.load();
  raise_to(now_, next_epoch++);
  return ended;
}

std::uint64_t Timeline::ask_capture_id() {
  if (!may_be_captured_ || !queue_) return 0;
  const std::uint64_t id = queue_->capture_id();
  if (id == 0 && !exposed_) may_be_captured_ = false;
  return id;
}

bool Timeline::fence(Epoch epoch) {
  if (epoch <= fenced_) return true;
  if (!queue_ || ask_capture_id() != 0) return false;
  if (spare_events_.empty())
    spare_events_.push_back(context_->create_event(GPUKIT_EVENT_NO_TIMING));
  Fence next{end_epoch(), std::move(spare_events_.back())};
  spare_events_.pop_back();
  queue_->record(*next.event);
  // Another library may have begun a capture just now, and then that has the event.
  if (ask_capture_id() != 0) return false;
  fences_.push_back(std::move(next));
  fenced_ = fences_.back().epoch;
  return true;
}

void Timeline::pass(Epoch epoch) {
  if (!passed(epoch)) faults_->acquit(*this, epoch);
  raise_to(passed_, epoch);
  for (; !fences_.empty() && fences_.front().epoch <= epoch; fences_.pop_front()) {
    auto& event = fences_.front().event;
    const bool still_awaited = event.use_count() > 1;
    if (!still_awaited) spare_events_.push_back(std::move(event));
  }
}

bool Timeline::catch_up(Epoch epoch) {
  epoch = std::min(epoch, last_.load());
  if (!passed(epoch)) fence(epoch);
  while (!passed(epoch) && !fences_.empty() && fences_.front().event->done()) {
    pass(fences_.front().epoch);
  }
  if (passed(last_)) passed_ = forever;
  return passed(epoch);
}

bool Timeline::poll(Epoch epoch) noexcept {
  return passed(epoch) || ask_quietly([&] { return catch_up(epoch); });
}

bool Timeline::wait(Epoch epoch) {
  if (!passed(epoch)) {
    std::unique_lock lock{mutex_};
    epoch = std::min(epoch, last_.load());
    if (!passed(epoch) && !watch_for_fault([&] { return fence(epoch); })) return false;
    if (!passed(epoch)) {
      const Fence awaited = *std::ranges::lower_bound(fences_, epoch, {}, &Fence::epoch);
      lock.unlock();
      watch_for_fault([&] { awaited.event->wait(); });
      lock.lock();
      const bool listed = !fences_.empty() && fences_.front().epoch <= awaited.epoch;
      pass(awaited.epoch);
      if (listed && awaited.event.use_count() == 1) spare_events_.push_back(awaited.event);
    }
    if (passed(last_)) passed_ = forever;
  }
  faults_->check();
  return true;
}

bool Timeline::precede(Epoch epoch, Timeline& later) {
  std::unique_lock lock{mutex_};
  epoch = std::min(epoch, last_.load());
  if (passed(epoch) || &later == this) return true;
  if (!later.context_->reaches(*context_)) {
    lock.unlock();
    return wait(epoch);
  }
  if (!watch_for_fault([&] { return fence(epoch); })) return false;
  later.queue_->wait_for(*std::ranges::lower_bound(fences_, epoch, {}, &Fence::epoch)->event);
  return true;
}

Epoch Timeline::horizon() {
  if (!may_be_captured()) return now();
  Epoch epoch = now();
  ask_quietly([&] {
    if (fenced_capture_ != 0 && fenced_capture_ == ask_capture_id()) epoch = fenced_;
    return true;
  });
  return epoch;
}

bool Timeline::idle() noexcept {
  return ask_quietly([&] {
    if (!queue_) return catch_up(last_);
    if (ask_capture_id() != 0) return false;
    if (!exposed_) return queue_->done();
    // A query would spoil a capture that another library begins just now, and a fence does not.
    if (!catch_up(fenced_)) return false;
    const Epoch epoch = now();
    const auto deadline = std::chrono::steady_clock::now() + idle_fence_time;
    while (!catch_up(epoch)) {
      if (std::chrono::steady_clock::now() > deadline) return false;
    }
    return true;
  });
}

bool Timeline::done() {
  const Epoch epoch = end_epoch();
  if (!watch_for_fault([&] { return queue_->done(); })) return false;
  const std::scoped_lock lock{mutex_};
  pass(epoch);
  return true;
}

void Timeline::synchronize() {
  const Epoch epoch = end_epoch();
  watch_for_fault([&] { queue_->synchronize(); });
  const std::scoped_lock lock{mutex_};
  pass(epoch);
}

void Timeline::wait_for_all(std::span<const std::shared_ptr<Timeline>> timelines,
                            const std::function<void()>& wait) {
  std::vector<Epoch> epochs;
  epochs.reserve(timelines.size());
  for (const auto& timeline : timelines) epochs.push_back(timeline->end_epoch());
  wait();
  for (std::size_t i = 0; i < timelines.size(); ++i) {
    const std::scoped_lock lock{timelines[i]->mutex_};
    timelines[i]->pass(epochs[i]);
  }
}

bool Timeline::fence_and_prune() {
  if (!fence(now())) return false;
  if (fences_.size() % fences_per_query == 0) {
    const Fence& middle = fences_[fences_.size() / 2];
    if (middle.event->done()) pass(middle.epoch);
  }
  return true;
}

// The work is queued, so a failure here is not the caller's: the fence is tried again on demand.
void Timeline::fence_now() {
  ask_quietly([this] { return fence_and_prune(); });
}

std::uint64_t Timeline::capture_id() {
  if (!may_be_captured()) return 0;
  const std::scoped_lock lock{mutex_};
  return ask_capture_id();
}

void Timeline::enter_capture(const std::function<void()>& enter) {
  const std::scoped_lock lock{mutex_};
  const bool fenced = watch_for_fault([this] { return fence_and_prune(); });
  may_be_captured_ = true;
  enter();
  if (fenced) fenced_capture_ = ask_capture_id();
}

void Timeline::expose() {
  std::unique_lock lock{mutex_};
  if (std::exchange(exposed_, true)) return;
  may_be_captured_ = true;
  lock.unlock();
  fence_now();
}

void Timeline::close() noexcept {
  // Its owner may destroy a borrowed queue as soon as this returns.
  if (borrowed_) {
    fence_now();
    const std::scoped_lock lock{mutex_};
    queue_.reset();
    last_ = fenced_;
  } else {
    last_ = now();
  }
  --open_in_lane.at(lane_);
}

bool Timeline::try_finish() noexcept {
  if (!closed() || !ask_quietly([this] { return catch_up(last_); })) return false;
  const std::scoped_lock lock{mutex_};
  fences_.clear();
  spare_events_.clear();
  queue_.reset();
  context_.reset();
  return true;
}

}  // namespace gpukit::core
