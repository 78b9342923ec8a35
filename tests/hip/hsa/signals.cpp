// Signals. One condition variable serves all who wait for any.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "hsa.hpp"
#include "support/basics.hpp"

using gpukit::support::immortal;
using hsa::ok;

namespace {

struct Changes {
  std::mutex mutex;
  std::condition_variable happened;
};

std::atomic_ref<hsa_signal_value_t> value_of(hsa_signal_t signal) {
  return std::atomic_ref{
      const_cast<hsa_signal_value_t&>(hsa::object_of<amd_signal_t>(signal).value)};
}

// They run on one thread, as in ROCm.
class Handlers {
 public:
  struct Handler {
    hsa_signal_t signal;
    hsa_signal_condition_t condition;
    hsa_signal_value_t operand;
    hsa_amd_signal_handler function;
    void* data;
  };

  Handlers() {
    std::thread{[this] {
      while (true) run_next();
    }}.detach();
  }

  void add(const Handler& handler) {
    {
      const std::scoped_lock lock{immortal<Changes>().mutex};
      waiting_.push_back(handler);
    }
    hsa::notify();
  }

 private:
  void run_next() {
    Handler due{};
    hsa_signal_value_t value = 0;
    hsa::wait_until([&] {
      const auto found = std::ranges::find_if(waiting_, [&](const Handler& each) {
        return hsa::holds(each.condition, value = value_of(each.signal), each.operand);
      });
      if (found == waiting_.end()) return false;
      due = *found;
      waiting_.erase(found);
      return true;
    });
    if (due.function(value, due.data)) add(due);
  }

  std::list<Handler> waiting_;  // under the mutex of Changes
};

}  // namespace

std::uint64_t hsa::nanoseconds() {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count());
}

bool hsa::holds(hsa_signal_condition_t condition, hsa_signal_value_t value,
                hsa_signal_value_t operand) {
  if (condition == HSA_SIGNAL_CONDITION_EQ) return value == operand;
  if (condition == HSA_SIGNAL_CONDITION_NE) return value != operand;
  return (value < operand) == (condition == HSA_SIGNAL_CONDITION_LT);
}

void hsa::wait_until(const std::function<bool()>& condition) {
  std::unique_lock lock{immortal<Changes>().mutex};
  immortal<Changes>().happened.wait(lock, condition);
}

void hsa::notify() {
  {
    const std::scoped_lock lock{immortal<Changes>().mutex};
  }
  immortal<Changes>().happened.notify_all();
}

void hsa::wait_for_zero(std::span<const hsa_signal_t> signals) {
  for (const hsa_signal_t signal : signals) {
    if (signal.handle != 0) wait_until([&] { return value_of(signal) <= 0; });
  }
}

void hsa::complete(hsa_signal_t signal, std::uint64_t start) {
  if (signal.handle == 0) return;
  object_of<amd_signal_t>(signal).start_ts = start;
  object_of<amd_signal_t>(signal).end_ts = nanoseconds();
  hsa_signal_subtract_relaxed(signal, 1);
}

hsa_status_t hsa_signal_create(hsa_signal_value_t initial_value, std::uint32_t /*num_consumers*/,
                               const hsa_agent_t* /*consumers*/, hsa_signal_t* signal) {
  *signal = hsa::handle_of<hsa_signal_t>(new amd_signal_t{});
  value_of(*signal) = initial_value;
  return ok;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial_value, std::uint32_t num_consumers,
                                   const hsa_agent_t* consumers, std::uint64_t /*attributes*/,
                                   hsa_signal_t* signal) {
  return hsa_signal_create(initial_value, num_consumers, consumers, signal);
}

// ROCm keeps a signal for as long as a queue or a handler still waits for it. So does this.
hsa_status_t hsa_signal_destroy(hsa_signal_t /*signal*/) {
  return ok;
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal) {
  return value_of(signal);
}

void hsa_signal_silent_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  value_of(signal) = value;
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  value_of(signal) = value;
  hsa::notify();
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_store_relaxed(signal, value);
}

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  value_of(signal) += value;
  hsa::notify();
}

void hsa_signal_subtract_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_add_relaxed(signal, -value);
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                             hsa_signal_value_t compare_value,
                                             std::uint64_t timeout_hint,
                                             hsa_wait_state_t /*wait_state_hint*/) {
  constexpr std::uint64_t an_hour = 3'600'000'000'000;
  hsa_signal_value_t value = 0;
  std::unique_lock lock{immortal<Changes>().mutex};
  immortal<Changes>().happened.wait_for(
      lock, std::chrono::nanoseconds{std::min(timeout_hint, an_hour)},
      [&] { return hsa::holds(condition, value = value_of(signal), compare_value); });
  return value;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t cond,
                                          hsa_signal_value_t value, hsa_amd_signal_handler handler,
                                          void* arg) {
  immortal<Handlers>().add({signal, cond, value, handler, arg});
  return ok;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t /*agent*/, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t* time) {
  *time = {hsa::object_of<amd_signal_t>(signal).start_ts,
           hsa::object_of<amd_signal_t>(signal).end_ts};
  return ok;
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t* time) {
  *time = {hsa::object_of<amd_signal_t>(signal).start_ts,
           hsa::object_of<amd_signal_t>(signal).end_ts};
  return ok;
}
