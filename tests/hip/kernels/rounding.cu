// For the CPU device: the arithmetic that an AMD GPU gets from gpukit, against this processor's own
// directed rounding and NVIDIA's small floats.
#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include "../cuComplex.h"
#include "expect.cuh"

#define __GPUKIT_OVERRIDE __device__ inline
#include "float8.h"
#include "halves.h"
namespace amd {
#include "bfloat16.h"
}  // namespace amd

using namespace gpukit_hip;

__device__ bool same(double a, double b) {
  return a != a ? b != b : a == b && signbit(a) == signbit(b);
}

// Any bits, few bits or an edge, so that sums cancel, tie and overflow.
__device__ double draw(unsigned long long& state) {
  const auto next = [&] {
    state = state * 6364136223846793005 + 1442695040888963407;
    return state ^ state >> 29;
  };
  const double edges[] = {0, 1, 0x1p-1074, 0x1p-149, __FLT_MAX__, __DBL_MAX__, INFINITY, NAN};
  const double sign = next() % 2 == 0 ? 1 : -1;
  switch (next() % 5) {
    case 0: return __longlong_as_double(next());
    case 1: return __uint_as_float(next());
    case 2: return sign * ldexp(double(next() % 1024), int(next() % 80) - 40);
    case 3: return sign * ldexp(double(next() >> 11), int(next() % 8) - 56);
    default: return sign * edges[next() % 8];
  }
}

// clang-format off
#define ARITHMETIC(f, fma, format, mode, x, y, z)                           \
  EXPECT(same(fused(x, 1, y, format, round_##mode), f##add_##mode(x, y)));  \
  EXPECT(same(product(x, y, format, round_##mode), f##mul_##mode(x, y)));   \
  EXPECT(same(quotient(x, y, format, round_##mode), f##div_##mode(x, y)));  \
  EXPECT(same(root(x, format, round_##mode), f##sqrt_##mode(x)));           \
  EXPECT(same(fused(x, y, z, format, round_##mode), fma##_##mode(x, y, z)));
#define IN_MODE(mode)                                                                       \
  ARITHMETIC(__f, __fmaf, float32, mode, x, y, z) ARITHMETIC(__d, __fma, float64, mode, X, Y, Z) \
  EXPECT(same(rounded(X, float32, round_##mode), __double2float_##mode(X)));                \
  EXPECT(same(rounded(exact(whole), float32, round_##mode), __ll2float_##mode(whole)));     \
  EXPECT(same(rounded(exact(state), float64, round_##mode), __ull2double_##mode(state)));   \
  EXPECT(same(amd::__float2bfloat16_##mode(x), float(__float2bfloat16_##mode(x))));         \
  EXPECT(same(amd::__int2bfloat16_##mode(whole), float(__int2bfloat16_##mode(whole))));     \
  EXPECT(amd::__bfloat162int_##mode(a) == __bfloat162int_##mode(A));                        \
  EXPECT(amd::__bfloat162ushort_##mode(a) == __bfloat162ushort_##mode(A));
// clang-format on

__global__ void check(int* report) {
  unsigned long long state = threadIdx.x;
  const cuDoubleComplex ratio = cuCdiv({1e200, 2e200}, {3e200, 4e200});
  EXPECT(near(ratio.x, 0.44) && near(ratio.y, 0.08) && near(cuCabs({3e200, 4e200}), 5e200));
  const cuComplex sum = cuCfmaf({1, 2}, {3, 4}, cuCsubf({7, 5}, {1, 2}));
  EXPECT(sum.x == 1 && sum.y == 13);
  for (int round = 0; round < 1000; ++round) {
    const double X = draw(state), Y = draw(state), Z = draw(state);
    const float x = X, y = Y, z = Z;
    const long long whole = static_cast<long long>(state) >> round % 64;
    const amd::__nv_bfloat16 a{x}, b{y}, c{z};
    const __nv_bfloat16 A{x}, B{y}, C{z};
    IN_MODE(rn);
    IN_MODE(rz);
    IN_MODE(ru);
    IN_MODE(rd);
    EXPECT(same(amd::__nv_bfloat16{X}, float(__double2bfloat16(X))));
    EXPECT(same(a + b, float(A + B)) && same(a * b, float(A * B)));
    EXPECT(same(__hfma(a, b, c), float(__hfma(A, B, C))));
    EXPECT(__hltu(a, b) == __hltu(A, B) && __hne(a, b) == __hne(A, B));
    EXPECT(same(float(Float8<4, 7, 448>(X)), float(__nv_fp8_e4m3(X))));
    EXPECT(same(float(Float8<3, 15, 57344>(X)), float(__nv_fp8_e5m2(X))));
  }
}
