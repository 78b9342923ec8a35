#include "core/callbacks.hpp"

#include "core/background.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::core {

void Callbacks::add(backend::Queue& queue, Callback callback) {
  const std::scoped_lock lock{mutex_};
  const auto notify = [self = shared_from_this(),
                       count = run_ + waiting_.size() + 1](const std::exception_ptr& failure) {
    support::attempt("queue a callback", [&] {
      background::call_back([self, count, failure] { self->run_up_to(count, failure); });
    });
  };
  waiting_.push_back(std::move(callback));
  try {
    queue.notify(notify);
  } catch (...) {
    if (!is_fault(std::current_exception())) {
      waiting_.pop_back();
      throw;
    }
    notify(std::current_exception());
  }
}

void Callbacks::run_up_to(std::uint64_t count, const std::exception_ptr& failure) {
  const std::exception_ptr explained = failure ? faults_->explain(failure) : nullptr;
  while (!support::process_has_ended()) {
    std::unique_lock lock{mutex_};
    if (run_ >= count) return;
    const Callback callback = std::move(waiting_.front());
    waiting_.pop_front();
    ++run_;
    lock.unlock();
    support::attempt("run a callback", [&] { callback(explained); });
  }
}

}  // namespace gpukit::core
