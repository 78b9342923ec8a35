#include "backend/opencl/first_launches.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "support/basics.hpp"

namespace gpukit::backend::opencl {
namespace {

// The launch may never end.
constexpr std::chrono::seconds exit_patience{2};

constinit std::atomic<int> unfinished_launches{0};

void await_first_launches() {
  static const auto deadline = std::chrono::steady_clock::now() + exit_patience;
  while (unfinished_launches > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

}  // namespace

void hold_exit_for(const EventRef& launch) {
  static std::once_flag hooked;
  std::call_once(hooked, support::at_shutdown, await_first_launches);
  hold_exit_early();
  const auto on_end = [](cl_event, cl_int, void*) { --unfinished_launches; };
  ++unfinished_launches;
  if (cl().SetEventCallback(launch.get(), CL_COMPLETE, on_end, nullptr) != CL_SUCCESS) {
    --unfinished_launches;
  }
}

void hold_exit_early() {
  if (gettid() != getpid()) return;
  thread_local const support::Finally at_exit{[] {
    if (!support::process_has_ended()) await_first_launches();
  }};
}

}  // namespace gpukit::backend::opencl
