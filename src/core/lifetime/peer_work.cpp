#include "core/lifetime/peer_work.hpp"

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <thread>

#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::core {
namespace {

using PeerClock = PeerWork::Clock;

constexpr PeerClock::duration least_patience = std::chrono::milliseconds{100};
constexpr PeerClock::duration most_patience = std::chrono::seconds{10};
constexpr std::chrono::microseconds peer_nap{200};
constexpr std::chrono::seconds longest_gap{1};  // between two looks for a stall

struct AllPeerWork {
  std::mutex mutex;
  std::condition_variable pause_ended;
  std::vector<std::weak_ptr<PeerWork>> list;
  PeerClock::duration brief_patience = least_patience;
  // After a wait in vain, the next ones of its kind are left out until then.
  PeerClock::time_point next_brief_wait;
  PeerClock::time_point next_full_wait;
};

std::vector<std::shared_ptr<PeerWork>> pending_peer_work() {
  std::vector<std::shared_ptr<PeerWork>> pending;
  auto& all = support::immortal<AllPeerWork>();
  std::unique_lock lock{all.mutex};
  pending.reserve(all.list.size());
  for (const auto& weak : all.list) pending.push_back(weak.lock());
  lock.unlock();
  // A call notes its work before it ends, so they are asked in this order.
  std::erase_if(pending,
                [](const auto& one) { return !one || (!one->in_call() && !one->is_queued()); });
  return pending;
}

void end_pause(std::atomic<int>& pauses) {
  auto& all = support::immortal<AllPeerWork>();
  const std::scoped_lock lock{all.mutex};
  if (--pauses == 0) all.pause_ended.notify_all();
}

bool peer_work_has_ended() {
  for (const auto& work : pending_peer_work()) work->poll();
  return pending_peer_work().empty();
}

// It stays well within every timeout, so that its own wait makes no communicator fail.
bool wait_for_peers(Patience patience, const std::function<bool()>& done) {
  if (done()) return true;
  auto& all = support::immortal<AllPeerWork>();
  const bool brief = patience == Patience::brief;
  PeerClock::time_point& next_wait = brief ? all.next_brief_wait : all.next_full_wait;
  const auto start = PeerClock::now();
  std::unique_lock lock{all.mutex};
  if (patience == Patience::none || start < next_wait) return false;
  auto limit = brief ? all.brief_patience : most_patience;
  lock.unlock();
  for (const auto& work : pending_peer_work()) limit = std::min(limit, work->timeout() / 4);

  while (PeerClock::now() - start < limit && !support::process_has_ended()) {
    std::this_thread::sleep_for(peer_nap);
    if (done()) return true;
  }
  lock.lock();
  next_wait = PeerClock::now() + (brief ? 4 * limit : least_patience);
  if (brief) all.brief_patience = std::min(2 * all.brief_patience, most_patience);
  return false;
}

}  // namespace

std::shared_ptr<PeerWork> PeerWork::create() {
  auto work = std::make_shared<PeerWork>();
  auto& all = support::immortal<AllPeerWork>();
  const std::scoped_lock lock{all.mutex};
  std::erase_if(all.list, [](const auto& weak) { return weak.expired(); });
  all.list.push_back(work);
  return work;
}

PeerClock::duration PeerWork::timeout() const {
  return std::chrono::nanoseconds{std::min<std::uint64_t>(timeout_ns, INT64_MAX)};
}

// The release may be waiting for a kernel that waits for this thread, so not for ever.
void PeerWork::wait_for_releases() {
  const auto end = Clock::now() + std::min(most_patience, timeout() / 4);
  ++waiting_calls;
  const support::Finally done{[] { --waiting_calls; }};
  auto& all = support::immortal<AllPeerWork>();
  std::unique_lock lock{all.mutex};
  while (pauses.load() != 0 && Clock::now() < end) {
    ++ended_;
    all.pause_ended.wait_until(lock, end);
    ++begun_;
  }
}

void PeerWork::note(Timeline& timeline, Epoch epoch) {
  const std::scoped_lock lock{mutex_};
  const auto use =
      std::ranges::find(uses_, &timeline, [](const Use& one) { return one.stamp.timeline.get(); });
  if (use != uses_.end()) {
    use->stamp.epoch = std::max(use->stamp.epoch, epoch);
  } else {
    uses_.push_back({{timeline.shared_from_this(), epoch}, timeline.last_passed(), Clock::now()});
  }
}

bool PeerWork::is_queued() {
  const std::scoped_lock lock{mutex_};
  std::erase_if(uses_, [](const Use& use) { return use.stamp.passed(); });
  return !uses_.empty();
}

PeerWork::Stall PeerWork::find_stall() {
  const auto now = Clock::now();
  const std::scoped_lock lock{mutex_};
  // After a stop of the process, as in a debugger, the work may have ended unseen.
  const bool was_stopped = now - std::exchange(last_look_, now) > longest_gap;
  const std::uint64_t ended = ended_;
  const std::uint64_t call = ended != begun_ ? ended : UINT64_MAX;
  if (std::exchange(stalled_call_, call) != call || call == UINT64_MAX || was_stopped)
    call_since_ = now;
  if (now - call_since_ > timeout()) return Stall::call;
  for (Use& use : uses_) {
    const Epoch passed = use.stamp.timeline->last_passed();
    if (std::exchange(use.passed, passed) != passed || was_stopped) use.since = now;
    if (passed < use.stamp.epoch && now - use.since > timeout()) return Stall::stream;
  }
  return Stall::none;
}

void PeerWork::poll() {
  std::unique_lock lock{mutex_};
  const std::vector<Use> uses = uses_;
  lock.unlock();
  for (const Use& use : uses) {
    Timeline& timeline = *use.stamp.timeline;
    if (timeline.poll(use.stamp.epoch) || Clock::now() - use.since < timeout() / 2) continue;
    // An open batch, or another library's capture, can keep the fence from the queue.
    timeline.flush();
    bool captured = false;
    support::attempt("query a stream",
                     [&] { captured = timeline.shared() && timeline.capture_id() != 0; });
    if (!captured) continue;
    const std::scoped_lock again{mutex_};
    for (Use& own : uses_) {
      if (own.stamp.timeline == use.stamp.timeline) own.since = Clock::now();
    }
  }
}

PeerPause::PeerPause(Patience patience) : holds_(wait_for_peers(patience, try_to_begin)) {}

PeerPause::~PeerPause() {
  if (holds_) end_pause(PeerWork::pauses);
}

// A call has either been counted by the second look, or will see the pause.
bool PeerPause::try_to_begin() {
  if (!peer_work_has_ended()) return false;
  ++PeerWork::pauses;
  bool quiet = false;
  const support::Finally undo{[&] {
    if (!quiet) end_pause(PeerWork::pauses);
  }};
  if (!pending_peer_work().empty()) return false;
  auto& all = support::immortal<AllPeerWork>();
  const std::scoped_lock lock{all.mutex};
  all.brief_patience = least_patience;
  quiet = true;
  return true;
}

void wait_unless_peers_are_late(const Stamps& stamps, Patience patience) {
  // The poll puts their fences ahead of any such work that comes later.
  if (wait_for_peers(patience, [&] { return stamps.poll() || peer_work_has_ended(); }))
    stamps.wait_quietly();
}

}  // namespace gpukit::core
