// A backend's ordered queues, and the work that goes on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>

#include "backend/context.hpp"
#include "backend/device.hpp"
#include "support/basics.hpp"

namespace gpukit::backend {

class Function;

// One side of a copy: memory of any context that the queue's reaches, or ordinary host memory.
struct Place {
  const Memory* memory = nullptr;
  std::byte* host = nullptr;  // if `memory` is null
  std::uint64_t offset = 0;
  std::uint64_t row_pitch = 0;    // at least the width
  std::uint64_t slice_pitch = 0;  // at least row_pitch * height, but not always a multiple of it

  [[nodiscard]] bool is_array() const { return memory != nullptr && memory->is_array; }
};

// At least one side is Memory. The pitches of a linear copy mean nothing.
struct Copy {
  Place to;
  Place from;
  std::uint64_t width = 0;  // in bytes
  std::uint64_t height = 1;
  std::uint64_t depth = 1;

  [[nodiscard]] bool linear() const { return height == 1 && depth == 1 && !has_array(); }
  [[nodiscard]] bool has_array() const { return to.is_array() || from.is_array(); }
};

struct Fill {
  const Memory* memory = nullptr;
  std::uint64_t offset = 0;        // the first byte is aligned to `element_size`
  std::uint64_t count = 0;         // of elements
  std::uint32_t element_size = 1;  // 1, 2 or 4
  std::uint32_t value = 0;         // in the low bits
};

// What an argument's value stands for, for backends whose kernels take no plain addresses.
struct Argument {
  enum class Kind : std::uint8_t { value, memory, shared };

  Kind kind;
  std::uint64_t size;  // of the value, or of the shared array
  // The rest is not set for a value.
  std::uint64_t address;
  const Memory* memory;  // null for a null pointer or an empty buffer
  std::uint64_t offset;
  std::uint64_t buffer_address;  // of the buffer or view; 0 for a raw address
  std::uint64_t buffer_size;
  bool is_view;
};

// Nothing here outlives the call that takes it.
struct Launch {
  Extent grid{};
  Extent block{};
  Extent cluster{};                       // all zero for none
  std::uint32_t shared_bytes = 0;         // dynamic, a shared array's too
  std::uint32_t flags = 0;                // GPUKIT_LAUNCH_ bits
  void** values = nullptr;                // one for each parameter, of its size, perhaps unaligned
  std::span<const Argument> arguments{};  // beside `values`, without addresses, or when checking
  const void* native_attributes = nullptr;
  std::uint64_t native_attribute_count = 0;
};

// It can be recorded again, or destroyed, while queues still wait for an earlier record. The core
// asks nothing of one that was never recorded.
class Event : support::Immovable {
 public:
  virtual ~Event() = default;

  virtual bool done() = 0;
  virtual void wait() = 0;
  // Both are done, timed, and of one context.
  virtual double milliseconds_since(Event& start) = 0;
  virtual void* native();
};

// The work that can be set aside and queued later.
class Commands : support::Immovable {
 public:
  virtual ~Commands() = default;

  virtual void launch(Function& function, const Launch& launch) = 0;
  // A queue is finished with ordinary host memory on return, so it blocks as long as that takes.
  // Others are given only linear copies within their context's memory.
  virtual void copy(const Copy& copy) = 0;
  virtual void fill(const Fill& fill) = 0;
};

// Work runs in order, and the calls that queue it do not wait for it. The core destroys a queue
// that it created only when the queue is done, but its notifications may still be on their way.
class Queue : public Commands {
 public:
  // Null means that the work went well. It takes only short locks and calls no backend.
  using Notification = std::function<void(std::exception_ptr failure)>;

  virtual void prefetch(const Memory& memory, std::uint64_t offset, std::uint64_t size,
                        bool to_host);

  virtual void record(Event& event) = 0;
  virtual void wait_for(Event& event) = 0;
  // Unless this throws, it is called once, on any thread, when the work so far has ended or failed.
  virtual void notify(Notification notification) = 0;

  virtual bool done() = 0;
  virtual void synchronize() = 0;
  [[nodiscard]] virtual std::int32_t priority() const = 0;
  // That it is confined to; 0, by default, if it is not.
  [[nodiscard]] virtual std::uint32_t multiprocessors() const;
  [[nodiscard]] virtual void* native() const;

  // Unique in the process and shared by all queues of one capture; 0 (the default) outside one.
  virtual std::uint64_t capture_id();

  bool capturable = true;  // the legacy default stream is not, though a capture can block it
};

}  // namespace gpukit::backend
