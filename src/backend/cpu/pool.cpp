#include "backend/cpu/pool.hpp"

#include <algorithm>
#include <cfenv>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "support/environment.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::backend::cpu {

namespace {

struct Job {
  const Grid& grid;
  const std::function<void(std::exception_ptr)>& on_failure;
  std::uint64_t blocks;
  std::uint64_t chunk;  // blocks claimed at a time
  std::atomic<std::uint64_t> next = 0;
  unsigned helpers = 0;
};

class Pool {
 public:
  void run(Job& job) {
    if (job.blocks == 1) return work_on(job);
    std::unique_lock lock{mutex_};
    if (!std::exchange(started_, true)) support::attempt("start a CPU thread", [this] { start(); });
    jobs_.push_back(&job);
    lock.unlock();
    posted_.notify_all();
    work_on(job);
    lock.lock();
    std::erase(jobs_, &job);
    helper_left_.wait(lock, [&] { return job.helpers == 0; });
  }

 private:
  void start() {
    support::at_shutdown([this] {
      const std::scoped_lock lock{mutex_};
      posted_.notify_all();
    });
    for (unsigned i = 1; i < host_threads(); ++i) {
      support::start_thread("gpukit-cpu", [this] { help(); });
    }
  }

  void help() {
    std::unique_lock lock{mutex_};
    while (true) {
      posted_.wait(lock, [this] { return !jobs_.empty() || support::process_has_ended(); });
      if (support::process_has_ended()) return;
      Job& job = **std::ranges::min_element(jobs_, {}, &Job::helpers);
      ++job.helpers;
      lock.unlock();
      work_on(job);
      lock.lock();
      std::erase(jobs_, &job);
      if (--job.helpers == 0) helper_left_.notify_all();
    }
  }

  void work_on(Job& job) {
    // Threads inherit the rounding and denormal modes of whoever started them.
    std::fesetenv(FE_DFL_ENV);
    try {
      BlockRunner& runner = take_runner();
      const support::Finally give_back{[&] {
        const std::scoped_lock lock{mutex_};
        idle_runners_.push_back(&runner);
      }};
      while (!*job.grid.stop && !support::process_has_ended()) {
        const auto first = job.next.fetch_add(job.chunk, std::memory_order_relaxed);
        if (first >= job.blocks) break;
        runner.run(job.grid, first, std::min(first + job.chunk, job.blocks));
      }
    } catch (...) {
      job.on_failure(std::current_exception());
    }
  }

  // Runners are shared, so that stacks grow with the work in progress and not with the streams.
  BlockRunner& take_runner() {
    const std::scoped_lock lock{mutex_};
    if (idle_runners_.empty()) {
      idle_runners_.reserve(runners_.size() + 1);
      return runners_.emplace_back();
    }
    BlockRunner& runner = *idle_runners_.back();
    idle_runners_.pop_back();
    return runner;
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable helper_left_;
  std::vector<Job*> jobs_;
  std::deque<BlockRunner> runners_;
  std::vector<BlockRunner*> idle_runners_;
  bool started_ = false;
};

}  // namespace

unsigned host_threads() {
  static const unsigned count = support::allowed_cpus();
  return count;
}

void run_grid(const Grid& grid, const std::function<void(std::exception_ptr)>& on_failure) {
  const auto blocks = std::uint64_t{grid.blocks[0]} * grid.blocks[1] * grid.blocks[2];
  // Long enough for the prefetcher, and short enough to even out blocks of unequal cost.
  const auto chunk = std::clamp<std::uint64_t>(blocks / host_threads() / 16, 1, 256);
  Job job{grid, on_failure, blocks, chunk};
  support::immortal<Pool>().run(job);
}

}  // namespace gpukit::backend::cpu
