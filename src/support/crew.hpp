#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <list>
#include <mutex>

#include "support/basics.hpp"

namespace gpukit::support {

// Threads that lend a hand with a caller's work. They start when first needed and stay until
// shutdown, so it must never be destroyed: hold it in an immortal().
class Crew : Immovable {
 public:
  // Calls `work(0)` here, and `work(1)` to `work(hands - 1)` on the crew, as far as they can begin
  // before `work(0)` returns. So the calls must share the work out among themselves. Throws the
  // first failure once all have returned.
  void run(std::size_t hands, const std::function<void(std::size_t)>& work);

 private:
  struct Job {
    const std::function<void(std::size_t)>* work;
    std::size_t hands;
    std::size_t begun = 1;
    std::size_t running = 0;
    std::exception_ptr failure = nullptr;
  };

  void grow_to(std::size_t threads);
  void serve();
  static void lend_hand(Job& job, std::size_t hand, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable finished_;
  std::list<Job*> open_jobs_;
  std::size_t threads_ = 0;
};

}  // namespace gpukit::support
