// How far a stream's work has come.
//
// A stream's work is divided into epochs. A submit reads the epoch after it has queued its work,
// and stamps what the work uses with it. Nothing else happens until someone needs to know whether a
// stamp has passed: that ends the epoch and records a fence behind it. A submit therefore takes no
// lock, and while its stamps are current it writes only the timeline's state word.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backend/queue.hpp"
#include "core/device/faults.hpp"
#include "support/basics.hpp"

namespace gpukit::core {

// Unique in the process and never 0, so that an epoch also tells its timeline.
using Epoch = std::uint64_t;

// It outlives its stream for as long as stamps refer to it.
class Timeline : public std::enable_shared_from_this<Timeline>, support::Immovable {
 public:
  class Submit;

  // Keeps commands from the queue for a while. Its methods run under the timeline's lock.
  class Batch : support::Immovable {
   public:
    enum class Fill : std::uint8_t { empty, partly, full };

    virtual ~Batch() = default;
    virtual backend::Commands& commands() = 0;
    [[nodiscard]] virtual Fill fill() const = 0;
    // Queues them. If it `may_stop` at a lack of memory, it keeps the rest and returns false.
    virtual bool send(backend::Queue& queue, bool shared, bool may_stop) noexcept = 0;
  };

  static constexpr unsigned slot_count = 16;

  Timeline(std::shared_ptr<backend::Context> context, std::shared_ptr<Faults> faults,
           std::unique_ptr<backend::Queue> queue, bool borrowed);

  [[nodiscard]] bool borrowed() const { return borrowed_; }
  // Only until close().
  [[nodiscard]] backend::Queue& queue() const { return *queue_; }
  // A small number that few other open timelines share.
  [[nodiscard]] unsigned slot() const { return slot_; }

  [[nodiscard]] Epoch now() const { return now_.load(); }
  // The epoch that covers all work queued so far, by other libraries too.
  Epoch horizon();

  // By what is known already. Work that ended in a fault has passed too.
  [[nodiscard]] bool passed(Epoch epoch) const { return passed_.load() >= epoch; }
  [[nodiscard]] Epoch last_passed() const { return passed_.load(); }
  // Finds out, without blocking. It leaves a batch whole, and fences when that is sent.
  bool poll(Epoch epoch) noexcept;
  // Fences the work so far, so that a later poll can see how far the queue has come.
  void mark() noexcept;
  void wait(Epoch epoch);
  // Makes `later`'s next work wait for it; where that cannot be, this call waits.
  void precede(Epoch epoch, Timeline& later);
  // Whether none of gpukit's work is being submitted, captured or run just now.
  bool idle() noexcept;

  // These ask the queue itself, which must not be under capture.
  bool done();
  void synchronize();

  // Runs a wait that covers all the timelines' work so far, and lets them learn from it.
  static void wait_for_all(std::span<const std::shared_ptr<Timeline>> timelines,
                           const std::function<void()>& wait);

  // The capture that the queue is in, or 0.
  std::uint64_t capture_id();
  // Fences the earlier work, then runs `enter`, after which the queue may be under capture.
  void enter_capture(const std::function<void()>& enter);

  // Calls `change` on the batch, which is null at first. Commands then go there if it returns true.
  void change_batch(const std::function<bool(std::unique_ptr<Batch>&)>& change);
  [[nodiscard]] bool has_unsent() const { return (state_.load() & unsent_bit) != 0; }
  // Has `add` give its commands to the batch, and returns their epoch. Returns 0 if the batch has
  // ended or the queue is under capture. The first command keeps the timeline active, so only that,
  // and one that must check in, need be `counted` as a Submit.
  template <class Function>
  [[nodiscard]] Epoch add_to_batch(const Function& add, bool counted) {
    const std::scoped_lock lock{mutex_};
    const bool usual = (state_.load() & (unsent_bit | check_in_bit)) == unsent_bit;
    if (!usual && !(counted && start_recording())) [[unlikely]]
      return 0;
    add(batch_->commands());
    const Epoch epoch = epoch_of_work();
    const Batch::Fill fill = batch_->fill();
    if (fill == Batch::Fill::full) flush_locked(false);
    if (fill == Batch::Fill::empty) state_ &= ~unsent_bit;
    return epoch;
  }
  // The epoch of the work just queued.
  [[nodiscard]] Epoch epoch_of_work() {
    const Epoch epoch = now();
    if (last_work_.load(std::memory_order_relaxed) != epoch) [[unlikely]]
      note_work(epoch);
    return epoch;
  }
  // As Batch::send().
  bool flush(bool may_stop = false) noexcept;

  // Whether other libraries know the queue, and can put work on it or capture it unseen.
  [[nodiscard]] bool shared() const { return (state_.load() & shared_bit) != 0; }

  // No more work comes. Returns false if poll() can never tell that the work has ended: only
  // wait().
  bool close() noexcept;
  // Lets go of the backend's objects, once it is closed and its work has ended.
  void finish() noexcept;

 private:
  friend class Timelines;

  // The state word counts the submits in progress in its low bits, and the captures that the queue
  // has entered in its high bits. A submit that finds any of the flags takes the slow path.
  static constexpr std::uint64_t check_in_bit = 1U << 24;  // it must call Timelines::check_in()
  static constexpr std::uint64_t capture_bit = 1U << 25;   // the queue may be under capture
  static constexpr std::uint64_t shared_bit = 1U << 26;
  static constexpr std::uint64_t batch_bit = 1U << 27;   // commands go to the batch
  static constexpr std::uint64_t unsent_bit = 1U << 28;  // and it has some
  static constexpr std::uint64_t submits_mask = check_in_bit - 1;
  static constexpr unsigned captures_shift = 32;

  struct Fence {
    Epoch epoch;
    std::shared_ptr<backend::Event> event;
  };

  // These need the lock.
  std::uint64_t ask_capture_id();
  bool start_recording();
  bool send_batch(bool may_stop) noexcept;
  bool flush_locked(bool may_stop) noexcept;
  bool fence(Epoch epoch);
  bool catch_up(Epoch epoch);
  void pass(Epoch epoch);

  Epoch end_epoch();
  [[gnu::noinline]] void note_work(Epoch epoch);
  // Runs backend calls; a fault among them means that all the work has ended.
  template <class Function>
  decltype(auto) watch_for_fault(const Function& function);
  template <class Function>
  bool ask_quietly(const Function& question) noexcept;

  // What a submit reads comes first.
  std::atomic<std::uint64_t> state_;
  std::atomic<Epoch> now_;
  std::atomic<Epoch> last_work_{0};  // of gpukit's own
  std::unique_ptr<backend::Queue> queue_;
  const unsigned slot_;

  const bool borrowed_;
  std::shared_ptr<backend::Context> context_;
  std::shared_ptr<Faults> faults_;
  std::atomic<Epoch> passed_{0};
  std::atomic<Epoch> end_{UINT64_MAX};  // the last epoch with any work, once closed
  std::atomic<bool> warned_{false};
  std::atomic<bool> sending_{false};

  std::mutex mutex_;
  Epoch fenced_ = 0;
  std::uint64_t fenced_capture_ = 0;  // the capture that began right behind a fence
  bool fence_wanted_ = false;
  std::unique_ptr<Batch> batch_;
  std::deque<Fence> fences_;
  std::vector<std::shared_ptr<backend::Event>> spare_events_;
  std::vector<std::uint64_t> recent_captures_;  // entered since no submit was in progress
};

// Counts as a submit in progress until end().
class Timeline::Submit {
 public:
  explicit Submit(Timeline& timeline) : timeline_(timeline), seen_(timeline.state_++) {}
  void end() const { --timeline_.state_; }
  [[nodiscard]] Timeline& timeline() const { return timeline_; }

  [[nodiscard]] bool unusual() const {
    return (seen_ & (check_in_bit | capture_bit | batch_bit)) != 0;
  }
  [[nodiscard]] bool must_check_in() const { return (seen_ & check_in_bit) != 0; }

  [[nodiscard]] bool in_batch() const { return (seen_ & batch_bit) != 0; }

  // As the timeline's, with no lock on a shared queue.
  [[nodiscard]] std::uint64_t capture_id() const {
    return timeline_.shared() ? timeline_.queue_->capture_id() : timeline_.capture_id();
  }

  // Whether anything but the count of submits differs from when this began.
  [[nodiscard]] bool state_changed() const {
    return (timeline_.state_.load() ^ seen_) > submits_mask;
  }
  // False means that the queue has been in no capture since this began.
  [[nodiscard]] bool may_be_captured() const {
    constexpr std::uint64_t captures = UINT64_MAX << captures_shift;
    return ((timeline_.state_.load() ^ (seen_ & captures)) & (captures | capture_bit)) != 0;
  }
  // Those that other threads have entered since this began, even if they have ended again.
  [[nodiscard]] std::vector<std::uint64_t> new_captures() const;

 private:
  Timeline& timeline_;
  const std::uint64_t seen_;
};

}  // namespace gpukit::core
