#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "backend/context.hpp"
#include "core/stamps.hpp"

namespace gpukit::core {

// Takes memory off the count of what is held from the backend, when it really goes back.
struct Uncount {
  std::atomic<std::uint64_t>* held_bytes = nullptr;
  std::uint64_t bytes = 0;
  void operator()(backend::Memory* memory) const;
};

using Block = std::unique_ptr<backend::Memory, Uncount>;

// A block, and the work that may still be using it.
struct Allocation {
  Block block;
  Stamps last_uses;
};

// Freed blocks by their exact size. It calls no backend while it holds its lock.
class BlockCache {
 public:
  // Rounds up by at most an eighth, so that similar sizes share blocks.
  static std::uint64_t size_class(std::uint64_t size);

  // A block that is free, or that only `stream` still uses. No block on a miss.
  Allocation take(std::uint64_t size, const Timeline* stream);
  void put(Block block, Stamps&& last_uses);

  // The uses of the block of this size that has waited longest.
  [[nodiscard]] Stamps oldest_uses(std::uint64_t size) const;
  [[nodiscard]] Stamps latest_uses() const;
  // Notes which blocks have become free. Returns whether some are still in use.
  bool collect();

  // Starts a new period: the free blocks that sit through all of it become stale.
  void age();
  std::vector<Block> evict(bool only_stale);

  [[nodiscard]] std::uint64_t bytes() const;

 private:
  struct Bin {
    std::vector<Block> free;        // reused from the back
    std::size_t stale = 0;          // at the front of `free`
    std::deque<Allocation> in_use;  // oldest first
  };

  static Allocation take_from(Bin& bin, const Timeline* stream);

  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, Bin> bins_;
  std::uint64_t bytes_ = 0;
};

}  // namespace gpukit::core
