#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "backend/queue.hpp"
#include "core/faults.hpp"

namespace gpukit::core {

// Told that work has ended: well if `failure` is null.
using Callback = std::function<void(const std::exception_ptr& failure)>;

// One stream's callbacks. They run once each and in order, in whatever order the backend reports.
class Callbacks : public std::enable_shared_from_this<Callbacks> {
 public:
  explicit Callbacks(std::shared_ptr<Faults> faults) : faults_(std::move(faults)) {}

  void add(backend::Queue& queue, Callback callback);

 private:
  void run_up_to(std::uint64_t count, const std::exception_ptr& failure);

  std::shared_ptr<Faults> faults_;
  std::mutex mutex_;
  std::deque<Callback> waiting_;
  std::uint64_t run_ = 0;
};

}  // namespace gpukit::core
