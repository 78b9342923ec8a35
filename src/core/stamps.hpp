#pragma once

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "core/timeline.hpp"

namespace gpukit::core {

// The last use of something on each timeline that used it.
class Stamps {
 public:
  void add(Timeline& timeline, Epoch epoch);
  void add(const Stamps& others);

  [[nodiscard]] bool empty() const { return stamps_.empty(); }

  // By what is known already. Uses on `but` do not count: later work there runs after them anyway.
  [[nodiscard]] bool passed(const Timeline* but = nullptr) const {
    return std::ranges::all_of(stamps_, [but](const Stamp& stamp) {
      return stamp.timeline.get() == but || stamp.timeline->passed(stamp.epoch);
    });
  }

  // Brings what is known up to date, without blocking.
  bool poll() const noexcept;
  // Blocks. Returns false if a capture keeps one from being waited for; throws a fault.
  [[nodiscard]] bool wait() const;
  // As wait(), but it is the timeline's next work that waits.
  [[nodiscard]] bool precede(Timeline& later) const;
  // As wait(), for a release: a fault ends the work as well as anything.
  void wait_quietly() const noexcept;

 private:
  struct Stamp {
    std::shared_ptr<Timeline> timeline;
    Epoch epoch;
  };

  boost::container::small_vector<Stamp, 2> stamps_;
};

// Every stream of a context that still has work, or could get some.
class Timelines {
 public:
  void add(std::shared_ptr<Timeline> timeline);
  [[nodiscard]] std::vector<std::shared_ptr<Timeline>> all() const;

  // Covers all the work queued so far.
  [[nodiscard]] Stamps horizon() const;
  [[nodiscard]] bool idle() const;

  // Forgets the closed ones that have finished. Returns whether a closed one is left.
  bool sweep();

 private:
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Timeline>> timelines_;
};

}  // namespace gpukit::core
