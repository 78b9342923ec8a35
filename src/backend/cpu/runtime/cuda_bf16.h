#pragma once

#include <cuda_fp16.h>

#if __has_include_next(<cuda_bf16.h>)
// clang-format off
#include "gpukit_cpu/as_host.h"
#define __hmin_nan gpukit_host_hmin_nan
#define __hmax_nan gpukit_host_hmax_nan
#define __hmin2_nan gpukit_host_hmin2_nan
#define __hmax2_nan gpukit_host_hmax2_nan
#include_next <cuda_bf16.h>
#undef __hmin_nan
#undef __hmax_nan
#undef __hmin2_nan
#undef __hmax2_nan
#include "gpukit_cpu/as_device.h"

GPUKIT_CPU_HALF(__nv_bfloat16, __nv_bfloat162, bfloat16)

// The toolkit's versions for hosts do not put -0 below +0, as a GPU does.
#define GPUKIT_CPU_OR_NAN(name)                                                   \
  inline __nv_bfloat16 __##name##_nan(__nv_bfloat16 a, __nv_bfloat16 b) {         \
    return __hisnan(a) || __hisnan(b) ? CUDART_NAN_BF16 : __##name(a, b);         \
  }                                                                               \
  inline __nv_bfloat162 __##name##2_nan(__nv_bfloat162 a, __nv_bfloat162 b) {     \
    return __nv_bfloat162(__##name##_nan(a.x, b.x), __##name##_nan(a.y, b.y));    \
  }
GPUKIT_CPU_OR_NAN(hmin) GPUKIT_CPU_OR_NAN(hmax)

// Rounding twice in one direction is as good as once.
#define GPUKIT_CPU_TO_BFLOAT(from, From, wide, mode) \
  inline __nv_bfloat16 __##from##2bfloat16_##mode(From x) { return __float2bfloat16_##mode(__##wide##2float_##mode(x)); }
#define GPUKIT_CPU_ALL_TO_BFLOAT(mode)                     \
  GPUKIT_CPU_TO_BFLOAT(short, short, int, mode)            \
  GPUKIT_CPU_TO_BFLOAT(ushort, unsigned short, uint, mode) \
  GPUKIT_CPU_TO_BFLOAT(int, int, int, mode)                \
  GPUKIT_CPU_TO_BFLOAT(uint, unsigned, uint, mode)         \
  GPUKIT_CPU_TO_BFLOAT(ll, long long, ll, mode)            \
  GPUKIT_CPU_TO_BFLOAT(ull, unsigned long long, ull, mode)
GPUKIT_CPU_ALL_TO_BFLOAT(rz) GPUKIT_CPU_ALL_TO_BFLOAT(ru) GPUKIT_CPU_ALL_TO_BFLOAT(rd)
// clang-format on
#else
#error "gpukit_cpu: half precision"
#endif
