#pragma once

#include <hip/hip_runtime.h>

// Those that hiprtc has built in span a wavefront.
#if __GPUKIT_WARP__ != __GPUKIT_WAVEFRONT__
#include <cooperative_groups.h>
#endif
