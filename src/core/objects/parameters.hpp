// Which arguments a kernel's parameter takes, and the words for both.
#pragma once

#include <gpukit/arg.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "image/types.hpp"

namespace gpukit::core {

constexpr std::uint32_t pointer_size = 8;

bool size_fits(const compile::Parameter& parameter, std::uint64_t size);
bool takes_struct(const compile::Parameter& parameter);

// Whether a buffer of `given` can stand for one of `wanted`.
bool elements_fit(gpukit_type wanted, gpukit_type given);

constexpr gpukit_arg_kind strict_bit = GPUKIT_ARG_BUFFER ^ GPUKIT_ARG_STRICT_BUFFER;

inline bool is_buffer(gpukit_arg_kind kind) {
  return kind == GPUKIT_ARG_BUFFER || kind == GPUKIT_ARG_STRICT_BUFFER;
}

// The verdict on each gpukit_type, worked out once so that a launch only tests bits.
class Accepted {
 public:
  explicit Accepted(const compile::Parameter& parameter);

  // `type` is below 32.
  [[nodiscard]] bool scalar(gpukit_type type) const { return (scalars_ >> type & 1U) != 0; }
  [[nodiscard]] bool pointer_to(gpukit_type type, gpukit_arg_kind kind = GPUKIT_ARG_BUFFER) const {
    return (elements_[(kind & strict_bit) / strict_bit] >> type & 1U) != 0;
  }
  // False also where only the slow check can tell.
  [[nodiscard]] bool bytes(gpukit_arg_kind kind, std::uint64_t size) const {
    return size != 0 && size == (kind == GPUKIT_ARG_STRUCT ? struct_size_ : size_);
  }
  [[nodiscard]] bool aligned(std::uint64_t address) const { return (address & low_bits_) == 0; }
  [[nodiscard]] std::uint32_t alignment() const { return low_bits_ + 1; }

 private:
  std::array<std::uint32_t, 2> elements_{};  // the second for a strict buffer
  std::uint32_t scalars_ = 0;
  std::uint32_t low_bits_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t struct_size_ = 0;
};

// What a parameter or a field takes. The parameter outlives it.
struct Rule {
  explicit Rule(const compile::Parameter& given);

  [[nodiscard]] const Rule& field(std::size_t index) const { return fields[is_array ? 0 : index]; }
  [[nodiscard]] std::size_t offset_of(std::size_t index) const {
    return is_array ? index * fields[0].size : fields[index].offset;
  }

  Accepted accepted;
  std::uint32_t offset;
  std::uint32_t size;
  std::uint32_t field_count;  // 0 if they are not known
  bool is_array;
  std::vector<Rule> fields;
  const compile::Parameter& parameter;
};

// For messages: "a float const*", "a buffer of double".
std::string describe(const compile::Parameter& parameter);
std::string describe(const gpukit_arg& arg);

}  // namespace gpukit::core
