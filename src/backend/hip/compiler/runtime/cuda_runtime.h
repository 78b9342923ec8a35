// The prelude has all that a kernel can use of the CUDA runtime.
#pragma once

#define CUDA_VERSION 12040
#define CUDART_VERSION 12040

// Only on demand, since a source that is written for NVRTC or hiprtc may define the same names.
#ifdef __GPUKIT_AS_NVCC__
#include <float.h>
#include <math.h>
#include <stdint.h>
#endif
