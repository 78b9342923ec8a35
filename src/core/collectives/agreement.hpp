// Debug mode's check that the ranks make the same calls.
//
// Before a group runs, its rank swaps one message of a fixed size with each rank that the group
// involves. Whatever two ranks call, their messages therefore meet, and both reach one verdict.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/collectives.hpp"
#include "core/objects/context.hpp"
#include "support/light_mutex.hpp"

namespace gpukit::core {

class Agreement : support::Immovable {
 public:
  Agreement(Context& context, std::uint32_t rank, std::uint32_t size);

  // Gives the sends and receives to put on queue().
  std::vector<backend::Collective> prepare(std::span<const backend::Collective> group);
  [[nodiscard]] backend::Queue& queue() const { return *queue_; }
  // Once those have ended. Throws "invalid argument", with both ranks' calls.
  void judge(std::span<const backend::Collective> group) const;

  support::LightMutex lock;  // held from prepare() to judge()

 private:
  const std::uint32_t rank_;
  const std::uint32_t size_;
  std::unique_ptr<backend::Queue> queue_;
  std::unique_ptr<backend::Memory> messages_;  // to each peer, and then from each
};

}  // namespace gpukit::core
