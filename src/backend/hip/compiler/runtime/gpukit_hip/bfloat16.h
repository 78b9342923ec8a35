// Brain floats. Each operation is done in float, which has enough digits for a second rounding to
// do no harm.
#pragma once

#include "halves.h"

// clang-format off
struct alignas(2) __nv_bfloat16_raw { unsigned short x; };
struct alignas(4) __nv_bfloat162_raw { unsigned short x, y; };

struct alignas(2) __nv_bfloat16 {
  __nv_bfloat16() = default;
  constexpr __nv_bfloat16(__nv_bfloat16_raw raw) : __x(raw.x) {}
  __device__ __nv_bfloat16(float x) {
    const unsigned bits = __builtin_bit_cast(unsigned, x);
    __x = x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  __device__ __nv_bfloat16(double x) : __nv_bfloat16(float(rounded(x, gpukit_hip::bfloat16, gpukit_hip::round_rn))) {}
  template <class Integer, class = decltype(Integer{} % 2)>
  __device__ __nv_bfloat16(Integer x) : __nv_bfloat16(float(rounded(gpukit_hip::exact(x + 0LL), gpukit_hip::bfloat16, gpukit_hip::round_rn))) {}
  __device__ __nv_bfloat16(unsigned long x) : __nv_bfloat16(x + 0ULL) {}

  __device__ operator float() const { return __builtin_bit_cast(float, unsigned{__x} << 16); }
  constexpr operator __nv_bfloat16_raw() const { return {__x}; }

  unsigned short __x;
};

struct alignas(4) __nv_bfloat162 {
  __nv_bfloat162() = default;
  constexpr __nv_bfloat162(__nv_bfloat16 low, __nv_bfloat16 high) : x(low), y(high) {}
  constexpr __nv_bfloat162(__nv_bfloat162_raw raw) : x(__nv_bfloat16_raw{raw.x}), y(__nv_bfloat16_raw{raw.y}) {}

  constexpr operator __nv_bfloat162_raw() const { return {x.__x, y.__x}; }
#if __GPUKIT_HIP_SOURCE__
  __device__ operator float2() const { return make_float2(x, y); }
#endif

  __nv_bfloat16 x, y;
};

#define __GPUKIT_B __nv_bfloat16
#define __GPUKIT_B2 __nv_bfloat162
#define __GPUKIT_BF16_UNARY(one, two, value)                                                 \
  __device__ inline __GPUKIT_B one(__GPUKIT_B half) { const float x = half; return value; }  \
  __device__ inline __GPUKIT_B2 two(__GPUKIT_B2 a) { return {one(a.x), one(a.y)}; }
#define __GPUKIT_BF16_BINARY(one, two, value)                                                                    \
  __device__ inline __GPUKIT_B one(__GPUKIT_B a, __GPUKIT_B b) { const float x = a, y = b; return value; }       \
  __device__ inline __GPUKIT_B2 two(__GPUKIT_B2 a, __GPUKIT_B2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __GPUKIT_BF16_ARITHMETIC(name, sign)                                                                     \
  __GPUKIT_BF16_BINARY(operator sign, operator sign, x sign y)                                                   \
  __GPUKIT_BF16_BINARY(__h##name, __h##name##2, x sign y)                                                        \
  __GPUKIT_BF16_BINARY(__h##name##_rn, __h##name##2_rn, x sign y)                                                \
  __GPUKIT_BF16_BINARY(__h##name##_sat, __h##name##2_sat, __builtin_fminf(__builtin_fmaxf(x sign y, 0), 1))      \
  __device__ inline __GPUKIT_B& operator sign##=(__GPUKIT_B& a, __GPUKIT_B b) { return a = a sign b; }           \
  __device__ inline __GPUKIT_B2& operator sign##=(__GPUKIT_B2& a, __GPUKIT_B2 b) { return a = a sign b; }
#define __GPUKIT_BF16_COMPARISON(name, holds)                                                                    \
  __device__ inline bool __h##name(__GPUKIT_B a, __GPUKIT_B b) { const float x = a, y = b; return holds; }       \
  __device__ inline bool __h##name##u(__GPUKIT_B a, __GPUKIT_B b) { const float x = a, y = b; return x != x || y != y || holds; }
#define __GPUKIT_BF16_MATHS(name, value) __GPUKIT_BF16_UNARY(h##name, h2##name, value)
#define __GPUKIT_BF16_DIRECTED(mode) \
  __device__ inline __GPUKIT_B __float2bfloat16_##mode(float x) { return float(rounded(x, gpukit_hip::bfloat16, gpukit_hip::round_##mode)); }

__GPUKIT_BF16_ARITHMETIC(add, +) __GPUKIT_BF16_ARITHMETIC(sub, -) __GPUKIT_BF16_ARITHMETIC(mul, *) __GPUKIT_BF16_ARITHMETIC(div, /)
__GPUKIT_BF16_COMPARISON(eq, x == y) __GPUKIT_BF16_COMPARISON(ne, x < y || x > y) __GPUKIT_BF16_COMPARISON(lt, x < y)
__GPUKIT_BF16_COMPARISON(le, x <= y) __GPUKIT_BF16_COMPARISON(gt, x > y) __GPUKIT_BF16_COMPARISON(ge, x >= y)
__GPUKIT_BF16_UNARY(operator-, operator-, -x) __GPUKIT_BF16_UNARY(__hneg, __hneg2, -x) __GPUKIT_BF16_UNARY(__habs, __habs2, fabsf(x))
__GPUKIT_BF16_MATHS(sqrt, sqrtf(x)) __GPUKIT_BF16_MATHS(rsqrt, rsqrtf(x)) __GPUKIT_BF16_MATHS(rcp, 1 / x) __GPUKIT_BF16_MATHS(tanh, tanhf(x))
__GPUKIT_BF16_MATHS(exp, expf(x)) __GPUKIT_BF16_MATHS(exp2, exp2f(x)) __GPUKIT_BF16_MATHS(exp10, exp10f(x)) __GPUKIT_BF16_MATHS(sin, sinf(x))
__GPUKIT_BF16_MATHS(log, logf(x)) __GPUKIT_BF16_MATHS(log2, log2f(x)) __GPUKIT_BF16_MATHS(log10, log10f(x)) __GPUKIT_BF16_MATHS(cos, cosf(x))
__GPUKIT_BF16_MATHS(ceil, ceilf(x)) __GPUKIT_BF16_MATHS(floor, floorf(x)) __GPUKIT_BF16_MATHS(rint, rintf(x)) __GPUKIT_BF16_MATHS(trunc, truncf(x))
__GPUKIT_BF16_BINARY(__hmax_nan, __hmax2_nan, x != x || y != y ? x + y : fmaxf(x, y))
__GPUKIT_BF16_BINARY(__hmin_nan, __hmin2_nan, x != x || y != y ? x + y : fminf(x, y))
__GPUKIT_BF16_DIRECTED(rz) __GPUKIT_BF16_DIRECTED(ru) __GPUKIT_BF16_DIRECTED(rd)

__device__ inline __GPUKIT_B __hmax(__GPUKIT_B a, __GPUKIT_B b) { return fmaxf(a, b); }
__device__ inline __GPUKIT_B __hmin(__GPUKIT_B a, __GPUKIT_B b) { return fminf(a, b); }
__device__ inline __GPUKIT_B2 __h2div(__GPUKIT_B2 a, __GPUKIT_B2 b) { return a / b; }
__device__ inline bool __hisnan(__GPUKIT_B a) { return float(a) != float(a); }
__device__ inline int __hisinf(__GPUKIT_B a) { return __builtin_isinf_sign(float(a)); }

// Only a sum that seems to lie midway between two results can have been rounded to there.
__device__ inline __GPUKIT_B __hfma(__GPUKIT_B a, __GPUKIT_B b, __GPUKIT_B c) {
  const float sum = __builtin_fmaf(a, b, c);
  const bool is_tie = (__builtin_bit_cast(unsigned, sum) & 0xffff) == 0x8000;
  return is_tie ? float(fused(float(a), float(b), float(c), gpukit_hip::bfloat16, gpukit_hip::round_rn)) : sum;
}
__device__ inline __GPUKIT_B __hfma_sat(__GPUKIT_B a, __GPUKIT_B b, __GPUKIT_B c) { return fminf(fmaxf(__hfma(a, b, c), 0), 1); }
__device__ inline __GPUKIT_B2 __hfma2(__GPUKIT_B2 a, __GPUKIT_B2 b, __GPUKIT_B2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }

__device__ inline __GPUKIT_B __float2bfloat16(float x) { return x; }
__device__ inline __GPUKIT_B __float2bfloat16_rn(float x) { return x; }
__device__ inline float __bfloat162float(__GPUKIT_B x) { return x; }
__device__ inline __GPUKIT_B2 __float2bfloat162_rn(float x) { return {x, x}; }
__device__ inline __GPUKIT_B2 __floats2bfloat162_rn(float x, float y) { return {x, y}; }
__device__ inline __GPUKIT_B2 __float22bfloat162_rn(float2 a) { return {a.x, a.y}; }
__device__ inline float2 __bfloat1622float2(__GPUKIT_B2 a) { return make_float2(a.x, a.y); }
__device__ inline __GPUKIT_B2 __bfloat162bfloat162(__GPUKIT_B x) { return {x, x}; }
__device__ inline __GPUKIT_B2 __halves2bfloat162(__GPUKIT_B x, __GPUKIT_B y) { return {x, y}; }
__device__ inline __GPUKIT_B2 make_bfloat162(__GPUKIT_B x, __GPUKIT_B y) { return {x, y}; }
__device__ inline __GPUKIT_B __low2bfloat16(__GPUKIT_B2 a) { return a.x; }
__device__ inline __GPUKIT_B __high2bfloat16(__GPUKIT_B2 a) { return a.y; }
__device__ inline __GPUKIT_B2 __low2bfloat162(__GPUKIT_B2 a) { return {a.x, a.x}; }
__device__ inline __GPUKIT_B2 __high2bfloat162(__GPUKIT_B2 a) { return {a.y, a.y}; }
__device__ inline __GPUKIT_B2 __lows2bfloat162(__GPUKIT_B2 a, __GPUKIT_B2 b) { return {a.x, b.x}; }
__device__ inline __GPUKIT_B2 __highs2bfloat162(__GPUKIT_B2 a, __GPUKIT_B2 b) { return {a.y, b.y}; }
__device__ inline float __low2float(__GPUKIT_B2 a) { return a.x; }
__device__ inline float __high2float(__GPUKIT_B2 a) { return a.y; }
__device__ inline unsigned short __bfloat16_as_ushort(__GPUKIT_B x) { return x.__x; }
__device__ inline short __bfloat16_as_short(__GPUKIT_B x) { return x.__x; }
__device__ inline __GPUKIT_B __ushort_as_bfloat16(unsigned short x) { return __nv_bfloat16_raw{x}; }
__device__ inline __GPUKIT_B __short_as_bfloat16(short x) { return __ushort_as_bfloat16(x); }

__GPUKIT_HALF(__nv_bfloat16, __nv_bfloat162, bfloat16, gpukit_hip::bfloat16)
// clang-format on
