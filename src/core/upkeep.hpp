#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/context.hpp"
#include "backend/queue.hpp"
#include "core/allocator.hpp"
#include "core/pause.hpp"
#include "core/releases.hpp"
#include "core/stamps.hpp"

namespace gpukit::core {

// The part of a context that works on in the background, and after the context is gone: it sees
// the queued work out, and releases everything in the right order.
class Upkeep : public std::enable_shared_from_this<Upkeep>, support::Immovable {
 public:
  static std::shared_ptr<Upkeep> create(const Device& device,
                                        std::shared_ptr<backend::Context> native);
  Upkeep(const Device& device, std::shared_ptr<backend::Context> native);

  [[nodiscard]] const std::shared_ptr<backend::Context>& native() const { return native_; }
  Timelines& timelines() { return timelines_; }
  Releases& releases() { return releases_; }
  Allocator& allocator() { return allocator_; }
  Pause& pause() { return pause_; }

  // Call after leaving something to tidy up.
  void wake() {
    if (!awake_.load()) [[unlikely]]
      start();
  }

  // Ends the backend's context once its work is done: in the background, or before returning.
  void close();
  void close_now();

 private:
  void start();
  bool step();
  bool tidy();
  bool wind_down();
  void release_if_idle(std::uint64_t pool_target);
  void release_blocking();
  void finish();
  void trim_others(const Device& device) const;

  Pause pause_;
  std::shared_ptr<backend::Context> native_;
  Timelines timelines_;
  Allocator allocator_;  // outlives the releases, whose memory it counts
  Releases releases_;

  std::atomic<bool> awake_{false};
  std::atomic<bool> closing_{false};
  std::atomic<bool> release_posted_{false};
  // Keep finish() apart from the two threads' other work here.
  std::mutex stepping_;
  std::mutex releasing_;
};

}  // namespace gpukit::core
