#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "core/stamps.hpp"

namespace gpukit::core {

// Backend objects that wait for their last use to end. Dropping one releases it.
class Releases {
 public:
  // `blocks` says that the release may wait for unrelated work.
  void add(std::shared_ptr<void> object, Stamps last_uses, bool blocks);

  // Releases what has ended and does not block. Returns whether anything is left.
  bool collect();

  [[nodiscard]] bool has_in_use() const;
  [[nodiscard]] bool has_blocking() const;
  // Releases the next of those that have ended and may block. Returns false if there is none.
  bool release_one_blocking();

  // Waits for the uses, and releases all that no capture holds back.
  void flush();

 private:
  struct Item {
    std::shared_ptr<void> object;
    Stamps last_uses;
    bool blocks;
  };

  [[nodiscard]] Stamps latest_uses() const;

  // Held while objects are out of the lists but not yet released, so that flush() misses none.
  std::mutex collecting_;
  std::mutex releasing_;

  mutable std::mutex mutex_;
  std::vector<Item> in_use_;
  std::deque<std::shared_ptr<void>> blocking_;
};

}  // namespace gpukit::core
