#include "core/pause.hpp"

#include <chrono>
#include <thread>

namespace gpukit::core {
namespace {

// Many launches' time. To be certain instead, every launch would have to announce itself.
constexpr std::chrono::microseconds settling_time{200};

// The release may be waiting for another library's kernel, or for a lock that the caller holds.
constexpr std::chrono::milliseconds longest_wait{100};

}  // namespace

void Pause::begin() {
  state_ = State::on;
  std::this_thread::sleep_for(settling_time);
}

void Pause::ask_to_end() {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  for (State seen = State::on;; seen = State::on) {
    state_.compare_exchange_strong(seen, State::asked_to_end);
    if (seen == State::off) return;
    if (std::chrono::steady_clock::now() > deadline) return end();
    std::this_thread::yield();
  }
}

}  // namespace gpukit::core
