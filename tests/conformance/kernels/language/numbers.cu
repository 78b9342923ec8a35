#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "expect.cuh"

__global__ void vectors(int* report) {
  EXPECT(sizeof(float3) == 12 && alignof(float3) == 4 && alignof(float4) == 16);
  EXPECT(alignof(char2) == 2 && alignof(uchar4) == 4 && alignof(short4) == 8);
  EXPECT(alignof(int2) == 8 && alignof(double2) == 16 && sizeof(longlong3) == 24);
  const uchar4 pixel = make_uchar4(1, 2, 3, 255);
  EXPECT(pixel.x == 1 && pixel.w == 255 && make_char2(-1, 0).x < 0);
  const dim3 extent(4, 5);
  EXPECT(extent.y == 5 && extent.z == 1 && dim3(threadIdx).x == threadIdx.x);
}

__global__ void bits(int* report) {
  const unsigned x = opaque(0x00f01234u);
  EXPECT(__popc(x) == 9 && __popcll(opaque(~0ULL)) == 64);
  EXPECT(__clz(x) == 8 && __clz(opaque(0)) == 32 && __clzll(opaque(1LL)) == 63);
  EXPECT(__ffs(x) == 3 && __ffs(opaque(0)) == 0 && __ffsll(opaque(1LL << 40)) == 41);
  EXPECT(__brev(x) == 0x2c480f00 && __brevll(opaque(6ULL)) == 3ULL << 61);
  EXPECT(__byte_perm(x, 0xaabbccdd, opaque(0x7402)) == 0xaadd34f0);
  EXPECT(__funnelshift_l(0xf0000000, x, opaque(36)) == 0x0f01234f);
  EXPECT(__funnelshift_r(x, 0xa, opaque(4)) == 0xa00f0123);
  EXPECT(__funnelshift_lc(x, 1, opaque(40)) == x && __funnelshift_rc(x, 1, opaque(40)) == 1);
  EXPECT(__umulhi(x, 0x10000) == 0xf0 && __mulhi(opaque(-1), 5) == -1);
  EXPECT(__umul64hi(opaque(1ULL << 63), 6) == 3 && __mul24(opaque(0x7ffffff), 2) == -2);
  EXPECT(__sad(opaque(-3), 4, 10) == 17 && __rhadd(opaque(2), 5) == 4);
  EXPECT(__dp4a(opaque(0x01ff0203), 0x04050607, 100) == 132);
}

__global__ void conversions(int* report) {
  EXPECT(__float_as_uint(opaque(1.0f)) == 0x3f800000 && __int_as_float(opaque(0x40000000)) == 2);
  EXPECT(__hiloint2double(__double2hiint(opaque(0.1)), __double2loint(opaque(0.1))) == 0.1);
  EXPECT(__float2int_rn(opaque(2.5f)) == 2 && __float2int_rn(opaque(3.5f)) == 4);
  EXPECT(__float2int_rz(opaque(-2.7f)) == -2 && __float2int_rd(opaque(-2.1f)) == -3);
  EXPECT(__float2int_ru(opaque(2.1f)) == 3 && __double2ll_rn(opaque(1e15)) == 1000000000000000);
  EXPECT(__float2int_rn(opaque(1e20f)) == 0x7fffffff && __float2uint_rn(opaque(-5.0f)) == 0);
  EXPECT(__float2int_rn(__int_as_float(opaque(0x7fc00000))) == 0);
}

__global__ void maths(int* report) {
  const float x = opaque(0.75f);
  const float nan = __int_as_float(opaque(0x7fc00000));
  EXPECT(sizeof(sqrt(x)) == 4 && sizeof(sqrt(0.75)) == 8 && sizeof(abs(x)) == 4);
  EXPECT(near(sqrtf(x), 0.8660254) && near(rsqrtf(x), 1.1547005) && near(cbrtf(x), 0.9085603));
  EXPECT(near(expf(x), 2.1170000) && near(exp2f(x), 1.6817928) && near(exp10f(x), 5.6234133));
  EXPECT(near(logf(x), -0.2876821) && near(log1pf(x), 0.5596158) && near(powf(x, 2.5f), 0.4871393));
  EXPECT(near(sinf(x), 0.6816388) && near(cos(x), 0.7316889) && near(atan2f(x, -1), 2.4980915));
  EXPECT(near(tanhf(x), 0.6351490) && near(erff(x), 0.7111556) && near(normcdff(x), 0.7733726));
  EXPECT(near(sinpif(x), 0.7071068) && near(cospif(x), -0.7071068) && sinpif(4 * x) == 0);
  EXPECT(near(__expf(x), 2.1170000) && near(__logf(x), -0.2876821) && near(__sinf(x), 0.6816388));
  EXPECT(near(exp(opaque(0.75)), 2.117000016612675, 1e-14));
  float sine, cosine;
  sincosf(x, &sine, &cosine);
  EXPECT(near(sine, 0.6816388) && near(cosine, 0.7316889));
  EXPECT(floorf(-x) == -1 && roundf(x + 1.75f) == 3 && rintf(x + 1.75f) == 2 &&
         fmodf(2, x) == 0.5f);
  EXPECT(fmaf(opaque(4097.0f), 4097, -16785408) == 1);
  EXPECT(__saturatef(2 * x) == 1 && __saturatef(nan) == 0 && abs(-x) == x && abs(opaque(-3)) == 3);
  EXPECT(isnan(nan) && !isfinite(nan) && isinf(1 / (x - opaque(x))) && signbit(-x));
  EXPECT(fminf(nan, x) == x && max(x, nan) == x && min(nan, x) == x);
  EXPECT(min(opaque(-1), 2) == -1 && min(opaque(-1), 2u) == 2 && max(opaque(1LL << 40), 0LL) > 0);
}

__device__ __half half_total;

__global__ void halves(int* report) {
  const __half a = __float2half(opaque(1.5f));
  EXPECT(__half_as_ushort(a) == 0x3e00 && __half2float(a * a + a) == 3.75f);
  EXPECT(__half2float(__float2half(opaque(2049.0f))) == 2048 && __hisinf(__float2half(1e5f)));
  EXPECT(__half2float(__hfma(a, a, __hneg(a))) == 0.75f &&
         near(__half2float(hsqrt(a)), 1.2247, 2e-3));
  const __half2 pair = __hfma2(__floats2half2_rn(1, 2), __half2half2(a), __half2half2(a));
  EXPECT(__low2float(pair) == 3 && __high2float(pair) == 4.5f);
  const __half lane = __float2half(threadIdx.x % 32);
  EXPECT(__half2float(__shfl_sync(~0u, lane, 7)) == 7);
  EXPECT(__half2float(atomicAdd(&half_total, __float2half(1))) < 240);
  EXPECT(__bfloat162float(__float2bfloat16(opaque(257.0f))) == 256);
  EXPECT(static_cast<float>(__nv_fp8_e4m3(opaque(1.3f))) == 1.25f);
}

// Where a host's own functions would give something else.
__global__ void edges(int* report) {
#ifndef __HIP__  // these are quirks of NVIDIA's instructions
  EXPECT(llrint(opaque(0x1p63)) == 0x7fffffffffffffff && lroundf(opaque(1e30f)) > 0);
  EXPECT(isnan(__powf(opaque(-1.0f), 2)) && __fdividef(1, opaque(3e38f)) == 0);
#endif
  EXPECT(rhypot(opaque(1.5e308), 1.5e308) > 0);
  EXPECT(signbit(fminf(opaque(0.0f), -0.0f)) && !signbit(max(opaque(0.0), -0.0)));
  EXPECT(sizeof(pow(opaque(2.0f), 2)) == sizeof(float));
  EXPECT(__fadd_ru(opaque(1.0f), 1e-30f) == 1 + 0x1p-23f && __fadd_rz(opaque(1.0f), 1e-30f) == 1);
  const float three = opaque(3.0f);
  EXPECT(__frcp_rd(three) < __frcp_ru(three) && __frcp_rz(three) < __frcp_rn(three));
  EXPECT(__int2float_rd(opaque(-16777217)) == -16777218 && opaque(1.0f) + 1e-30f == 1);
  EXPECT(near(erf(erfinv(opaque(0.3))), 0.3, 1e-14) && near(erfc(erfcinv(opaque(1e-99))), 1e-99));
  EXPECT(near(erfcx(opaque(40.0)), 0.014100335983377814) && near(cyl_bessel_i1(2.0), 1.590636855));
  EXPECT(__vaddss4(opaque(0x7f80017fU), 0x01ff0180) == 0x7f8002ff);
  EXPECT(__vsadu2(opaque(0x00010009U), 0x00050002) == 11 && __fns(opaque(0x1110U), 0, 2) == 8);
  EXPECT(__dp2a_hi(opaque(0x0002ffff), 0x03040000, 10) == 12);
  EXPECT(__half2int_rn(__float2half(opaque(2.5f))) == 2);

  static __device__ float4 sums[3][80];
  __shared__ float shared[80];
  float4* const sum = &sums[blockIdx.x][threadIdx.x];
  *sum = make_float4(1e-40f, 1, 2, 3);
  shared[threadIdx.x] = 1e-40f;
  atomicAdd(&sum->x, 1e-40f);
  atomicAdd(&shared[threadIdx.x], 1e-40f);
#ifndef __HIP__
  EXPECT(sum->x == 0);
#endif
  EXPECT(shared[threadIdx.x] > 1e-40f && __isShared(shared) && !__isShared(sum));
  EXPECT(__cvta_shared_to_generic(unsigned(__cvta_generic_to_shared(shared))) == shared);
#if __CUDA_ARCH__ >= 900 || defined(__GPUKIT_CPU__)
  EXPECT(atomicAdd(sum, make_float4(4, 4, 4, 4)).w == 3 && sum->z == 6);
#endif
}
