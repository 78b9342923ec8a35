// What is remembered of the accesses to each byte.
//
// A page of memory is cut into cells, as finely as its accesses need. A cell keeps the accesses
// that a later one could race with: an access replaces those that are ordered before it and
// conflict with no more than it does. Of unordered accesses of one kind it keeps two, the newest
// and the one farthest from it, in the hierarchy of tiles, warps and blocks. A barrier of an
// unbroken range that orders both before some thread also orders those between; a fence may not.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace gpukit::backend::cpu::check {

// What memory holds until something writes it: a NaN as any float, and -1 as an integer.
constexpr unsigned char poison = 0xff;

enum class Action : std::uint8_t {
  none,
  read,
  poll,  // a volatile read, or an atomic load
  write,
  blank,   // a copy of bytes that nothing wrote
  signal,  // a volatile write that follows a fence
  atomic,
  block_atomic,
};

constexpr bool is_read(Action action) {
  return action == Action::read || action == Action::poll;
}

constexpr bool is_plain_write(Action action) {
  return action == Action::write || action == Action::blank;
}

// One access. Every block, copy and fill of the process has a serial number of its own.
class Record {
 public:
  Record() = default;
  Record(std::uint64_t block, unsigned thread, Action action, std::uint32_t time,
         std::uint32_t site)
      : who_(block << 14 | thread << 4 | static_cast<unsigned>(action)), time_(time), site_(site) {}

  [[nodiscard]] bool empty() const { return who_ == 0; }
  [[nodiscard]] std::uint64_t block() const { return who_ >> 14; }
  [[nodiscard]] unsigned thread() const { return (who_ >> 4) & 1023; }
  [[nodiscard]] Action action() const { return static_cast<Action>(who_ & 15); }
  [[nodiscard]] std::uint32_t time() const { return time_; }  // on its block's clock
  [[nodiscard]] std::uint32_t site() const { return site_; }  // an offset in its module

  [[nodiscard]] bool same_thread(const Record& other) const { return (who_ ^ other.who_) < 16; }
  // Grows with the smallest aligned group of threads that holds both.
  [[nodiscard]] unsigned distance(const Record& other) const {
    return std::min(11U, static_cast<unsigned>(std::bit_width((who_ ^ other.who_) >> 4)));
  }

 private:
  std::uint64_t who_ = 0;
  std::uint32_t time_ = 0;
  std::uint32_t site_ = 0;
};

// Whether two accesses race unless something orders them.
inline bool conflict(const Record& a, const Record& b) {
  const Action x = a.action();
  const Action y = b.action();
  if (is_read(x) && is_read(y)) return false;
  if (is_plain_write(x) || is_plain_write(y) || x == Action::read || y == Action::read) return true;
  return (x == Action::block_atomic || y == Action::block_atomic) && a.block() != b.block();
}

inline bool is_read_and_atomic(const Record& read, const Record& atomic) {
  return read.action() == Action::read && atomic.action() >= Action::atomic;
}

// How an earlier access stands to the present one.
enum class Relation : std::uint8_t {
  ordered,
  same_work,   // unordered, in the same launch
  other_work,  // unordered, on another stream
};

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

  // Adds an access to a cell, and calls `race(earlier)` for those that it races with. Returns
  // whether anything had written the cell.
  template <class Relate, class Race>
  bool add(unsigned cell, const Record& access, const Relate& relate, const Race& race);

  void forget() { std::ranges::fill_n(records_.get(), cells() * depth_, Record{}); }

 private:
  friend class Shadow;

  // Past this many records in a cell, those of the oldest work on other streams make way.
  static constexpr unsigned most_records = 16;

  [[nodiscard]] unsigned cells() const { return ((used_ - 1U) >> shift_) + 1; }
  void wait_for_lock();
  void cut(unsigned first, unsigned end);
  void reshape(unsigned shift, unsigned depth);
  Record& make_room(unsigned cell);

  std::unique_ptr<Record[]> records_;
  std::atomic<bool> locked_ = false;
  std::uint8_t shift_ = bits;  // a cell has 2^shift bytes
  std::uint8_t depth_ = 0;     // records in each cell
  std::uint16_t used_ = bytes;
};

template <class Relate, class Race>
bool Page::add(unsigned cell, const Record& access, const Relate& relate, const Race& race) {
  const Action action = access.action();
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
  for (Record& earlier : all) {
    if (earlier.empty()) {
      place = &earlier;
      continue;
    }
    const bool alike = earlier.action() == action;
    const bool conflicts = conflict(access, earlier);
    if (!conflicts && !alike) continue;
    const Relation relation = relate(earlier);
    if (relation == Relation::ordered) {
      if (alike || is_plain_write(action)) *(place = &earlier) = {};
      continue;
    }
    if (conflicts) race(earlier, relation);
    if (!alike || relation != Relation::same_work) continue;
    if (peer == nullptr) {
      peer = &earlier;
    } else {
      place = access.distance(*peer) < access.distance(earlier) ? peer : &earlier;
      *place = {};
    }
  }
  (place != nullptr ? *place : make_room(cell)) = access;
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

 private:
  std::vector<Page> pages_;
};

// Whether the bytes still hold the poison. If not, something has written them unseen.
bool is_poisoned(std::uint64_t address, std::uint64_t size);

}  // namespace gpukit::backend::cpu::check
