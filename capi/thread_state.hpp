#pragma once

#include <gpukit/status.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

namespace gpukit::capi {

// What the API keeps for each thread. States are never freed, only passed on to later threads, so
// that any thread can read the pins of all, and so that exit handlers can still call in.
struct alignas(64) ThreadState {
  std::atomic<std::size_t> pin_count{0};
  std::atomic<bool> pin_awaited{false};  // then it calls announce_unpin() at the end of its call
  // The handles that the thread's call is using. A launch puts other pointers among them.
  std::array<std::atomic<std::uint64_t>, 32> pins{};

  std::array<std::uint32_t, 8> spare_slots{};
  std::size_t spare_slot_count = 0;

  gpukit_status error_status = GPUKIT_OK;
  std::int64_t error_native_code = 0;
  std::string error_message;

  std::atomic<bool> taken{true};
  ThreadState* next = nullptr;

  // For its own thread.
  [[nodiscard]] std::size_t own_pins() const { return pin_count.load(std::memory_order_relaxed); }
  void pin(std::size_t place, std::uint64_t handle) {
    pins[place].store(handle, std::memory_order_release);
    pin_count = place + 1;
  }
};

namespace detail {
extern constinit thread_local ThreadState* thread_state;
ThreadState& take_thread_state();
}  // namespace detail

inline ThreadState& this_thread() {
  ThreadState* state = detail::thread_state;
  return state != nullptr ? *state : detail::take_thread_state();
}

bool is_pinned_by_any_thread(std::uint64_t handle);
// Returns false at once if it is this thread that has pinned it.
bool wait_until_unpinned(std::uint64_t handle);
[[gnu::cold]] void announce_unpin(ThreadState& thread);

}  // namespace gpukit::capi
