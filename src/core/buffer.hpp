#pragma once

#include <gpukit/buffer.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/resource.hpp"

namespace gpukit::core {

class Stream;

// A range of memory. By itself it is a view; subclasses own the memory.
class Buffer : public Resource {
 public:
  // Empty means that the caller wants the last destroy to wait instead.
  using Release = std::function<void()>;

  static std::shared_ptr<Buffer> create(Context& context, gpukit_memory_kind kind,
                                        std::uint64_t size, Stream* stream, std::string_view name);
  static std::shared_ptr<Buffer> register_host(Context& context, void* host, std::uint64_t size,
                                               Release release);
  static std::shared_ptr<Buffer> borrow(Context& context, std::uint64_t native, std::uint64_t size,
                                        Release release);

  struct Range {
    gpukit_memory_kind kind;
    const backend::Memory* memory;  // null if there is nothing to point to
    std::uint64_t offset;
    std::uint64_t size;
  };

  // A view of memory that `owner` holds.
  Buffer(Resource& owner, const Range& range, std::string name);

  [[nodiscard]] gpukit_memory_kind kind() const { return range_.kind; }
  [[nodiscard]] const backend::Memory* memory() const { return range_.memory; }
  [[nodiscard]] std::uint64_t offset() const { return range_.offset; }
  [[nodiscard]] std::uint64_t size() const { return range_.size; }
  [[nodiscard]] std::uint64_t address() const { return address_; }
  [[nodiscard]] std::byte* host() const;
  // For messages: `buffer "weights"`, or "a buffer".
  [[nodiscard]] std::string label() const;

  // What holds the memory, and is therefore stamped with the uses.
  [[nodiscard]] Resource& owner() { return owner_ ? *owner_ : *this; }

  [[nodiscard]] bool destroy_waits() const override {
    return owner_ ? owner_->destroy_waits() : Resource::destroy_waits();
  }

  std::shared_ptr<Buffer> view(std::uint64_t offset, std::uint64_t size);
  // Its address goes where gpukit cannot see.
  void give_address(bool tracked);

  // Refuses `action` ("read", "fill") on a range that is out of bounds.
  void check_range(std::string_view action, std::uint64_t offset, std::uint64_t size) const;

 protected:
  Buffer(Context& context, const Range& range, std::string_view name, Stamps&& earlier_uses);

 private:
  Range range_;
  std::uint64_t address_ = range_.memory != nullptr ? range_.memory->address + range_.offset : 0;
  std::shared_ptr<Resource> owner_;
  std::string name_;
};

}  // namespace gpukit::core
