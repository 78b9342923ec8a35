// Arithmetic that rounds in a given direction, done on integers. The tests also run it on the CPU
// device, against that processor's own rounding.
#pragma once

// A copy of these at each use would take minutes to compile.
#define __GPUKIT_CALLED __device__ inline __attribute__((noinline))

namespace gpukit_hip {

enum Rounding { round_rn, round_rz, round_ru, round_rd };

struct Format {
  int digits;  // of its significand
  int least_exponent;
  double most;
};

constexpr Format float64{53, -1022, __DBL_MAX__};
constexpr Format float32{24, -126, __FLT_MAX__};
constexpr Format float16{11, -14, 65504};
constexpr Format bfloat16{8, -126, 0x1.fep127};

// digits * 2^exponent. If bits were lost, the lowest is set, far below those that decide a
// rounding.
struct Exact {
  using Digits = unsigned __int128;

  __device__ int length() const {
    const unsigned long long high = digits >> 64, low = digits;
    return high != 0 ? 128 - __builtin_clzll(high) : low != 0 ? 64 - __builtin_clzll(low) : 0;
  }

  // The same number with another exponent, at which its digits must fit.
  __device__ Exact at(int wanted) const {
    const int by = wanted - exponent;
    if (by <= 0) return {negative, wanted, digits != 0 ? digits << -by : 0};
    const Digits kept = by < 128 ? digits >> by : 0;
    return {negative, wanted, kept | (by < 128 ? kept << by != digits : digits != 0)};
  }

  __device__ Exact with_length(int bits) const { return at(exponent + length() - bits); }

  bool negative;
  int exponent;
  Digits digits;
};

// Of a finite number.
__device__ inline Exact exact(double x) {
  const auto bits = __builtin_bit_cast(unsigned long long, x);
  const int biased = bits >> 52 & 0x7ff;
  const unsigned long long fraction = bits & ((1ULL << 52) - 1);
  return {bits >> 63 != 0, (biased != 0 ? biased : 1) - 1075,
          biased != 0 ? fraction | 1ULL << 52 : fraction};
}

__device__ inline Exact exact(unsigned long long x) {
  return {false, 0, x};
}

__device__ inline Exact exact(long long x) {
  return {x < 0, 0, x < 0 ? 0 - static_cast<unsigned long long>(x) : x};
}

// The result is a number of that format, or infinite.
__GPUKIT_CALLED double rounded(Exact x, Format format, Rounding mode) {
  const int top = x.exponent + x.length() - 1;
  const int last = (top > format.least_exponent ? top : format.least_exponent) - format.digits + 1;
  const unsigned long long digits = x.at(last - 2).digits;
  const unsigned rest = digits & 3;
  const bool away = mode == (x.negative ? round_rd : round_ru);
  const bool up = mode == round_rn ? rest == 3 || (digits & 7) == 6 : away && rest != 0;
  double size = __builtin_ldexp(static_cast<double>((digits >> 2) + up), last);
  if (size > format.most) size = mode == round_rn || away ? __builtin_inf() : format.most;
  return x.negative ? -size : size;
}

__device__ inline double rounded(double x, Format format, Rounding mode) {
  return __builtin_isfinite(x) ? rounded(exact(x), format, mode) : x;
}

__GPUKIT_CALLED double fused(double x, double y, double z, Format format, Rounding mode) {
  if (!__builtin_isfinite(x) || !__builtin_isfinite(y) || !__builtin_isfinite(z))
    return __builtin_fma(x, y, z);
  const Exact left = exact(x), right = exact(y);
  Exact a = Exact{left.negative != right.negative, left.exponent + right.exponent,
                  left.digits * right.digits}
                .with_length(126);
  Exact b = exact(z).with_length(126);
  const int common =
      b.digits == 0 || (a.digits != 0 && a.exponent > b.exponent) ? a.exponent : b.exponent;
  a = a.at(common), b = b.at(common);
  if (a.negative == b.negative)
    return rounded({a.negative, common, a.digits + b.digits}, format, mode);
  if (a.digits == b.digits) return mode == round_rd ? -0.0 : 0.0;
  return rounded(a.digits > b.digits ? Exact{a.negative, common, a.digits - b.digits}
                                     : Exact{b.negative, common, b.digits - a.digits},
                 format, mode);
}

__device__ inline double product(double x, double y, Format format, Rounding mode) {
  // Adding this zero changes no product, not even a zero's sign.
  return fused(x, y, mode == round_rd ? 0.0 : -0.0, format, mode);
}

__GPUKIT_CALLED double quotient(double x, double y, Format format, Rounding mode) {
  if (!__builtin_isfinite(x) || !__builtin_isfinite(y) || x == 0 || y == 0) return x / y;
  const Exact a = exact(x).with_length(53), b = exact(y).with_length(53);
  const unsigned long long divisor = b.digits;
  unsigned long long rest = a.digits, digits = 0;
#pragma nounroll
  for (int i = 0; i < 60; ++i, rest *= 2) {
    digits = 2 * digits + (rest >= divisor);
    if (rest >= divisor) rest -= divisor;
  }
  return rounded({a.negative != b.negative, a.exponent - b.exponent - 59, digits | (rest != 0)},
                 format, mode);
}

__GPUKIT_CALLED double root(double x, Format format, Rounding mode) {
  if (!__builtin_isfinite(x) || x <= 0) return __builtin_sqrt(x);
  Exact square = exact(x).with_length(120);
  square = square.at(square.exponent & ~1);
  unsigned long long digits = 0;
#pragma nounroll
  for (unsigned long long bit = 1ULL << 60; bit != 0; bit /= 2) {
    if (Exact::Digits{digits | bit} * (digits | bit) <= square.digits) digits |= bit;
  }
  const bool inexact = Exact::Digits{digits} * digits != square.digits;
  return rounded({false, square.exponent / 2, digits | inexact}, format, mode);
}

}  // namespace gpukit_hip
