// hiprtc has the types and most of the functions built in.
#pragma once

#include <gpukit_hip/halves.h>

__GPUKIT_HALF(__half, __half2, half, gpukit_hip::float16)

// clang-format off
__GPUKIT_OVERRIDE __half2 __hmax2_nan(__half2 a, __half2 b) { return {__hmax_nan(a.x, b.x), __hmax_nan(a.y, b.y)}; }
__GPUKIT_OVERRIDE __half2 __hmin2_nan(__half2 a, __half2 b) { return {__hmin_nan(a.x, b.x), __hmin_nan(a.y, b.y)}; }
__GPUKIT_OVERRIDE float2 __half22float2(__half2 a) { return make_float2(__low2float(a), __high2float(a)); }
__GPUKIT_OVERRIDE __half2 __float22half2_rn(float2 a) { return __floats2half2_rn(a.x, a.y); }
// clang-format on

using __nv_half = __half;
using __nv_half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;
