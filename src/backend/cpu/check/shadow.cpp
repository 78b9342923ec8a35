#include "backend/cpu/check/shadow.hpp"

#include <thread>

#include "backend/cpu/memory.hpp"

namespace gpukit::backend::cpu::check {

void Page::wait_for_lock() {
  constexpr unsigned spins = 200;
  for (unsigned tries = 0; locked_.load(std::memory_order_relaxed) ||
                           locked_.exchange(true, std::memory_order_acquire);) {
    if (++tries > spins) std::this_thread::yield();
  }
}

void Page::cut(unsigned first, unsigned end) {
  const auto shift = std::countr_zero(first | (end == used_ ? 0 : end) | bytes);
  const unsigned halvings = shift_ - static_cast<unsigned>(shift);
  reshape(static_cast<unsigned>(shift), depth_);
  if (crowds_) crowds_->cut(cells(), halvings);
}

void Page::reshape(unsigned shift, unsigned depth) {
  const unsigned count = ((used_ - 1U) >> shift) + 1;
  auto grown = depth != 0 ? std::make_unique<Record[]>(std::size_t{count} * depth) : nullptr;
  for (unsigned cell = 0; cell < count && depth_ != 0; ++cell) {
    Record* to = &grown[std::size_t{cell} * depth];
    for (const Record& record : records(cell >> (shift_ - shift))) *to++ = record;
  }
  records_ = std::move(grown);
  shift_ = static_cast<std::uint8_t>(shift);
  depth_ = static_cast<std::uint8_t>(depth);
}

Record& Page::make_room(unsigned cell, const Record& access, Viewpoint& view, Room& room) {
  if (depth_ < most_records) {
    reshape(shift_, depth_ + 1U);
    return records(cell).back();
  }
  // A read goes first, so that the cell stays written.
  Record& oldest = *std::ranges::min_element(records(cell), {}, [](const Record& record) {
    return std::pair{!is_read(record.action()), record.block()};
  });
  crowds(room).add(cell, oldest, access, view);
  return oldest;
}

Crowds& Page::crowds(Room& room) {
  if (!crowds_) crowds_ = std::make_unique<Crowds>(cells(), room);
  return *crowds_;
}

// The atomic's own record stands for them, unless theirs would race with another block's and its
// own would not.
void Page::pass_atomics(unsigned cell, const Record& atomic) {
  const Actions passed = only(Action::signal) | only(Action::atomic) | only(atomic.action());
  for (Record& earlier : records(cell)) {
    if ((only(earlier.action()) & passed) != 0 && !earlier.same_thread(atomic)) earlier = {};
  }
  if (crowds_) crowds_->clear(cell, passed);
}

void Page::forget() {
  std::ranges::fill_n(records_.get(), cells() * depth_, Record{});
  if (crowds_) crowds_->clear();
}

Shadow::Shadow(std::uint64_t size)
    : room{static_cast<std::int64_t>((1U << 30) + 16 * size)},
      pages_((size + Page::bytes - 1) / Page::bytes) {
  if (size % Page::bytes != 0) pages_.back().used_ = static_cast<std::uint16_t>(size % Page::bytes);
}

void Shadow::forget() {
  for (Page& page : pages_) page.forget();
}

// Another thread may be writing them, in a race that is reported on its own.
__attribute__((no_sanitize("thread"))) bool is_poisoned(std::uint64_t address, std::uint64_t size) {
  const volatile std::byte* const bytes = pointer_to(address);
  for (std::uint64_t i = 0; i < size; ++i) {
    if (bytes[i] != std::byte{poison}) return false;
  }
  return true;
}

}  // namespace gpukit::backend::cpu::check
