#include "core/lifetime/timeline.hpp"

#include <gpukit/event.h>

#include <algorithm>
#include <array>

#include "support/log.hpp"

namespace gpukit::core {
namespace {

constexpr Epoch forever = UINT64_MAX;

// Fences that nobody asks about are retired by one query for this many of them.
constexpr std::size_t fences_per_query = 32;

constinit std::atomic<Epoch> next_epoch{1};
constinit std::array<std::atomic<unsigned>, Timeline::slot_count> open_in_slot{};

unsigned take_emptiest_slot() {
  const auto load = [](const auto& count) { return count.load(); };
  auto* const slot = std::ranges::min_element(open_in_slot, {}, load);
  ++*slot;
  return static_cast<unsigned>(slot - open_in_slot.begin());
}

void raise_to(std::atomic<Epoch>& value, Epoch epoch) {
  for (Epoch old = value.load(); old < epoch && !value.compare_exchange_weak(old, epoch);) {
  }
}

}  // namespace

Timeline::Timeline(std::shared_ptr<backend::Context> context, std::shared_ptr<Faults> faults,
                   std::unique_ptr<backend::Queue> queue, bool borrowed)
    : state_(check_in_bit),
      now_(next_epoch++),
      queue_(std::move(queue)),
      slot_(take_emptiest_slot()),
      borrowed_(borrowed),
      context_(std::move(context)),
      faults_(std::move(faults)) {}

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
  if (sending_.load(std::memory_order_relaxed)) return false;  // that can wait for the device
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

void Timeline::note_work(Epoch epoch) {
  raise_to(last_work_, epoch);
}

std::uint64_t Timeline::ask_capture_id() {
  if ((state_.load() & capture_bit) == 0 || !queue_) return 0;
  const std::uint64_t id = queue_->capture_id();
  for (auto state = state_.load(); id == 0 && (state & shared_bit) == 0;) {
    if (state_.compare_exchange_weak(state, state & ~capture_bit)) break;
  }
  return id;
}

bool Timeline::send_batch(bool may_stop) noexcept {
  if (!has_unsent()) return true;
  sending_.store(true, std::memory_order_relaxed);
  const bool sent = batch_->send(*queue_, shared(), may_stop);
  sending_.store(false, std::memory_order_relaxed);
  if (sent) state_ &= ~unsent_bit;
  return sent;
}

bool Timeline::flush_locked(bool may_stop) noexcept {
  if (!send_batch(may_stop)) return false;
  try {
    if (std::exchange(fence_wanted_, false)) fence(now());
  } catch (...) {  // NOLINT(bugprone-empty-catch): the next poll meets it again, and reports it
  }
  return true;
}

bool Timeline::flush(bool may_stop) noexcept {
  if (!has_unsent()) return true;
  const std::scoped_lock lock{mutex_};
  return flush_locked(may_stop);
}

void Timeline::change_batch(const std::function<bool(std::unique_ptr<Batch>&)>& change) {
  const std::scoped_lock lock{mutex_};
  const bool open = change(batch_);
  if (!open) flush_locked(false);
  if (open != ((state_.load() & batch_bit) != 0)) state_ ^= batch_bit;
}

// Whatever begins a capture sends the batch first, so only its first command need ask.
bool Timeline::start_recording() {
  if (has_unsent()) return true;
  if ((state_.load() & batch_bit) == 0 || faults_->guard([this] { return ask_capture_id(); }) != 0)
    return false;
  state_ |= unsent_bit;
  return true;
}

// Returns false if a capture is in the way, or the queue is gone.
bool Timeline::fence(Epoch epoch) {
  if (epoch <= fenced_) return true;
  send_batch(false);
  if (!queue_ || ask_capture_id() != 0) return false;
  if (!fences_.empty() && fences_.size() % fences_per_query == 0) {
    const Fence& middle = fences_[fences_.size() / 2];
    if (middle.event->done()) pass(middle.epoch);
  }
  if (spare_events_.empty()) {
    spare_events_.push_back(context_->create_event(GPUKIT_EVENT_NO_TIMING));
  }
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
  if (!passed(epoch) || epoch == forever) faults_->clear_suspects(this, epoch);
  raise_to(passed_, epoch >= end_ ? forever : epoch);
  for (; !fences_.empty() && fences_.front().epoch <= epoch; fences_.pop_front()) {
    auto& event = fences_.front().event;
    const bool still_awaited = event.use_count() > 1;
    if (!still_awaited) spare_events_.push_back(std::move(event));
  }
}

bool Timeline::catch_up(Epoch epoch) {
  epoch = std::min(epoch, end_.load());
  if (!passed(epoch) && epoch > fenced_) {
    fence_wanted_ = (state_.load() & unsent_bit) != 0;
    if (!fence_wanted_) fence(epoch);
  }
  while (!passed(epoch) && !fences_.empty() && fences_.front().event->done()) {
    pass(fences_.front().epoch);
  }
  return passed(epoch);
}

bool Timeline::poll(Epoch epoch) noexcept {
  return passed(epoch) || ask_quietly([&] { return catch_up(epoch); });
}

void Timeline::mark() noexcept {
  ask_quietly([this] { return fence(now()); });
}

void Timeline::wait(Epoch epoch) {
  std::unique_lock lock{mutex_, std::defer_lock};
  if (!passed(epoch)) lock.lock();
  epoch = std::min(epoch, end_.load());
  if (passed(epoch)) return faults_->check();

  if (watch_for_fault([&] { return fence(epoch); })) {
    const Fence awaited = *std::ranges::lower_bound(fences_, epoch, {}, &Fence::epoch);
    lock.unlock();
    watch_for_fault([&] { awaited.event->wait(); });
    lock.lock();
    const bool listed = !fences_.empty() && fences_.front().epoch <= awaited.epoch;
    pass(awaited.epoch);
    if (listed && awaited.event.use_count() == 1) spare_events_.push_back(awaited.event);
  } else {
    const auto context = context_;
    const Epoch ended = end_epoch();
    lock.unlock();
    watch_for_fault([&] { context->drain(); });
    lock.lock();
    pass(ended);
  }
  faults_->check();
}

void Timeline::precede(Epoch epoch, Timeline& later) {
  std::unique_lock lock{mutex_};
  epoch = std::min(epoch, end_.load());
  if (passed(epoch) || &later == this) return;
  if (later.context_->reaches(*context_) && watch_for_fault([&] { return fence(epoch); })) {
    later.queue_->wait_for(*std::ranges::lower_bound(fences_, epoch, {}, &Fence::epoch)->event);
  } else {
    lock.unlock();
    wait(epoch);
  }
}

Epoch Timeline::horizon() {
  Epoch epoch = shared() ? now() : last_work_.load();
  if ((state_.load() & capture_bit) == 0) return epoch;
  ask_quietly([&] {
    const std::uint64_t id = ask_capture_id();
    if (id != 0 && id == fenced_capture_) epoch = fenced_;
    return true;
  });
  return epoch;
}

bool Timeline::idle() noexcept {
  return (state_.load() & (submits_mask | unsent_bit)) == 0 && ask_quietly([&] {
           if (ask_capture_id() != 0) return false;
           // A query would spoil a capture that another library begins just now.
           return shared() ? catch_up(last_work_) : passed(last_work_) || queue_->done();
         });
}

bool Timeline::done() {
  const Epoch epoch = end_epoch();
  flush();
  if (!watch_for_fault([&] { return queue_->done(); })) return false;
  const std::scoped_lock lock{mutex_};
  pass(epoch);
  return true;
}

void Timeline::synchronize() {
  const Epoch epoch = end_epoch();
  flush();
  watch_for_fault([&] { queue_->synchronize(); });
  const std::scoped_lock lock{mutex_};
  pass(epoch);
}

void Timeline::wait_for_all(std::span<const std::shared_ptr<Timeline>> timelines,
                            const std::function<void()>& wait) {
  std::vector<Epoch> epochs;
  epochs.reserve(timelines.size());
  for (const auto& timeline : timelines) {
    epochs.push_back(timeline->end_epoch());
    timeline->flush();
  }
  wait();
  for (std::size_t i = 0; i < timelines.size(); ++i) {
    const std::scoped_lock lock{timelines[i]->mutex_};
    timelines[i]->pass(epochs[i]);
  }
}

std::uint64_t Timeline::capture_id() {
  if ((state_.load() & capture_bit) == 0) return 0;
  const std::scoped_lock lock{mutex_};
  return ask_capture_id();
}

void Timeline::enter_capture(const std::function<void()>& enter) {
  const std::scoped_lock lock{mutex_};
  const bool fenced = watch_for_fault([this] { return fence(now()); });
  const bool alone = ((state_ |= capture_bit) & submits_mask) == 1;
  enter();
  const std::uint64_t id = ask_capture_id();
  if (id == 0) return;
  if (fenced) fenced_capture_ = id;
  if (alone) recent_captures_.clear();
  recent_captures_.push_back(id);
  state_ += std::uint64_t{1} << captures_shift;
}

std::vector<std::uint64_t> Timeline::Submit::new_captures() const {
  const auto count = [this] {
    return static_cast<std::uint32_t>((timeline_.state_ >> captures_shift) -
                                      (seen_ >> captures_shift));
  };
  if (count() == 0) return {};
  const std::scoped_lock lock{timeline_.mutex_};
  const auto& recent = timeline_.recent_captures_;
  return {recent.end() - count(), recent.end()};
}

bool Timeline::close() noexcept {
  --open_in_slot.at(slot_);
  flush();
  if (borrowed_) mark();
  const std::scoped_lock lock{mutex_};
  batch_.reset();
  if (borrowed_) {
    queue_.reset();  // its owner may destroy it as soon as this returns
    end_ = std::max(fenced_, last_work_.load());
  } else {
    end_ = (state_.load() & capture_bit) != 0 ? now() : last_work_.load();
  }
  if (passed(end_)) passed_ = forever;
  return queue_ || end_ == fenced_ || passed(end_);
}

void Timeline::finish() noexcept {
  const std::scoped_lock lock{mutex_};
  pass(forever);
  spare_events_.clear();
  queue_.reset();
  context_.reset();
}

}  // namespace gpukit::core
