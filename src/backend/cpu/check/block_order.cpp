#include "backend/cpu/check/block_order.hpp"

#include <utility>

namespace gpukit::backend::cpu::check {
namespace {

std::uint64_t key_of_thread(std::uint64_t block, unsigned thread) {
  return block << 11 | thread;
}

std::uint64_t key_of_warp(std::uint64_t block, unsigned thread) {
  return key_of_thread(block, max_threads_per_block + thread / 32);
}

std::uint64_t key_of_block(std::uint64_t block) {
  return key_of_thread(block, 2 * max_threads_per_block - 1);
}

// Under this, Knowledge holds the two times between which a thread held a lock with no fence.
std::uint64_t key_of_unfenced(std::initializer_list<std::uint64_t> parts) {
  std::uint64_t hash = 0;
  for (const std::uint64_t part : parts) hash = std::rotl((hash ^ part) * 0x9e3779b97f4a7c15, 29);
  return std::uint64_t{1} << 62 | hash >> 2;
}

bool holds(const Knowledge& known, const Record& record) {
  return known && (record.time() < known.at(key_of_block(record.block())) ||
                   record.time() < known.at(key_of_thread(record.block(), record.thread())) ||
                   record.time() < known.at(key_of_warp(record.block(), record.thread())));
}

template <class Visit>
void for_lanes(std::uint32_t set, const Visit& visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<unsigned>(std::countr_zero(set)));
}

}  // namespace

BlockOrder::BlockOrder(unsigned threads, Knowledge launch)
    : threads_(threads), launch_(std::move(launch)) {}

void BlockOrder::begin(std::uint64_t block) {
  block_ = block;
  std::fill_n(now_.begin(), threads_, 1);
  barrier_ = tiled_warps_ = 0;
  warp_barrier_.fill(0);
  std::fill_n(last_access_.begin(), threads_, 0);
  if (!std::exchange(linked_, false)) return;
  links_.clear();
  known_ = released_ = {};
  published_.clear();
}

BlockOrder::Links& BlockOrder::links_of(unsigned thread) {
  if (!std::exchange(linked_, true)) links_.resize(threads_);
  return links_[thread];
}

bool BlockOrder::look_up(const Record& record, unsigned thread) const {
  const Links& links = links_[thread];
  return holds(known_, record) || (holds(links.known, record) && !is_unfenced(record, links));
}

bool BlockOrder::precedes_all(const Record& record) const {
  return (record.block() == block_ && record.time() < barrier_) || holds(known_, record);
}

bool BlockOrder::is_unfenced(const Record& record, const Links& links) const {
  if (links.lock.address == 0) return false;
  const std::uint64_t times = links.known.at(
      key_of_unfenced({key_of_thread(record.block(), record.thread()), links.lock.address,
                       links.lock.unlocked, record.block() == block_ ? for_block : for_device}));
  return times >> 32 <= record.time() && record.time() < static_cast<std::uint32_t>(times);
}

void BlockOrder::note_unfenced(unsigned thread, Scope scope) {
  Links& links = links_[thread];
  const std::uint64_t since = links.lock.unfenced_since[scope];
  if (since == 0 || last_access_[thread] < since) return;
  const std::uint64_t key = key_of_unfenced(
      {key_of_thread(block_, thread), links.lock.address, links.lock.unlocked, scope});
  links.known |= {key, since << 32 | (now_[thread] + 1)};
}

bool BlockOrder::lacks_lock_fence(const Record& record, unsigned thread) const {
  if (!linked_) return false;
  const Links& links = links_[thread];
  return is_unfenced(record, links) || holds(links.locked[for_block], record) ||
         holds(links.locked[for_device], record);
}

bool BlockOrder::knows_work(std::uint64_t stream, std::uint64_t number, unsigned thread) const {
  const std::uint64_t key = key_of_stream(stream);
  return linked_ && (number <= known_.at(key) || number <= links_[thread].known.at(key));
}

void BlockOrder::barrier() {
  const std::uint32_t time = *std::max_element(now_.begin(), now_.begin() + threads_) + 1;
  std::fill_n(now_.begin(), threads_, time);
  if (linked_) share_at_barrier();
  barrier_ = time;
  tiled_warps_ = 0;
}

Knowledge BlockOrder::before_barrier() const {
  return Knowledge{key_of_block(block_), barrier_} |= known_;
}

void BlockOrder::learn(const Knowledge& known) {
  links_of(0);
  known_ |= known;
}

void BlockOrder::share_at_barrier() {
  // If each thread's last step was a fence, one entry stands for them all.
  bool any_fenced = false;
  bool all_fenced = true;
  for (unsigned thread = 0; thread < threads_; ++thread) {
    const std::uint32_t fence = links_[thread].release[for_device].time;
    any_fenced = any_fenced || fence > barrier_;
    all_fenced = all_fenced && last_access_[thread] < std::max(fence, barrier_);
  }
  if (any_fenced && all_fenced) (released_ |= launch_) |= {key_of_block(block_), now_[0]};
  for (unsigned thread = 0; thread < threads_; ++thread) {
    Links& links = links_[thread];
    const Release& release = links.release[for_device];
    if (release.time > barrier_)
      released_ |= all_fenced ? release.known : released(thread, for_device);
    acquire_locked(links, for_device);
    known_ |= std::exchange(links.known, {});
  }
}

void BlockOrder::warp_barrier(unsigned warp, std::uint32_t mask, std::uint32_t present) {
  if (linked_) share_in_warp(warp, present);
  const unsigned first = warp * lanes;
  const std::uint32_t existing = ~0U >> (lanes - std::min(lanes, threads_ - first));
  std::uint32_t time = 0;
  for_lanes(existing & mask, [&](unsigned lane) { time = std::max(time, now_[first + lane] + 1); });
  for_lanes(existing & mask, [&](unsigned lane) { now_[first + lane] = time; });
  if ((existing & ~mask) == 0) {
    warp_barrier_[warp] = time;
    tiled_warps_ &= ~(1U << warp);
    return;
  }

  if (!has_tiles(warp)) {
    tiles_.resize(std::max<std::size_t>(tiles_.size(), first + lanes));
    std::fill_n(&tiles_[first], lanes, std::array<std::uint32_t, lanes>{});
    tiled_warps_ |= 1U << warp;
  }
  std::array<std::uint32_t, lanes> met{};
  for_lanes(present, [&](unsigned lane) {
    for (unsigned other = 0; other < lanes; ++other) {
      met[other] = std::max(met[other], tiles_[first + lane][other]);
    }
  });
  for_lanes(mask, [&](unsigned lane) { met[lane] = time; });
  for_lanes(present, [&](unsigned lane) { tiles_[first + lane] = met; });
}

void BlockOrder::share_in_warp(unsigned warp, std::uint32_t present) {
  Knowledge known;
  std::array<Knowledge, 2> releases;
  for_lanes(present, [&](unsigned lane) {
    const unsigned thread = warp * lanes + lane;
    acquire_locked(links_[thread], for_device);
    known |= links_[thread].known;
    for (const Scope scope : {for_block, for_device}) releases[scope] |= released(thread, scope);
  });
  for_lanes(present, [&](unsigned lane) {
    Links& links = links_[warp * lanes + lane];
    links.known = known;
    for (const Scope scope : {for_block, for_device}) links.release[scope].known = releases[scope];
  });
}

void BlockOrder::acquire_locked(Links& links, Scope scope) {
  links.has_locked = false;
  links.lock.unfenced_since[for_block] = links.lock.unfenced_since[scope] = 0;
  links.known |= std::exchange(links.locked[for_block], {});
  if (scope == for_device) links.known |= std::exchange(links.locked[for_device], {});
}

void BlockOrder::fence(unsigned thread, bool in_block) {
  Links& links = links_of(thread);
  links.may_signal = !links.has_locked;
  note_unfenced(thread, for_block);
  if (!in_block) note_unfenced(thread, for_device);
  acquire_locked(links, in_block ? for_block : for_device);

  Release release{links.known, ++now_[thread], warp_barrier_[thread / lanes], barrier_, false};
  release.known |= known_;
  for (unsigned lane = 0; lane < lanes && has_tiles(thread / lanes); ++lane) {
    if (const std::uint32_t met = tiles_[thread][lane]; met != 0) {
      release.known |= {key_of_thread(block_, thread - thread % lanes + lane), met};
    }
  }
  if (!in_block) links.release[for_device] = release;
  links.release[for_block] = std::move(release);
}

const Knowledge& BlockOrder::released(unsigned thread, Scope scope) {
  Release& release = links_[thread].release[scope];
  if (std::exchange(release.complete, true)) return release.known;
  Knowledge own{key_of_thread(block_, thread), release.time};
  if (release.barrier != 0) own |= {key_of_block(block_), release.barrier};
  if (release.warp_barrier > release.barrier) {
    own |= {key_of_warp(block_, thread), release.warp_barrier};
  }
  return release.known |= own |= launch_;
}

Knowledge BlockOrder::publish(unsigned thread, std::uint64_t address) {
  if (!linked_) return {};
  if (links_[thread].lock.address == address) links_[thread].lock = {};
  std::array<Knowledge, 2> result{released(thread, for_block), released(thread, for_device)};
  const std::uint32_t after = now_[thread] + 1;
  for (const Scope scope : {for_block, for_device}) {
    // What comes straight after its fence publishes itself too, so the receiver may reset it.
    if (last_access_[thread] < links_[thread].release[scope].time) {
      result[scope] |= {key_of_thread(block_, thread), after};
      now_[thread] = after;
    }
  }
  if (result[for_block]) published_[address] |= result[for_block];
  return result[for_device] |= released_;
}

void BlockOrder::acquire(unsigned thread, std::uint64_t address, const Knowledge& outside,
                         std::optional<std::uint64_t> unlocked) {
  const bool locked = unlocked.has_value();
  const auto inside = published_.find(address);
  if (inside == published_.end() && !outside && !locked) return;
  Links& links = links_of(thread);
  if (inside != published_.end())
    (locked ? links.locked[for_block] : links.known) |= inside->second;
  (locked ? links.locked[for_device] : links.known) |= outside;
  links.has_locked = locked;
  if (!locked) return;
  const std::uint32_t time = ++now_[thread];
  links.lock = {address, *unlocked, {time, time}};
}

}  // namespace gpukit::backend::cpu::check
