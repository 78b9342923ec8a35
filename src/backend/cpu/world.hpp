// Where the ranks of one communicator meet.
//
// A rank's queue posts one group of operations at a time, and waits. Whoever completes a match,
// of a send with its receive or of one collective from each rank, moves the data for all of them.
// A send is never buffered, so a program that depends on that fails here, and not on some GPUs.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/collectives.hpp"

namespace gpukit::backend::cpu {

class World : support::Immovable {
 public:
  // A rank's place after a split. There is no world for a negative color.
  struct Part {
    std::shared_ptr<World> world;
    std::uint32_t rank = 0;
  };

  explicit World(std::uint32_t size) : ranks_(size) {}

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(ranks_.size()); }

  // These block, and throw "communicator" if they can never end.
  void join(std::uint32_t rank);
  Part split(std::uint32_t rank, std::int32_t color, std::int32_t key);
  // It also ends, with no result, once `stop` holds.
  void run(std::uint32_t rank, std::span<const Collective> operations,
           const std::atomic<bool>& stop);

  // The rank does no more. `how` completes "rank 1 ...".
  void leave(std::uint32_t rank, std::string how);
  // Nobody does.
  void fail_all(const std::string& why);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Split {
    std::int32_t color;
    std::int32_t key;
  };

  struct Rank {
    bool joined = false;
    std::optional<std::string> gone;     // how it left
    std::optional<std::string> failure;  // which another rank found for it
    std::optional<Split> split;          // that it waits in
    std::optional<Part> part;

    bool in_group = false;
    std::vector<const Collective*> unmatched;
    std::size_t moving = 0;  // its operations whose data is on its way
  };

  struct Side {
    std::uint32_t rank;
    const Collective* operation;
  };

  // These need the lock.
  void check_own(std::uint32_t rank) const;
  void check_peer(std::uint32_t peer, const std::string& call) const;
  void finish_split();
  [[nodiscard]] std::vector<Side> find_match(std::uint32_t rank) const;
  void complete(Lock& lock, const std::vector<Side>& match);
  [[nodiscard]] std::vector<Side> awaited_by(std::uint32_t rank) const;
  void check_for_deadlock(std::uint32_t rank);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Rank> ranks_;
};

}  // namespace gpukit::backend::cpu
