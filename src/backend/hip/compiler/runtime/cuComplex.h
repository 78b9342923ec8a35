// CUDA's complex numbers.
#pragma once

typedef float2 cuFloatComplex;
typedef float2 cuComplex;
typedef double2 cuDoubleComplex;

// clang-format off
#define __GPUKIT_COMPLEX(Z, Real, f)                                                                 \
  __host__ __device__ inline Z make_##Z(Real real, Real imaginary) { return {real, imaginary}; }     \
  __host__ __device__ inline Real cuCreal##f(Z a) { return a.x; }                                    \
  __host__ __device__ inline Real cuCimag##f(Z a) { return a.y; }                                    \
  __host__ __device__ inline Real cuCabs##f(Z a) { return hypot##f(a.x, a.y); }                      \
  __host__ __device__ inline Z cuConj##f(Z a) { return {a.x, -a.y}; }                                \
  __host__ __device__ inline Z cuCadd##f(Z a, Z b) { return {a.x + b.x, a.y + b.y}; }                \
  __host__ __device__ inline Z cuCsub##f(Z a, Z b) { return {a.x - b.x, a.y - b.y}; }                \
  __host__ __device__ inline Z cuCmul##f(Z a, Z b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  __host__ __device__ inline Z cuCfma##f(Z a, Z b, Z c) { return cuCadd##f(cuCmul##f(a, b), c); }    \
  /* Both are scaled first, so that the divisor's square stays in range. */                          \
  __host__ __device__ inline Z cuCdiv##f(Z a, Z b) {                                                 \
    const Real size = fabs##f(b.x) + fabs##f(b.y);                                                   \
    const Z over{a.x / size, a.y / size}, under{b.x / size, b.y / size};                             \
    const Z product = cuCmul##f(over, cuConj##f(under));                                             \
    const Real square = under.x * under.x + under.y * under.y;                                       \
    return {product.x / square, product.y / square};                                                 \
  }
__GPUKIT_COMPLEX(cuFloatComplex, float, f)
__GPUKIT_COMPLEX(cuDoubleComplex, double, )

__host__ __device__ inline cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
__host__ __device__ inline cuDoubleComplex cuComplexFloatToDouble(cuComplex a) { return {a.x, a.y}; }
__host__ __device__ inline cuComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }
// clang-format on
