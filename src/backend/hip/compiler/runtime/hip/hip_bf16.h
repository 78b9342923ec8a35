#pragma once

#include <gpukit_hip/bfloat16.h>
#include <hip/hip_runtime.h>

// Keeps ROCm's own out, which its other headers include.
#define _HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_

using __hip_bfloat16 = __nv_bfloat16;
using __hip_bfloat162 = __nv_bfloat162;
using __hip_bfloat16_raw = __nv_bfloat16_raw;
using __hip_bfloat162_raw = __nv_bfloat162_raw;
