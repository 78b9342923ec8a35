#include "core/arguments.hpp"

#include <bit>
#include <string>

#include "core/types.hpp"
#include "support/error.hpp"

namespace gpukit::core {
namespace {

using compile::Parameter;
using support::count_of;
using support::fail;
using support::format;

static_assert(std::endian::native == std::endian::little, "a scalar is the start of its value");

constexpr std::uint32_t pointer_size = 8;

std::string with_article(const std::string& noun) {
  const bool vowel = noun.find_first_of("aeio") == 0 || noun.starts_with("un");
  return (vowel ? "an " : "a ") + noun;
}

std::string describe(const Parameter& parameter) {
  if (parameter.kind == GPUKIT_PARAMETER_SHARED) return "a shared array";
  if (!parameter.type_name.empty()) {
    const bool plain = parameter.type != GPUKIT_TYPE_UNKNOWN || parameter.size == 0 ||
                       parameter.kind == GPUKIT_PARAMETER_POINTER;
    return with_article(parameter.type_name) +
           (plain ? "" : " of " + count_of(parameter.size, "byte"));
  }
  switch (parameter.kind) {
    case GPUKIT_PARAMETER_INTEGER: return format("an integer of {} bits", 8 * parameter.size);
    case GPUKIT_PARAMETER_FLOAT:
      return parameter.type != GPUKIT_TYPE_UNKNOWN
                 ? with_article(types[parameter.type].name)
                 : format("a float of {} bits", 8 * parameter.size);
    case GPUKIT_PARAMETER_POINTER: return "a pointer";
    case GPUKIT_PARAMETER_INTEGER_OR_POINTER: return "a pointer or an integer of 64 bits";
    case GPUKIT_PARAMETER_STRUCT: return "a struct of " + count_of(parameter.size, "byte");
    default: return parameter.size != 0 ? count_of(parameter.size, "byte") : "anything";
  }
}

std::string describe(const gpukit_arg& arg) {
  const std::string of_type = arg.type != 0 ? format(" of {}", types[arg.type].name) : "";
  switch (arg.kind) {
    case GPUKIT_ARG_SCALAR: return with_article(types[arg.type].name);
    case GPUKIT_ARG_BUFFER: return "a buffer" + of_type;
    case GPUKIT_ARG_ADDRESS: return "a device pointer" + of_type;
    case GPUKIT_ARG_BYTES: return count_of(arg.value, "byte");
    default: return "a shared array";
  }
}

bool size_fits(const Parameter& parameter, std::uint64_t size) {
  return parameter.size == size || parameter.size == 0;
}

// A struct of the right size may well wrap just this number, so that is not refused.
bool scalar_fits(const Parameter& parameter, const gpukit_arg& arg) {
  const TypeInfo& type = types[arg.type];
  if (!size_fits(parameter, type.size)) return false;
  switch (parameter.kind) {
    case GPUKIT_PARAMETER_FLOAT:
      return type.is_float && (parameter.type == arg.type || parameter.type == GPUKIT_TYPE_UNKNOWN);
    case GPUKIT_PARAMETER_INTEGER:
    case GPUKIT_PARAMETER_INTEGER_OR_POINTER: return !type.is_float;
    case GPUKIT_PARAMETER_POINTER:  // C++'s NULL is a long
      return !type.is_float && type.size == pointer_size && arg.value == 0;
    case GPUKIT_PARAMETER_SHARED: return false;
    default: return true;
  }
}

// Signs may differ, and hosts commonly keep halves in unsigned shorts.
bool elements_fit(gpukit_type wanted, gpukit_type given) {
  if (wanted == given || wanted == GPUKIT_TYPE_UNKNOWN || given == GPUKIT_TYPE_UNKNOWN) return true;
  if (types[wanted].size != types[given].size || types[given].is_float) return false;
  return !types[wanted].is_float || given == GPUKIT_TYPE_U16;
}

bool pointer_fits(const Parameter& parameter, gpukit_type elements) {
  if (parameter.kind == GPUKIT_PARAMETER_POINTER) return elements_fit(parameter.type, elements);
  return size_fits(parameter, pointer_size) && parameter.kind != GPUKIT_PARAMETER_INTEGER &&
         parameter.kind != GPUKIT_PARAMETER_FLOAT && parameter.kind != GPUKIT_PARAMETER_SHARED;
}

}  // namespace

// One argument, and where it goes.
struct Arguments::Slot {
  const Kernel& kernel;
  std::size_t index;
  const gpukit_arg& arg;
  const Parameter& parameter;

  [[nodiscard]] std::string label() const {
    return format("{}: argument {} of {}", kernel.name(), index + 1,
                  kernel.info().parameters.size());
  }

  [[noreturn, gnu::cold]] void refuse(std::string_view problem) const {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} {}", label(), problem);
  }

  [[noreturn, gnu::cold]] void refuse_type() const {
    refuse(format("is {}, but the kernel takes {}", describe(arg), describe(parameter)));
  }

  void check_alignment(std::uint64_t address) const {
    const std::uint32_t size = types[parameter.type].size;
    if (parameter.kind == GPUKIT_PARAMETER_POINTER && size != 0 && (address & (size - 1)) != 0) {
      refuse_alignment(size);
    }
  }

  [[noreturn, gnu::cold]] void refuse_alignment(std::uint32_t size) const {
    refuse(format("is not aligned to {} bytes, as {} must be; offsets count bytes", size,
                  describe(parameter)));
  }

  [[gnu::cold]] void check_peer(const Buffer& buffer) const {
    if (!kernel.context().has_peer_access(buffer.context())) {
      kernel.context().require_same(buffer.context(), label(), "the kernel");
    }
  }
};

void check_argument_count(const Kernel& kernel, std::uint64_t count) {
  const auto& parameters = kernel.info().parameters;
  if (count == parameters.size()) [[likely]]
    return;
  std::vector<std::string> wanted;
  wanted.reserve(parameters.size());
  for (const Parameter& parameter : parameters) wanted.push_back(describe(parameter));
  fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: given {}, but the kernel takes {}{}{}", kernel.name(),
       count_of(count, "argument"), parameters.size(), wanted.empty() ? "" : ": ",
       support::join(wanted, 16));
}

Arguments::Arguments(Kernel& kernel, const ArgumentList& list)
    : count_(list.args.size()),
      values_(count_),
      addresses_(count_),
      details_(count_),
      resources_(count_ + 2) {
  resources_[resource_count_++] = &kernel;
  resources_[resource_count_++] = &kernel.module();
  const Parameter* const parameters = kernel.info().parameters.data();
  for (std::size_t i = 0; i < count_; ++i) {
    const Slot slot{kernel, i, list.args[i], parameters[i]};
    if (slot.arg.reserved != 0) slot.refuse("has a reserved field that is not zero");
    if (slot.arg.type >= types.size()) slot.refuse("has a type that this version does not know");
    switch (slot.arg.kind) {
      case GPUKIT_ARG_SCALAR: take_scalar(slot); break;
      case GPUKIT_ARG_BUFFER: take_buffer(slot, *list.buffers[i]); break;
      case GPUKIT_ARG_ADDRESS: take_address(slot); break;
      case GPUKIT_ARG_BYTES: take_bytes(slot); break;
      case GPUKIT_ARG_SHARED: take_shared(slot); break;
      default: slot.refuse("is not set, or of a kind that this version does not know");
    }
  }
}

inline void Arguments::set_value(const Slot& slot, const void* value, std::uint64_t size) {
  values_[slot.index] = const_cast<void*>(value);  // NOLINT(*-const-cast): drivers only read it
  details_[slot.index] = {backend::Argument::Kind::value, size, nullptr, 0};
}

inline void Arguments::set_pointer(const Slot& slot, std::uint64_t address,
                                   const backend::Argument& detail) {
  addresses_[slot.index] = address;
  values_[slot.index] = &addresses_[slot.index];
  details_[slot.index] = detail;
}

inline void Arguments::take_scalar(const Slot& slot) {
  if (slot.arg.type == GPUKIT_TYPE_UNKNOWN) slot.refuse("is a scalar with no type");
  if (!scalar_fits(slot.parameter, slot.arg)) slot.refuse_type();
  set_value(slot, &slot.arg.value, types[slot.arg.type].size);
}

inline void Arguments::take_buffer(const Slot& slot, Buffer& buffer) {
  if (!pointer_fits(slot.parameter, slot.arg.type)) slot.refuse_type();
  if (&buffer.context() != &slot.kernel.context()) slot.check_peer(buffer);
  const std::uint64_t offset = slot.arg.value;
  if (offset > buffer.size()) [[unlikely]] {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} starts at offset {}, past the end of {} of {}",
         slot.label(), offset, buffer.label(), count_of(buffer.size(), "byte"));
  }
  slot.check_alignment(buffer.address() + offset);
  set_pointer(
      slot, buffer.address() + offset,
      {backend::Argument::Kind::memory, pointer_size, buffer.memory(), buffer.offset() + offset});
  resources_[resource_count_++] = &buffer.owner();
}

void Arguments::take_address(const Slot& slot) {
  const std::uint64_t address = slot.arg.value;
  if (!pointer_fits(slot.parameter, slot.arg.type)) slot.refuse_type();
  const Context& context = slot.kernel.context();
  if (address != 0) context.device().require(GPUKIT_FEATURE_ADDRESSES);
  if (address != 0 && context.debug() && !context.native().may_use_address(address)) {
    slot.refuse(format("is the address {:#x}, which is no memory that {} can use", address,
                       context.device().label()));
  }
  set_pointer(slot, address, {backend::Argument::Kind::memory, pointer_size, nullptr, 0});
}

void Arguments::take_bytes(const Slot& slot) {
  if (slot.arg.pointer == nullptr) slot.refuse("is bytes at a null pointer");
  if (!size_fits(slot.parameter, slot.arg.value) ||
      slot.parameter.kind == GPUKIT_PARAMETER_SHARED) {
    const Parameter& parameter = slot.parameter;
    slot.refuse(format("is {}, but the kernel takes {}{}", describe(slot.arg), describe(parameter),
                       parameter.type != 0 ? " of " + count_of(parameter.size, "byte") : ""));
  }
  set_value(slot, slot.arg.pointer, slot.arg.value);
}

void Arguments::take_shared(const Slot& slot) {
  const bool own_array = slot.parameter.kind == GPUKIT_PARAMETER_SHARED;
  if (!own_array && !pointer_fits(slot.parameter, GPUKIT_TYPE_UNKNOWN)) slot.refuse_type();
  if (!own_array && has_shared_array_) {
    slot.refuse("is a second shared array, but a kernel has only one dynamic shared memory");
  }
  slot.kernel.check_block(0, slot.arg.value);
  has_shared_array_ = true;
  shared_bytes_ += slot.arg.value;
  set_pointer(slot, 0, {backend::Argument::Kind::shared, slot.arg.value, nullptr, 0});
}

}  // namespace gpukit::core
