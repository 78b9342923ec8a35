#pragma once

#include <atomic>
#include <thread>

namespace gpukit::support {

// For a few instructions that threads seldom contend for. It costs half of a mutex.
class SpinLock {
 public:
  void lock() {
    while (locked_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      std::this_thread::yield();
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_{false};
};

}  // namespace gpukit::support
