// For the two types of 16 bits: what both get in the same way, through float.
#pragma once

#include "rounding.h"

// clang-format off
// `Pair` holds two of `Half`, whose name in conversions is `name`.
#define __GPUKIT_TO_HALF(Half, name, format, from, From, Wide, mode) \
  __GPUKIT_OVERRIDE Half __##from##2##name##_##mode(From x) { return Half(float(rounded(gpukit_hip::exact(static_cast<Wide>(x)), format, gpukit_hip::round_##mode))); }
#define __GPUKIT_FROM_HALF(Half, name, to, To, least, most, mode, round)    \
  __GPUKIT_OVERRIDE To __##name##2##to##_##mode(Half x) {                   \
    const float whole = round(float(x));                                    \
    return whole != whole ? (sizeof(To) == 8 ? static_cast<To>(1ULL << 63) : 0) : whole <= float(least) ? least : whole >= float(most) ? most : static_cast<To>(whole); \
  }
#define __GPUKIT_HALF_CONVERSIONS(Half, name, format, mode, round)                                            \
  __GPUKIT_TO_HALF(Half, name, format, short, short, long long, mode)                                         \
  __GPUKIT_TO_HALF(Half, name, format, ushort, unsigned short, long long, mode)                               \
  __GPUKIT_TO_HALF(Half, name, format, int, int, long long, mode)                                             \
  __GPUKIT_TO_HALF(Half, name, format, uint, unsigned, long long, mode)                                       \
  __GPUKIT_TO_HALF(Half, name, format, ll, long long, long long, mode)                                        \
  __GPUKIT_TO_HALF(Half, name, format, ull, unsigned long long, unsigned long long, mode)                     \
  __GPUKIT_FROM_HALF(Half, name, short, short, -0x8000, 0x7fff, mode, round)                                  \
  __GPUKIT_FROM_HALF(Half, name, ushort, unsigned short, 0, 0xffff, mode, round)                              \
  __GPUKIT_FROM_HALF(Half, name, int, int, (-__INT_MAX__ - 1), __INT_MAX__, mode, round)                      \
  __GPUKIT_FROM_HALF(Half, name, uint, unsigned, 0U, ~0U, mode, round)                                        \
  __GPUKIT_FROM_HALF(Half, name, ll, long long, (-__LONG_LONG_MAX__ - 1), __LONG_LONG_MAX__, mode, round)     \
  __GPUKIT_FROM_HALF(Half, name, ull, unsigned long long, 0ULL, ~0ULL, mode, round)

#define __GPUKIT_HALF(Half, Pair, name, format)                                                               \
  __GPUKIT_HALF_CONVERSIONS(Half, name, format, rn, __builtin_rintf)                                          \
  __GPUKIT_HALF_CONVERSIONS(Half, name, format, rz, __builtin_truncf)                                         \
  __GPUKIT_HALF_CONVERSIONS(Half, name, format, ru, __builtin_ceilf)                                          \
  __GPUKIT_HALF_CONVERSIONS(Half, name, format, rd, __builtin_floorf)                                         \
  __GPUKIT_OVERRIDE Half __double2##name(double x) { return Half(float(rounded(x, format, gpukit_hip::round_rn))); } \
  __GPUKIT_OVERRIDE Half __hfma_relu(Half a, Half b, Half c) { const Half x = __hfma(a, b, c); return float(x) <= 0 ? Half(0.0f) : x; } \
  __GPUKIT_OVERRIDE Pair __hfma2_relu(Pair a, Pair b, Pair c) { return Pair(__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)); } \
  __GPUKIT_OVERRIDE Pair __hmax2(Pair a, Pair b) { return Pair(__hmax(a.x, b.x), __hmax(a.y, b.y)); }         \
  __GPUKIT_OVERRIDE Pair __hmin2(Pair a, Pair b) { return Pair(__hmin(a.x, b.x), __hmin(a.y, b.y)); }         \
  __GPUKIT_OVERRIDE Pair __hcmadd(Pair a, Pair b, Pair c) {                                                   \
    return Pair(__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y)));    \
  }                                                                                                           \
  __GPUKIT_OVERRIDE Half atomicAdd(Half* address, Half value) { return gpukit_hip::add_in_word(address, value); } \
  __GPUKIT_OVERRIDE Pair atomicAdd(Pair* address, Pair value) {                                               \
    Half* const halves = reinterpret_cast<Half*>(address);                                                    \
    return Pair(atomicAdd(halves, value.x), atomicAdd(halves + 1, value.y));                                  \
  }
// clang-format on

namespace gpukit_hip {

// The smallest atomic exchange is of the word around it.
template <class Half>
__device__ Half add_in_word(Half* address, Half value) {
  const unsigned odd = reinterpret_cast<__SIZE_TYPE__>(address) & 2, shift = 8 * odd;
  auto* const word = reinterpret_cast<unsigned*>(reinterpret_cast<char*>(address) - odd);
  for (unsigned seen = *word;;) {
    const auto old = __builtin_bit_cast(Half, static_cast<unsigned short>(seen >> shift));
    const unsigned sum = __builtin_bit_cast(unsigned short, Half(old + value));
    const unsigned found = atomicCAS(word, seen, (seen & ~(0xffffU << shift)) | sum << shift);
    if (found == seen) return old;
    seen = found;
  }
}

}  // namespace gpukit_hip
