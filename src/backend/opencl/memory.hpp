// Memory objects. Pinned memory stays mapped, so work reaches it only by its host pointer.
#pragma once

#include "backend/context.hpp"
#include "backend/opencl/device.hpp"

namespace gpukit::backend::opencl {

class ClMemory : public Memory {
 public:
  ClMemory(BufferRef buffer, std::uint64_t bytes);

  [[nodiscard]] cl_mem handle() const { return buffer_.get(); }
  // Unlike the handle, it is never used again for other memory. It is not 0.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  // A sub-buffer from `offset` up to `end`.
  [[nodiscard]] BufferRef part(std::uint64_t offset, std::uint64_t end) const;

 private:
  BufferRef buffer_;
  std::uint64_t serial_;
};

inline const ClMemory& memory_of(const Memory& memory) {
  return static_cast<const ClMemory&>(memory);
}

BufferRef create_buffer(const Session& session, std::uint64_t size, cl_mem_flags flags = 0);

// These wait for `service`.
std::unique_ptr<Memory> allocate_on_device(const Session& session, const QueueRef& service,
                                           std::uint64_t size);
std::unique_ptr<Memory> allocate_pinned(const Session& session, const QueueRef& service,
                                        std::uint64_t size);

std::unique_ptr<Memory> borrow_buffer(const Session& session, cl_mem buffer, std::uint64_t size);

}  // namespace gpukit::backend::opencl
