#include "support/repeater.hpp"

#include <thread>
#include <utility>

#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::support {

void Repeater::add(std::function<bool()> step) {
  const std::scoped_lock lock{mutex_};
  if (!running_) worker_.post([this] { run(); });
  running_ = true;
  steps_.push_back(std::move(step));
}

void Repeater::run() {
  do {
    std::this_thread::sleep_for(period_);
  } while (!process_has_ended() && run_steps());
}

// Steps stay in the immortal list, so that an exit destroys nothing that they hold.
bool Repeater::run_steps() {
  std::unique_lock lock{mutex_};
  for (std::size_t i = 0; i < steps_.size() && !process_has_ended(); ++i) {
    auto step = std::exchange(steps_[i], nullptr);
    lock.unlock();
    bool again = true;
    attempt("tidy up", [&] { again = step(); });
    if (!again) step = nullptr;
    lock.lock();
    steps_[i] = std::move(step);
  }
  std::erase(steps_, nullptr);
  running_ = !steps_.empty();
  return running_;
}

}  // namespace gpukit::support
