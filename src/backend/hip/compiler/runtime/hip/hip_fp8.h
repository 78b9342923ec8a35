// ROCm's own, where its headers are installed, over gpukit's brain floats.
#pragma once

#include <hip/hip_bf16.h>
// This needs the above.
#include <hip/amd_detail/amd_hip_fp8.h>
