// The two scalar types of 8 bits, whose conversions saturate.
#pragma once

#include <cuda_bf16.h>
#include <gpukit_hip/float8.h>

// clang-format off
struct __nv_fp8_e4m3 : gpukit_hip::Float8<4, 7, 448> { using Float8::Float8; };
struct __nv_fp8_e5m2 : gpukit_hip::Float8<3, 15, 57344> { using Float8::Float8; };
// clang-format on
