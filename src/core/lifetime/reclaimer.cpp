#include "core/lifetime/reclaimer.hpp"

#include <algorithm>
#include <cerrno>

#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::core {
namespace {

using namespace std::chrono_literals;

constexpr auto collect_interval = 4ms;
constexpr auto tidy_interval = 10ms;

// Longer than an idle device takes to pass a fence.
constexpr auto probe_time = 200us;

// Nothing tells whether another library is running a kernel, but after this long it is unlikely
// that the program is in the middle of a step.
constexpr auto long_quiet = 1s;

constexpr std::size_t timelines_per_allocation = 4;
constexpr std::ptrdiff_t most_searched_in_backlog = 256;

struct EveryReclaimer {
  std::mutex mutex;
  std::vector<std::weak_ptr<Reclaimer>> list;
};

}  // namespace

std::shared_ptr<Reclaimer> Reclaimer::create(const Device& device,
                                             std::shared_ptr<backend::Context> native) {
  // Now, since a destroy can tell nobody that it found no thread.
  support::attempt("start a thread", [] { support::thread_pool().start(); });
  auto reclaimer = std::make_shared<Reclaimer>(device, std::move(native));
  auto& every = support::immortal<EveryReclaimer>();
  const std::scoped_lock lock{every.mutex};
  std::erase_if(every.list, [](const auto& weak) { return weak.expired(); });
  every.list.push_back(reclaimer);
  return reclaimer;
}

std::vector<std::shared_ptr<Reclaimer>> Reclaimer::all() {
  std::vector<std::shared_ptr<Reclaimer>> all;
  auto& every = support::immortal<EveryReclaimer>();
  const std::scoped_lock lock{every.mutex};
  all.reserve(every.list.size());
  for (const auto& weak : every.list) all.push_back(weak.lock());
  std::erase(all, nullptr);
  return all;
}

// A step can block, so a call meanwhile only asks for another. That is withdrawn before a step
// looks, and looked for after the loop has stopped, so it is never lost.
void Reclaimer::start(Loop& loop, support::ThreadPool::Delay first, Again (Reclaimer::*step)()) {
  if (loop.wanted || !support::attempt("start a thread", [] { support::thread_pool().start(); }))
    return;
  loop.wanted = true;
  if (loop.running.exchange(true)) return;
  support::thread_pool().repeat(first, [self = shared_from_this(), &loop, first, step]() -> Again {
    loop.wanted = false;
    Again again = tidy_interval;
    support::attempt("release what was destroyed", [&] { again = std::invoke(step, self); });
    if (again) {
      loop.wanted = true;
      return again;
    }
    loop.running = false;
    return loop.wanted && !loop.running.exchange(true) ? Again{first} : std::nullopt;
  });
}

void Reclaimer::start_tidying() {
  start(tidying_, collect_interval, &Reclaimer::tidy);
}

void Reclaimer::defer(std::unique_ptr<Garbage> garbage, Stamps&& last_uses) {
  last_uses.drop_passed();
  const bool in_use = !last_uses.empty();
  if (!in_use && !garbage->blocks) return;
  {
    const std::scoped_lock lock{mutex_};
    if (garbage->blocks) {
      blocking_bytes_ += garbage->bytes;
      ++blocking_count_;
    }
    for (const Stamp& use : last_uses) {
      Epoch& latest = queues_[use.timeline].latest;
      latest = std::max(latest, use.epoch);
    }
    garbage = file({std::move(garbage), std::move(last_uses), {}});
  }
  in_use ? start(collecting_, collect_interval, &Reclaimer::collect) : tidy_soon();
}

// Puts it where it waits next. Returns it if it can be released.
std::unique_ptr<Garbage> Reclaimer::file(Entry entry) {
  while (!entry.uses.empty()) {
    const Stamp use = entry.uses.back();
    entry.uses.pop_back();
    if (use.passed()) continue;
    auto& entries = queues_[use.timeline].entries;
    entries.emplace_hint(entries.end(), use.epoch, std::move(entry));
    return nullptr;
  }
  if (!entry.garbage->blocks) return std::move(entry.garbage);
  entry.since = Clock::now();
  awaited_count_ += entry.garbage->awaited ? 1 : 0;
  backlog_.push_back(std::move(entry));
  return nullptr;
}

Stamps Reclaimer::latest_uses() const {
  Stamps latest;
  const std::scoped_lock lock{mutex_};
  for (const auto& [timeline, queue] : queues_) latest.append({timeline, queue.latest});
  return latest;
}

void Reclaimer::collect_from(const std::shared_ptr<Timeline>& timeline, Epoch epoch) {
  timeline->poll(epoch);
  std::unique_lock lock{mutex_};
  const auto queue = queues_.find(timeline);
  if (queue == queues_.end()) return;
  auto& entries = queue->second.entries;
  while (!entries.empty() && timeline->passed(entries.begin()->first)) {
    if (support::process_has_ended()) return;
    auto garbage = file(std::move(entries.extract(entries.begin()).mapped()));
    lock.unlock();
    garbage.reset();
    lock.lock();
  }
  if (entries.empty() && timeline->passed(queue->second.latest)) queues_.erase(queue);
  const bool has_backlog = !backlog_.empty();
  lock.unlock();
  if (has_backlog) tidy_soon();
}

Reclaimer::Again Reclaimer::collect() {
  const std::shared_lock open{open_};
  const std::scoped_lock collecting{collecting_mutex_};
  for (const Stamp& use : latest_uses()) collect_from(use.timeline, use.epoch);
  const std::scoped_lock lock{mutex_};
  return queues_.empty() ? Again{} : collect_interval;
}

// It asks only for each queue's first garbage, so that it adds no fence behind later work.
void Reclaimer::collect_some() {
  const std::unique_lock collecting{collecting_mutex_, std::try_to_lock};
  for (std::size_t done = 0; collecting && done < timelines_per_allocation; ++done) {
    std::unique_lock lock{mutex_};
    if (done >= queues_.size()) return;
    auto next = queues_.upper_bound(last_collected_);
    if (next == queues_.end()) next = queues_.begin();
    last_collected_ = next->first;
    const Queue& queue = next->second;
    const Epoch epoch = queue.entries.empty() ? queue.latest : queue.entries.begin()->first;
    lock.unlock();
    collect_from(last_collected_, epoch);
  }
}

void Reclaimer::collect_all(Patience patience) {
  const Stamps uses = latest_uses();
  wait_unless_peers_are_late(uses, patience);
  const std::scoped_lock collecting{collecting_mutex_};
  for (const Stamp& use : uses) collect_from(use.timeline, use.epoch);
}

std::unique_ptr<Garbage> Reclaimer::remove_from_backlog(const std::deque<Entry>::iterator& entry) {
  auto garbage = std::move(entry->garbage);
  backlog_.erase(entry);
  awaited_count_ -= garbage->awaited ? 1 : 0;
  blocking_bytes_ -= garbage->bytes;
  --blocking_count_;
  return garbage;
}

std::unique_ptr<Garbage> Reclaimer::take_back(const std::function<bool(const Garbage&)>& fits) {
  const std::scoped_lock lock{mutex_};
  const auto end = backlog_.rbegin() + std::min(std::ssize(backlog_), most_searched_in_backlog);
  const auto found =
      std::find_if(backlog_.rbegin(), end, [&](const Entry& one) { return fits(*one.garbage); });
  return found != end ? remove_from_backlog(std::prev(found.base())) : nullptr;
}

bool Reclaimer::fills(std::uint64_t part_of_budget) const {
  return blocking_count_ > 0 && (blocking_count_ >= budget_count / part_of_budget ||
                                 blocking_bytes_ >= budget_bytes / part_of_budget);
}

// Releases from the backlog's oldest on. The gate is closed.
void Reclaimer::release_while(const std::function<bool(const Entry&)>& wanted) {
  while (!support::process_has_ended()) {
    std::unique_ptr<Garbage> garbage;  // released after the lock below
    const std::scoped_lock lock{mutex_};
    if (backlog_.empty() || !wanted(backlog_.front())) return;
    garbage = remove_from_backlog(backlog_.begin());
  }
}

void Reclaimer::make_room() {
  if (!fills(1)) return;
  collect_all();  // the first release would wait for this work anyway
  const PeerPause pause{Patience::brief};
  const std::scoped_lock releasing{releasing_mutex_};
  if (!pause || !fills(1)) return;
  const Timelines::ClosedGate gate{timelines_};
  release_while([this](const Entry&) { return fills(2); });
}

void Reclaimer::release_backlog(Patience patience) {
  const PeerPause pause{blocking_count_ != 0 ? patience : Patience::none};
  const std::scoped_lock releasing{releasing_mutex_};
  if (!pause || blocking_count_ == 0) return;
  const Timelines::ClosedGate gate{timelines_};
  release_while([](const Entry&) { return true; });
}

void Reclaimer::reclaim() {
  collect_all(Patience::full);
  release_unused();
}

void Reclaimer::release_unused() {
  if (cache_) cache_->clear();
  release_backlog(Patience::full);
  native_->trim_pool(0);
}

void Reclaimer::reclaim_others(const Reclaimer* but, const Device* device) {
  for (const auto& other : all()) {
    if (other.get() == but || (device != nullptr && &other->device_ != device)) continue;
    const std::shared_lock open{other->open_};
    if (other->native_) support::attempt("trim another context", [&] { other->reclaim(); });
  }
}

bool Reclaimer::reclaim_for(const support::Error& error, Reclaimer* own, int earlier_failures) {
  const bool no_memory = error.status() == GPUKIT_ERROR_OUT_OF_MEMORY;
  const bool no_descriptor = error.native_code() == EMFILE || error.native_code() == ENFILE;
  if ((!no_memory && !no_descriptor) || earlier_failures > (own != nullptr ? 1 : 0)) return false;
  if (own != nullptr && earlier_failures == 0) {
    own->reclaim();
  } else {
    reclaim_others(own, own != nullptr && no_memory ? &own->device_ : nullptr);
  }
  return true;
}

Reclaimer::Again Reclaimer::tidy() {
  std::shared_lock open{open_};
  if (!native_) return {};
  if (closing_) {
    cache_->clear();
    if (!latest_uses().empty() || !events_->empty()) return tidy_interval;
    const PeerPause pause{Patience::none};
    if (!pause) return tidy_interval;
    open.unlock();
    finish();
    return {};
  }
  // A faulted context cannot say what its pool holds, but the rest must go on.
  bool more = false;
  support::attempt("release idle memory", [&] { more = cache_->tidy(); });
  const Again again = release_if_idle();
  return more && !again ? tidy_interval : again;
}

Reclaimer::Again Reclaimer::release_if_idle() {
  const std::scoped_lock releasing{releasing_mutex_};
  const bool probed = std::exchange(probe_is_fresh_, false);
  const Clock::time_point old = Clock::now() - long_quiet;
  std::unique_lock lock{mutex_};
  if (backlog_.empty()) return {};
  const bool has_old = backlog_.front().since <= old;
  const bool urgent = awaited_count_ > 0 || fills(1);
  lock.unlock();
  if (!urgent && !has_old) return tidy_interval;
  const auto quiet = timelines_.quiet_time();
  if (urgent ? !has_old && quiet < tidy_interval : quiet < long_quiet) return tidy_interval;

  // Only a fence shows other libraries' work on a shared queue, and it needs a moment to pass.
  if (!probe_.poll()) return tidy_interval;
  if (!probed) {
    probe_ = {};
    timelines_.add_horizon(probe_);
    probe_.poll();
    probe_is_fresh_ = true;
    return probe_time;
  }
  const PeerPause pause{Patience::none};
  if (!pause) return tidy_interval;
  const Timelines::ClosedGate gate{timelines_};
  if (!std::ranges::all_of(timelines_.active(), &Timeline::idle)) return tidy_interval;
  // At least one goes, or a program that launches often would keep them all.
  bool first = true;
  release_while([&](const Entry& entry) {
    return std::exchange(first, false) ||
           ((urgent || entry.since <= old) && !gate.anyone_waits() && !PeerPause::anyone_waits());
  });
  return tidy_interval;
}

void Reclaimer::close() {
  closing_ = true;
  tidy_soon();
}

void Reclaimer::close_now() {
  events_->wait_for_all();
  latest_uses().wait_quietly();  // its owner may free it next, whatever the other ranks do
  finish();
}

void Reclaimer::finish() {
  std::shared_ptr<backend::Context> last;  // dropped after the lock: that may block
  const std::scoped_lock open{open_};
  if (!native_) return;
  support::attempt("release a context's memory", [this] {
    reclaim();
    const std::scoped_lock releasing{releasing_mutex_};
    release_while([](const Entry&) { return true; });
  });
  last = std::move(native_);
}

}  // namespace gpukit::core
