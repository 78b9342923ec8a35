#include "image/types.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "support/format.hpp"

namespace gpukit::compile {
namespace {

struct Number {
  std::string_view name;
  gpukit_parameter_kind kind;
  gpukit_type type;
  std::uint32_t size;
};

constexpr auto integer = GPUKIT_PARAMETER_INTEGER;
constexpr auto floating = GPUKIT_PARAMETER_FLOAT;

// Plain char has no type here: its sign varies, and a char* may point to anything.
constexpr std::array numbers{
    Number{"bool", integer, GPUKIT_TYPE_BOOL, 1},
    Number{"char", integer, GPUKIT_TYPE_UNKNOWN, 1},
    Number{"signed char", integer, GPUKIT_TYPE_I8, 1},
    Number{"unsigned char", integer, GPUKIT_TYPE_U8, 1},
    Number{"short", integer, GPUKIT_TYPE_I16, 2},
    Number{"unsigned short", integer, GPUKIT_TYPE_U16, 2},
    Number{"int", integer, GPUKIT_TYPE_I32, 4},
    Number{"unsigned int", integer, GPUKIT_TYPE_U32, 4},
    Number{"long", integer, GPUKIT_TYPE_I64, 8},
    Number{"unsigned long", integer, GPUKIT_TYPE_U64, 8},
    Number{"long long", integer, GPUKIT_TYPE_I64, 8},
    Number{"unsigned long long", integer, GPUKIT_TYPE_U64, 8},
    Number{"__half", floating, GPUKIT_TYPE_F16, 2},
    Number{"__nv_bfloat16", floating, GPUKIT_TYPE_BF16, 2},
    Number{"__hip_bfloat16", floating, GPUKIT_TYPE_BF16, 2},
    Number{"hip_bfloat16", floating, GPUKIT_TYPE_BF16, 2},
    Number{"float", floating, GPUKIT_TYPE_F32, 4},
    Number{"double", floating, GPUKIT_TYPE_F64, 8},
};

const Number* find_number(std::string_view name) {
  const auto* found = std::ranges::find(numbers, name, &Number::name);
  return found == numbers.end() ? nullptr : found;
}

struct Packed {
  std::string_view name;
  gpukit_type type;
  std::uint32_t lanes;
};

// Classes of the toolkit that hold only numbers.
constexpr std::array packed{
    Packed{"__half2", GPUKIT_TYPE_F16, 2},
    Packed{"__nv_bfloat162", GPUKIT_TYPE_BF16, 2},
    Packed{"__nv_fp8_e4m3", GPUKIT_TYPE_F8_E4M3, 1},
    Packed{"__nv_fp8x2_e4m3", GPUKIT_TYPE_F8_E4M3, 2},
    Packed{"__nv_fp8x4_e4m3", GPUKIT_TYPE_F8_E4M3, 4},
    Packed{"__nv_fp8_e5m2", GPUKIT_TYPE_F8_E5M2, 1},
    Packed{"__nv_fp8x2_e5m2", GPUKIT_TYPE_F8_E5M2, 2},
    Packed{"__nv_fp8x4_e5m2", GPUKIT_TYPE_F8_E5M2, 4},
    Packed{"__nv_fp8_e8m0", GPUKIT_TYPE_F8_E8M0, 1},
    Packed{"__nv_fp8x2_e8m0", GPUKIT_TYPE_F8_E8M0, 2},
    Packed{"__nv_fp8x4_e8m0", GPUKIT_TYPE_F8_E8M0, 4},
    Packed{"__nv_fp4_e2m1", GPUKIT_TYPE_F4_E2M1, 1},
    Packed{"__nv_fp4x2_e2m1", GPUKIT_TYPE_F4_E2M1, 1},
    Packed{"__nv_fp4x4_e2m1", GPUKIT_TYPE_F4_E2M1, 2},
};

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::string_view unqualified(std::string_view type) {
  for (const std::string_view qualifier : {" restrict", " __restrict", " volatile", " const"}) {
    if (type.ends_with(qualifier))
      return unqualified(type.substr(0, type.size() - qualifier.size()));
  }
  return type;
}

struct Vector {
  const Number* lane = nullptr;  // null if it is no vector
  std::uint32_t lanes = 0;
};

// By the start of a vector type's name.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> lane_types{
    {{"char", "signed char"},
     {"uchar", "unsigned char"},
     {"short", "short"},
     {"ushort", "unsigned short"},
     {"int", "int"},
     {"uint", "unsigned int"},
     {"long", "long"},
     {"ulong", "unsigned long"},
     {"longlong", "long long"},
     {"ulonglong", "unsigned long long"},
     {"float", "float"},
     {"double", "double"}}};

Vector find_vector(std::string_view type) {
  type = unqualified(type);
  if (type.empty() || type.back() < '2' || type.back() > '4') return {};
  for (const auto& [prefix, lane] : lane_types) {
    if (type.substr(0, type.size() - 1) == prefix)
      return {find_number(lane), static_cast<std::uint32_t>(type.back() - '0')};
  }
  return {};
}

Packed find_elements(std::string_view type) {
  if (const Number* number = find_number(type)) return {type, number->type, 1};
  if (const Vector vector = find_vector(type); vector.lanes != 0)
    return {type, vector.lane->type, vector.lanes};
  if (type.starts_with("std::") || type.starts_with("cuda::") || type.starts_with("thrust::")) {
    if (type.ends_with("::complex<float>")) return {type, GPUKIT_TYPE_C64, 1};
    if (type.ends_with("::complex<double>")) return {type, GPUKIT_TYPE_C128, 1};
  }
  const auto* found = std::ranges::find(packed, type, &Packed::name);
  return found != packed.end() ? *found : Packed{};
}

std::optional<Parameter> parse_field(std::string_view text, unsigned depth) {
  if (depth > max_field_depth || !text.starts_with("f<") || !text.ends_with('>')) return {};
  const auto items = split_list(text.substr(2, text.size() - 3));
  std::array<std::uint32_t, 4> head{};
  if (items.size() <= head.size()) return {};
  for (std::size_t i = 0; i < head.size(); ++i) {
    if (std::from_chars(items[i].begin(), items[i].end(), head.at(i)).ptr != items[i].end())
      return {};
  }
  const auto [offset, size, kind, length] = head;
  Parameter field = classify(items[head.size()]);
  if (size == 0 || (field.size != 0 && field.size != size)) return {};
  if (field.kind == GPUKIT_PARAMETER_UNKNOWN &&
      (kind == GPUKIT_PARAMETER_INTEGER || kind == GPUKIT_PARAMETER_STRUCT)) {
    field.kind = kind;
  }
  field.offset = offset;
  field.size = size;
  field.length = length;
  for (std::size_t i = head.size() + 1; i < items.size(); ++i) {
    auto inner = parse_field(items[i], depth + 1);
    if (!inner || inner->offset + std::uint64_t{inner->size} * std::max(length, 1U) > size)
      return {};
    field.fields.push_back(std::move(*inner));
  }
  if (length != 0 && field.fields.size() != 1) return {};
  return field;
}

}  // namespace

Elements elements_of(const Parameter& parameter) {
  Elements elements;
  std::string_view type = parameter.type_name;
  while (unqualified(type).ends_with('*') && !unqualified(type).ends_with("::*")) {
    type = unqualified(type);
    type.remove_suffix(1);
    elements.are_const = type.substr(unqualified(type).size()).find(" const") != type.npos;
    if (elements.pointer_depth++ == 0) elements.to_const = elements.are_const;
  }
  if (parameter.to_const) elements.to_const = elements.are_const = true;
  const Packed found = parameter.type != GPUKIT_TYPE_UNKNOWN ? Packed{"", parameter.type, 1}
                                                             : find_elements(unqualified(type));
  elements.type = found.type;
  if (found.type != GPUKIT_TYPE_UNKNOWN) elements.lanes = found.lanes;
  return elements;
}

Parameter classify(std::string_view spelling) {
  Parameter parameter;
  parameter.type_name = spelling;
  const std::string_view type = unqualified(spelling);
  if (const Number* number = find_number(type)) {
    parameter.kind = number->kind;
    parameter.type = number->type;
    parameter.size = number->size;
  } else if (type.ends_with('*') && !type.ends_with("::*")) {
    parameter.kind = GPUKIT_PARAMETER_POINTER;
    parameter.size = sizeof(std::uint64_t);
    const Number* element = find_number(unqualified(type.substr(0, type.size() - 1)));
    if (element != nullptr) parameter.type = element->type;
  } else if (vector_alignment(type) != 0) {
    parameter.kind = GPUKIT_PARAMETER_STRUCT;
  }
  return parameter;
}

std::uint32_t vector_alignment(std::string_view type) {
  const auto [lane, lanes] = find_vector(type);
  if (lanes == 0) return 0;
  return lanes == 3 ? lane->size : std::min(lanes * lane->size, 16U);
}

std::string with_plain_vectors(std::string name) {
  constexpr std::string_view opening = "HIP_vector_type<";
  std::string plain;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = name.find(opening, at)) != std::string::npos;) {
    const std::size_t start = std::exchange(at, at + opening.size());
    const std::size_t end = name.find_first_of("<>", at);
    if (end == std::string::npos || name[end] != '>') continue;
    const auto items = split_list(std::string_view{name}.substr(at, end - at));
    if (items.size() != 2) continue;
    const auto* lane = std::ranges::find(lane_types, items[0] == "char" ? "signed char" : items[0],
                                         [](const auto& pair) { return pair.second; });
    if (lane == lane_types.end()) continue;
    plain.append(name, done, start - done).append(lane->first).push_back(items[1].front());
    done = end + (name.compare(end, 3, "> >") == 0 ? 2 : 1);
  }
  return done == 0 ? name : plain.append(name, done);
}

// Angle brackets count only outside parentheses, where they cannot be operators. An empty
// parameter pack leaves an empty item.
std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  int parentheses = 0;
  int angles = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= list.size(); ++i) {
    if (i == list.size() || (list[i] == ',' && parentheses == 0 && angles == 0)) {
      const std::string_view item = trimmed(list.substr(start, i - start));
      if (!item.empty()) items.push_back(item);
      start = i + 1;
    } else if (list[i] == '(' || list[i] == '{') {
      ++parentheses;
    } else if (list[i] == ')' || list[i] == '}') {
      --parentheses;
    } else if (parentheses == 0 && (list[i] == '<' || list[i] == '>')) {
      angles += list[i] == '<' ? 1 : -1;
    }
  }
  return items;
}

void set_layout(Parameter& parameter, std::string_view layout) {
  auto whole = parse_field(layout, 0);
  if (!whole || whole->size != parameter.size || whole->fields.empty()) return;
  parameter.kind = GPUKIT_PARAMETER_STRUCT;
  parameter.layout = layout;
  parameter.fields = std::move(whole->fields);
  parameter.length = whole->length;
}

std::string vector_layout(const Parameter& parameter) {
  const auto [lane, lanes] = find_vector(parameter.type_name);
  if (lanes == 0) return "";
  std::string layout = support::format("f<0, {}, 0, 0, {}", parameter.size, parameter.type_name);
  for (std::uint32_t i = 0; i < lanes; ++i)
    layout += support::format(", f<{}, {}, 0, 0, {}>", i * lane->size, lane->size, lane->name);
  return layout + '>';
}

}  // namespace gpukit::compile
