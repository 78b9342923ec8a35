#include "core/block_cache.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

namespace gpukit::core {
namespace {

constexpr std::uint64_t smallest_step = 512;
constexpr std::uint64_t largest_step = 2ULL << 20;  // the device's page

// A stream finds its own latest block among this many, or does without.
constexpr std::size_t most_blocks_searched = 16;

}  // namespace

void Uncount::operator()(backend::Memory* memory) const {
  delete memory;
  *held_bytes -= bytes;
}

std::uint64_t BlockCache::size_class(std::uint64_t size) {
  const std::uint64_t step = std::clamp(std::bit_floor(size) / 8, smallest_step, largest_step);
  return (size + step - 1) & ~(step - 1);
}

Allocation BlockCache::take_from(Bin& bin, const Timeline* stream) {
  Allocation taken;
  const std::size_t searched = stream != nullptr ? most_blocks_searched : 0;
  for (std::size_t back = 1; back <= std::min(searched, bin.in_use.size()); ++back) {
    const auto candidate = bin.in_use.end() - static_cast<std::ptrdiff_t>(back);
    if (!candidate->last_uses.passed(stream)) continue;
    taken = std::move(*candidate);
    bin.in_use.erase(candidate);
    return taken;
  }
  if (!bin.free.empty()) {
    taken.block = std::move(bin.free.back());
    bin.free.pop_back();
    bin.stale = std::min(bin.stale, bin.free.size());
  } else if (!bin.in_use.empty() && bin.in_use.front().last_uses.passed()) {
    taken.block = std::move(bin.in_use.front().block);
    bin.in_use.pop_front();
  }
  return taken;
}

Allocation BlockCache::take(std::uint64_t size, const Timeline* stream) {
  const std::scoped_lock lock{mutex_};
  const auto bin = bins_.find(size);
  Allocation taken = bin != bins_.end() ? take_from(bin->second, stream) : Allocation{};
  if (taken.block) bytes_ -= size;
  return taken;
}

void BlockCache::put(Block block, Stamps&& last_uses) {
  const std::uint64_t size = block.get_deleter().bytes;
  const std::scoped_lock lock{mutex_};
  Bin& bin = bins_[size];
  if (last_uses.passed()) {
    bin.free.push_back(std::move(block));
  } else {
    bin.in_use.push_back({std::move(block), std::move(last_uses)});
  }
  bytes_ += size;
}

Stamps BlockCache::oldest_uses(std::uint64_t size) const {
  const std::scoped_lock lock{mutex_};
  const auto bin = bins_.find(size);
  if (bin == bins_.end() || bin->second.in_use.empty()) return {};
  return bin->second.in_use.front().last_uses;
}

Stamps BlockCache::latest_uses() const {
  const std::scoped_lock lock{mutex_};
  Stamps latest;
  for (const auto& [size, bin] : bins_) {
    for (const Allocation& allocation : bin.in_use) latest.add(allocation.last_uses);
  }
  return latest;
}

bool BlockCache::collect() {
  latest_uses().poll();
  const std::scoped_lock lock{mutex_};
  bool some_in_use = false;
  for (auto& [size, bin] : bins_) {
    for (Allocation& allocation : bin.in_use) {
      if (allocation.last_uses.passed()) bin.free.push_back(std::move(allocation.block));
    }
    std::erase_if(bin.in_use, [](const Allocation& allocation) { return !allocation.block; });
    some_in_use = some_in_use || !bin.in_use.empty();
  }
  return some_in_use;
}

void BlockCache::age() {
  const std::scoped_lock lock{mutex_};
  for (auto& [size, bin] : bins_) bin.stale = bin.free.size();
}

std::vector<Block> BlockCache::evict(bool only_stale) {
  std::vector<Block> evicted;
  const std::scoped_lock lock{mutex_};
  for (auto& [size, bin] : bins_) {
    const std::size_t count = only_stale ? bin.stale : bin.free.size();
    const auto end = bin.free.begin() + static_cast<std::ptrdiff_t>(count);
    std::move(bin.free.begin(), end, std::back_inserter(evicted));
    bin.free.erase(bin.free.begin(), end);
    bin.stale = 0;
    bytes_ -= count * size;
  }
  std::erase_if(bins_, [](const auto& entry) {
    return entry.second.free.empty() && entry.second.in_use.empty();
  });
  return evicted;
}

std::uint64_t BlockCache::bytes() const {
  const std::scoped_lock lock{mutex_};
  return bytes_;
}

}  // namespace gpukit::core
