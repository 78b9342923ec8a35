// What orders the accesses of one block's threads, among themselves and after other blocks'.
//
// Each thread has a clock, which ticks at its barriers and fences, and every access bears its time.
// Threads leave a barrier with one time, so those that run the same code keep in step.
// Barriers order whole warps and blocks, so a number for each says all. Fences and atomics order
// any thread after any other, and that is kept as Knowledge:
//
// 1. A fence notes all that is ordered before the thread.
// 2. A later atomic or signal publishes that at its address, for the scope of both.
// 3. A thread that looks at the value there acquires it. After taking a lock, it does so only at
//    its next fence or barrier.
// 4. What it accesses before that fence is not ordered before the lock's later holders, since they
//    could as well have come first.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "backend/cpu/check/knowledge.hpp"
#include "backend/cpu/check/record.hpp"
#include "backend/cpu/limits.hpp"

namespace gpukit::backend::cpu::check {

// The key under which Knowledge holds the number of a stream's last ordered work.
constexpr std::uint64_t key_of_stream(std::uint64_t stream) {
  return std::uint64_t{1} << 63 | stream;
}

class BlockOrder {
 public:
  // `launch` is what is ordered before all threads.
  BlockOrder(unsigned threads, Knowledge launch);

  void begin(std::uint64_t block);
  [[nodiscard]] std::uint64_t block() const { return block_; }
  [[nodiscard]] std::uint32_t now(unsigned thread) const { return now_[thread]; }
  void note_access(unsigned thread) { last_access_[thread] = now_[thread]; }

  // Whether an access of this block is ordered before the thread's next.
  [[nodiscard]] bool precedes(const Record& record, unsigned thread) const {
    if (record.time() < barrier_ || record.thread() == thread) return true;
    const unsigned warp = thread / lanes;
    if (record.thread() / lanes == warp) {
      if (record.time() < warp_barrier_[warp]) return true;
      if (has_tiles(warp) && record.time() < tiles_[thread][record.thread() % lanes]) return true;
    }
    return knows(record, thread);
  }
  // Whether fences and atomics order an access of any block before the thread's next.
  [[nodiscard]] bool knows(const Record& record, unsigned thread) const {
    return linked_ && look_up(record, thread);
  }
  // Whether an access of any block is ordered before the next of every thread.
  [[nodiscard]] bool precedes_all(const Record& record) const;
  [[nodiscard]] bool knows_work(std::uint64_t stream, std::uint64_t number, unsigned thread) const;

  void barrier();
  // What the latest barrier ordered, for other blocks to learn().
  [[nodiscard]] Knowledge before_barrier() const;
  void learn(const Knowledge& known);
  // `mask` is the lanes that were named, and `present` those of them that have not returned.
  void warp_barrier(unsigned warp, std::uint32_t mask, std::uint32_t present);
  void fence(unsigned thread, bool in_block);

  // Whether the thread's latest fence may be there to publish earlier accesses, and it has written
  // nothing but signals since. The next call ends that.
  [[nodiscard]] bool may_signal(unsigned thread) const {
    return linked_ && links_[thread].may_signal;
  }
  void note_write(unsigned thread) {
    if (linked_) links_[thread].may_signal = false;
  }

  // Publishes at an address for this block, and returns what to publish there for all others.
  // It comes before the access is noted.
  Knowledge publish(unsigned thread, std::uint64_t address);
  // `outside` is what other blocks have published at the address. `unlocked` is the value that was
  // there, if the thread took it as a lock.
  void acquire(unsigned thread, std::uint64_t address, const Knowledge& outside,
               std::optional<std::uint64_t> unlocked);
  // Whether a fence after the taking of a lock is all that the two lack.
  [[nodiscard]] bool lacks_lock_fence(const Record& record, unsigned thread) const;

 private:
  static constexpr unsigned lanes = 32;
  enum Scope : std::uint8_t { for_block, for_device };

  // A fence's note. Most are never published, so the times become Knowledge only then.
  struct Release {
    Knowledge known;
    std::uint32_t time = 0;  // 0 for no fence
    std::uint32_t warp_barrier = 0;
    std::uint32_t barrier = 0;
    bool complete = true;
  };

  struct Lock {
    std::uint64_t address = 0;  // 0 for none
    std::uint64_t unlocked = 0;
    std::array<std::uint32_t, 2> unfenced_since{};  // by scope; 0 after a fence
  };

  struct Links {
    Lock lock;
    Knowledge known;
    std::array<Knowledge, 2> locked;  // by the scope of the fence that will acquire it
    std::array<Release, 2> release;
    bool has_locked = false;
    bool may_signal = false;
  };

  [[nodiscard]] bool has_tiles(unsigned warp) const { return (tiled_warps_ >> warp & 1) != 0; }
  [[nodiscard]] bool look_up(const Record& record, unsigned thread) const;
  [[nodiscard]] bool is_unfenced(const Record& record, const Links& links) const;
  void note_unfenced(unsigned thread, Scope scope);
  Links& links_of(unsigned thread);
  const Knowledge& released(unsigned thread, Scope scope);
  static void acquire_locked(Links& links, Scope scope);
  void share_at_barrier();
  void share_in_warp(unsigned warp, std::uint32_t present);

  const unsigned threads_;
  const Knowledge launch_;
  std::uint64_t block_ = 0;
  std::array<std::uint32_t, max_threads_per_block> now_{};
  std::uint32_t barrier_ = 0;  // the time of the latest
  std::array<std::uint32_t, max_threads_per_block / lanes> warp_barrier_{};
  std::array<std::uint32_t, max_threads_per_block> last_access_{};

  // For barriers of part of a warp: when each thread last met each lane, directly or not.
  std::uint32_t tiled_warps_ = 0;
  std::vector<std::array<std::uint32_t, lanes>> tiles_;

  bool linked_ = false;  // whether the rest is in use
  std::vector<Links> links_;
  Knowledge known_;     // by all threads
  Knowledge released_;  // by fences before a barrier, which any thread can publish after it
  std::unordered_map<std::uint64_t, Knowledge> published_;
};

}  // namespace gpukit::backend::cpu::check
