// The handle table.
//
// A handle holds a slot's index, its object's kind and the slot's generation. A call pins a handle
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
#include "support/sanitizers.hpp"

namespace gpukit::core {
class Buffer;
class Context;
class Counters;
class Device;
class Event;
class Graph;
class Kernel;
class Module;
class Node;
class Stream;
}  // namespace gpukit::core

namespace gpukit::compile {
struct Image;
}

namespace gpukit::capi {

enum class Kind : std::uint8_t {
  device = 1,
  context,
  stream,
  event,
  buffer,
  image,
  module,
  kernel,
  graph,
  node,
  counters,
};

template <Kind K, class T>
struct Maps {
  static constexpr Kind kind = K;
  using Object = T;
};

// clang-format off
template <class Handle> struct Traits;
template <> struct Traits<gpukit_device> : Maps<Kind::device, core::Device> {};
template <> struct Traits<gpukit_context> : Maps<Kind::context, core::Context> {};
template <> struct Traits<gpukit_stream> : Maps<Kind::stream, core::Stream> {};
template <> struct Traits<gpukit_event> : Maps<Kind::event, core::Event> {};
template <> struct Traits<gpukit_buffer> : Maps<Kind::buffer, core::Buffer> {};
template <> struct Traits<gpukit_image> : Maps<Kind::image, const compile::Image> {};
template <> struct Traits<gpukit_module> : Maps<Kind::module, core::Module> {};
template <> struct Traits<gpukit_kernel> : Maps<Kind::kernel, core::Kernel> {};
template <> struct Traits<gpukit_graph> : Maps<Kind::graph, core::Graph> {};
template <> struct Traits<gpukit_node> : Maps<Kind::node, core::Node> {};
template <> struct Traits<gpukit_counters> : Maps<Kind::counters, core::Counters> {};
// clang-format on

template <class Handle>
using ObjectOf = typename Traits<Handle>::Object;

namespace table {

constexpr unsigned index_bits = 26;
constexpr unsigned kind_bits = 6;
constexpr unsigned chunk_bits = 12;

struct Slot {
  std::atomic<std::uint64_t> handle{0};  // 0 unless it is live
  std::shared_ptr<const void> object;
  std::uint32_t generation = 0;
};

// Chunks are added as needed, and never move.
extern constinit std::array<std::atomic<Slot*>, 1U << (index_bits - chunk_bits)> chunks;

inline std::uint32_t index_of(std::uint64_t handle) {
  return static_cast<std::uint32_t>(handle) & ((1U << index_bits) - 1);
}

inline Kind kind_of(std::uint64_t handle) {
  return static_cast<Kind>((handle >> index_bits) & ((1U << kind_bits) - 1));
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

// The handles that one call uses. Their objects live until it is destroyed.
class Pins : support::Immovable {
 public:
  Pins() : thread_(this_thread()), first_(thread_.pin_count) {}
  ~Pins() {
    for (std::size_t i = thread_.pin_count; i > first_; --i) {
      thread_.pins[i - 1].store(0, std::memory_order_release);
    }
    thread_.pin_count = first_;
  }

  [[nodiscard]] ThreadState& thread() const { return thread_; }

  // Each pin costs a memory fence. This pins two handles and the buffers among `args` for the price
  // of one, unless they are too many. Look them up through Pinned, and in just that order: a null
  // one, which hides the pins behind it, is then refused before those are relied on.
  bool pin_together(const void* first, const void* second, const gpukit_arg* args,
                    std::uint64_t count) {
    const std::size_t room = thread_.pins.size() - 1 - thread_.pin_count;  // the last is only lent
    if (room < 2 || count > room - 2 || (args == nullptr && count != 0)) return false;
    auto* next = &thread_.pins[thread_.pin_count];
    const auto add = [&](const void* handle) {
      next++->store(reinterpret_cast<std::uintptr_t>(handle), std::memory_order_release);
    };
    add(first);
    add(second);
    for (const gpukit_arg& arg : std::span{args, count}) {
      if (arg.kind == GPUKIT_ARG_BUFFER) add(arg.pointer);
    }
    thread_.pin_count = static_cast<std::size_t>(next - thread_.pins.data());
    publish();
    return true;
  }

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
  static void publish() {
#ifdef GPUKIT_TSAN  // which supports no fences
    static std::atomic<int> stand_in;
    ++stand_in;
#else
    std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
  }

  const std::shared_ptr<const void>& pin(const void* pointer, Kind kind) {
    const auto handle = reinterpret_cast<std::uintptr_t>(pointer);
    const table::Slot& slot = table::slot_for(handle, kind);
    const std::size_t place = thread_.pin_count;
    thread_.pins[place].store(handle);
    if (place + 1 == thread_.pins.size()) [[unlikely]]
      return hold_instead(slot, handle);
    thread_.pin_count = place + 1;
    return table::object_in(slot, handle);
  }

  // The last pin is only lent, for as long as it takes to copy the owning pointer.
  const std::shared_ptr<const void>& hold_instead(const table::Slot& slot, std::uint64_t handle);

  ThreadState& thread_;
  std::size_t first_;
  std::vector<std::shared_ptr<const void>> held_;
};

// Looks up what Pins::pin_together() has pinned.
struct Pinned {
  template <class Handle>
  ObjectOf<Handle>& operator()(Handle pointer) const {
    const auto handle = reinterpret_cast<std::uintptr_t>(pointer);
    const table::Slot& slot = table::slot_for(handle, Traits<Handle>::kind);
    return *cast<Handle>(table::object_in(slot, handle).get());
  }
};

// Always the same one for a device.
gpukit_device handle_of(core::Device& device);

}  // namespace gpukit::capi
