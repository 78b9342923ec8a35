#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace gpukit::support {

// For what threads seldom contend for. It costs half of a mutex, and a thread can hold any number
// of them, where TSan stops the process at 64 mutexes.
class SpinLock {
 public:
  [[nodiscard]] bool try_lock() { return !locked_.exchange(true, std::memory_order_acquire); }
  void lock() {
    if (!try_lock()) [[unlikely]]
      wait();
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  [[gnu::cold, gnu::noinline]] void wait() {
    for (int tries = 0; tries < 100; ++tries) {
      if (try_lock()) return;
      std::this_thread::yield();
    }
    while (!try_lock()) std::this_thread::sleep_for(std::chrono::microseconds{100});
  }

  std::atomic<bool> locked_{false};
};

}  // namespace gpukit::support
