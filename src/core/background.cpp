#include "core/background.hpp"

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "support/basics.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/worker.hpp"

namespace gpukit::core::background {
namespace {

constexpr std::chrono::milliseconds period{4};

struct Threads {
  support::Worker housekeeper{"gpukit-upkeep"};
  support::Worker releaser{"gpukit-release"};
  support::Worker caller{"gpukit-callback"};

  std::mutex mutex;
  std::vector<std::function<bool()>> steps;
  bool repeating = false;
};

// Steps stay in the immortal list, so that an exit destroys nothing that they hold.
bool run_steps(Threads& threads) {
  std::unique_lock lock{threads.mutex};
  for (std::size_t i = 0; i < threads.steps.size() && !support::process_has_ended(); ++i) {
    auto step = std::exchange(threads.steps[i], nullptr);
    lock.unlock();
    bool again = true;
    support::attempt("tidy up", [&] { again = step(); });
    if (!again) step = nullptr;
    lock.lock();
    threads.steps[i] = std::move(step);
  }
  std::erase(threads.steps, nullptr);
  threads.repeating = !threads.steps.empty();
  return threads.repeating;
}

void keep_house() {
  do {
    std::this_thread::sleep_for(period);
  } while (!support::process_has_ended() && run_steps(support::immortal<Threads>()));
}

}  // namespace

void repeat(std::function<bool()> step) {
  auto& threads = support::immortal<Threads>();
  const std::scoped_lock lock{threads.mutex};
  threads.steps.push_back(std::move(step));
  if (!threads.repeating) threads.housekeeper.post(keep_house);
  threads.repeating = true;
}

void release(std::function<void()> task) {
  support::immortal<Threads>().releaser.post(std::move(task));
}

void call_back(std::function<void()> task) {
  support::immortal<Threads>().caller.post(std::move(task));
}

}  // namespace gpukit::core::background
