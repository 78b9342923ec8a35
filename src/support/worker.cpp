#include "support/worker.hpp"

#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::support {

void Worker::post(std::function<void()> task) {
  const std::scoped_lock lock{mutex_};
  if (!started_) start();
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

void Worker::start() {
  at_shutdown([this] {
    const std::scoped_lock lock{mutex_};
    changed_.notify_one();
  });
  start_thread(name_, [this] { run(); });
  started_ = true;
}

void Worker::run() {
  while (true) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return !tasks_.empty() || process_has_ended(); });
    if (process_has_ended()) return;
    const auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    attempt("finish a background task", task);
  }
}

}  // namespace gpukit::support
