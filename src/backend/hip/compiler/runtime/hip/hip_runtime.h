// hiprtc has nearly all that a kernel can use of HIP built in. To include this marks a source as
// HIP.
#pragma once

#define __GPUKIT_HIP_HEADER__ 1

#ifndef hipThreadIdx_x
#include <gpukit_cpu/hip_macros.h>
#endif
