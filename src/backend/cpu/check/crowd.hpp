// The accesses to a cell beyond the few that its page keeps.
//
// Threads that run the same code make accesses that differ only in the thread, so a crowd holds
// them as sets of lanes, of warps, and of evenly spaced blocks.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "backend/cpu/check/record.hpp"
#include "backend/cpu/check/traits.hpp"

namespace gpukit::backend::cpu::check {

class Past;

// A set of Action.
using Actions = unsigned;

constexpr Actions only(Action action) {
  return 1U << static_cast<unsigned>(action);
}

// On whom an earlier access is known to have a lead, by being ordered before all that they do next.
enum class Lead : std::uint8_t { none, on_block, on_run };

// How the past looks to the access that is being recorded.
class Viewpoint {
 public:
  Viewpoint(const Past& past, Traits traits);

  virtual Relation relate(const Record& earlier) = 0;
  virtual Lead lead_of(const Record& earlier) = 0;
  [[nodiscard]] bool is_of_run(std::uint64_t block) const {
    return block - first_block < block_count;
  }
  // Whether an access of the same kind can take the earlier one's place. A read may yet prove to be
  // a guess (see Code), and so cannot stand for one of other code.
  [[nodiscard]] bool can_replace(const Record& earlier, const Record& access) const {
    return !swaps_ || earlier.action() != Action::read || earlier.site() == access.site() ||
           earlier.block() < settled_blocks;
  }

  // Up to this Record::distance(), the run can order just some of the threads before another.
  unsigned reach = 0;
  const std::uint32_t blocks_in_row;
  const std::uint64_t settled_blocks;  // as in Past
  const std::uint64_t first_block;     // of the run
  const std::uint64_t block_count;

 protected:
  ~Viewpoint() = default;
  // Returns whether that makes it remember more.
  bool heed(Traits traits);

 private:
  bool swaps_ = false;
};

// How many more bytes the crowds of one range of memory may take.
struct Room {
  alignas(8) std::int64_t bytes;
};

using Races = std::vector<std::pair<Record, Relation>>;

// Accesses of one kind to one cell.
class Crowd {
 public:
  // False if there is no room. If the `present` access is of the same kind, it stands for those
  // that lead it.
  bool add(const Record& record, const Record& present, Viewpoint& view, Room& room);
  // Adds some of those that the access races with, if there are any. Returns the reads that an
  // atomic has taken out, so that the next need not search them.
  std::vector<Record> meet(const Record& access, Viewpoint& view, Races& races);
  void clear();
  [[nodiscard]] std::size_t bytes() const { return groups_.capacity() * sizeof(Group); }

 private:
  // These lanes, in each of these warps, in each of these blocks.
  struct Group {
    [[nodiscard]] std::uint64_t last_block() const {
      return first.block() + std::uint64_t{blocks - 1} * stride;
    }
    template <class Test>
    bool all_of(const Test& test) const;
    bool take_lanes(const Group& other);
    bool take_warps(const Group& other);
    bool take_blocks(const Group& other, std::uint32_t row);

    Record first;  // with no thread
    std::uint32_t lanes;
    std::uint32_t warps;
    std::uint32_t blocks = 1;
    std::uint32_t stride = 0;
  };

  void compact(std::uint32_t row);

  std::vector<Group> groups_;
  std::uint64_t only_block_ = 0;  // 0 if they are of several
  std::uint64_t leads_ = 0;       // a block that the first `leaders_` groups lead
  bool leads_run_ = false;        // and the rest of its run
  std::uint32_t leaders_ = 0;
};

// Those of one page.
class Crowds {
 public:
  Crowds(unsigned cells, Room& room) : cells_(cells), room_(room) {}

  // `present` is the access that pushes the record out.
  void add(unsigned cell, const Record& record, const Record& present, Viewpoint& view);
  // The access is known to race with others of the kinds in `raced`, which so need no search.
  [[nodiscard]] bool may_race(Action action, Actions raced) const {
    constexpr Actions reads = only(Action::read) | only(Action::poll) | only(Action::raced_read);
    return (kinds_ & ~raced & ~(is_read(action) ? reads : 0)) != 0;
  }
  Races meet(unsigned cell, const Record& access, Actions raced, Viewpoint& view);

  // Each cell has been halved that many times.
  void cut(unsigned cells, unsigned halvings);
  void clear(unsigned cell, Actions kinds);
  void clear();

 private:
  struct Kind {
    std::vector<Crowd> cells;
    Record lost;  // of those that found no room, one of the latest block
  };

  unsigned cells_;
  Room& room_;
  Actions kinds_ = 0;
  std::array<Kind, static_cast<std::size_t>(Action::block_atomic) + 1> by_action_;
};

}  // namespace gpukit::backend::cpu::check
