#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "support/basics.hpp"

namespace gpukit::support {

// Runs tasks in order on one thread, from the first task until shutdown. It must never be
// destroyed: hold it in an immortal().
class Worker : Immovable {
 public:
  explicit Worker(const char* name) : name_(name) {}

  void post(std::function<void()> task);

 private:
  void start();
  void run();

  const char* name_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool started_ = false;
};

}  // namespace gpukit::support
