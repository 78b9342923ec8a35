#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>

#include "core/context.hpp"
#include "core/stamps.hpp"

namespace gpukit::core {

// Something that queued work uses, and that therefore remembers its uses.
class Resource : public std::enable_shared_from_this<Resource>, support::Immovable {
 public:
  virtual ~Resource() = default;

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] const std::shared_ptr<Context>& shared_context() const { return context_; }

  [[nodiscard]] virtual bool destroy_waits() const { return context_->destroy_waits(); }

  void stamp(Timeline& timeline, Epoch epoch) {
    std::atomic<Epoch>& recent = recent_[timeline.lane()];
    if (recent.load(std::memory_order_acquire) == epoch) [[likely]]
      return;
    note_use(timeline, epoch);
    recent.store(epoch, std::memory_order_release);
  }

  // From now on it counts as used by every stream of its context.
  void escape() { escaped_ = true; }
  // As escape(), and also as used by every capture that it lives to see.
  void hand_out();

  void note_capture(Timeline& timeline, std::uint64_t capture_id);

  // Blocks until its uses so far have ended. `action` completes "cannot ..." in a refusal. With
  // a `waiter`, that one's next work waits instead, unless it is being captured.
  void wait_for_uses(std::string_view action, Timeline* waiter = nullptr);

 protected:
  explicit Resource(std::shared_ptr<Context> context, Stamps&& earlier_uses = {})
      : context_(std::move(context)), uses_(std::move(earlier_uses)) {}

  // Called once for each epoch with a use, or a little more often.
  virtual void note_use(Timeline& timeline, Epoch epoch);

  // For destructors, which nothing races.
  Stamps&& take_last_uses();

 private:
  std::shared_ptr<Context> context_;
  std::array<std::atomic<Epoch>, Timeline::lane_count> recent_{};
  std::atomic<bool> escaped_{false};
  std::atomic<bool> handed_out_{false};

  std::mutex mutex_;
  Stamps uses_;
  std::shared_ptr<Timeline> captured_on_;
  std::uint64_t capture_id_ = 0;
};

}  // namespace gpukit::core
