#pragma once

#include <gpukit/arg.h>

#include <cstdint>
#include <span>

#include "backend/queue.hpp"
#include "core/buffer.hpp"
#include "core/module.hpp"
#include "support/scratch.hpp"

namespace gpukit::core {

// The user's arguments. Beside each one of kind GPUKIT_ARG_BUFFER stands its buffer.
struct ArgumentList {
  std::span<const gpukit_arg> args;
  Buffer* const* buffers;
};

// Refuses the wrong number of arguments. It comes before anything reads them.
void check_argument_count(const Kernel& kernel, std::uint64_t count);

// Arguments that were checked against a kernel's parameters, in the form that backends take. It
// points into the list.
class Arguments : support::Immovable {
 public:
  Arguments(Kernel& kernel, const ArgumentList& list);

  [[nodiscard]] void** values() const { return values_.data(); }
  [[nodiscard]] std::span<const backend::Argument> details() const {
    return {details_.data(), count_};
  }
  // The kernel, its module and the buffers' owners.
  [[nodiscard]] std::span<Resource* const> resources() const {
    return {resources_.data(), resource_count_};
  }
  [[nodiscard]] bool has_shared_array() const { return has_shared_array_; }
  [[nodiscard]] std::uint64_t shared_bytes() const { return shared_bytes_; }

 private:
  struct Slot;

  void take_scalar(const Slot& slot);
  void take_buffer(const Slot& slot, Buffer& buffer);
  void take_address(const Slot& slot);
  void take_bytes(const Slot& slot);
  void take_shared(const Slot& slot);
  void set_value(const Slot& slot, const void* value, std::uint64_t size);
  void set_pointer(const Slot& slot, std::uint64_t address, const backend::Argument& detail);

  std::size_t count_;
  std::size_t resource_count_ = 0;
  bool has_shared_array_ = false;
  std::uint64_t shared_bytes_ = 0;
  support::Scratch<void*> values_;
  support::Scratch<std::uint64_t> addresses_;
  support::Scratch<backend::Argument> details_;
  support::Scratch<Resource*, 34> resources_;
};

}  // namespace gpukit::core
