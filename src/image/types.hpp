// What the name of a C++ type says of it, and the layouts of structs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "image/image.hpp"

namespace gpukit::compile {

constexpr unsigned max_field_depth = 32;

// What a type is made of, or leads to.
struct Elements {
  gpukit_type type = GPUKIT_TYPE_UNKNOWN;
  std::uint32_t lanes = 0;  // 4 for float4; 0 if the type is unknown
  std::uint32_t pointer_depth = 0;
  bool to_const = false;   // what the outermost pointer points to
  bool are_const = false;  // what the innermost one does
};

Elements elements_of(const Parameter& parameter);

// Any name but a number's, a pointer's or a vector's may be an enum, or a class that wraps one.
Parameter classify(std::string_view spelling);

// Of a vector type such as "float4 const", as CUDA has it. For any other type, 0.
std::uint32_t vector_alignment(std::string_view type);

// HIP's float4 is an alias of HIP_vector_type<float, 4>. This spells each such type by its alias.
std::string with_plain_vectors(std::string name);

// The items of a list of parameters or template arguments.
std::vector<std::string_view> split_list(std::string_view list);

// A layout is "f<OFFSET, SIZE, KIND, LENGTH, TYPE, FIELD, ...>", and so is each FIELD. KIND is the
// number of the C API, or 0 where TYPE tells. Users store these, so the form never changes.
// One that is malformed, or does not fit the parameter, leaves that as it is.
void set_layout(Parameter& parameter, std::string_view layout);

// Of a vector type. For any other type, "".
std::string vector_layout(const Parameter& parameter);

}  // namespace gpukit::compile
