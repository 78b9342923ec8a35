#include "backend/cpu/reduce.hpp"

#include <gpukit/floats.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>

namespace gpukit::backend::cpu {
namespace {

// E4M3 has no infinity, and one NaN. Both saturate, as the device's conversions do.
template <int fraction_bits>
class Fp8 {
 public:
  Fp8() = default;

  explicit Fp8(float value) : bits_(std::signbit(value) ? sign : 0) {
    if (std::isnan(value)) {
      bits_ = sign - 1;
      return;
    }
    const float magnitude = std::min(std::abs(value), magnitude_of(largest));
    const int exponent = std::ilogb(std::max(magnitude, std::ldexp(1.0F, 1 - bias)));
    const auto digits = std::lrint(std::ldexp(magnitude, fraction_bits - exponent));
    bits_ |= static_cast<std::uint8_t>(((exponent + bias - 1) << fraction_bits) + digits);
  }

  explicit operator float() const {
    const int code = bits_ & (sign - 1);
    const bool infinite = fraction_bits == 2 && code == largest + 1;
    const float magnitude = code <= largest ? magnitude_of(code) : infinite ? INFINITY : NAN;
    return code == bits_ ? magnitude : -magnitude;
  }

 private:
  static constexpr int sign = 0x80;
  static constexpr int bias = fraction_bits == 3 ? 7 : 15;
  static constexpr int largest = fraction_bits == 3 ? 0x7e : 0x7b;

  static float magnitude_of(int code) {
    const int exponent = std::max(code >> fraction_bits, 1);
    const int digits = code - ((exponent - 1) << fraction_bits);
    return std::ldexp(static_cast<float>(digits), exponent - bias - fraction_bits);
  }

  std::uint8_t bits_;
};

// Integers wrap, as on a GPU.
template <class T, class Operator>
T wrapping(T a, T b, Operator apply) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(apply(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)));
  } else {
    return apply(a, b);
  }
}

// As on a GPU, the maximum or minimum of a number and a NaN is the number.
template <class T>
void combine(gpukit_reduction reduction, std::span<T> totals, const T* values) {
  const auto each = [&](auto function) {
    std::transform(totals.begin(), totals.end(), values, totals.begin(), function);
  };
  switch (reduction) {
    case GPUKIT_REDUCE_PRODUCT:
      return each([](T a, T b) { return wrapping(a, b, std::multiplies{}); });
    case GPUKIT_REDUCE_MAX: return each([](T a, T b) { return a < b || std::isnan(a) ? b : a; });
    case GPUKIT_REDUCE_MIN: return each([](T a, T b) { return b < a || std::isnan(a) ? b : a; });
    default: return each([](T a, T b) { return wrapping(a, b, std::plus{}); });
  }
}

template <class T>
T divide(T total, std::size_t count) {
  using Whole = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  using Divisor = std::conditional_t<std::is_integral_v<T>, Whole, T>;
  return static_cast<T>(total / static_cast<Divisor>(count));
}

// The memory holds `Stored`, and the totals are `Wide`.
template <class Stored, class Wide = Stored>
void reduce_as(const Arithmetic& arithmetic, std::span<const std::byte* const> inputs,
               std::span<std::byte* const> outputs) {
  constexpr std::uint64_t piece = 1024;
  std::array<Stored, piece> stored{};
  std::array<Wide, piece> values{};
  std::array<Wide, piece> room{};
  for (std::uint64_t first = 0; first < arithmetic.count; first += piece) {
    const std::span totals{room.data(), std::min(piece, arithmetic.count - first)};
    const std::size_t offset = first * sizeof(Stored);
    const std::size_t bytes = totals.size() * sizeof(Stored);
    for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
      std::memcpy(static_cast<void*>(stored.data()), inputs[rank] + offset, bytes);
      std::transform(stored.data(), stored.data() + totals.size(),
                     (rank == 0 ? room : values).data(),
                     [](Stored value) { return static_cast<Wide>(value); });
      if (rank != 0) combine(arithmetic.reduction, totals, values.data());
    }
    const bool averages = arithmetic.reduction == GPUKIT_REDUCE_AVERAGE;
    std::ranges::transform(totals, stored.data(), [&](Wide total) {
      return static_cast<Stored>(averages ? divide(total, inputs.size()) : total);
    });
    for (std::byte* output : outputs) std::memcpy(output + offset, stored.data(), bytes);
  }
}

}  // namespace

void reduce(const Arithmetic& arithmetic, std::span<const std::byte* const> inputs,
            std::span<std::byte* const> outputs) {
  switch (arithmetic.type) {
    case GPUKIT_TYPE_I8: return reduce_as<std::int8_t>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_U8: return reduce_as<std::uint8_t>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_I32: return reduce_as<std::int32_t>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_U32: return reduce_as<std::uint32_t>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_I64: return reduce_as<std::int64_t>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_U64: return reduce_as<std::uint64_t>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_F8_E4M3: return reduce_as<Fp8<3>, float>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_F8_E5M2: return reduce_as<Fp8<2>, float>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_F16: return reduce_as<gpukit::Half, float>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_BF16: return reduce_as<gpukit::BFloat16, float>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_F32: return reduce_as<float>(arithmetic, inputs, outputs);
    case GPUKIT_TYPE_F64: return reduce_as<double>(arithmetic, inputs, outputs);
    default: unsupported("reductions of this type");
  }
}

}  // namespace gpukit::backend::cpu
