#include "capi/handles.hpp"

#include <bit>
#include <map>
#include <mutex>

#include "support/error.hpp"
#include "support/thread_pool.hpp"

namespace gpukit::capi {
namespace {

using support::fail;

// From the first kind on.
#define GPUKIT_NAME(name, space, key, Class) #name,
constexpr std::array kind_names{GPUKIT_HANDLE_KINDS(GPUKIT_NAME)};
#undef GPUKIT_NAME

constexpr support::ThreadPool::Delay pin_poll_interval{4000};

// Null if it is no kind.
const char* name_of(Kind kind) {
  const std::size_t index =
      static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::none) - 1;
  return index < kind_names.size() ? kind_names.at(index) : nullptr;
}

struct FreeSlots {
  std::mutex mutex;
  std::vector<std::uint32_t> indices;  // with room for every slot, so that freeing cannot fail
  std::uint32_t chunk_count = 0;
};

void add_chunk(FreeSlots& free) {
  constexpr std::uint32_t size = 1U << table::chunk_bits;
  if (free.chunk_count == table::chunks.size()) {
    fail(GPUKIT_ERROR_OUT_OF_MEMORY, "{} handles are alive, which is the limit; destroy some",
         1U << table::index_bits);
  }
  const std::uint32_t end = (free.chunk_count + 1) * size;
  free.indices.reserve(std::bit_ceil(end));
  table::chunks.at(free.chunk_count) =
      end <= table::first.slots.size() ? &table::first.slots.at(end - size) : new table::Slot[size];
  ++free.chunk_count;
  // The very first is never used, so that a null handle finds a slot of no kind.
  for (std::uint32_t i = 1; i <= size && i < end; ++i) free.indices.push_back(end - i);
}

std::uint32_t take_slot(ThreadState& thread) {
  if (thread.spare_slot_count > 0) return thread.spare_slots[--thread.spare_slot_count];
  auto& free = support::immortal<FreeSlots>();
  const std::scoped_lock lock{free.mutex};
  if (free.indices.empty()) add_chunk(free);
  const std::uint32_t index = free.indices.back();
  free.indices.pop_back();
  return index;
}

void free_slot(ThreadState& thread, std::uint32_t index) noexcept {
  // A slot that has run out of generations is retired, so that no handle ever comes back to life.
  if (table::slot_at(index)->generation == (1U << table::generation_bits) - 1) return;
  if (thread.spare_slot_count < thread.spare_slots.size()) {
    thread.spare_slots[thread.spare_slot_count++] = index;
    return;
  }
  auto& free = support::immortal<FreeSlots>();
  const std::scoped_lock lock{free.mutex};
  free.indices.push_back(index);
}

void release(std::uint64_t handle) {
  const std::uint32_t index = table::index_of(handle);
  const auto object = std::move(table::slot_at(index)->object);
  free_slot(this_thread(), index);
}

}  // namespace

namespace table {

constinit std::array<std::atomic<Slot*>, 1U << (index_bits - chunk_bits)> chunks{};
constinit FirstChunks first;

const Slot* find_live(std::uint64_t handle) noexcept {
  const Slot* slot = slot_at(index_of(handle));
  return slot != nullptr && slot->handle.load() == handle ? slot : nullptr;
}

Reservation::Reservation(ThreadState& thread) : thread_(thread), index_(take_slot(thread)) {}

Reservation::~Reservation() {
  if (!filled_) free_slot(thread_, index_);
}

std::uint64_t Reservation::fill(Kind kind, std::shared_ptr<const void> object) noexcept {
  Slot& slot = *slot_at(index_);
  const std::uint64_t handle = std::uint64_t{static_cast<std::uint8_t>(kind)}
                                   << (index_bits + generation_bits) |
                               std::uint64_t{++slot.generation} << index_bits | index_;
  slot.object = std::move(object);
  slot.kind = kind;
  slot.handle.store(handle, std::memory_order_release);
  filled_ = true;
  return handle;
}

bool remove(std::uint64_t handle, Kind kind, bool (*must_wait)(const void* object)) {
  Slot* slot = slot_at(index_of(handle));
  std::uint64_t expected = handle;
  if (kind_of(handle) != kind || slot == nullptr ||
      !slot->handle.compare_exchange_strong(expected, 0)) {
    return false;
  }
  if (!is_pinned_by_any_thread(handle) ||
      (must_wait(slot->object.get()) && wait_until_unpinned(handle))) [[likely]] {
    release(handle);
    return true;
  }
  support::thread_pool().repeat(pin_poll_interval, [handle] {
    const bool pinned = is_pinned_by_any_thread(handle);
    if (!pinned) release(handle);
    return pinned ? std::optional{pin_poll_interval} : std::nullopt;
  });
  return true;
}

}  // namespace table

const std::shared_ptr<const void>& Pins::hold_instead(const table::Slot& slot,
                                                      std::uint64_t handle) {
  const support::Finally unpin{[this] { --thread_.pin_count; }};
  return held_.emplace_back(table::object_in(slot, handle));
}

void table::refuse(std::uint64_t handle, Kind kind) {
  const char* wanted = name_of(kind);
  if (handle == 0) fail(GPUKIT_ERROR_INVALID_HANDLE, "the {} handle is null", wanted);
  const table::Slot* slot = table::slot_at(table::index_of(handle));
  const char* given = name_of(table::kind_of(handle));
  if (slot == nullptr || given == nullptr) {
    fail(GPUKIT_ERROR_INVALID_HANDLE, "{:#x} is not a gpukit {} handle", handle, wanted);
  }
  if (table::kind_of(handle) != kind) {
    fail(GPUKIT_ERROR_INVALID_HANDLE, "expected a gpukit_{}, but the handle is a gpukit_{}", wanted,
         given);
  }
  fail(GPUKIT_ERROR_INVALID_HANDLE, "the {} handle is stale: it has been destroyed", wanted);
}

gpukit_device handle_of(core::Device& device) {
  struct Known {
    std::mutex mutex;
    std::map<const core::Device*, std::uint64_t> handles;
  };
  auto& known = support::immortal<Known>();
  const std::scoped_lock lock{known.mutex};
  std::uint64_t& handle = known.handles[&device];
  if (handle == 0) {
    const std::shared_ptr<const void> unowned{std::shared_ptr<void>{}, &device};
    handle = table::Reservation{this_thread()}.fill(Kind::device, unowned);
  }
  return reinterpret_cast<gpukit_device>(handle);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace gpukit::capi
