#pragma once

#if __has_include_next(<cuda_fp16.h>)
#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDACC__
#undef __CUDA_ARCH__
#include_next <cuda_fp16.h>
#pragma pop_macro("__CUDA_ARCH__")
#pragma pop_macro("__CUDACC__")

#include "gpukit_cpu/half.h"
GPUKIT_CPU_HALF(__half, __half2)
#else
#error "gpukit_cpu: half precision"
#endif
