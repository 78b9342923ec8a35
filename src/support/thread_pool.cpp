#include "support/thread_pool.hpp"

#include <algorithm>
#include <cstdint>

#include "support/environment.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::support {
namespace {

constexpr std::chrono::seconds idle_thread_life{10};
constexpr std::size_t spare_threads = 4;  // beyond one for each CPU

}  // namespace

ThreadPool::ThreadPool(const char* name, std::size_t most_threads)
    : name_(name), most_threads_(most_threads), most_helpers_(allowed_cpus() - 1) {
  at_shutdown([this] {
    const Lock lock{mutex_};
    posted_.notify_all();
    timer_.notify_all();
  });
}

void ThreadPool::start() {
  const Lock lock{mutex_};
  if (threads_ == 0) add_thread();
}

void ThreadPool::post(std::function<void()> task) {
  const Lock lock{mutex_};
  tasks_.push_back(std::move(task));
  wake_one();
}

void ThreadPool::repeat(Delay first, Step step) {
  const Lock lock{mutex_};
  const auto added = steps_.emplace(Clock::now() + first, std::move(step));
  if (!timing_) wake_one();
  if (added == steps_.begin()) timer_.notify_one();
}

void ThreadPool::run(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count == 1) return work(0);
  Job job{work, count};
  Lock lock{mutex_};
  open_jobs_.push_back(&job);
  work_on(job, lock);
  job_ended_.wait(lock, [&] { return job.running == 0; });
  if (job.failure) std::rethrow_exception(job.failure);
}

void ThreadPool::add_thread() {
  start_thread(name_, [this] { serve(); });
  ++threads_;
  ++sleeping_;
}

void ThreadPool::wake_one() noexcept {
  if (sleeping_ > 0) return posted_.notify_one();
  if (timing_) return timer_.notify_one();
  try {
    if (threads_ < most_threads_ && !process_has_ended()) add_thread();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next wake tries again
  }
}

// For a thread that is about to be busy. Each helper wakes two more, so all are soon at work.
void ThreadPool::wake_for_the_rest() noexcept {
  if (wants_helper() || !tasks_.empty() || (!steps_.empty() && !timing_)) wake_one();
  if (wants_helper() && helpers_ > 0) wake_one();
}

bool ThreadPool::wants_helper() const {
  return !open_jobs_.empty() && helpers_ < most_helpers_;
}

void ThreadPool::serve() {
  Lock lock{mutex_};
  --sleeping_;
  // A user's callback can also end the thread, which unwinds it.
  const Finally retire{[&] {
    if (!lock) lock.lock();
    --threads_;
    if (threads_ == 0) wake_one();
  }};
  while (!process_has_ended() && (run_next(lock) || sleep(lock))) {
  }
}

// Returns false if there is nothing to do.
bool ThreadPool::run_next(Lock& lock) {
  if (!steps_.empty() && steps_.begin()->first <= Clock::now()) {
    auto step = steps_.extract(steps_.begin());
    wake_for_the_rest();
    lock.unlock();
    std::optional<Delay> again;
    attempt("finish a background task", [&] { again = step.mapped()(); });
    if (!again) step = {};
    lock.lock();
    if (!again) return true;
    step.key() = Clock::now() + *again;
    if (steps_.insert(std::move(step)) == steps_.begin()) timer_.notify_one();
  } else if (!tasks_.empty()) {
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    wake_for_the_rest();
    lock.unlock();
    attempt("finish a background task", std::exchange(task, nullptr));
    lock.lock();
  } else if (wants_helper()) {
    ++helpers_;
    work_on(**std::ranges::min_element(open_jobs_, {}, &Job::running), lock);
    --helpers_;
  } else {
    return false;
  }
  return true;
}

void ThreadPool::work_on(Job& job, Lock& lock) {
  const std::size_t index = job.begun++;
  ++job.running;
  if (job.begun == job.count) std::erase(open_jobs_, &job);
  wake_for_the_rest();
  lock.unlock();
  std::exception_ptr failure;
  try {
    job.work(index);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  std::erase(open_jobs_, &job);
  if (!job.failure) job.failure = failure;
  if (--job.running == 0) job_ended_.notify_all();
}

// Returns false if the thread should end.
bool ThreadPool::sleep(Lock& lock) {
  if (!steps_.empty() && !timing_) {
    timing_ = true;
    timer_.wait_until(lock, Clock::time_point{steps_.begin()->first});
    timing_ = false;
    return true;
  }
  // Sleepers are woken in turn, so with a little steady work none would ever count as idle.
  if (sleeping_ > most_helpers_ + spare_threads) return false;
  ++sleeping_;
  bool idle = false;
  if (threads_ == 1) {
    posted_.wait(lock);
  } else {
    idle = posted_.wait_for(lock, idle_thread_life) == std::cv_status::timeout;
  }
  --sleeping_;
  const bool wanted = !tasks_.empty() || wants_helper() || (!steps_.empty() && !timing_);
  return !idle || wanted || threads_ == 1;
}

ThreadPool& thread_pool() {
  static auto* const pool = new ThreadPool{"gpukit", SIZE_MAX};
  return *pool;
}

ThreadPool& callback_thread() {
  static auto* const pool = new ThreadPool{"gpukit-callback", 1};
  return *pool;
}

}  // namespace gpukit::support
