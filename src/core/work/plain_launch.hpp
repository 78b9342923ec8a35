// The short way for the usual launch. It only ever accepts: whatever is unusual or wrong goes to
// launch(), which has all the rules and the messages.
#pragma once

#include <gpukit/launch.h>

#include <array>
#include <cstring>

#include "core/objects/module.hpp"
#include "core/objects/types.hpp"
#include "core/work/launch.hpp"

namespace gpukit::core {

constexpr std::size_t most_plain_arguments = 28;

inline constexpr auto type_bits = [] {
  std::array<std::uint64_t, types.size()> bits{};
  std::ranges::transform(types, bits.begin(), &TypeInfo::bits);
  return bits;
}();

// Where a launch gathers its arguments.
struct PlainArguments {
  std::array<const void*, most_plain_arguments> values;
  std::array<std::uint64_t, most_plain_arguments> addresses;
  // The kernel; each argument's buffer, or else the kernel again; the fields' buffers.
  std::array<Resource*, most_plain_arguments + 2> resources;
};

// The kind, or none of them if the type is out of Accepted's range. One test then covers both.
inline std::uint64_t kind_of(const gpukit_arg& arg) {
  return (std::uint64_t{arg.type} << 32 | arg.kind) & ~(std::uint64_t{31} << 32);
}

inline bool is_scalar(const gpukit_arg& arg) {
  return kind_of(arg) == GPUKIT_ARG_SCALAR;
}

inline bool is_buffer(const gpukit_arg& arg) {
  return (kind_of(arg) | strict_bit) == GPUKIT_ARG_STRICT_BUFFER;
}

inline bool is_plain_scalar(const gpukit_arg& arg, const Accepted& accepted) {
  return (arg.reserved | reinterpret_cast<std::uintptr_t>(arg.pointer)) == 0 &&
         accepted.scalar(arg.type) && arg.value <= type_bits[arg.type];
}

// If so, `address` is where the argument points.
inline bool is_plain_buffer(const gpukit_arg& arg, const Accepted& accepted, const Buffer* buffer,
                            const Context* context, std::uint64_t& address) {
  if (buffer == nullptr || !accepted.pointer_to(arg.type, arg.kind) ||
      !buffer->is_plain_in(context)) [[unlikely]] {
    return false;
  }
  std::uint64_t start = buffer->address();
  if ((arg.reserved | arg.value) != 0) [[unlikely]] {
    if (arg.value > buffer->size() || arg.reserved != 0) return false;
    start += arg.value;
  }
  address = start;
  return accepted.aligned(start);
}

inline bool is_plain_address(const gpukit_arg& arg, const Accepted& accepted,
                             const Context& context) {
  return kind_of(arg) == GPUKIT_ARG_ADDRESS && arg.reserved == 0 && arg.pointer == nullptr &&
         accepted.pointer_to(arg.type) && !context.debug();
}

// Of an argument that is neither a buffer nor a scalar. Null unless it is plainly right.
inline const void* other_value(const gpukit_arg& arg, const Accepted& accepted,
                               const Context& context) {
  if (is_plain_address(arg, accepted, context)) return &arg.value;
  const bool right = (arg.kind == GPUKIT_ARG_STRUCT || arg.kind == GPUKIT_ARG_BYTES) &&
                     (arg.type | arg.reserved) == 0 && accepted.bytes(arg.kind, arg.value);
  return right ? arg.pointer : nullptr;
}

// A grid and a block along x alone, within the limits. An x of 0 wraps around.
inline bool is_plainly_flat(const Kernel& kernel, const gpukit_launch_config& config) {
  const Kernel::Limits& limits = kernel.limits();
  return (config.grid[1] | config.grid[2] | config.block[1] | config.block[2]) <= 1 &&
         config.threads == 0 && config.grid[0] - 1 < limits.grid[0] &&
         config.block[0] - 1 < limits.flat_block && config.shared_bytes <= limits.shared_bytes;
}

[[gnu::hot, gnu::noinline]] inline bool set_shape_if_right(const Kernel& kernel,
                                                           const gpukit_launch_config& config,
                                                           backend::Launch& plan) {
  plan.grid = extent_of(config.grid);
  plan.block = extent_of(config.block);
  if (config.threads != 0) cover_threads(kernel, config, plan);
  return is_within_limits(kernel, plan, config.shared_bytes);
}

// Takes those that are neither buffers nor scalars, and lays out the ones given by their fields.
template <class Pins>
class OtherArguments {
 public:
  // NOLINTNEXTLINE(*-member-init): initialising would cost as much as the checks
  OtherArguments() {}  // NOLINT(*-equals-default)

  // Takes the end of the resources. Returns their new end, or null unless all is plainly right.
  Resource** pack(const Kernel& kernel, std::span<const gpukit_arg> args, Pins& pins,
                  PlainArguments& all, Resource** end) {
    Packer packer{kernel.context(), pins, end};
    std::size_t filled = 0;
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (is_scalar(args[i]) || is_buffer(args[i])) continue;
      if (args[i].kind != GPUKIT_ARG_FIELDS) {
        all.values[i] = other_value(args[i], kernel.accepted()[i], kernel.context());
        if (all.values[i] == nullptr) return nullptr;
        continue;
      }
      const Rule& rule = kernel.rule(i);
      if (rule.size > bytes_.size() - filled) return nullptr;
      std::byte* const start = bytes_.data() + std::exchange(filled, filled + rule.size);
      all.values[i] = std::memset(start, 0, rule.size);  // a batch compares the padding too
      if (!packer.pack(args[i], rule, start)) return nullptr;
    }
    return packer.end;
  }

 private:
  struct Packer {
    bool pack(const gpukit_arg& arg, const Rule& rule, std::byte* start) {
      if (arg.value != rule.field_count || arg.value == 0 || arg.pointer == nullptr ||
          (arg.type | arg.reserved) != 0)
        return false;
      const std::span fields{static_cast<const gpukit_arg*>(arg.pointer), arg.value};
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!pack_field(fields[i], rule.field(i), start + rule.offset_of(i))) return false;
      }
      return true;
    }

    bool pack_field(const gpukit_arg& arg, const Rule& rule, std::byte* to) {
      if (is_buffer(arg)) {
        const Buffer* buffer = pins.pin_buffer(arg.pointer);  // pins run out before resources
        std::uint64_t address = 0;
        if (!is_plain_buffer(arg, rule.accepted, buffer, &context, address)) return false;
        std::memcpy(to, &address, sizeof address);
        *end++ = &buffer->owner();
        return true;
      }
      if (!is_scalar(arg) || rule.size != 4) return pack_other(arg, rule, to);
      std::memcpy(to, &arg.value, 4);  // a constant size makes it one instruction
      return is_plain_scalar(arg, rule.accepted);
    }

    [[gnu::noinline]] bool pack_other(const gpukit_arg& arg, const Rule& rule, std::byte* to) {
      if (arg.kind == GPUKIT_ARG_FIELDS) return pack(arg, rule, to);
      const bool plain = is_scalar(arg) && is_plain_scalar(arg, rule.accepted);
      const void* bytes = plain ? &arg.value : other_value(arg, rule.accepted, context);
      if (bytes != nullptr) std::memcpy(to, bytes, rule.size);
      return bytes != nullptr;
    }

    const Context& context;
    Pins& pins;
    Resource** end;
  };

  std::array<std::byte, 1024> bytes_;
};

// `end` is that of the resources. Returns false unless the shape is plainly right.
inline bool submit_if_right(Stream& stream, Kernel& kernel, const gpukit_launch_config& config,
                            PlainArguments& all, Resource** end) {
  backend::Launch plan{.grid = {config.grid[0], 1, 1},
                       .block = {config.block[0], 1, 1},
                       .shared_bytes = config.shared_bytes,
                       // NOLINTNEXTLINE(*-const-cast): drivers only read them
                       .values = const_cast<void**>(all.values.data())};
  if (!is_plainly_flat(kernel, config) && !set_shape_if_right(kernel, config, plan)) return false;
  const std::span<Resource* const> resources{all.resources.data(), end};
  stream.submit(
      resources,
      [&kernel, resources] { return Work{Work::Kind::kernel, kernel.name(), resources}; },
      [&kernel, &plan](backend::Commands& to) { to.launch(kernel.function(), plan); });
  return true;
}

template <class Pins>
[[gnu::hot, gnu::noinline, gnu::flatten]] bool submit_with_others(
    Stream& stream, Kernel& kernel, const gpukit_launch_config& config,
    std::span<const gpukit_arg> args, Pins& pins, PlainArguments& all) {
  OtherArguments<Pins> others;
  Resource** const end = others.pack(kernel, args, pins, all, &all.resources[1 + args.size()]);
  return end != nullptr && submit_if_right(stream, kernel, config, all, end);
}

// Returns false, having done nothing, unless the launch has no extras and is plainly right. `pins`
// turns a handle into a Buffer that outlives the call, or into null: find_buffer() an argument's,
// and then pin_buffer() any other. With a constant count, no loop is left.
template <class Pins, std::size_t count>
bool launch_if_plain(Stream& stream, Kernel& kernel, const gpukit_launch_config& config,
                     std::span<const gpukit_arg, count> args, Pins& pins) {
  const Context* const context = &kernel.context();
  if (args.size() != kernel.plain_parameter_count() || &stream.context() != context ||
      has_extras(config)) [[unlikely]] {
    return false;
  }

  PlainArguments all;  // NOLINT(*-member-init): initialising would cost as much as the checks
  bool has_others = false;
  all.resources[0] = &kernel;
  const Accepted* const accepted = kernel.accepted();
  const std::size_t size = args.size();
#pragma GCC unroll 8
  for (std::size_t i = 0; i < size; ++i) {
    const gpukit_arg& arg = args[i];
    if (is_buffer(arg)) {
      const Buffer* buffer = Pins::find_buffer(arg.pointer);
      if (!is_plain_buffer(arg, accepted[i], buffer, context, all.addresses[i])) [[unlikely]]
        return false;
      all.values[i] = &all.addresses[i];
      all.resources[1 + i] = &buffer->owner();
      continue;
    }
    all.values[i] = &arg.value;
    all.resources[1 + i] = &kernel;
    if (!is_scalar(arg)) [[unlikely]] {
      has_others = has_others || !is_plain_address(arg, accepted[i], *context);
    } else if (!is_plain_scalar(arg, accepted[i])) [[unlikely]] {
      return false;
    }
  }
  if (has_others) [[unlikely]]
    return submit_with_others(stream, kernel, config, args, pins, all);
  return submit_if_right(stream, kernel, config, all, &all.resources[1 + args.size()]);
}

}  // namespace gpukit::core
