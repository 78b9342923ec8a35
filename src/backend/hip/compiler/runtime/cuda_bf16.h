#pragma once

#include <cuda_fp16.h>
#include <gpukit_hip/bfloat16.h>

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
