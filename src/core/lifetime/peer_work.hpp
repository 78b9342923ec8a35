// Work that waits for other ranks, and what that means for releases.
//
// Such work may end only after a later call of this process. So nothing of gpukit's own waits for
// it without a limit, and no release that can wait for the device runs beside it: that would hold
// up the very launch that the peer needs. This holds across contexts, as the driver's locks do.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "core/lifetime/stamps.hpp"

namespace gpukit::core {

// That of one communicator: its calls in progress, and its last use of each timeline.
class PeerWork : support::Immovable {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Stall : std::uint8_t { none, call, stream };

  // Counts as work from before anything is queued until that has been noted. It first waits for
  // the releases in progress.
  class Call : support::Immovable {
   public:
    explicit Call(PeerWork& work) : work_(work) {
      ++work_.begun_;
      if (pauses.load() != 0) [[unlikely]]
        work_.wait_for_releases();
    }
    ~Call() { ++work_.ended_; }

   private:
    PeerWork& work_;
  };

  static std::shared_ptr<PeerWork> create();

  void note(Timeline& timeline, Epoch epoch);

  // These three go by what is known, and call no driver.
  [[nodiscard]] bool in_call() const { return ended_.load() != begun_.load(); }
  [[nodiscard]] bool is_queued();
  // What has made no progress for the timeout. Call it often.
  Stall find_stall();

  // Finds out how far the work has come. It can block in a driver whose queue is full.
  void poll();

  [[nodiscard]] Clock::duration timeout() const;
  std::atomic<std::uint64_t> timeout_ns{UINT64_MAX};

 private:
  friend class PeerPause;

  struct Use {
    Stamp stamp;
    Epoch passed;  // how far its timeline had come, ever since
    Clock::time_point since;
  };

  void wait_for_releases();

  static inline constinit std::atomic<int> pauses{0};
  static inline constinit std::atomic<int> waiting_calls{0};  // for those to end

  std::atomic<std::uint64_t> begun_{0};
  std::atomic<std::uint64_t> ended_{0};

  std::mutex mutex_;
  std::vector<Use> uses_;
  std::uint64_t stalled_call_ = UINT64_MAX;  // by the calls that ended before it
  Clock::time_point call_since_;
  Clock::time_point last_look_;
};

// How long to wait for work that waits for other ranks.
enum class Patience : std::uint8_t {
  none,
  brief,  // to keep a budget. It grows each time that it was not enough.
  full    // for a call that would otherwise fail
};

// While one that holds lives, the process has no such work, and none begins. They nest.
class PeerPause : support::Immovable {
 public:
  explicit PeerPause(Patience patience);
  ~PeerPause();

  explicit operator bool() const { return holds_; }
  static bool anyone_waits() { return PeerWork::waiting_calls != 0; }

 private:
  static bool try_to_begin();

  bool holds_;
};

// As Stamps::wait_quietly(), but it gives up if they may lie behind such work.
void wait_unless_peers_are_late(const Stamps& stamps, Patience patience);

}  // namespace gpukit::core
