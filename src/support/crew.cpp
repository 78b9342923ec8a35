#include "support/crew.hpp"

#include "support/process.hpp"

namespace gpukit::support {

void Crew::run(std::size_t hands, const std::function<void(std::size_t)>& work) {
  Job job{&work, hands};
  std::unique_lock lock{mutex_};
  if (hands > 1) {
    grow_to(hands - 1);
    open_jobs_.push_back(&job);
    wanted_.notify_one();
  }
  lend_hand(job, 0, lock);
  open_jobs_.remove(&job);
  finished_.wait(lock, [&] { return job.running == 0; });
  if (job.failure) std::rethrow_exception(job.failure);
}

void Crew::grow_to(std::size_t threads) {
  if (threads_ == 0) {
    at_shutdown([this] {
      const std::scoped_lock lock{mutex_};
      wanted_.notify_all();
    });
  }
  for (; threads_ < threads; ++threads_) start_thread("gpukit-crew", [this] { serve(); });
}

void Crew::serve() {
  std::unique_lock lock{mutex_};
  while (true) {
    wanted_.wait(lock, [this] { return !open_jobs_.empty() || process_has_ended(); });
    if (process_has_ended()) return;
    Job& job = *open_jobs_.front();
    const std::size_t hand = job.begun++;
    if (job.begun == job.hands) open_jobs_.pop_front();
    // Each wakes two more, so that the caller pays for one wake-up and all are soon at work.
    for (int i = 0; i < 2 && !open_jobs_.empty(); ++i) wanted_.notify_one();
    lend_hand(job, hand, lock);
    if (job.running == 0) finished_.notify_all();
  }
}

void Crew::lend_hand(Job& job, std::size_t hand, std::unique_lock<std::mutex>& lock) {
  ++job.running;
  lock.unlock();
  std::exception_ptr failure;
  try {
    (*job.work)(hand);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (!job.failure) job.failure = failure;
  --job.running;
}

}  // namespace gpukit::support
