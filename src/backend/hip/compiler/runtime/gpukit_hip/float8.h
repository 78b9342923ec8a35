// A float of 8 bits, with `digits` in its significand.
#pragma once

#include "rounding.h"

namespace gpukit_hip {

template <int digits, int bias, int most>
struct Float8 {
  static constexpr int unit = 1 << (digits - 1);

  Float8() = default;

  template <class Number>
  __device__ explicit Float8(Number number) {
    const double x = static_cast<double>(number);
    const double size =
        __builtin_fmin(__builtin_fabs(rounded(x, {digits, 1 - bias, most}, round_rn)), most);
    const int top = exact(size).exponent + 52, exponent = top > 1 - bias ? top : 1 - bias;
    const int code =
        (exponent + bias - 1) * unit + int(__builtin_ldexp(size, digits - 1 - exponent));
    __x = x != x ? 0x7f : code | (exact(x).negative ? 0x80 : 0);
  }

  __device__ explicit operator float() const {
    const int biased = (__x & 0x7f) / unit, fraction = __x % unit;
    float size =
        __builtin_ldexpf(biased != 0 ? unit + fraction : 2 * fraction, biased - bias - digits + 1);
    if (size > most) size = fraction == 0 ? __builtin_inff() : __builtin_nanf("");
    return __x < 0x80 ? size : -size;
  }

  __device__ explicit operator double() const { return float(*this); }

  unsigned char __x;
};

}  // namespace gpukit_hip
