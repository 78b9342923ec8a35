#include "backend/cpu/check/crowd.hpp"

#include <algorithm>
#include <atomic>
#include <tuple>

#include "backend/cpu/check/streams.hpp"

namespace gpukit::backend::cpu::check {
namespace {

constexpr unsigned lanes_in_warp = 32;

// False if that overdraws it.
bool take_from(Room& room, std::size_t size) {
  const auto bytes = static_cast<std::int64_t>(size);
  return std::atomic_ref{room.bytes}.fetch_sub(bytes, std::memory_order_relaxed) >= bytes;
}

bool is_used_up(Room& room) {
  return std::atomic_ref{room.bytes}.load(std::memory_order_relaxed) < 0;
}

template <class Visit>
void for_bits(std::uint32_t set, const Visit& visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<unsigned>(std::countr_zero(set)));
}

// The same step of the same code.
bool same_step(const Record& a, const Record& b) {
  return a.site() == b.site() && a.time() == b.time();
}

// Sorts by `key`, and lets each take those after it for as long as it can.
template <class T, class Key, class Take>
void merge_neighbours(std::vector<T>& all, const Key& key, const Take& take) {
  if (all.empty()) return;
  std::ranges::sort(all, {}, key);
  auto last = all.begin();
  for (auto next = last + 1; next != all.end(); ++next) {
    if (!take(*last, *next)) *++last = *next;
  }
  all.erase(last + 1, all.end());
}

}  // namespace

Viewpoint::Viewpoint(const Past& past, Traits traits)
    : blocks_in_row(past.run()->blocks[0]),
      settled_blocks(past.settled()),
      first_block(past.run()->first),
      block_count(past.run()->count) {
  heed(traits);
}

bool Viewpoint::heed(Traits traits) {
  const std::pair before{reach, swaps_};
  const Record origin;
  if ((traits & has_masks) != 0)
    reach = std::max(reach, origin.distance({0, 31, Action::none, 0, 0}));
  if ((traits & has_fences) != 0) reach = Record::between_blocks;
  if ((traits & has_swaps) != 0) swaps_ = true;
  return before != std::pair{reach, swaps_};
}

template <class Test>
bool Crowd::Group::all_of(const Test& test) const {
  for (std::uint64_t i = 0; i < blocks; ++i) {
    for (auto warp = warps; warp != 0; warp &= warp - 1) {
      for (auto lane = lanes; lane != 0; lane &= lane - 1) {
        const unsigned thread = static_cast<unsigned>(std::countr_zero(warp)) * lanes_in_warp +
                                static_cast<unsigned>(std::countr_zero(lane));
        if (!test({first.block() + i * stride, thread, first.action(), first.time(), first.site()}))
          return false;
      }
    }
  }
  return true;
}

bool Crowd::Group::take_lanes(const Group& other) {
  const bool fits = warps == other.warps && first.block() == other.first.block() &&
                    blocks == other.blocks && stride == other.stride &&
                    same_step(first, other.first);
  if (fits) lanes |= other.lanes;
  return fits;
}

bool Crowd::Group::take_warps(const Group& other) {
  const bool fits = lanes == other.lanes && first.block() == other.first.block() &&
                    blocks == other.blocks && stride == other.stride &&
                    same_step(first, other.first);
  if (fits) warps |= other.warps;
  return fits;
}

// Only along a row or a column of the grid. Blocks run in no fixed order, and other strides that
// arose by chance would keep their neighbours from joining.
bool Crowd::Group::take_blocks(const Group& other, std::uint32_t row) {
  const std::uint64_t step = other.first.block() - last_block();
  const bool fits = lanes == other.lanes && warps == other.warps && same_step(first, other.first) &&
                    (step == 1 || step == row) && (blocks == 1 || stride == step) &&
                    (other.blocks == 1 || other.stride == step) && other.blocks <= ~blocks;
  if (!fits) return false;
  blocks += other.blocks;
  stride = static_cast<std::uint32_t>(step);
  return true;
}

void Crowd::compact(std::uint32_t row) {
  merge_neighbours(
      groups_,
      [](const Group& g) {
        return std::tuple{g.first.block(), g.warps, g.first.site(), g.first.time()};
      },
      [](Group& a, const Group& b) { return a.take_lanes(b); });
  merge_neighbours(
      groups_,
      [](const Group& g) {
        return std::tuple{g.first.block(), g.lanes, g.first.site(), g.first.time()};
      },
      [](Group& a, const Group& b) { return a.take_warps(b); });
  merge_neighbours(
      groups_,
      [](const Group& g) {
        return std::tuple{g.lanes, g.warps, g.first.site(), g.first.time(), g.first.block()};
      },
      [row](Group& a, const Group& b) { return a.take_blocks(b, row); });
}

bool Crowd::add(const Record& record, const Record& present, Viewpoint& view, Room& room) {
  only_block_ = groups_.empty() || only_block_ == record.block() ? record.block() : 0;
  const auto change_last = [this] {
    leaders_ = std::min(leaders_, static_cast<std::uint32_t>(groups_.size() - 1));
  };
  const Group group{{record.block(), 0, record.action(), record.time(), record.site()},
                    1U << record.thread() % lanes_in_warp,
                    1U << record.thread() / lanes_in_warp};
  if (!groups_.empty() && groups_.back().take_lanes(group)) {
    change_last();
    return true;
  }
  // The last is likely to be complete.
  if (groups_.size() > 1 && (groups_.end()[-2].take_warps(groups_.back()) ||
                             groups_.end()[-2].take_blocks(groups_.back(), view.blocks_in_row))) {
    groups_.pop_back();
    change_last();
  }

  if (groups_.size() == groups_.capacity()) {
    if (is_used_up(room)) return false;
    leaders_ = 0;
    std::erase_if(groups_, [&](const Group& old) {
      const auto leads = [&](const Record& one) { return view.lead_of(one) != Lead::none; };
      if (record.action() != present.action()) return false;
      return old.last_block() < view.settled_blocks ||
             (view.can_replace(old.first, present) && old.all_of(leads));
    });
    compact(view.blocks_in_row);
    // With a third free, the next compaction is far enough off to pay for itself.
    const std::size_t wanted = groups_.size() * 3 / 2 + 1;
    if (wanted > groups_.capacity()) {
      if (!take_from(room, (wanted - groups_.capacity()) * sizeof(Group))) return false;
      groups_.reserve(wanted);
    }
  }
  groups_.push_back(group);
  return true;
}

std::vector<Record> Crowd::meet(const Record& access, Viewpoint& view, Races& races) {
  if (groups_.empty()) return {};
  const Action action = groups_.front().first.action();
  if (!conflict(access.action(), action, access.block() == only_block_)) return {};
  if (leads_ != access.block() && !(leads_run_ && view.is_of_run(leads_))) leaders_ = 0;
  // Two stores may yet turn out to be of one value, which is no race.
  const bool stores = is_store(action) && is_store(access.action());
  // And a read to be a guess, so its race does not settle the rest.
  const bool may_guess = is_read_and_atomic(groups_.front().first, access);

  Lead least = leaders_ == 0 || leads_run_ ? Lead::on_run : Lead::on_block;
  const auto is_harmless = [&](const Record& earlier) {
    const Lead lead = view.lead_of(earlier);
    least = std::min(least, lead);
    if (lead != Lead::none || !conflict(access, earlier)) return true;
    const Relation relation = view.relate(earlier);
    if (relation != Relation::ordered) races.emplace_back(earlier, relation);
    return relation == Relation::ordered;
  };
  std::vector<Record> taken;
  bool raced = false;
  for (std::size_t i = groups_.size(); i-- > leaders_;) {
    Group& group = groups_[i];
    const Lead before = least;
    if (group.last_block() < view.settled_blocks || group.all_of(is_harmless)) continue;
    if (stores) return {};
    raced = !may_guess;
    if (raced) continue;
    group.all_of([&](const Record& read) {
      taken.emplace_back(read.block(), read.thread(), Action::raced_read, read.time(), read.site());
      return true;
    });
    group = groups_.back();
    groups_.pop_back();
    least = before;
  }
  if (least != Lead::none) {
    leads_ = access.block();
    leads_run_ = least == Lead::on_run;
    leaders_ = static_cast<std::uint32_t>(groups_.size());
  }
  if (raced || is_plain_write(access.action())) clear();
  return taken;
}

void Crowd::clear() {
  groups_.clear();
  leaders_ = 0;
}

void Crowds::add(unsigned cell, const Record& record, const Record& present, Viewpoint& view) {
  Kind& kind = by_action_[static_cast<std::size_t>(record.action())];
  kinds_ |= only(record.action());
  if (kind.cells.empty() && take_from(room_, cells_ * sizeof(Crowd))) kind.cells.resize(cells_);
  const bool added = !kind.cells.empty() && kind.cells[cell].add(record, present, view, room_);
  if (!added && record.block() > kind.lost.block()) kind.lost = record;
}

Races Crowds::meet(unsigned cell, const Record& access, Actions raced, Viewpoint& view) {
  Races races;
  for_bits(kinds_ & ~raced, [&](unsigned action) {
    Kind& kind = by_action_[action];
    if (!kind.cells.empty()) {
      // The atomic stands for those that lead it, since it too conflicts with plain writes.
      for (const Record& read : kind.cells[cell].meet(access, view, races))
        add(cell, read, read, view);
    }
    if (!kind.lost.empty() && kind.lost.block() >= view.settled_blocks &&
        conflict(access.action(), kind.lost.action(), false)) {
      races.emplace_back(kind.lost, Relation::unknown);
    }
  });
  return races;
}

void Crowds::cut(unsigned cells, unsigned halvings) {
  cells_ = cells;
  for (Kind& kind : by_action_) {
    if (kind.cells.empty()) continue;
    const std::vector<Crowd> whole = std::exchange(kind.cells, std::vector<Crowd>(cells));
    for (unsigned cell = 0; cell < cells; ++cell) {
      kind.cells[cell] = whole[cell >> halvings];
      if (cell % (1U << halvings) != 0) take_from(room_, sizeof(Crowd) + kind.cells[cell].bytes());
    }
  }
}

void Crowds::clear(unsigned cell, Actions kinds) {
  for_bits(kinds_ & kinds, [&](unsigned action) {
    if (auto& cells = by_action_[action].cells; !cells.empty()) cells[cell].clear();
  });
}

void Crowds::clear() {
  for_bits(std::exchange(kinds_, 0), [&](unsigned action) {
    for (Crowd& crowd : by_action_[action].cells) crowd.clear();
    by_action_[action].lost = {};
  });
}

}  // namespace gpukit::backend::cpu::check
