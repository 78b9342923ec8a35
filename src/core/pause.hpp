// Keeps new work from the driver during a release that waits for all work. A kernel that slipped in
// just before it would hold up the release, and that would hold up every later launch.
#pragma once

#include <atomic>
#include <cstdint>

#include "support/basics.hpp"

namespace gpukit::core {

class Pause : support::Immovable {
 public:
  // For whoever queues work, just before.
  void await_end() {
    if (state_.load(std::memory_order_relaxed) != State::off) [[unlikely]]
      ask_to_end();
  }

  // Returns once work that was on its way has had time to reach the driver.
  void begin();
  // Whether nobody is waiting for it to end.
  [[nodiscard]] bool undisturbed() const { return state_ == State::on; }
  void end() { state_ = State::off; }

 private:
  enum class State : std::uint8_t { off, on, asked_to_end };

  void ask_to_end();

  std::atomic<State> state_{State::off};
};

}  // namespace gpukit::core
