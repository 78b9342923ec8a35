// The toolkit's half-precision headers compile as host code. These macros add the functions that
// they have only for devices, computed in a wider type and rounded once.
#pragma once

// clang-format off
#define GPUKIT_CPU_HALF_MATHS(H, H2, name, value)                        \
  inline H h##name(H half) { const float x = half; return H(value); }    \
  inline H2 h2##name(H2 pair) { return H2(h##name(pair.x), h##name(pair.y)); }

#define GPUKIT_CPU_HALF(H, H2)                                                               \
  GPUKIT_CPU_HALF_MATHS(H, H2, sqrt, sqrtf(x))                                               \
  GPUKIT_CPU_HALF_MATHS(H, H2, rsqrt, rsqrtf(x))                                             \
  GPUKIT_CPU_HALF_MATHS(H, H2, rcp, 1 / x)                                                   \
  GPUKIT_CPU_HALF_MATHS(H, H2, exp, expf(x))                                                 \
  GPUKIT_CPU_HALF_MATHS(H, H2, exp2, exp2f(x))                                               \
  GPUKIT_CPU_HALF_MATHS(H, H2, exp10, exp10f(x))                                             \
  GPUKIT_CPU_HALF_MATHS(H, H2, log, logf(x))                                                 \
  GPUKIT_CPU_HALF_MATHS(H, H2, log2, log2f(x))                                               \
  GPUKIT_CPU_HALF_MATHS(H, H2, log10, log10f(x))                                             \
  GPUKIT_CPU_HALF_MATHS(H, H2, sin, sinf(x))                                                 \
  GPUKIT_CPU_HALF_MATHS(H, H2, cos, cosf(x))                                                 \
  GPUKIT_CPU_HALF_MATHS(H, H2, tanh, tanhf(x))                                               \
  GPUKIT_CPU_HALF_MATHS(H, H2, ceil, ceilf(x))                                               \
  GPUKIT_CPU_HALF_MATHS(H, H2, floor, floorf(x))                                             \
  GPUKIT_CPU_HALF_MATHS(H, H2, rint, rintf(x))                                               \
  GPUKIT_CPU_HALF_MATHS(H, H2, trunc, truncf(x))                                             \
  inline H __hfma(H a, H b, H c) { return H(double(float(a)) * float(b) + float(c)); }       \
  inline H2 __hfma2(H2 a, H2 b, H2 c) { return H2(__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)); } \
  inline H atomicAdd(H* address, H value) {                                                  \
    using namespace gpukit_cpu;                                                              \
    return bits_as<H>(update(reinterpret_cast<unsigned short*>(address), [=](unsigned short old) { \
      return bits_as<unsigned short>(__hadd(bits_as<H>(old), value));                        \
    }));                                                                                     \
  }                                                                                          \
  inline H2 atomicAdd(H2* address, H2 value) {                                               \
    return H2(atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y));             \
  }
// clang-format on
