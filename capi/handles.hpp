// The handle table.
//
// A handle holds its object's kind, a slot's generation and that slot's index. A call pins a handle
// by publishing it as a hazard pointer and then finding it still in its slot; a destroy empties the
// slot and then looks for pins. So a use writes only its own thread's memory, and a destroy that
// races it leaves the object until the use is over.
#pragma once

#include <gpukit/arg.h>
#include <gpukit/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "capi/thread_state.hpp"
#include "support/basics.hpp"

// Every kind of handle: gpukit_NAME, and the class behind it.
#define GPUKIT_HANDLE_KINDS(KIND)          \
  KIND(device, core, class, Device)        \
  KIND(context, core, class, Context)      \
  KIND(stream, core, class, Stream)        \
  KIND(event, core, class, Event)          \
  KIND(buffer, core, class, Buffer)        \
  KIND(image, compile, struct, Image)      \
  KIND(module, core, class, Module)        \
  KIND(kernel, core, class, Kernel)        \
  KIND(graph, core, class, Graph)          \
  KIND(node, core, class, Node)            \
  KIND(counters, core, class, Counters)    \
  KIND(texture, core, class, Texture)      \
  KIND(tensor_map, core, class, TensorMap) \
  KIND(communicator, core, class, Communicator)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define GPUKIT_DECLARE(name, space, key, Class) \
  namespace gpukit::space {                     \
  key Class;                                    \
  }
GPUKIT_HANDLE_KINDS(GPUKIT_DECLARE)
#undef GPUKIT_DECLARE

namespace gpukit::capi {

// The top byte of a handle. With it, no handle is an address on any processor.
enum class Kind : std::uint8_t {
  none = 0x40,
#define GPUKIT_NAME(name, space, key, Class) name,
  GPUKIT_HANDLE_KINDS(GPUKIT_NAME)
#undef GPUKIT_NAME
};

template <class Handle>
struct Traits;

// An image is shared, and never changes.
#define GPUKIT_TRAITS(name, space, key, Class)                                                \
  template <>                                                                                 \
  struct Traits<gpukit_##name> {                                                              \
    static constexpr Kind kind = Kind::name;                                                  \
    using Object = std::conditional_t<kind == Kind::image, const space::Class, space::Class>; \
  };
GPUKIT_HANDLE_KINDS(GPUKIT_TRAITS)
#undef GPUKIT_TRAITS
// NOLINTEND(bugprone-macro-parentheses)

template <class Handle>
using ObjectOf = typename Traits<Handle>::Object;

namespace table {

constexpr unsigned index_bits = 26;
constexpr unsigned generation_bits = 30;
constexpr unsigned chunk_bits = 12;

struct Slot {
  std::atomic<std::uint64_t> handle{0};  // 0 unless it is live
  std::shared_ptr<const void> object;
  std::uint32_t generation = 0;
  Kind kind{};
};

// Chunks are added as needed, and never move.
extern constinit std::array<std::atomic<Slot*>, 1U << (index_bits - chunk_bits)> chunks;

// The first chunks lie side by side, so that a launch finds their slots at once.
union FirstChunks {
  constexpr FirstChunks() : slots{} {}
  ~FirstChunks() {}  // NOLINT(*-equals-default): handles outlive the exit handlers

  std::array<Slot, 1U << 16> slots;
};
extern constinit FirstChunks first;

// Null unless the handle is in its slot.
[[gnu::noinline]] const Slot* find_live(std::uint64_t handle) noexcept;

inline std::uint32_t index_of(std::uint64_t handle) {
  return static_cast<std::uint32_t>(handle) & ((1U << index_bits) - 1);
}

inline Kind kind_of(std::uint64_t handle) {
  return static_cast<Kind>(handle >> (index_bits + generation_bits));
}

// Null if there has never been such a slot.
inline Slot* slot_at(std::uint32_t index) {
  Slot* chunk = chunks[index >> chunk_bits].load(std::memory_order_acquire);
  return chunk != nullptr ? chunk + (index & ((1U << chunk_bits) - 1)) : nullptr;
}

[[noreturn, gnu::cold]] void refuse(std::uint64_t handle, Kind kind);

inline const Slot& slot_for(std::uint64_t handle, Kind kind) {
  const Slot* slot = slot_at(index_of(handle));
  if (kind_of(handle) != kind || slot == nullptr) [[unlikely]]
    refuse(handle, kind);
  return *slot;
}

// The handle must be pinned.
inline const std::shared_ptr<const void>& object_in(const Slot& slot, std::uint64_t handle) {
  if (slot.handle.load() != handle) [[unlikely]]
    refuse(handle, kind_of(handle));
  return slot.object;
}

// A slot taken ahead of its object, so that nothing can fail once the object exists.
class Reservation : support::Immovable {
 public:
  explicit Reservation(ThreadState& thread);
  ~Reservation();

  std::uint64_t fill(Kind kind, std::shared_ptr<const void> object) noexcept;

 private:
  ThreadState& thread_;
  std::uint32_t index_;
  bool filled_ = false;
};

// Returns false for a handle that is not a live one of that kind. An object for which `must_wait`
// holds is let go of before this returns, even if other threads are still using it.
bool remove(std::uint64_t handle, Kind kind, bool (*must_wait)(const void* object));

}  // namespace table

template <class Handle>
ObjectOf<Handle>* cast(const void* object) {
  return static_cast<ObjectOf<Handle>*>(const_cast<void*>(object));  // NOLINT(*-const-cast)
}

inline void unpin_down_to(ThreadState& thread, std::size_t count) {
  thread.pin_count.store(count, std::memory_order_release);
  if (thread.pin_awaited.load(std::memory_order_relaxed)) [[unlikely]]
    announce_unpin(thread);
}

// The handles that one call uses. Their objects live until it is destroyed.
class Pins : support::Immovable {
 public:
  Pins() : thread_(this_thread()), first_(thread_.own_pins()) {}
  ~Pins() { unpin_down_to(thread_, first_); }

  [[nodiscard]] ThreadState& thread() const { return thread_; }

  template <class Handle>
  ObjectOf<Handle>& operator[](Handle handle) {
    return *cast<Handle>(pin(handle, Traits<Handle>::kind).get());
  }

  // Null for a null handle.
  template <class Handle>
  ObjectOf<Handle>* optional(Handle handle) {
    return handle != nullptr ? &(*this)[handle] : nullptr;
  }

  template <class Handle>
  std::shared_ptr<ObjectOf<Handle>> share(Handle handle) {
    const auto& object = pin(handle, Traits<Handle>::kind);
    return {object, cast<Handle>(object.get())};
  }

 private:
  const std::shared_ptr<const void>& pin(const void* pointer, Kind kind) {
    const auto handle = reinterpret_cast<std::uintptr_t>(pointer);
    const table::Slot& slot = table::slot_for(handle, kind);
    const std::size_t place = thread_.own_pins();
    thread_.pin(place, handle);
    if (place + 1 == thread_.pins.size()) [[unlikely]]
      return hold_instead(slot, handle);
    return table::object_in(slot, handle);
  }

  // When the pins run out, the last is used just long enough to copy the owning pointer.
  const std::shared_ptr<const void>& hold_instead(const table::Slot& slot, std::uint64_t handle);

  ThreadState& thread_;
  std::size_t first_;
  std::vector<std::shared_ptr<const void>> held_;
};

// The pins of a launch. Each pin costs a memory fence, and these share one.
class LaunchPins : support::Immovable {
 public:
  static constexpr std::size_t most_args = std::tuple_size_v<decltype(ThreadState::pins)> - 4;

  // The thread has no other pins. An argument's pointer that is no handle pins nothing.
  LaunchPins(ThreadState& thread, const void* stream, const void* kernel,
             std::span<const gpukit_arg> args)
      : thread_(thread) {
    const auto put = [&](std::size_t place, const void* handle) {
      thread.pins[place].store(reinterpret_cast<std::uintptr_t>(handle), std::memory_order_release);
    };
    put(0, stream);
    put(1, kernel);
    const std::size_t count = args.size();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) put(2 + i, args[i].pointer);
    thread.pin_count = 2 + count;
  }

  ~LaunchPins() { unpin_down_to(thread_, 0); }

  // Null if it is not a live one.
  template <class Handle>
  static ObjectOf<Handle>* find(const void* pointer) {
    const auto handle = reinterpret_cast<std::uintptr_t>(pointer);
    const table::Slot* slot = &table::first.slots[handle % table::first.slots.size()];
    if (slot->handle.load() != handle) [[unlikely]] {
      slot = table::find_live(handle);
      if (slot == nullptr) return nullptr;
    }
    if (slot->kind != Traits<Handle>::kind) [[unlikely]]
      return nullptr;
    const void* object = slot->object.get();
    if (object == nullptr) __builtin_unreachable();
    return cast<Handle>(object);
  }

  static const core::Buffer* find_buffer(const void* pointer) {
    return find<gpukit_buffer>(pointer);
  }

  // One more. Null also if there is no pin left.
  const core::Buffer* pin_buffer(const void* pointer) {
    const std::size_t place = thread_.own_pins();
    if (place + 1 >= thread_.pins.size()) return nullptr;
    thread_.pin(place, reinterpret_cast<std::uintptr_t>(pointer));
    return find_buffer(pointer);
  }

 private:
  ThreadState& thread_;
};

// Always the same one for a device.
gpukit_device handle_of(core::Device& device);

}  // namespace gpukit::capi
