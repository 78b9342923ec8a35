// What is remembered of the accesses to each byte.
//
// A page of memory is cut into cells, as finely as its accesses need. A cell keeps the accesses
// that a later one could race with: an access replaces those that are ordered before it and
// conflict with no more than it does. Of unordered accesses of one kind it keeps two, the newest
// and the one farthest from it, in the hierarchy of warps and blocks. A barrier of a whole warp,
// block or grid that orders both before some thread also orders those between. A fence or a barrier
// of some lanes may not, so in a kernel that has one, those between join the cell's Crowd.
//
// In a kernel with an atomicCAS, each place in the code has a kind of read to itself.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "backend/cpu/check/crowd.hpp"

namespace gpukit::backend::cpu::check {

// What memory holds until something writes it: a NaN as any float, and -1 as an integer.
constexpr unsigned char poison = 0xff;

class Page {
 public:
  static constexpr unsigned bits = 9;
  static constexpr unsigned bytes = 1U << bits;

  // A lock for the few instructions of one update.
  void lock() {
    if (locked_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      wait_for_lock();
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

  // Calls `visit(cell, offset, size)` for the cells of that range of the page, which it first cuts
  // to fit.
  template <class Visit>
  void for_cells(unsigned first, unsigned end, const Visit& visit) {
    if (((first | (end == used_ ? 0 : end)) & ((1U << shift_) - 1)) != 0) [[unlikely]]
      cut(first, end);
    const unsigned step = 1U << shift_;
    for (; first < end; first += step) visit(first >> shift_, first, std::min(step, end - first));
  }

  std::span<Record> records(unsigned cell) { return {records_.get() + cell * depth_, depth_}; }

  // Adds an access to a cell, and calls `race(earlier, relation)` for those that it races with.
  // It also calls that for an ordered store of the same run and other code, if this is a store.
  // Returns whether anything had written the cell. `relate` is a quicker `view.relate`.
  // Plain reads are most of all accesses, so they can have code of their own.
  template <bool plain_read = false, class Relate, class Race>
  bool add(unsigned cell, const Record& access, Viewpoint& view, Room& room, const Relate& relate,
           const Race& race);

  // For an atomic that has seen the effect of the earlier ones, which are so ordered before it.
  void pass_atomics(unsigned cell, const Record& atomic);

  void forget();

 private:
  friend class Shadow;

  // Past this many records in a cell, those of the oldest work on other streams join its crowd.
  static constexpr unsigned most_records = 16;

  [[nodiscard]] unsigned cells() const { return ((used_ - 1U) >> shift_) + 1; }
  void wait_for_lock();
  void cut(unsigned first, unsigned end);
  void reshape(unsigned shift, unsigned depth);
  Record& make_room(unsigned cell, const Record& access, Viewpoint& view, Room& room);
  Crowds& crowds(Room& room);

  std::unique_ptr<Record[]> records_;
  std::unique_ptr<Crowds> crowds_;  // null in most pages
  std::atomic<bool> locked_ = false;
  std::uint8_t shift_ = bits;  // a cell has 2^shift bytes
  std::uint8_t depth_ = 0;     // records in each cell
  std::uint16_t used_ = bytes;
};

template <bool plain_read, class Relate, class Race>
bool Page::add(unsigned cell, const Record& access, Viewpoint& view, Room& room,
               const Relate& relate, const Race& race) {
  const Action action = plain_read ? Action::read : access.action();
  const auto all = records(cell);
  bool written = false;
  for (const Record& earlier : all) {
    if (earlier.action() < Action::write || earlier.action() == Action::blank) continue;
    written = true;
    // A thread reads what it has just written. Whatever races with that races with the write.
    if (is_read(action) && earlier.action() == Action::write && earlier.same_thread(access) &&
        earlier.time() == access.time()) {
      return true;
    }
  }

  Record* place = nullptr;
  Record* peer = nullptr;
  Actions raced = 0;
  for (Record& earlier : all) {
    if (earlier.empty()) {
      place = &earlier;
      continue;
    }
    const bool alike = earlier.action() == action && view.can_replace(earlier, access);
    const bool conflicts = conflict(action, earlier.action(), access.block() == earlier.block());
    if (!conflicts && !alike) continue;
    const Relation relation = relate(earlier);
    if (relation == Relation::ordered) {
      // An atomic of block scope by a neighbour would conflict with that one, and not with this.
      if (alike && action >= Action::signal && earlier.block() != access.block() &&
          view.lead_of(earlier) < Lead::on_block) [[unlikely]] {
        crowds(room).add(cell, earlier, access, view);
      }
      if (is_store(action) && is_store(earlier.action()) && earlier.site() != access.site() &&
          view.is_of_run(earlier.block())) {
        race(earlier, relation);
      }
      // Another thread's write of the same value would race with the rest, and not with this.
      const bool outlives = action == Action::write && !is_plain_write(earlier.action()) &&
                            view.is_of_run(earlier.block());
      if (alike || (is_plain_write(action) && !outlives)) *(place = &earlier) = {};
      continue;
    }
    if (conflicts) {
      race(earlier, relation);
      // That read may be forgiven, as a guess.
      if (!is_read_and_atomic(earlier, access)) raced |= only(earlier.action());
    }
    if (!alike || relation != Relation::same_work) continue;
    // Reads by other code, as in a stencil, take less room here than in a crowd.
    if (action == Action::read && view.reach == Record::between_blocks &&
        earlier.site() != access.site())
      continue;
    if (peer == nullptr) {
      peer = &earlier;
      continue;
    }
    const unsigned to_peer = access.distance(*peer);
    const unsigned to_earlier = access.distance(earlier);
    place = to_peer < to_earlier ? std::exchange(peer, &earlier) : &earlier;
    if (std::max(to_peer, to_earlier) <= view.reach) [[unlikely]]
      crowds(room).add(cell, *place, access, view);
    *place = {};
  }
  (place != nullptr ? *place : make_room(cell, access, view, room)) = access;

  if (crowds_ && crowds_->may_race(action, raced)) [[unlikely]] {
    for (const auto& [earlier, relation] : crowds_->meet(cell, access, raced, view))
      race(earlier, relation);
  }
  return written;
}

// The pages of one range of memory.
class Shadow {
 public:
  explicit Shadow(std::uint64_t size);

  // Calls `visit(page, start, first, end)` for each page that the range touches. `start` is the
  // page's offset, and the others are within it.
  template <class Visit>
  void for_pages(std::uint64_t offset, std::uint64_t size, const Visit& visit) {
    for (const std::uint64_t end = offset + size; offset < end;) {
      const std::uint64_t start = offset & ~std::uint64_t{Page::bytes - 1};
      const auto stop = static_cast<unsigned>(std::min<std::uint64_t>(end - start, Page::bytes));
      visit(pages_[offset >> Page::bits], start, static_cast<unsigned>(offset - start), stop);
      offset = start + stop;
    }
  }

  // Nothing else may be using it.
  void forget();

  Room room;

 private:
  std::vector<Page> pages_;
};

// Whether the bytes still hold the poison. If not, something has written them unseen.
bool is_poisoned(std::uint64_t address, std::uint64_t size);

}  // namespace gpukit::backend::cpu::check
