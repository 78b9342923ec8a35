#include "core/stamps.hpp"

#include "support/log.hpp"

namespace gpukit::core {

void Stamps::add(Timeline& timeline, Epoch epoch) {
  for (Stamp& stamp : stamps_) {
    if (stamp.timeline.get() != &timeline) continue;
    stamp.epoch = std::max(stamp.epoch, epoch);
    return;
  }
  // Or a long-lived buffer would collect every stream that ever used it.
  const auto has_passed = [](const Stamp& stamp) { return stamp.timeline->passed(stamp.epoch); };
  stamps_.erase(std::remove_if(stamps_.begin(), stamps_.end(), has_passed), stamps_.end());
  stamps_.push_back({timeline.shared_from_this(), epoch});
}

void Stamps::add(const Stamps& others) {
  for (const Stamp& stamp : others.stamps_) add(*stamp.timeline, stamp.epoch);
}

bool Stamps::poll() const noexcept {
  bool all = true;
  for (const Stamp& stamp : stamps_) all = stamp.timeline->poll(stamp.epoch) && all;
  return all;
}

bool Stamps::wait() const {
  // Fence all before waiting for one, so that work queued in the meantime is not waited for.
  if (stamps_.size() > 1) poll();
  return std::ranges::all_of(stamps_,
                             [](const Stamp& stamp) { return stamp.timeline->wait(stamp.epoch); });
}

bool Stamps::precede(Timeline& later) const {
  return std::ranges::all_of(
      stamps_, [&](const Stamp& stamp) { return stamp.timeline->precede(stamp.epoch, later); });
}

void Stamps::wait_quietly() const noexcept {
  poll();
  for (const Stamp& stamp : stamps_) {
    support::attempt("wait for a stream", [&] { stamp.timeline->wait(stamp.epoch); });
  }
}

void Timelines::add(std::shared_ptr<Timeline> timeline) {
  const std::scoped_lock lock{mutex_};
  timelines_.push_back(std::move(timeline));
}

std::vector<std::shared_ptr<Timeline>> Timelines::all() const {
  const std::scoped_lock lock{mutex_};
  return timelines_;
}

Stamps Timelines::horizon() const {
  Stamps stamps;
  for (const auto& timeline : all()) stamps.add(*timeline, timeline->horizon());
  return stamps;
}

bool Timelines::idle() const {
  return std::ranges::all_of(all(), [](const auto& timeline) { return timeline->idle(); });
}

bool Timelines::sweep() {
  bool closed_left = false;
  for (const auto& timeline : all()) {
    if (timeline->try_finish()) {
      const std::scoped_lock lock{mutex_};
      std::erase(timelines_, timeline);
    } else {
      closed_left = closed_left || timeline->closed();
    }
  }
  return closed_left;
}

}  // namespace gpukit::core
