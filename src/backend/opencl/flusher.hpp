// Without a flush, a driver may hold queued work back for good. But on NVIDIA's, a flush costs a
// third of a launch, so launches in quick succession share one.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "backend/opencl/api.hpp"
#include "support/basics.hpp"

namespace gpukit::backend::opencl {

class Flusher : public std::enable_shared_from_this<Flusher>, support::Immovable {
 public:
  explicit Flusher(QueueRef queue) : queue_(std::move(queue)) {}

  // Flushes now. It goes with a wait, after which the device may well be idle, so the next launch
  // is not held back either.
  cl_int flush();

  // Flushes now, unless a launch has just done so. Then a later launch or a thread does it.
  cl_int flush_soon();

 private:
  using Clock = std::chrono::steady_clock;

  cl_int flush_until(Clock::time_point due);
  void watch();
  bool stop_watching();

  QueueRef queue_;
  std::atomic<Clock::time_point> due_{};  // until then, launches are held
  std::atomic<unsigned> held_ = 0;
  std::atomic<bool> watched_ = false;
};

}  // namespace gpukit::backend::opencl
