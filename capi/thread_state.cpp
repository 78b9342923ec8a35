#include "capi/thread_state.hpp"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "support/basics.hpp"

namespace gpukit::capi {

constinit thread_local ThreadState* detail::thread_state = nullptr;

namespace {

constinit std::atomic<ThreadState*> all_states{nullptr};

void give_back(void* raw) {
  auto* state = static_cast<ThreadState*>(raw);
  state->error_status = GPUKIT_OK;
  state->error_native_code = 0;
  state->error_message.clear();
  detail::thread_state = nullptr;
  state->taken = false;
}

// A key's destructor runs after those of thread_local objects, which may well hold handles.
void give_back_at_thread_exit(ThreadState* state) {
  static pthread_key_t key;
  static const bool have_key = pthread_key_create(&key, give_back) == 0;
  if (have_key) pthread_setspecific(key, state);
}

ThreadState* find_or_add() {
  for (ThreadState* state = all_states; state != nullptr; state = state->next) {
    if (!state->taken.exchange(true)) return state;
  }
  auto* state = new ThreadState;
  state->next = all_states;
  while (!all_states.compare_exchange_weak(state->next, state)) {
  }
  return state;
}

bool has_pinned(const ThreadState& state, std::uint64_t handle) {
  for (std::size_t i = state.pin_count; i-- > 0;) {
    if (state.pins[i] == handle) return true;
  }
  return false;
}

struct Unpinning {
  std::mutex mutex;
  std::condition_variable announced;
};

}  // namespace

ThreadState& detail::take_thread_state() {
  thread_state = find_or_add();
  give_back_at_thread_exit(thread_state);
  return *thread_state;
}

bool is_pinned_by_any_thread(std::uint64_t handle) {
  for (const ThreadState* state = all_states; state != nullptr; state = state->next) {
    if (has_pinned(*state, handle)) return true;
  }
  return false;
}

bool wait_until_unpinned(std::uint64_t handle) {
  // Unpinning has no fence, so a thread can miss a flag that is set at that very moment.
  constexpr std::chrono::milliseconds second_look{10};
  if (has_pinned(this_thread(), handle)) return false;
  auto& unpinning = support::immortal<Unpinning>();
  std::unique_lock lock{unpinning.mutex};
  for (ThreadState* state = all_states; state != nullptr; state = state->next) {
    while (has_pinned(*state, handle)) {
      state->pin_awaited = true;
      if (has_pinned(*state, handle)) unpinning.announced.wait_for(lock, second_look);
    }
  }
  return true;
}

void announce_unpin(ThreadState& thread) {
  auto& unpinning = support::immortal<Unpinning>();
  const std::scoped_lock lock{unpinning.mutex};
  thread.pin_awaited = false;
  unpinning.announced.notify_all();
}

}  // namespace gpukit::capi
