// Arithmetic and conversions that name their rounding.
#pragma once

#if !defined(__x86_64__)
#include <fenv.h>
#endif

namespace gpukit_cpu {

#ifdef __x86_64__
enum Rounding { round_rn = 0, round_rd = 0x400, round_ru = 0x800, round_rz = 0xc00 };
#else
enum Rounding {
  round_rn = FE_TONEAREST,
  round_rd = FE_DOWNWARD,
  round_ru = FE_UPWARD,
  round_rz = FE_TOWARDZERO
};
#endif
int set_rounding(int) __asm__("fesetround");

// GCC ignores a volatile read of what is not itself volatile, and would use another mode's result.
template <class T>
inline T afresh(T operand) {
  const volatile T kept = operand;
  return kept;
}

// The volatile operands and result keep the operation between the two calls.
template <Rounding mode, class Result, class Operation, class... Operands>
inline Result rounded(Operation operation, Operands... operands) {
  if constexpr (mode == round_rn) {
    return operation(operands...);
  } else {
    set_rounding(mode);
    const volatile Result result = operation(afresh(operands)...);
    set_rounding(round_rn);
    return result;
  }
}

// clang-format off
struct Add { template <class T> T operator()(T x, T y) const { return x + y; } };
struct Subtract { template <class T> T operator()(T x, T y) const { return x - y; } };
struct Multiply { template <class T> T operator()(T x, T y) const { return x * y; } };
struct Divide { template <class T> T operator()(T x, T y) const { return x / y; } };
struct Root { template <class T> T operator()(T x) const { return sqrt(x); } };
struct Fuse { template <class T> T operator()(T x, T y, T z) const { return fma(x, y, z); } };
struct Keep { template <class T> T operator()(T x) const { return x; } };

}  // namespace gpukit_cpu

// They are templates so that only those in use cost any time to compile.
#define GPUKIT_CPU_ROUNDED(Result, name, mode, parameters, Operation, ...)                         \
  template <gpukit_cpu::Rounding rounding = gpukit_cpu::round_##mode>                              \
  inline Result name##_##mode parameters {                                                         \
    return gpukit_cpu::rounded<rounding, Result>(gpukit_cpu::Operation{}, __VA_ARGS__);            \
  }
#define GPUKIT_CPU_ARITHMETIC(prefix, fused, Real, mode)                                 \
  GPUKIT_CPU_ROUNDED(Real, prefix##add, mode, (Real x, Real y), Add, x, y)               \
  GPUKIT_CPU_ROUNDED(Real, prefix##sub, mode, (Real x, Real y), Subtract, x, y)          \
  GPUKIT_CPU_ROUNDED(Real, prefix##mul, mode, (Real x, Real y), Multiply, x, y)          \
  GPUKIT_CPU_ROUNDED(Real, prefix##div, mode, (Real x, Real y), Divide, x, y)            \
  GPUKIT_CPU_ROUNDED(Real, prefix##rcp, mode, (Real x), Divide, Real(1), x)              \
  GPUKIT_CPU_ROUNDED(Real, prefix##sqrt, mode, (Real x), Root, x)                        \
  GPUKIT_CPU_ROUNDED(Real, fused, mode, (Real x, Real y, Real z), Fuse, x, y, z)
#define GPUKIT_CPU_IN_MODE(mode)                                                                 \
  GPUKIT_CPU_ARITHMETIC(__f, __fmaf, float, mode)                                                \
  GPUKIT_CPU_ARITHMETIC(__d, __fma, double, mode)                                                \
  GPUKIT_CPU_ROUNDED(float, __fmaf_ieee, mode, (float x, float y, float z), Fuse, x, y, z)       \
  GPUKIT_CPU_ROUNDED(float, __int2float, mode, (int x), Keep, x)                                 \
  GPUKIT_CPU_ROUNDED(float, __uint2float, mode, (unsigned x), Keep, x)                           \
  GPUKIT_CPU_ROUNDED(float, __ll2float, mode, (long long x), Keep, x)                            \
  GPUKIT_CPU_ROUNDED(float, __ull2float, mode, (unsigned long long x), Keep, x)                  \
  GPUKIT_CPU_ROUNDED(float, __double2float, mode, (double x), Keep, x)                           \
  GPUKIT_CPU_ROUNDED(double, __ll2double, mode, (long long x), Keep, x)                          \
  GPUKIT_CPU_ROUNDED(double, __ull2double, mode, (unsigned long long x), Keep, x)
GPUKIT_CPU_IN_MODE(rn) GPUKIT_CPU_IN_MODE(rz) GPUKIT_CPU_IN_MODE(ru) GPUKIT_CPU_IN_MODE(rd)
    // clang-format on
