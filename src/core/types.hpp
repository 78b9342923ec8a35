// The plain number types of gpukit_type.
#pragma once

#include <gpukit/types.h>

#include <array>
#include <cstdint>

namespace gpukit::core {

struct TypeInfo {
  const char* name;
  std::uint32_t size;
  bool is_float;
};

// Indexed by gpukit_type.
constexpr std::array<TypeInfo, 14> types{{
    {"unknown", 0, false},
    {"bool", 1, false},
    {"int8_t", 1, false},
    {"uint8_t", 1, false},
    {"short", 2, false},
    {"unsigned short", 2, false},
    {"int", 4, false},
    {"unsigned int", 4, false},
    {"int64_t", 8, false},
    {"uint64_t", 8, false},
    {"__half", 2, true},
    {"__nv_bfloat16", 2, true},
    {"float", 4, true},
    {"double", 8, true},
}};

}  // namespace gpukit::core
