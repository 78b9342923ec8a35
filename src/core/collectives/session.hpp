// A backend's communicator, watched from its start until its last work has ended.
//
// 1. Every few hundredths of a second, watch() asks the backend for a failure, and PeerWork for a
//    call or a stream that has stood still for the timeout. It calls no driver, since that may be
//    just what is stuck: it leaves the polling of fences to another thread.
// 2. fail() publishes the reason, and only then has the backend abort, which ends the waiting.
// 3. The reclaimer calls close(), once the handle and the graphs are gone and the work has ended.
// 4. At the process's end, work has a moment to finish, and is then aborted.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "backend/collectives.hpp"
#include "core/collectives/failures.hpp"
#include "core/lifetime/peer_work.hpp"
#include "support/light_mutex.hpp"

namespace gpukit::core {

class Session : public std::enable_shared_from_this<Session>, support::Immovable {
 public:
  static std::shared_ptr<Session> start(Context& context,
                                        std::shared_ptr<backend::Communicator> native,
                                        std::uint64_t timeout_ns, std::string_view name);
  Session(Context& context, std::shared_ptr<backend::Communicator> native, std::string_view name);

  [[nodiscard]] backend::Communicator& native() const { return *native_; }
  [[nodiscard]] PeerWork& work() const { return *work_; }
  // For messages: `communicator "rows" (rank 1 of 4)`.
  [[nodiscard]] const std::string& label() const { return label_; }

  // Throws its failure, if it has one.
  void check() const {
    if (failed_.load()) [[unlikely]]
      throw_failure();
  }
  // Only the first counts. With `known`, the user needs no telling.
  void fail(const std::string& why, std::int64_t native_code = 0, bool known = false);
  void note_handle_destroyed() const { notice_->handle_destroyed = true; }

  // Within a PeerWork::Call: that work of it has been queued.
  void note(Timeline& timeline, Epoch epoch);
  // Fences now and then, so that a long queue is seen to move. A replay has a greater weight.
  void mark_progress(Timeline& timeline, unsigned weight) {
    const unsigned sum = unfenced_.load(std::memory_order_relaxed) + weight;
    unfenced_.store(sum < weight_per_fence ? sum : 0, std::memory_order_relaxed);
    if (sum >= weight_per_fence) [[unlikely]]
      timeline.mark();
  }

  // For a backend that does not itself order work on different queues: before and after that work.
  void follow_earlier_work(backend::Queue& queue);
  void lead_later_work(backend::Queue& queue);

  // Runs a call that waits for the other ranks, on another thread, so that this one is free once
  // the session fails. `call` must keep the session from being closed. `what` names it.
  void meet(const char* what, std::function<void()> call);

  void close();

  support::LightMutex calling;  // held for each call of the backend that needs it
  // Graphs share it until the backend's are destroyed, which closing would wait for.
  const std::shared_ptr<const void> graph_token = std::make_shared<char>();

 private:
  static constexpr unsigned weight_per_fence = 128;

  [[noreturn, gnu::cold]] void throw_failure() const;
  // From now on calls are refused, and the watch has ended. False if that was so already.
  bool stop(const std::string& why, std::int64_t native_code = 0);
  void end_work(const std::string& why);
  void post_notice();
  std::optional<std::chrono::microseconds> watch();
  [[nodiscard]] std::string describe(PeerWork::Stall stall) const;
  static void end_all();

  const std::shared_ptr<backend::Communicator> native_;
  const std::shared_ptr<PeerWork> work_ = PeerWork::create();
  const std::string label_;
  const bool debug_;
  std::atomic<bool> failed_{false};
  std::atomic<unsigned> unfenced_{0};

  std::unique_ptr<backend::Event> order_;  // null if the backend needs none
  std::atomic<bool> order_recorded_{false};

  std::atomic<bool> polling_{false};
  std::atomic<const char*> meeting_{nullptr};

  const std::shared_ptr<FailureBoard> board_;
  const std::shared_ptr<FailureNotice> notice_ = std::make_shared<FailureNotice>();
  std::mutex mutex_;
  std::condition_variable changed_;  // it has failed, or a meeting has ended
  bool posted_ = false;
};

}  // namespace gpukit::core
