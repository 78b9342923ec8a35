#include "core/allocator.hpp"

#include "core/device.hpp"
#include "support/error.hpp"

namespace gpukit::core {
namespace {

using support::format_bytes;

// Memory is idle once it has sat through a whole period unused.
constexpr std::chrono::seconds period{1};

// Beyond any address space, and low enough that rounding up cannot overflow.
constexpr std::uint64_t impossible_size = 1ULL << 62;

bool is_cached(gpukit_memory_kind kind) {
  return kind == GPUKIT_MEMORY_DEVICE || kind == GPUKIT_MEMORY_PINNED;
}

// The counts are read at slightly different times.
std::uint64_t minus(std::uint64_t a, std::uint64_t b) {
  return a > b ? a - b : 0;
}

}  // namespace

Allocator::Heap& Allocator::heap_of(gpukit_memory_kind kind) {
  if (kind == GPUKIT_MEMORY_PINNED) return pinned_;
  return kind == GPUKIT_MEMORY_MANAGED ? managed_ : on_device_;
}

Allocation Allocator::allocate(gpukit_memory_kind kind, std::uint64_t size,
                               const Timeline* stream) {
  if (size >= impossible_size) fail_out_of_memory(kind, size, 0);
  if (!is_cached(kind)) return {allocate_or_trim(kind, size), {}};

  BlockCache& cache = heap_of(kind).cache;
  const std::uint64_t size_class = BlockCache::size_class(size);
  Allocation allocation = cache.take(size_class, stream);
  if (allocation.block) return allocation;

  const Stamps oldest = cache.oldest_uses(size_class);
  if (!oldest.empty() && oldest.poll()) allocation = cache.take(size_class, nullptr);
  if (!allocation.block) allocation.block = allocate_or_trim(kind, size);
  return allocation;
}

Block Allocator::allocate_or_trim(gpukit_memory_kind kind, std::uint64_t size) {
  // A pool can split and join blocks, so it does better with a large cache of the wrong sizes.
  if (kind == GPUKIT_MEMORY_DEVICE && pools_ && on_device_.cache.bytes() > idle_bytes) {
    evict(on_device_, false);
  }
  for (int failures = 0;; ++failures) {
    try {
      return allocate_new(kind, is_cached(kind) ? BlockCache::size_class(size) : size);
    } catch (const support::Error& error) {
      if (error.status() != GPUKIT_ERROR_OUT_OF_MEMORY) throw;
      const bool hopeless = &heap_of(kind) == &on_device_ && size > device_.info().memory_bytes;
      const bool capped = &heap_of(kind) == &on_device_ && on_device_.held_bytes + size > cap_bytes;
      if (hopeless || failures >= (capped ? 1 : 2))
        fail_out_of_memory(kind, size, error.native_code());
    }
    failures == 0 ? trim() : trim_others_();
  }
}

Block Allocator::allocate_new(gpukit_memory_kind kind, std::uint64_t size) {
  Heap& heap = heap_of(kind);
  const std::uint64_t held = heap.held_bytes += size;
  try {
    if (&heap == &on_device_ && (held > cap_bytes || size > device_.info().memory_bytes)) {
      throw support::Error{GPUKIT_ERROR_OUT_OF_MEMORY, "over the limit"};
    }
    Block block{native_.allocate(kind, size).release(), {&heap.held_bytes, size}};
    if (kind == GPUKIT_MEMORY_DEVICE) {
      pools_ = !block->release_blocks;
      peak_bytes_ = std::max(peak_bytes_.load(), held);
    }
    return block;
  } catch (...) {
    heap.held_bytes -= size;
    throw;
  }
}

void Allocator::fail_out_of_memory(gpukit_memory_kind kind, std::uint64_t size, std::int64_t code) {
  std::string message = support::format("cannot allocate {}", format_bytes(size));
  if (kind == GPUKIT_MEMORY_PINNED) {
    message += support::format(" of pinned host memory; this context holds {} of it",
                               format_bytes(pinned_.held_bytes));
  } else {
    const backend::MemoryInfo memory = native_.memory_info();
    message +=
        support::format(" on {}: {} free of {} in total; this context holds {}", device_.label(),
                        format_bytes(memory.free_bytes), format_bytes(memory.total_bytes),
                        format_bytes(on_device_.held_bytes));
    if (cap_bytes != UINT64_MAX) message += " under a cap of " + format_bytes(cap_bytes);
  }
  throw support::Error{GPUKIT_ERROR_OUT_OF_MEMORY, message, code};
}

void Allocator::deallocate(gpukit_memory_kind kind, Block block, Stamps&& last_uses) {
  Heap& heap = heap_of(kind);
  if (is_cached(kind)) {
    heap.cache.put(std::move(block), std::move(last_uses));
  } else {
    drop(heap, std::move(block), std::move(last_uses));
  }
}

void Allocator::drop(Heap& heap, Block block, Stamps last_uses) {
  const bool blocks = block->release_blocks;
  const Uncount uncount = block.get_deleter();
  heap.dropped_bytes += uncount.bytes;
  const auto release = [&heap, uncount](backend::Memory* memory) {
    uncount(memory);
    heap.dropped_bytes -= uncount.bytes;
  };
  releases_.add(std::shared_ptr<backend::Memory>{block.release(), release}, std::move(last_uses),
                blocks);
}

void Allocator::evict(Heap& heap, bool only_stale) {
  const std::scoped_lock lock{evicting_};
  for (Block& block : heap.cache.evict(only_stale)) {
    if (block->release_blocks) drop(heap, std::move(block), {});
  }
}

bool Allocator::collect() {
  const bool device_in_use = on_device_.cache.collect();
  const bool pinned_in_use = pinned_.cache.collect();
  const auto now = std::chrono::steady_clock::now();
  // Whatever woke the caller may have added idle memory, so a period is always seen to its end.
  if (now < period_end_) return true;
  period_end_ = now + period;
  const bool too_much_idle = shed_idle_memory();
  return too_much_idle || device_in_use || pinned_in_use;
}

// Ends a period. Returns whether the next one could let go of more.
bool Allocator::shed_idle_memory() {
  const bool pinned_excess = pinned_.cache.bytes() > idle_bytes;
  if (pinned_excess) evict(pinned_, true);
  pinned_.cache.age();

  const bool device_excess = on_device_.cache.bytes() + native_.pool_idle_bytes() > idle_bytes;
  if (device_excess) evict(on_device_, true);
  on_device_.cache.age();

  // The pool keeps what this period drew from it, since a loop will draw that again.
  const std::uint64_t peak = peak_bytes_.exchange(0);
  if (device_excess) pool_target_ = peak;
  return pinned_excess || (device_excess && (peak > 0 || on_device_.cache.bytes() > 0));
}

bool Allocator::drain() {
  bool some_in_use = false;
  for (Heap* heap : {&on_device_, &pinned_}) {
    some_in_use = heap->cache.collect() || some_in_use;
    evict(*heap, false);
  }
  return some_in_use;
}

void Allocator::trim() {
  on_device_.cache.latest_uses().wait_quietly();
  pinned_.cache.latest_uses().wait_quietly();
  drain();
  releases_.flush();
  native_.trim_pool(0);
}

void Allocator::set_cap(std::uint64_t bytes) {
  cap_bytes = bytes;
  if (on_device_.held_bytes > bytes) evict(on_device_, false);
}

gpukit_memory_info Allocator::info() const {
  const auto used = [](const Heap& heap) {
    return minus(heap.held_bytes, heap.dropped_bytes + heap.cache.bytes());
  };
  const backend::MemoryInfo memory = native_.memory_info();
  gpukit_memory_info info{};
  info.free_bytes = memory.free_bytes;
  info.total_bytes = memory.total_bytes;
  info.used_bytes = used(on_device_);
  info.reserved_bytes = on_device_.held_bytes + native_.pool_idle_bytes();
  info.pinned_used_bytes = used(pinned_);
  info.pinned_reserved_bytes = pinned_.held_bytes;
  return info;
}

}  // namespace gpukit::core
