#pragma once

#include <cuda_bf16.h>

#if __has_include_next(<cuda_fp8.h>)
#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDACC__
#undef __CUDA_ARCH__
#include_next <cuda_fp8.h>
#pragma pop_macro("__CUDA_ARCH__")
#pragma pop_macro("__CUDACC__")

#else
#error "gpukit_cpu: half precision"
#endif
