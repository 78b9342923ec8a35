#pragma once

#include <gpukit/arg.h>

#include <bit>
#include <cstdint>
#include <span>

#include "backend/queue.hpp"
#include "core/buffer.hpp"
#include "core/module.hpp"
#include "core/types.hpp"
#include "support/scratch.hpp"

namespace gpukit::core {

[[noreturn, gnu::cold]] void refuse_argument_count(const Kernel& kernel, std::uint64_t count);

// Arguments that were checked against a kernel's parameters, in the form that backends take. It
// points into the user's array.
//
// Numbers and buffers that are plainly right are taken inline. All else goes to functions that
// either take it too or say what is wrong.
class Arguments : support::Immovable {
 public:
  // `find_buffer` turns a handle into a Buffer that outlives this.
  template <class FindBuffer>
  Arguments(Kernel& kernel, const gpukit_arg* args, std::uint64_t count,
            const FindBuffer& find_buffer)
      : kernel_(kernel),
        args_(args),
        count_(checked_count(kernel, args, count)),
        values_(count),
        details_(count),
        resources_(count + 2) {
    Resource** resource = resources_.data();
    *resource++ = &kernel;
    *resource++ = &kernel.module();
    const Accepted* const accepted = kernel.accepted();
    for (std::size_t i = 0; i < count; ++i) {
      const gpukit_arg& arg = args[i];
      if (arg.reserved != 0 || arg.type >= types.size()) [[unlikely]]
        refuse_unknown(i);
      if (arg.kind == GPUKIT_ARG_SCALAR) {
        take_scalar(i, arg, accepted[i]);
      } else if (arg.kind == GPUKIT_ARG_BUFFER) {
        Buffer& buffer = buffer_at(i, arg, find_buffer);
        take_buffer(i, arg, accepted[i], buffer);
        *resource++ = &buffer.owner();
      } else {
        take_other(i);
      }
    }
    resources_end_ = resource;
  }

  [[nodiscard]] Kernel& kernel() const { return kernel_; }
  [[nodiscard]] void** values() const { return values_.data(); }
  [[nodiscard]] std::span<const backend::Argument> details() const {
    return {details_.data(), count_};
  }
  // The kernel, its module and the buffers' owners.
  [[nodiscard]] std::span<Resource* const> resources() const {
    return {resources_.data(), resources_end_};
  }
  [[nodiscard]] bool has_shared_array() const { return has_shared_array_; }
  [[nodiscard]] std::uint64_t shared_bytes() const { return shared_bytes_; }

 private:
  struct Slot;

  static std::size_t checked_count(const Kernel& kernel, const gpukit_arg* args,
                                   std::uint64_t count) {
    if (count != kernel.parameter_count()) [[unlikely]]
      refuse_argument_count(kernel, count);
    if (args == nullptr && count != 0) [[unlikely]]
      refuse_null(kernel);
    return count;
  }

  template <class FindBuffer>
  Buffer& buffer_at(std::size_t index, const gpukit_arg& arg, const FindBuffer& find_buffer) const {
    try {
      return find_buffer(arg.pointer);
    } catch (const support::Error& error) {
      refuse_handle(index, error);
    }
  }

  void take_scalar(std::size_t index, const gpukit_arg& arg, Accepted accepted) {
    static_assert(std::endian::native == std::endian::little, "a scalar starts its value");
    const TypeInfo& type = types[arg.type];
    if (!accepted.scalar(arg.type) || arg.value > type.bits || arg.pointer != nullptr) [[unlikely]]
      check_scalar(index);
    set_value(index, &arg.value, type.size);
  }

  void take_buffer(std::size_t index, const gpukit_arg& arg, Accepted accepted,
                   const Buffer& buffer) {
    const std::uint64_t address = buffer.address() + arg.value;
    if (!accepted.pointer_to(arg.type) || !accepted.aligned(address) || arg.value > buffer.size() ||
        &buffer.context() != &kernel_.context()) [[unlikely]] {
      check_buffer(index, buffer);
    }
    set_pointer(index, {backend::Argument::Kind::memory, pointer_size, address, buffer.memory(),
                        buffer.offset() + arg.value});
  }

  void set_value(std::size_t index, const void* value, std::uint64_t size) {
    values_[index] = const_cast<void*>(value);  // NOLINT(*-const-cast): drivers only read it
    details_[index].kind = backend::Argument::Kind::value;
    details_[index].size = size;
  }

  void set_pointer(std::size_t index, const backend::Argument& detail) {
    details_[index] = detail;
    values_[index] = &details_[index].address;
  }

  [[nodiscard]] Slot slot_at(std::size_t index) const;
  [[gnu::cold]] void check_scalar(std::size_t index) const;
  [[gnu::cold]] void check_buffer(std::size_t index, const Buffer& buffer) const;
  void take_other(std::size_t index);
  void take_address(const Slot& slot);
  void take_bytes(const Slot& slot);
  void take_shared(const Slot& slot);

  [[noreturn, gnu::cold]] static void refuse_null(const Kernel& kernel);
  [[noreturn, gnu::cold]] void refuse_unknown(std::size_t index) const;
  [[noreturn, gnu::cold]] void refuse_handle(std::size_t index, const support::Error& error) const;

  Kernel& kernel_;
  const gpukit_arg* args_;
  std::size_t count_;
  Resource* const* resources_end_ = nullptr;
  bool has_shared_array_ = false;
  std::uint64_t shared_bytes_ = 0;
  support::Scratch<void*> values_;
  support::Scratch<backend::Argument> details_;
  support::Scratch<Resource*, 34> resources_;
};

}  // namespace gpukit::core
