// Runs one block at a time on the calling host thread. Threads run as a plain loop until one has to
// wait; it then keeps its fiber, and the loop goes on in another.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cpu/fiber.hpp"
#include "backend/cpu/limits.hpp"
#include "backend/cpu/runtime/gpukit_cpu/abi.h"

namespace gpukit::backend::cpu {

// A launch, as its blocks see it.
struct Grid {
  std::string_view kernel;
  gpukit_cpu::Run run = nullptr;
  Extent blocks{};
  Extent threads{};
  const char* arguments = nullptr;
  const std::atomic<bool>* stop = nullptr;  // once set, the rest of the work need not be done
};

class BlockRunner : gpukit_cpu::Block, support::Immovable {
 public:
  BlockRunner();

  // Runs the blocks of these linear indices. Throws "device fault".
  void run(const Grid& launch, std::uint64_t first, std::uint64_t end);

 private:
  using Wait = gpukit_cpu::Wait;
  static constexpr unsigned lanes = gpukit_cpu::warp_size;
  static constexpr unsigned nobody = ~0U;

  struct Thread {
    Fiber* fiber;
    Wait* request;
  };

  // Sets of lanes.
  struct Warp {
    std::uint32_t alive;
    std::uint32_t at_barrier;
    std::uint32_t meeting;  // in a warp operation
    std::uint32_t converging;
  };

  void begin_block();
  bool begin_next_block();
  void form_warps();
  Fiber& run_threads();
  void suspend(Wait& request);
  void yield(const Wait& request);
  Fiber& next_fiber();
  Fiber& new_fiber();
  Fiber& give_up(std::exception_ptr failure);

  void retire(unsigned first, unsigned end);
  void wake(unsigned warp, std::uint32_t set);
  void arrive_at_barrier(const Wait& request);
  void release_barrier();
  void try_meeting(unsigned warp, const Wait& request);
  void release_converging();

  [[nodiscard]] Wait& request_of(unsigned warp, std::uint32_t set) const;
  [[nodiscard]] std::exception_ptr fault(unsigned thread, std::string_view what) const;
  [[nodiscard]] std::exception_ptr deadlock() const;
  [[nodiscard]] std::string thread_name(unsigned thread) const;

  const Grid* launch_ = nullptr;
  std::uint64_t blocks_left_ = 0;  // with this one
  unsigned count_ = 0;             // of threads in the block
  unsigned started_ = 0;           // the loop has not passed this thread
  unsigned alive_ = 0;
  unsigned running_ = nobody;  // nobody while the loop runs threads that have never waited
  unsigned arrived_ = 0;       // at the barrier
  unsigned true_votes_ = 0;    // at the barrier
  unsigned yields_ = 0;        // since the host thread last slept
  bool abandoned_ = false;
  std::exception_ptr failure_;

  std::array<Thread, max_threads_per_block> threads_{};
  std::array<Warp, max_threads_per_block / lanes> warps_{};
  std::array<std::uint16_t, max_threads_per_block> ready_{};  // a ring
  unsigned ready_begin_ = 0;
  unsigned ready_end_ = 0;

  FiberGroup group_;
  Fiber home_;
  Fiber* current_ = nullptr;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_;
};

}  // namespace gpukit::backend::cpu
