#pragma once

#include <gpukit/buffer.h>
#include <gpukit/context.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>

#include "backend/context.hpp"
#include "core/block_cache.hpp"
#include "core/releases.hpp"

namespace gpukit::core {

class Device;

// A context's memory: caches in front of the backend, and the rules for giving it back.
class Allocator : support::Immovable {
 public:
  // `trim_others` frees what the device's other contexts hold, as a last resort.
  Allocator(const Device& device, backend::Context& native, Releases& releases,
            std::function<void()> trim_others)
      : device_(device),
        native_(native),
        releases_(releases),
        trim_others_(std::move(trim_others)) {}

  // With a stream, the block may still be in use there. `size` is not 0.
  Allocation allocate(gpukit_memory_kind kind, std::uint64_t size, const Timeline* stream);
  void deallocate(gpukit_memory_kind kind, Block block, Stamps&& last_uses);

  // Notes what has become free, and lets go of what has been idle. Returns whether to come back.
  bool collect();
  // Lets go of every free block. Returns whether some are still in use.
  bool drain();
  // Waits for the uses of all that was deallocated, and gives it back to the driver.
  void trim();

  // After collect(): what the backend's pool should shrink to, which may block. Else UINT64_MAX.
  std::uint64_t take_pool_target() { return pool_target_.exchange(UINT64_MAX); }

  [[nodiscard]] gpukit_memory_info info() const;

  // Lets go of the cache if that is over the cap, since a hit is not checked against it.
  void set_cap(std::uint64_t bytes);

  std::atomic<std::uint64_t> cap_bytes{UINT64_MAX};
  std::atomic<std::uint64_t> idle_bytes{256ULL << 20};

 private:
  struct Heap {
    std::atomic<std::uint64_t> held_bytes{0};     // from the backend
    std::atomic<std::uint64_t> dropped_bytes{0};  // of those, on their way back
    BlockCache cache;
  };

  Heap& heap_of(gpukit_memory_kind kind);
  Block allocate_or_trim(gpukit_memory_kind kind, std::uint64_t size);
  Block allocate_new(gpukit_memory_kind kind, std::uint64_t size);
  [[noreturn]] void fail_out_of_memory(gpukit_memory_kind kind, std::uint64_t size,
                                       std::int64_t code);
  void drop(Heap& heap, Block block, Stamps last_uses);
  void evict(Heap& heap, bool only_stale);
  bool shed_idle_memory();

  const Device& device_;
  backend::Context& native_;
  Releases& releases_;
  std::function<void()> trim_others_;
  Heap on_device_;
  Heap pinned_;
  Heap managed_;

  std::mutex evicting_;  // so that trim() misses no block that is on its way to the backend
  std::atomic<bool> pools_{false};
  std::atomic<std::uint64_t> peak_bytes_{0};  // held on the device in this period
  std::atomic<std::uint64_t> pool_target_{UINT64_MAX};
  std::chrono::steady_clock::time_point period_end_;
};

}  // namespace gpukit::core
