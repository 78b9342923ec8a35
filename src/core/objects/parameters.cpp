#include "core/objects/parameters.hpp"

#include "core/objects/types.hpp"
#include "support/format.hpp"

namespace gpukit::core {
namespace {

using compile::Parameter;
using support::count_of;
using support::format;

std::string with_article(const std::string& noun) {
  const bool vowel = noun.find_first_of("aeio") == 0 || noun.starts_with("un");
  return (vowel ? "an " : "a ") + noun;
}

// Unlike other structs, a vector type wraps no pointer or float. People do pack one in an integer.
bool is_vector(const Parameter& parameter) {
  return parameter.kind == GPUKIT_PARAMETER_STRUCT &&
         compile::vector_alignment(parameter.type_name) != 0;
}

// A struct of the right size may well wrap just this number, so that is not refused.
bool scalar_fits(const Parameter& parameter, gpukit_type given) {
  const TypeInfo& type = types.at(given);
  if (type.bits == 0 || !size_fits(parameter, type.size)) return false;
  const compile::Elements known = compile::elements_of(parameter);
  if (given > GPUKIT_TYPE_F64 && known.lanes != 0 && known.type != given) return false;
  switch (parameter.kind) {
    case GPUKIT_PARAMETER_FLOAT:
      return type.is_float && (parameter.type == given || parameter.type == GPUKIT_TYPE_UNKNOWN);
    case GPUKIT_PARAMETER_INTEGER:
    case GPUKIT_PARAMETER_INTEGER_OR_POINTER: return !type.is_float;
    case GPUKIT_PARAMETER_POINTER:
    case GPUKIT_PARAMETER_SHARED: return false;
    default: return !type.is_float || !is_vector(parameter);
  }
}

gpukit_type real_part(gpukit_type type) {
  if (type == GPUKIT_TYPE_C64) return GPUKIT_TYPE_F32;
  return type == GPUKIT_TYPE_C128 ? gpukit_type{GPUKIT_TYPE_F64} : type;
}

// Version 0.1 knew only the plain numbers, and what it took must still be taken unless `strict`.
bool pointer_fits(const Parameter& parameter, gpukit_type given, bool strict) {
  if (parameter.kind != GPUKIT_PARAMETER_POINTER) {
    return size_fits(parameter, pointer_size) && parameter.kind != GPUKIT_PARAMETER_INTEGER &&
           parameter.kind != GPUKIT_PARAMETER_FLOAT && parameter.kind != GPUKIT_PARAMETER_SHARED &&
           !is_vector(parameter);
  }
  if (!strict && given <= GPUKIT_TYPE_F64) return elements_fit(parameter.type, given);
  const compile::Elements wanted = compile::elements_of(parameter);
  return elements_fit(wanted.pointer_depth > 1 ? gpukit_type{GPUKIT_TYPE_U64} : wanted.type, given);
}

}  // namespace

// Signs may differ, and hosts commonly keep small floats in unsigned integers.
bool elements_fit(gpukit_type wanted, gpukit_type given) {
  wanted = real_part(wanted);
  given = real_part(given);
  if (wanted == given || wanted == GPUKIT_TYPE_UNKNOWN || given == GPUKIT_TYPE_UNKNOWN) return true;
  if (types[wanted].size != types[given].size) return false;
  if (types[given].is_float) return wanted == GPUKIT_TYPE_U8;
  return !types[wanted].is_float || given == GPUKIT_TYPE_U16 || given == GPUKIT_TYPE_U8;
}

bool size_fits(const Parameter& parameter, std::uint64_t size) {
  return parameter.size == size || parameter.size == 0;
}

bool takes_struct(const Parameter& parameter) {
  return parameter.kind == GPUKIT_PARAMETER_STRUCT || parameter.kind == GPUKIT_PARAMETER_UNKNOWN ||
         (parameter.kind == GPUKIT_PARAMETER_FLOAT && parameter.size == 2);
}

Accepted::Accepted(const Parameter& parameter) {
  static_assert(types.size() <= 8 * sizeof scalars_);
  for (gpukit_type type = 0; type < types.size(); ++type) {
    const std::uint32_t bit = 1U << type;
    if (scalar_fits(parameter, type)) scalars_ |= bit;
    if (pointer_fits(parameter, type, false)) elements_[0] |= bit;
    if (pointer_fits(parameter, type, true)) elements_[1] |= bit;
  }
  if (parameter.kind != GPUKIT_PARAMETER_SHARED) size_ = parameter.size;
  if (takes_struct(parameter)) struct_size_ = parameter.size;
  if (parameter.kind != GPUKIT_PARAMETER_POINTER) return;
  const std::string_view name = parameter.type_name;
  const std::uint32_t alignment = parameter.type != GPUKIT_TYPE_UNKNOWN
                                      ? types.at(parameter.type).size
                                      : compile::vector_alignment(name.substr(0, name.rfind('*')));
  if (alignment != 0) low_bits_ = alignment - 1;
}

Rule::Rule(const Parameter& given)
    : accepted(given),
      offset(given.offset),
      size(given.size),
      field_count(static_cast<std::uint32_t>(given.field_count())),
      is_array(given.length != 0),
      fields(given.fields.begin(), given.fields.end()),
      parameter(given) {}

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
    case GPUKIT_ARG_BUFFER:
    case GPUKIT_ARG_STRICT_BUFFER: return "a buffer" + of_type;
    case GPUKIT_ARG_ADDRESS: return "a device pointer" + of_type;
    case GPUKIT_ARG_BYTES: return count_of(arg.value, "byte");
    case GPUKIT_ARG_STRUCT: return "a struct of " + count_of(arg.value, "byte");
    case GPUKIT_ARG_FIELDS: return "a struct of " + count_of(arg.value, "field");
    case GPUKIT_ARG_TEXTURE: return "a texture";
    case GPUKIT_ARG_SURFACE: return "a surface";
    case GPUKIT_ARG_TENSOR_MAP: return "a tensor map";
    default: return "a shared array";
  }
}

}  // namespace gpukit::core
