#include "core/resource.hpp"

#include "support/error.hpp"

namespace gpukit::core {

void Resource::note_use(Timeline& timeline, Epoch epoch) {
  const std::scoped_lock lock{mutex_};
  uses_.add(timeline, epoch);
}

void Resource::hand_out() {
  escape();
  if (!handed_out_.exchange(true)) context_->captures().add_handed_out(*this);
}

void Resource::note_capture(Timeline& timeline, std::uint64_t capture_id) {
  const std::scoped_lock lock{mutex_};
  captured_on_ = timeline.shared_from_this();
  capture_id_ = capture_id;
}

void Resource::wait_for_uses(std::string_view action, Timeline* waiter) {
  std::unique_lock lock{mutex_};
  Stamps uses = uses_;
  const auto captured_on = captured_on_;
  const auto capture_id = capture_id_;
  lock.unlock();

  context_->faults().guard([&] {
    const std::uint64_t waiters_capture = waiter != nullptr ? waiter->capture_id() : 0;
    if (captured_on && captured_on->capture_id() == capture_id && waiters_capture != capture_id) {
      support::fail(GPUKIT_ERROR_INVALID_STATE,
                    "cannot {} while a capture that uses it is in progress: captured work has not "
                    "run; end the capture and launch the graph first",
                    action);
    }
    if (escaped_) uses.add(context_->upkeep().timelines().horizon());
    if (waiter != nullptr && waiters_capture == 0 ? !uses.precede(*waiter) : !uses.wait()) {
      support::fail(GPUKIT_ERROR_INVALID_STATE,
                    "cannot {} while another library captures a stream that may still use it; try "
                    "again after that capture",
                    action);
    }
  });
}

Stamps&& Resource::take_last_uses() {
  if (escaped_.load(std::memory_order_relaxed)) uses_.add(context_->upkeep().timelines().horizon());
  return std::move(uses_);
}

}  // namespace gpukit::core
