// How far a stream's work has come.
//
// A stream's work is divided into epochs. Whoever queues work reads now() afterwards, and stamps
// what the work uses with that. Nothing else happens until someone needs to know whether a stamp
// has passed: that ends the epoch and records a fence behind it. A launch therefore takes no lock,
// and while its stamps are current it writes nothing.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/queue.hpp"
#include "core/faults.hpp"
#include "support/basics.hpp"

namespace gpukit::core {

// Unique in the process and never 0, so that an epoch also tells its timeline.
using Epoch = std::uint64_t;

// It outlives its stream for as long as stamps refer to it.
class Timeline : public std::enable_shared_from_this<Timeline>, support::Immovable {
 public:
  static constexpr unsigned lane_count = 16;

  Timeline(std::shared_ptr<backend::Context> context, std::shared_ptr<Faults> faults,
           std::unique_ptr<backend::Queue> queue, bool borrowed);

  [[nodiscard]] bool borrowed() const { return borrowed_; }
  // Only until close().
  [[nodiscard]] backend::Queue& queue() const { return *queue_; }
  // A small number that few other open timelines share.
  [[nodiscard]] unsigned lane() const { return lane_; }

  [[nodiscard]] Epoch now() const { return now_.load(); }
  // The epoch that covers all work queued so far, by anyone.
  Epoch horizon();

  // By what is known already. Work that ended in a fault has passed too.
  [[nodiscard]] bool passed(Epoch epoch) const { return passed_.load() >= epoch; }
  // Finds out, without blocking.
  bool poll(Epoch epoch) noexcept;
  // Blocks until it has passed. Returns false at once if a capture keeps it from being fenced.
  bool wait(Epoch epoch);
  // Makes `later`'s next work wait for it. Returns false as wait() does.
  bool precede(Epoch epoch, Timeline& later);
  // Whether nothing is running or being captured just now.
  bool idle() noexcept;

  // These ask the queue itself, which must not be under capture.
  bool done();
  void synchronize();

  // Runs a wait that covers all the timelines' work so far, and lets them learn from it.
  static void wait_for_all(std::span<const std::shared_ptr<Timeline>> timelines,
                           const std::function<void()>& wait);

  // For work that must stay waitable even if another library starts to capture the queue.
  void fence_now();

  // False means that capture_id() would be 0.
  [[nodiscard]] bool may_be_captured() const { return may_be_captured_.load(); }
  std::uint64_t capture_id();
  // Fences the earlier work, then runs `enter`, after which the queue may be under capture.
  void enter_capture(const std::function<void()>& enter);
  // Other libraries know the queue from now on.
  void expose();

  // The stream is gone, and no more work comes.
  void close() noexcept;
  [[nodiscard]] bool closed() const { return last_.load() != UINT64_MAX; }
  // Lets go of the backend's objects, if it is closed and its work has ended.
  bool try_finish() noexcept;

 private:
  struct Fence {
    Epoch epoch;
    std::shared_ptr<backend::Event> event;
  };

  // These need the lock.
  std::uint64_t ask_capture_id();
  bool fence(Epoch epoch);
  bool fence_and_prune();
  bool catch_up(Epoch epoch);
  void pass(Epoch epoch);

  Epoch end_epoch();
  // Runs backend calls; a fault among them means that all the work has ended.
  template <class Function>
  decltype(auto) watch_for_fault(const Function& function);
  template <class Function>
  bool ask_quietly(const Function& question) noexcept;

  std::shared_ptr<backend::Context> context_;
  std::shared_ptr<Faults> faults_;
  std::unique_ptr<backend::Queue> queue_;
  const bool borrowed_;
  const unsigned lane_;
  std::atomic<Epoch> now_;
  std::atomic<Epoch> passed_{0};
  std::atomic<Epoch> last_{UINT64_MAX};  // the last epoch with any work, once closed
  std::atomic<bool> may_be_captured_;
  std::atomic<bool> warned_{false};

  std::mutex mutex_;
  bool exposed_;
  Epoch fenced_ = 0;
  std::uint64_t fenced_capture_ = 0;  // the capture that began right behind a fence
  std::deque<Fence> fences_;
  std::vector<std::shared_ptr<backend::Event>> spare_events_;
};

}  // namespace gpukit::core
