#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace gpukit::support {

// A mutex of one word, whose uncontended way is inline. A thread can hold any number of them,
// where TSan stops the process at 64 of std::mutex.
class LightMutex {
 public:
  [[nodiscard]] bool try_lock() {
    int expected = vacant;
    return state_.compare_exchange_strong(expected, held, std::memory_order_acquire);
  }
  void lock() {
    if (!try_lock()) [[unlikely]]
      wait();
  }
  void unlock() {
    if (state_.exchange(vacant, std::memory_order_release) == awaited) [[unlikely]]
      syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  static constexpr int vacant = 0;
  static constexpr int held = 1;
  static constexpr int awaited = 2;

  [[gnu::cold, gnu::noinline]] void wait() {
    while (state_.exchange(awaited, std::memory_order_acquire) != vacant)
      syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, awaited, nullptr);
  }

  std::atomic<int> state_{vacant};
};

}  // namespace gpukit::support
