#pragma once

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <memory>

#include "core/lifetime/timeline.hpp"

namespace gpukit::core {

struct Stamp {
  std::shared_ptr<Timeline> timeline;
  Epoch epoch;

  [[nodiscard]] bool passed() const { return timeline->passed(epoch); }
};

// The last use of something on each timeline that used it.
class Stamps {
 public:
  Stamps() = default;
  Stamps(const Stamps&) = default;
  // An allocation moves several empty ones, for which small_vector has no short way.
  Stamps(Stamps&& other) noexcept {
    if (!other.empty()) stamps_ = std::move(other.stamps_);
  }
  Stamps& operator=(const Stamps&) = default;
  Stamps& operator=(Stamps&&) noexcept = default;
  ~Stamps() = default;

  void add(Timeline& timeline, Epoch epoch);
  void add(const Stamps& others);
  // Quicker than add(), but a timeline may then be listed twice.
  void append(Stamp stamp) { stamps_.push_back(std::move(stamp)); }
  void drop_passed();

  [[nodiscard]] bool empty() const { return stamps_.empty(); }
  [[nodiscard]] std::size_t size() const { return stamps_.size(); }
  [[nodiscard]] auto begin() const { return stamps_.begin(); }
  [[nodiscard]] auto end() const { return stamps_.end(); }
  [[nodiscard]] const Stamp& back() const { return stamps_.back(); }
  void pop_back() { stamps_.pop_back(); }

  // Whether all have passed. It does not block.
  bool poll() const noexcept;
  // Blocks, and throws a fault.
  void wait() const;
  // As wait(), for a release: a fault ends the work as well as anything.
  void wait_quietly() const noexcept;

 private:
  boost::container::small_vector<Stamp, 2> stamps_;
};

}  // namespace gpukit::core
