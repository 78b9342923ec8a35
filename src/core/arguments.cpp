#include "core/arguments.hpp"

#include <string>

#include "support/error.hpp"

namespace gpukit::core {

using compile::Parameter;
using support::count_of;
using support::fail;
using support::format;

// One argument, and where it goes.
struct Arguments::Slot {
  const Kernel& kernel;
  std::size_t index;
  const gpukit_arg& arg;
  const Parameter& parameter;
  Accepted accepted;

  [[nodiscard]] std::string label() const {
    return format("{}: argument {} of {}", kernel.name(), index + 1, kernel.parameter_count());
  }

  [[noreturn, gnu::cold]] void refuse(std::string_view problem) const {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} {}", label(), problem);
  }

  [[noreturn, gnu::cold]] void refuse_type() const {
    refuse(format("is {}, but the kernel takes {}", describe(arg), describe(parameter)));
  }

  // Fields that are ignored now could not be given a meaning later.
  void check_no_pointer() const {
    if (arg.pointer != nullptr) refuse("has its pointer field set, but its kind uses only value");
  }

  void check_no_type() const {
    if (arg.type != GPUKIT_TYPE_UNKNOWN) refuse("has its type field set, but its kind has no type");
  }
};

void refuse_argument_count(const Kernel& kernel, std::uint64_t count) {
  const auto& parameters = kernel.info().parameters;
  std::vector<std::string> wanted;
  wanted.reserve(parameters.size());
  for (const Parameter& parameter : parameters) wanted.push_back(describe(parameter));
  fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: given {}, but the kernel takes {}{}{}", kernel.name(),
       count_of(count, "argument"), parameters.size(), wanted.empty() ? "" : ": ",
       support::join(wanted, 16));
}

Arguments::Slot Arguments::slot_at(std::size_t index) const {
  return {kernel_, index, args_[index], kernel_.info().parameters[index],
          kernel_.accepted()[index]};
}

void Arguments::refuse_null(const Kernel& kernel) {
  fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: args is null", kernel.name());
}

void Arguments::refuse_unknown(std::size_t index) const {
  slot_at(index).refuse(args_[index].reserved != 0 ? "has a reserved field that is not zero"
                                                   : "has a type that this version does not know");
}

void Arguments::refuse_handle(std::size_t index, const support::Error& error) const {
  fail(error.status(), "{}: {}", slot_at(index).label(), error.what());
}

void Arguments::check_scalar(std::size_t index) const {
  const Slot slot = slot_at(index);
  const gpukit_arg& arg = slot.arg;
  const TypeInfo& type = types[arg.type];
  if (arg.type == GPUKIT_TYPE_UNKNOWN) slot.refuse("is a scalar with no type");
  slot.check_no_pointer();
  const bool is_negative = type.is_signed_integer && ~arg.value <= type.bits / 2;
  if (arg.value > type.bits && !is_negative) {
    slot.refuse(format("is {}, but its value {:#x} does not fit one", describe(arg), arg.value));
  }
  // C++'s NULL is a long.
  const bool is_null = slot.parameter.kind == GPUKIT_PARAMETER_POINTER && !type.is_float &&
                       type.size == pointer_size && arg.value == 0;
  if (!slot.accepted.scalar(arg.type) && !is_null) slot.refuse_type();
}

void Arguments::check_buffer(std::size_t index, const Buffer& buffer) const {
  const Slot slot = slot_at(index);
  const Context& context = kernel_.context();
  const std::uint64_t offset = slot.arg.value;
  if (!slot.accepted.pointer_to(slot.arg.type)) slot.refuse_type();
  if (&buffer.context() != &context && !context.has_peer_access(buffer.context())) {
    context.require_same(buffer.context(), slot.label(), "the kernel");
  }
  if (offset > buffer.size()) {
    slot.refuse(format("starts at offset {}, past the end of {} of {}", offset, buffer.label(),
                       count_of(buffer.size(), "byte")));
  }
  if (!slot.accepted.aligned(buffer.address() + offset)) {
    slot.refuse(format("is not aligned to {} bytes, as {} must be; offsets count bytes",
                       slot.accepted.alignment(), describe(slot.parameter)));
  }
}

void Arguments::take_other(std::size_t index) {
  const Slot slot = slot_at(index);
  switch (slot.arg.kind) {
    case GPUKIT_ARG_ADDRESS: take_address(slot); break;
    case GPUKIT_ARG_BYTES:
    case GPUKIT_ARG_STRUCT: take_bytes(slot); break;
    case GPUKIT_ARG_SHARED: take_shared(slot); break;
    default: slot.refuse("is not set, or of a kind that this version does not know");
  }
}

void Arguments::take_address(const Slot& slot) {
  const std::uint64_t address = slot.arg.value;
  slot.check_no_pointer();
  if (!slot.accepted.pointer_to(slot.arg.type)) slot.refuse_type();
  const Context& context = slot.kernel.context();
  if (address != 0) context.device().require(GPUKIT_FEATURE_ADDRESSES);
  if (address != 0 && context.debug() && !context.native().may_use_address(address)) {
    slot.refuse(format("is the address {:#x}, which is no memory that {} can use", address,
                       context.device().label()));
  }
  set_pointer(slot.index, {backend::Argument::Kind::memory, pointer_size, address, nullptr, 0});
}

void Arguments::take_bytes(const Slot& slot) {
  slot.check_no_type();
  if (slot.arg.pointer == nullptr) slot.refuse("is bytes at a null pointer");
  if (!size_fits(slot.parameter, slot.arg.value) ||
      slot.parameter.kind == GPUKIT_PARAMETER_SHARED) {
    const Parameter& parameter = slot.parameter;
    slot.refuse(format("is {}, but the kernel takes {}{}", describe(slot.arg), describe(parameter),
                       parameter.type != 0 ? " of " + count_of(parameter.size, "byte") : ""));
  }
  if (slot.arg.kind == GPUKIT_ARG_STRUCT && !takes_struct(slot.parameter)) {
    slot.refuse(
        format("is {}, but the kernel takes {}; pass a buffer, a device pointer or a number",
               describe(slot.arg), describe(slot.parameter)));
  }
  set_value(slot.index, slot.arg.pointer, slot.arg.value);
}

void Arguments::take_shared(const Slot& slot) {
  slot.check_no_pointer();
  slot.check_no_type();
  const bool own_array = slot.parameter.kind == GPUKIT_PARAMETER_SHARED;
  if (!own_array && !slot.accepted.pointer_to(GPUKIT_TYPE_UNKNOWN)) slot.refuse_type();
  if (!own_array && has_shared_array_) {
    slot.refuse("is a second shared array, but a kernel has only one dynamic shared memory");
  }
  slot.kernel.check_block(0, slot.arg.value);
  has_shared_array_ = true;
  shared_bytes_ += slot.arg.value;
  set_pointer(slot.index, {backend::Argument::Kind::shared, slot.arg.value, 0, nullptr, 0});
}

}  // namespace gpukit::core
