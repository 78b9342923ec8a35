// One access to memory, and which others it conflicts with.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace gpukit::backend::cpu::check {

enum class Action : std::uint8_t {
  none,
  read,
  poll,        // a volatile read, or an atomic load
  raced_read,  // a read whose race with an atomic has been noted
  write,
  blank,        // a copy of bytes that nothing wrote
  overwritten,  // a write whose value a later one has changed
  signal,       // a volatile write that follows a fence
  atomic,
  block_atomic,
};

constexpr bool is_read(Action action) {
  return action >= Action::read && action <= Action::raced_read;
}

constexpr bool is_plain_write(Action action) {
  return action == Action::write || action == Action::blank;
}

// A write of a value that another may write too.
constexpr bool is_store(Action action) {
  return action == Action::write || action == Action::signal;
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
  [[nodiscard]] std::uint32_t time() const { return time_; }  // on its thread's clock
  [[nodiscard]] std::uint32_t site() const { return site_; }  // an offset in its module

  [[nodiscard]] bool same_thread(const Record& other) const { return (who_ ^ other.who_) < 16; }
  static constexpr unsigned between_blocks = 11;
  // Grows with the smallest aligned group of threads that holds both.
  [[nodiscard]] unsigned distance(const Record& other) const {
    return std::min(between_blocks,
                    static_cast<unsigned>(std::bit_width((who_ ^ other.who_) >> 4)));
  }

 private:
  std::uint64_t who_ = 0;
  std::uint32_t time_ = 0;
  std::uint32_t site_ = 0;
};

// Whether two accesses race unless something orders them.
constexpr bool conflict(Action x, Action y, bool in_one_block) {
  if (is_read(x) && is_read(y)) return false;
  // Whatever else races with it races with the later write.
  if (x == Action::overwritten || y == Action::overwritten) {
    const Action other = x == Action::overwritten ? y : x;
    return is_store(other) || is_plain_write(other);
  }
  if (x == Action::raced_read || y == Action::raced_read) return std::max(x, y) < Action::atomic;
  if (is_plain_write(x) || is_plain_write(y) || x == Action::read || y == Action::read) return true;
  return (x == Action::block_atomic || y == Action::block_atomic) && !in_one_block;
}

inline bool conflict(const Record& a, const Record& b) {
  return conflict(a.action(), b.action(), a.block() == b.block());
}

inline bool is_read_and_atomic(const Record& read, const Record& atomic) {
  return read.action() == Action::read && atomic.action() >= Action::atomic;
}

// How an earlier access stands to the present one.
enum class Relation : std::uint8_t {
  ordered,
  same_work,   // unordered, in the same launch
  other_work,  // unordered, on another stream
  unknown,     // there was no room to remember it
};

}  // namespace gpukit::backend::cpu::check
