#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <vector>

#include "support/worker.hpp"

namespace gpukit::support {

// Calls steps again and again on one thread, which sleeps while there are none. It must never be
// destroyed: hold it in an immortal().
class Repeater : Immovable {
 public:
  Repeater(const char* name, std::chrono::microseconds period) : worker_(name), period_(period) {}

  // Calls `step` after each period, until it returns false. One that blocks delays the others.
  void add(std::function<bool()> step);

 private:
  void run();
  bool run_steps();

  Worker worker_;
  std::chrono::microseconds period_;
  std::mutex mutex_;
  std::vector<std::function<bool()>> steps_;
  bool running_ = false;
};

}  // namespace gpukit::support
