// A backend's context and its memory. Whatever a context creates must keep what it needs of that
// context alive, and no method leaves the thread's current context changed, except push and pop.
#pragma once

#include <gpukit/buffer.h>
#include <gpukit/context.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "image/image.hpp"
#include "support/basics.hpp"

namespace gpukit::backend {

class Checker;
class Event;
class Module;
class Queue;

// One allocation. The core destroys it only after its last use.
class Memory : support::Immovable {
 public:
  virtual ~Memory() = default;

  const std::uint64_t id = support::unique_id();
  std::uint64_t size = 0;
  std::uint64_t address = 0;    // on the device; 0 without GPUKIT_FEATURE_ADDRESSES
  std::byte* host = nullptr;    // where the host can reach it, if users may
  std::uint64_t native = 0;     // the CUdeviceptr or cl_mem
  bool release_blocks = false;  // whether the destructor can wait for unrelated work
  bool is_array = false;        // of texels, in the device's own order
};

struct MemoryInfo {
  std::uint64_t free_bytes = 0;
  std::uint64_t total_bytes = 0;
};

// After a fault, every call that waits or queries throws "device fault", and destructors still
// release what they can. The context's own destructor may block.
class Context : support::Immovable {
 public:
  virtual ~Context() = default;

  // Device, unpooled, pinned, managed or shareable; aligned to 256 bytes and valid on every queue
  // at once. Throws "out of memory" for the core to trim and retry.
  virtual std::unique_ptr<Memory> allocate(gpukit_memory_kind kind, std::uint64_t size) = 0;
  virtual std::unique_ptr<Memory> register_memory(void* host, std::uint64_t size, bool read_only);
  virtual std::unique_ptr<Memory> borrow_memory(std::uint64_t native, std::uint64_t size) = 0;
  virtual MemoryInfo memory_info() = 0;

  // For a backend that keeps freed device memory in a pool: how much of it is unused, and giving
  // that back until the pool holds `keep_bytes` in all. By default there is no pool.
  virtual std::uint64_t pool_idle_bytes();
  virtual void trim_pool(std::uint64_t keep_bytes);

  // For debug mode: false only if kernels surely cannot use the address. True by default.
  virtual bool may_use_address(std::uint64_t address);

  // Null, by default, unless Device::create_checking_context made it.
  [[nodiscard]] virtual std::shared_ptr<Checker> checker() const;

  // Higher runs sooner. The backend clamps a priority that is beyond its range.
  virtual std::unique_ptr<Queue> create_queue(std::int32_t priority) = 0;
  // As gpukit_stream_create_confined(). The range lies within the device's.
  virtual std::unique_ptr<Queue> create_confined_queue(std::int32_t priority, std::uint32_t first,
                                                       std::uint32_t count);
  virtual std::unique_ptr<Queue> borrow_queue(void* native);
  virtual std::unique_ptr<Event> create_event(std::uint32_t flags) = 0;  // GPUKIT_EVENT_ bits
  virtual std::unique_ptr<Event> borrow_event(void* native);

  // The image is from Device::read_image or from any compiler, so its format may be foreign. It
  // lasts as long as the module is asked for functions.
  virtual std::unique_ptr<Module> load(const compile::Image& image) = 0;
  // A module that has only that kernel, and owns nothing.
  virtual std::unique_ptr<Module> borrow_function(void* native);

  virtual void synchronize() = 0;
  // As synchronize(), also while another library captures a queue. It spoils no capture.
  virtual void drain();

  // Whether this context's queues can copy the other's memory and wait for its events. It may be
  // of another backend. By default only a context itself.
  [[nodiscard]] virtual bool reaches(const Context& other) const;
  virtual void enable_peer_access(Context& peer);

  // The stack, heap, printf and copy thread limits.
  virtual std::uint64_t limit(gpukit_limit limit);
  virtual void set_limit(gpukit_limit limit, std::uint64_t value);

  virtual void push();
  virtual void pop();
  virtual void make_current();
  [[nodiscard]] virtual void* native() const;
};

}  // namespace gpukit::backend
