#include "core/work/arguments.hpp"

#include <bit>
#include <cstring>
#include <string>

#include "core/objects/table.hpp"
#include "core/objects/tensor_map.hpp"
#include "core/objects/texture.hpp"
#include "support/error.hpp"

namespace gpukit::core {

using compile::Parameter;
using support::count_of;
using support::fail;
using support::format;

// One argument or field, and where it goes.
struct Arguments::Slot {
  const Kernel& kernel;
  const Handles& handles;
  std::size_t index;
  const gpukit_arg& arg;
  const Rule& rule;
  const Slot* outer = nullptr;  // the struct of a field
  unsigned depth = 0;
  const Parameter& parameter = rule.parameter;

  // "argument 1 (Rows)".
  [[nodiscard]] std::string place() const {
    const std::string type =
        parameter.type_name.empty() ? "" : format(" ({})", parameter.type_name);
    if (outer == nullptr) return format("argument {}{}", index + 1, type);
    return format("field {}{} of {}", index + 1, type, outer->place());
  }

  [[nodiscard]] std::string label() const {
    if (outer != nullptr)
      return format("{}: field {} of {}", kernel.name(), index + 1, outer->place());
    return format("{}: argument {} of {}", kernel.name(), index + 1, kernel.parameter_count());
  }

  template <class Object>
  Object& find(Object& (Handles::*kind)(const void*) const) const {
    try {
      return (handles.*kind)(arg.pointer);
    } catch (const support::Error& error) {
      fail(error.status(), "{}: {}", label(), error.what());
    }
  }

  void check_reaches(const Context& other) const {
    const Context& own = kernel.context();
    if (&other != &own && !own.has_peer_access(other))
      own.require_same(other, label(), "the kernel");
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
  void check_fields() const {
    check_no_type();
    if (arg.reserved != 0) refuse("has a reserved field that is not zero");
    if (arg.pointer == nullptr && arg.value != 0) refuse("is fields at a null pointer");
    if (depth == compile::max_field_depth)
      refuse(format("is nested deeper than the limit of {}", depth));
  }
  [[nodiscard]] Slot field(std::size_t number, const Rule& its_rule) const {
    return {kernel,   handles, number,   static_cast<const gpukit_arg*>(arg.pointer)[number],
            its_rule, this,    depth + 1};
  }
  void check_only_handle() const {
    check_no_type();
    if (arg.value != 0) refuse("has its value field set, but its kind uses only pointer");
  }
};

struct Arguments::Value {
  Value(const void* start, std::uint64_t size)
      : detail{backend::Argument::Kind::value, size, 0, nullptr, 0, 0, 0, false}, bytes(start) {}
  explicit Value(const backend::Argument& pointer) : detail(pointer) {}

  [[nodiscard]] std::string_view view() const {
    return {static_cast<const char*>(bytes != nullptr ? bytes : &detail.address), detail.size};
  }

  backend::Argument detail;
  const void* bytes = nullptr;  // null for a pointer
};

// Of fields that were laid out as C would.
struct Arguments::Struct {
  std::string bytes;
  std::size_t alignment = 1;
  std::size_t most_alignment = 1;  // that it may have, since plain bytes do not tell theirs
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

Arguments::Arguments(Kernel& kernel)
    : kernel_(kernel),
      count_(kernel.parameter_count()),
      values_(count_),
      details_(count_),
      runs_(count_),
      resources_{&kernel} {}

Arguments::Arguments(Kernel& kernel, const gpukit_arg* args, std::uint64_t count,
                     const Handles& handles)
    : Arguments(kernel) {
  if (count != count_) refuse_argument_count(kernel, count);
  if (args == nullptr && count != 0) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{}: args is null", kernel.name());
  }
  for (std::size_t i = 0; i < count; ++i) set(i, args[i], handles);
}

Arguments::Arguments(Kernel& kernel, std::uint32_t index, const gpukit_arg& arg,
                     const Handles& handles)
    : Arguments(kernel) {
  if (index >= count_) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "{}: there is no argument at index {}, since the kernel takes {}; indices start at 0",
         kernel.name(), index, count_);
  }
  set(index, arg, handles);
}

void Arguments::set(std::size_t index, const gpukit_arg& arg, const Handles& handles) {
  const std::size_t first = resources_.size();
  const Value value = take({kernel_, handles, index, arg, kernel_.rule(index)});
  runs_[index] = {first, resources_.size() - first};
  details_[index] = value.detail;
  // NOLINTNEXTLINE(*-const-cast): drivers only read it
  values_[index] =
      value.bytes != nullptr ? const_cast<void*>(value.bytes) : &details_[index].address;
}

Arguments::Value Arguments::take(const Slot& slot) {
  if (slot.arg.reserved != 0) slot.refuse("has a reserved field that is not zero");
  if (slot.arg.type >= types.size()) slot.refuse("has a type that this version does not know");
  switch (slot.arg.kind) {
    case GPUKIT_ARG_SCALAR: return take_scalar(slot);
    case GPUKIT_ARG_BUFFER:
    case GPUKIT_ARG_STRICT_BUFFER: return take_buffer(slot);
    case GPUKIT_ARG_ADDRESS: return take_address(slot);
    case GPUKIT_ARG_BYTES:
    case GPUKIT_ARG_STRUCT: return take_bytes(slot);
    case GPUKIT_ARG_SHARED: return take_shared(slot);
    case GPUKIT_ARG_FIELDS: return take_fields(slot);
    case GPUKIT_ARG_TEXTURE:
    case GPUKIT_ARG_SURFACE: return take_texture(slot);
    case GPUKIT_ARG_TENSOR_MAP: return take_tensor_map(slot);
    default: slot.refuse("is not set, or of a kind that this version does not know");
  }
}

Arguments::Value Arguments::take_scalar(const Slot& slot) {
  static_assert(std::endian::native == std::endian::little, "a scalar starts its value");
  const gpukit_arg& arg = slot.arg;
  const TypeInfo& type = types[arg.type];
  if (arg.type == GPUKIT_TYPE_UNKNOWN) slot.refuse("is a scalar with no type");
  if (type.size > sizeof arg.value) slot.refuse("is too large for a scalar; pass it as a struct");
  slot.check_no_pointer();
  const bool is_negative = type.is_signed_integer && ~arg.value <= type.bits / 2;
  if (arg.value > type.bits && !is_negative) {
    slot.refuse(format("is {}, but its value {:#x} does not fit one", describe(arg), arg.value));
  }
  // C++'s NULL is a long.
  const bool is_null = slot.parameter.kind == GPUKIT_PARAMETER_POINTER && !type.is_float &&
                       type.size == pointer_size && arg.value == 0;
  if (!slot.rule.accepted.scalar(arg.type) && !is_null) slot.refuse_type();
  return {&arg.value, type.size};
}

Arguments::Value Arguments::take_buffer(const Slot& slot) {
  Buffer& buffer = slot.find(&Handles::buffer);
  const Accepted& accepted = slot.rule.accepted;
  const std::uint64_t offset = slot.arg.value;
  Table* table = Table::of(buffer);
  if (!accepted.pointer_to(table != nullptr ? 0 : slot.arg.type, slot.arg.kind)) slot.refuse_type();
  slot.check_reaches(buffer.context());
  if (offset > buffer.size()) {
    slot.refuse(format("starts at offset {}, past the end of {} of {}", offset, buffer.label(),
                       count_of(buffer.size(), "byte")));
  }
  if (table != nullptr) {
    if (const std::string problem = table->take_as(slot.parameter); !problem.empty())
      slot.refuse(problem);
  } else if (buffer.read_only() && slot.arg.kind == GPUKIT_ARG_STRICT_BUFFER) {
    const compile::Elements wanted = compile::elements_of(slot.parameter);
    if (wanted.pointer_depth != 0 && !wanted.to_const)
      slot.refuse(format("is read-only, but the kernel takes {}; make that const",
                         describe(slot.parameter)));
  }
  const std::uint32_t alignment = table != nullptr ? pointer_size : accepted.alignment();
  if ((buffer.address() + offset) % alignment != 0) {
    slot.refuse(format("is not aligned to {} bytes, as {} must be; offsets count bytes", alignment,
                       describe(slot.parameter)));
  }
  if (slot.outer != nullptr) {
    kernel_.context().device().require(GPUKIT_FEATURE_ADDRESSES);
    if (kernel_.context().checks())
      buffer.note_address_taken(false);  // the checker sees only arguments
  }
  resources_.push_back(&buffer.owner());
  return Value{{backend::Argument::Kind::memory, pointer_size, buffer.address() + offset,
                buffer.memory(), buffer.offset() + offset, buffer.address(), buffer.size(),
                buffer.is_view()}};
}

Arguments::Value Arguments::take_address(const Slot& slot) {
  const std::uint64_t address = slot.arg.value;
  slot.check_no_pointer();
  if (!slot.rule.accepted.pointer_to(slot.arg.type)) slot.refuse_type();
  const Context& context = slot.kernel.context();
  if (address != 0) context.device().require(GPUKIT_FEATURE_ADDRESSES);
  if (address != 0 && context.debug() && !context.native().may_use_address(address)) {
    slot.refuse(format("is the address {:#x}, which is no memory that {} can use", address,
                       context.device().label()));
  }
  return Value{{backend::Argument::Kind::memory, pointer_size, address, nullptr, 0, 0, 0, false}};
}

Arguments::Value Arguments::take_bytes(const Slot& slot) {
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
  return {slot.arg.pointer, slot.arg.value};
}

Arguments::Value Arguments::take_shared(const Slot& slot) {
  slot.check_no_pointer();
  slot.check_no_type();
  if (slot.outer != nullptr) slot.refuse("is a shared array, which no struct can hold");
  const bool own_array = slot.parameter.kind == GPUKIT_PARAMETER_SHARED;
  if (!own_array && !slot.rule.accepted.pointer_to(GPUKIT_TYPE_UNKNOWN)) slot.refuse_type();
  if (!own_array && has_shared_array_) {
    slot.refuse("is a second shared array, but a kernel has only one dynamic shared memory");
  }
  slot.kernel.check_block(0, slot.arg.value);
  has_shared_array_ = true;
  shared_bytes_ += slot.arg.value;
  return Value{{backend::Argument::Kind::shared, slot.arg.value, 0, nullptr, 0, 0, 0, false}};
}

Arguments::Value Arguments::take_texture(const Slot& slot) {
  slot.check_only_handle();
  Texture& texture = slot.find(&Handles::texture);
  if (!slot.rule.accepted.scalar(GPUKIT_TYPE_U64)) slot.refuse_type();
  if (&texture.context() != &kernel_.context())
    kernel_.context().require_same(texture.context(), slot.label(), "the kernel");
  const std::uint64_t& object =
      slot.arg.kind == GPUKIT_ARG_SURFACE ? texture.native().surface : texture.native().handle;
  if (slot.arg.kind == GPUKIT_ARG_SURFACE && !texture.texels().is_surface)
    slot.refuse("is a surface, but its texture was created without GPUKIT_TEXTURE_SURFACE");
  resources_.push_back(&texture);
  return {&object, sizeof object};
}

Arguments::Value Arguments::take_tensor_map(const Slot& slot) {
  slot.check_only_handle();
  const TensorMap& map = slot.find(&Handles::tensor_map);
  if (!takes_struct(slot.parameter) || !size_fits(slot.parameter, sizeof map.bytes()))
    slot.refuse_type();
  slot.check_reaches(map.buffer().context());
  resources_.push_back(&map.buffer().owner());
  return {&map.bytes(), sizeof map.bytes()};
}

Arguments::Value Arguments::take_fields(const Slot& slot) {
  const Rule& rule = slot.rule;
  slot.check_fields();
  if (!takes_struct(slot.parameter) ||
      (rule.field_count != 0 && rule.field_count != slot.arg.value)) {
    slot.refuse(
        format("is {}, but the kernel takes {}{}", describe(slot.arg), describe(slot.parameter),
               rule.field_count != 0 ? ", with " + count_of(rule.field_count, "field") : ""));
  }
  std::string& bytes = structs_.emplace_front(rule.size, '\0');
  for (std::size_t i = 0; i < rule.field_count; ++i) {
    const Value value = take(slot.field(i, rule.field(i)));
    value.view().copy(&bytes[rule.offset_of(i)], value.detail.size);
  }
  if (rule.field_count == 0) bytes = lay_out(slot).bytes;
  if (!size_fits(slot.parameter, bytes.size())) {
    slot.refuse(format("has fields that take {}, but the kernel takes {}",
                       count_of(bytes.size(), "byte"), describe(slot.parameter)));
  }
  return {bytes.data(), bytes.size()};
}

// Such as float2, which is aligned more strictly than its fields.
static bool may_be_vector(const gpukit_arg& arg) {
  const std::span fields{static_cast<const gpukit_arg*>(arg.pointer), arg.value};
  return (fields.size() == 2 || fields.size() == 4) &&
         std::ranges::all_of(fields, [&](const gpukit_arg& field) {
           return field.kind == GPUKIT_ARG_SCALAR && field.type == fields[0].type;
         });
}

Arguments::Struct Arguments::lay_out(const Slot& slot) {
  constexpr std::size_t most_bytes = 32 << 10;
  static const Parameter unknown;
  static const Rule anything{unknown};
  Struct whole;
  const auto pad_to = [&](std::size_t alignment) {
    whole.bytes.append(-whole.bytes.size() % alignment, '\0');
  };
  for (std::size_t i = 0; i < slot.arg.value; ++i) {
    const Slot field = slot.field(i, anything);
    Struct part;
    if (field.arg.kind == GPUKIT_ARG_FIELDS) {
      field.check_fields();
      part = lay_out(field);
      if (may_be_vector(field.arg))
        part.most_alignment = std::min<std::size_t>(part.bytes.size(), 16);
    } else {
      const Value value = take(field);
      const bool is_bytes = field.arg.kind == GPUKIT_ARG_BYTES ||
                            field.arg.kind == GPUKIT_ARG_STRUCT ||
                            field.arg.kind == GPUKIT_ARG_TENSOR_MAP;
      const std::size_t size = value.detail.size;
      const std::size_t natural = std::size_t{1} << std::countr_zero(size | 16);
      part = {std::string{value.view().substr(0, most_bytes + 1)}, is_bytes ? 1 : natural, natural};
    }
    pad_to(part.alignment);
    if (whole.bytes.size() % part.most_alignment != 0) {
      field.refuse(format(
          "may need padding after offset {}, but its alignment is not known; add the padding "
          "as bytes, or if it needs none, list its members in its place",
          whole.bytes.size()));
    }
    whole.bytes += part.bytes;
    whole.alignment = std::max(whole.alignment, part.alignment);
    whole.most_alignment = std::max(whole.most_alignment, part.most_alignment);
    if (whole.bytes.size() > most_bytes)
      slot.refuse(format("has fields that take more than the limit of {} bytes", most_bytes));
  }
  pad_to(whole.alignment);
  if (whole.bytes.empty()) whole.bytes.resize(1);
  return whole;
}

}  // namespace gpukit::core
