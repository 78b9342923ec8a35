// What comes between hiprtc's own header and the user's source. gpukit defines:
//
//   __GPUKIT_HIP_SOURCE__    whether the source is HIP, and not CUDA
//   __GPUKIT_WAVEFRONT__     the lanes of the GPU's wavefront
//   __GPUKIT_WARP__          the lanes of the source's warp: as many, or half
//   __GPUKIT_LANES_STATED__  whether the user said how many
#pragma once

// hiprtc's header differs between releases, so nothing here may clash with what it has or lacks.
// A function that it may lack is a template, which loses to its own. One that must win is this.
#define __GPUKIT_OVERRIDE __device__ inline __attribute__((enable_if(true, "")))

#ifndef __managed__
#define __managed__ __device__
#endif
#ifndef NULL
#define NULL __null
#endif
#ifndef offsetof
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif

// clang-format off
#if !__GPUKIT_HIP_SOURCE__
#include "vectors.h"
#endif
#include "faults.h"
#include "warps.h"
#include "warp_names.h"
#include "wavefront.h"
// clang-format on

#if !__GPUKIT_HIP_SOURCE__
#include "cuda.h"
#endif
// A source that is written for hiprtc may define these itself.
#if !__GPUKIT_HIP_SOURCE__ || defined(__GPUKIT_AS_NVCC__)
#include "new.h"
#endif
