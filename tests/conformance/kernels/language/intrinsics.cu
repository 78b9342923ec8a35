// Expressions that must give the same on the CPU device as on a GPU. Block n evaluates the nth, for
// all pairs of 32 edge values: x, X, a and l vary with the lane, and y, Y, b and m with the warp.
// clang-format off
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

namespace cg = cooperative_groups;

// As in intrinsics.cpp.
struct Result {
  double real;
  long long integer;
  double tolerance;  // relative
  double floor;      // the least magnitude that the tolerance is taken of
  int type;
  int line;
};

template <class T>
__device__ Result result_of(T x) {
  return {0, (long long)x, 0, 0, int(sizeof x) * 2 + (T(-1) < T(0))};
}
__device__ Result result_of(double x) { return {x, 0, 0x1p-52, 0x1p-1022, -1}; }
__device__ Result result_of(float x) { return {x, 0, 0x1p-23, 0x1p-126, -2}; }
__device__ Result result_of(__half x) { return {float(x), 0, 0x1p-10, 0x1p-14, -3}; }
__device__ Result result_of(__nv_bfloat16 x) { return {float(x), 0, 0x1p-7, 0x1p-126, -4}; }

// AMD's compiler takes minutes over one function with all of these branches.
#ifdef __HIP__
#define APART(...) [&]() __attribute__((noinline)) { __VA_ARGS__ }();
#else
#define APART(...) __VA_ARGS__
#endif

// The text of the expression is copied to the block's row of `texts`.
#define WITHIN(ulps, least, ...)                                                \
  if (count++ == blockIdx.x) { APART(                                           \
    *out = result_of(__VA_ARGS__);                                              \
    out->tolerance *= ulps, out->floor += least, out->line = __LINE__;          \
    if (t < sizeof #__VA_ARGS__) texts[blockIdx.x * 1024 + t] = #__VA_ARGS__[t]; \
  ) }
#define SAME(...) WITHIN(0, 0, __VA_ARGS__)
#define CLOSE(...) WITHIN(16, 0, __VA_ARGS__)
#define ROUGH(...) WITHIN(4096, 1, __VA_ARGS__)
#define REAL(how, name) how(name##f(x)) how(name(X))
#define REAL_2(how, f) how(f(x, y)) how(f(X, Y))
#define DIRECTED(f, ...) SAME(f##_rn(__VA_ARGS__)) SAME(f##_rz(__VA_ARGS__)) SAME(f##_ru(__VA_ARGS__)) SAME(f##_rd(__VA_ARGS__))
#define TO_INTEGERS(from, v) DIRECTED(__##from##2int, v) DIRECTED(__##from##2uint, v) DIRECTED(__##from##2ll, v) DIRECTED(__##from##2ull, v)
#define ATOMIC(T, start, ...) SAME([&] { T* p = (T*)out; *p = start; __VA_ARGS__; return *p; }())
#define SIMD(f) SAME(f##2(a, b)) SAME(f##4(a, b))
#define SIMD_BY_SIGN(f) SIMD(f##s) SIMD(f##u)
#define DPX(f) SAME(f##_s32(a, b, c)) SAME(f##_u32(a, b, c)) SAME(f##_s16x2(a, b, c)) SAME(f##_u16x2(a, b, c)) SAME(f##_s32_relu(a, b, c)) SAME(f##_s16x2_relu(a, b, c))
#define SHUFFLE(f) SAME(f(~0U, lane, warp)) SAME(f(~0U, lane, warp, 8)) SAME(f(~0U, l, warp + 32, 4)) SAME(f(~0U, short(a), 1))

#define HALVES(T, name)                                                                       \
  const T h(x), g(y), k(z);                                                                   \
  DIRECTED(__float2##name, x) DIRECTED(__int2##name, a) DIRECTED(__ull2##name, l)             \
  DIRECTED(__short2##name, a) DIRECTED(__##name##2short, h) DIRECTED(__##name##2ushort, h)    \
  TO_INTEGERS(name, h)                                                                        \
  SAME(__double2##name(X)) SAME(__hadd(h, g)) SAME(__hmul(h, g)) SAME(__hsub_sat(h, g))       \
  SAME(__hmax_nan(h, g)) SAME(__hmin2_nan(T##2(h, g), T##2(g, h)).y)                          \
  SAME(__hmax(h, g)) SAME(__hmin_nan(h, g)) SAME(__hltu(h, g)) SAME(hrint(h)) SAME(hfloor(h)) \
  SAME(__hfma(h, g, k)) SAME(__hfma_sat(h, g, k)) SAME(__hfma_relu(h, g, k))                  \
  SAME(__hcmadd(T##2(h, g), T##2(g, k), T##2(k, h)).x) SAME(__hcmadd(T##2(h, g), T##2(g, k), T##2(k, h)).y) \
  WITHIN(2, 0, __hdiv(h, g)) WITHIN(2, 0, hsqrt(h)) WITHIN(2, 0, hexp(h)) WITHIN(2, 0, hlog(h)) \
  ATOMIC(T, h, atomicAdd(p, g))

extern "C" __global__ void __launch_bounds__(1024)
    evaluate(const float* floats, const double* doubles, const int* ints, const long long* longs,
             Result* results, char* texts) {
  const unsigned t = threadIdx.x;
  const int lane = t % 32, warp = t / 32, third = (lane * 7 + warp * 3) % 32;
  const float x = floats[lane], y = floats[warp], z = floats[third];
  const double X = doubles[lane], Y = doubles[warp], Z = doubles[third];
  const int a = ints[lane], b = ints[warp], c = ints[third];
  const unsigned u = a, v = b;
  const long long l = longs[lane], m = longs[warp];
  Result* const out = results + blockIdx.x * 1024 + t;
  unsigned count = 0;
  int whole = 0;
  bool high = false, low = false;

  REAL(CLOSE, acos) REAL(CLOSE, acosh) REAL(CLOSE, asin) REAL(CLOSE, asinh) REAL(CLOSE, atan)
  REAL(CLOSE, atanh) REAL(CLOSE, cbrt) REAL(CLOSE, cos) REAL(CLOSE, cosh) REAL(CLOSE, erf)
  REAL(CLOSE, erfc) REAL(CLOSE, exp) REAL(CLOSE, exp10) REAL(CLOSE, exp2) REAL(CLOSE, expm1)
  REAL(CLOSE, log) REAL(CLOSE, log10) REAL(CLOSE, log1p) REAL(CLOSE, log2) REAL(CLOSE, sin)
  REAL(CLOSE, sinh) REAL(CLOSE, tan) REAL(CLOSE, tanh) REAL(CLOSE, tgamma) REAL(CLOSE, rsqrt)
  REAL(CLOSE, rcbrt) REAL(CLOSE, normcdf) REAL(CLOSE, sinpi) REAL(CLOSE, cospi) REAL(ROUGH, lgamma)
  REAL(CLOSE, erfinv) REAL(CLOSE, erfcinv) REAL(CLOSE, normcdfinv) REAL(CLOSE, erfcx)
  REAL(CLOSE, cyl_bessel_i0) REAL(CLOSE, cyl_bessel_i1)
  REAL(SAME, ceil) REAL(SAME, floor) REAL(SAME, logb) REAL(SAME, rint) REAL(SAME, round)
  REAL(SAME, sqrt) REAL(SAME, ilogb) REAL(SAME, lrint) REAL(SAME, lround) REAL(SAME, llrint)
  REAL(SAME, llround)
  REAL_2(SAME, fdim) REAL_2(SAME, fmax) REAL_2(SAME, fmin) REAL_2(SAME, max) REAL_2(SAME, min)
  REAL_2(SAME, fmod) REAL_2(SAME, nextafter) REAL_2(SAME, remainder)
  REAL_2(CLOSE, atan2) REAL_2(CLOSE, hypot) REAL_2(CLOSE, pow)
  CLOSE(rhypotf(x, y)) CLOSE(rhypot(X, Y)) CLOSE(norm3df(x, y, z)) CLOSE(rnorm4d(X, Y, Z, 1))
  CLOSE(pow(x, 2)) CLOSE(atan2(x, 1)) SAME(fmod(x, 3)) SAME(fmax(x, 0)) SAME(ldexpf(x, b))
  SAME(fmaf(x, y, z)) SAME(__saturatef(x)) SAME(bool(isnan(x))) SAME(bool(isinf(X))) SAME(max(u, b))
  ROUGH(__expf(x)) ROUGH(__powf(x, 2)) WITHIN(4, 0x1p-100, __fdividef(x, y))

  DIRECTED(__fadd, x, y) DIRECTED(__fsub, x, y) DIRECTED(__fmul, x, y) DIRECTED(__fdiv, x, y)
  DIRECTED(__dadd, X, Y) DIRECTED(__dsub, X, Y) DIRECTED(__dmul, X, Y) DIRECTED(__ddiv, X, Y)
  DIRECTED(__frcp, x) DIRECTED(__fsqrt, x) DIRECTED(__fmaf, x, y, z)
  DIRECTED(__drcp, X) DIRECTED(__dsqrt, X) DIRECTED(__fma, X, Y, Z)
  DIRECTED(__int2float, a) DIRECTED(__uint2float, u) DIRECTED(__ll2float, l) DIRECTED(__ull2float, l)
  DIRECTED(__double2float, X) DIRECTED(__ll2double, l) DIRECTED(__ull2double, l)
  TO_INTEGERS(float, x) TO_INTEGERS(double, X)

  SAME(__popcll(l)) SAME(__clz(a)) SAME(__clzll(l)) SAME(__ffs(a)) SAME(__brev(a)) SAME(__brevll(l))
  SAME(__mulhi(a, b)) SAME(__umul64hi(l, m)) SAME(__mul24(a, b)) SAME(__rhadd(a, b))
  SAME(__sad(a, b, c)) SAME(__funnelshift_lc(a, c, b)) SAME(__funnelshift_r(a, c, b))
  SAME(__byte_perm(a, c, b)) SAME(__fns(a, warp, third % 7 - 3))
  SAME(__dp4a(a, b, c)) SAME(__dp4a(u, v, u)) SAME(__dp4a(make_char4(a, b, c, 3), make_char4(b, c, 1, a), c))
  SAME(__dp2a_lo(a, b, c)) SAME(__dp2a_hi(a, b, c)) SAME(__dp2a_hi(u, v, u))

  SAME(__vabs2(a)) SAME(__vabs4(a)) SAME(__vabsss2(a)) SAME(__vabsss4(a))
  SAME(__vneg2(a)) SAME(__vneg4(a)) SAME(__vnegss2(a)) SAME(__vnegss4(a))
  SIMD(__vadd) SIMD(__vaddss) SIMD(__vaddus) SIMD(__vsub) SIMD(__vsubss) SIMD(__vsubus) SIMD(__vhaddu)
  SIMD(__vcmpeq) SIMD(__vsetne) SIMD_BY_SIGN(__vavg) SIMD_BY_SIGN(__vabsdiff) SIMD_BY_SIGN(__vsad)
  SIMD_BY_SIGN(__vmax) SIMD_BY_SIGN(__vmin) SIMD_BY_SIGN(__vcmplt) SIMD_BY_SIGN(__vcmpge)
  SIMD_BY_SIGN(__vsetle) SIMD_BY_SIGN(__vsetgt)
  DPX(__vimax3) DPX(__vimin3) DPX(__viaddmax) DPX(__viaddmin) SAME(__vimin_s16x2_relu(a, b))
  SAME(__vibmax_s32(a, b, &low) * 2LL + low) SAME(__vibmin_u16x2(a, b, &high, &low) * 4LL + high * 2 + low)

  ATOMIC(int, a, atomicSub(p, b)) ATOMIC(int, a, atomicMin(p, b)) ATOMIC(unsigned, u, atomicMax(p, v))
  ATOMIC(unsigned, u, atomicInc(p, v)) ATOMIC(unsigned, u, atomicDec(p, v))
  ATOMIC(int, a, atomicCAS(p, b, c)) ATOMIC(long long, l, atomicMin(p, m))
  ATOMIC(float, x, atomicAdd(p, y)) ATOMIC(double, X, atomicAdd(p, Y))

  { HALVES(__half, half) }
  { HALVES(__nv_bfloat16, bfloat16) }
  SAME(float(__nv_fp8_e4m3(x))) SAME(float(__nv_fp8_e5m2(X)))

  SHUFFLE(__shfl_sync) SHUFFLE(__shfl_up_sync) SHUFFLE(__shfl_down_sync) SHUFFLE(__shfl_xor_sync)
  SAME(__ballot_sync(~0U, a > b)) SAME(__uni_sync(~0U, a >= b)) SAME(__match_any_sync(~0U, l & m))
  SAME(__match_all_sync(~0U, a & b, &whole)) SAME(__reduce_min_sync(~0U, a ^ b))
  SAME(__syncthreads_count(a > b))

  const auto warp_tile = cg::tiled_partition<32>(cg::this_thread_block());
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  SAME(tile.meta_group_rank()) SAME(tile.shfl(lane, warp)) SAME(tile.shfl_up(lane, warp))
  SAME(tile.shfl_xor(lane, warp % 8)) SAME(tile.ballot(a > b)) SAME(tile.match_any(a & b))
  SAME(cg::reduce(tile, u ^ v, cg::plus<unsigned>())) SAME(cg::exclusive_scan(warp_tile, u ^ v))
  SAME(cg::this_thread().meta_group_rank()) SAME(cg::this_thread().meta_group_size())
  SAME(cg::labeled_partition(warp_tile, a % 3).meta_group_rank())
  SAME(cg::labeled_partition(warp_tile, a % 3).meta_group_size())
  SAME(cg::binary_partition(warp_tile, a > b).meta_group_rank())
  SAME(cg::binary_partition(warp_tile, a > b).meta_group_size())
}
