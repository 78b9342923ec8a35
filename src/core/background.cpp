#include "core/background.hpp"

#include <chrono>
#include <utility>

#include "support/basics.hpp"
#include "support/repeater.hpp"
#include "support/worker.hpp"

namespace gpukit::core::background {
namespace {

struct Threads {
  support::Repeater housekeeper{"gpukit-upkeep", std::chrono::milliseconds{4}};
  support::Worker releaser{"gpukit-release"};
  support::Worker caller{"gpukit-callback"};
};

}  // namespace

void repeat(std::function<bool()> step) {
  support::immortal<Threads>().housekeeper.add(std::move(step));
}

void release(std::function<void()> task) {
  support::immortal<Threads>().releaser.post(std::move(task));
}

void call_back(std::function<void()> task) {
  support::immortal<Threads>().caller.post(std::move(task));
}

}  // namespace gpukit::core::background
