// The operators of <new>, which nvcc, hipcc and NVRTC give a source unasked.
#pragma once

// clang-format off
__device__ inline void* operator new(__SIZE_TYPE__, void* place) noexcept { return place; }
__device__ inline void* operator new[](__SIZE_TYPE__, void* place) noexcept { return place; }
__device__ inline void operator delete(void*, void*) noexcept {}
__device__ inline void operator delete[](void*, void*) noexcept {}

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winline-new-delete"
__device__ inline void* operator new(__SIZE_TYPE__ size) { return malloc(size != 0 ? size : 1); }
__device__ inline void* operator new[](__SIZE_TYPE__ size) { return operator new(size); }
__device__ inline void operator delete(void* start) noexcept { free(start); }
__device__ inline void operator delete[](void* start) noexcept { free(start); }
__device__ inline void operator delete(void* start, __SIZE_TYPE__) noexcept { free(start); }
__device__ inline void operator delete[](void* start, __SIZE_TYPE__) noexcept { free(start); }
#pragma clang diagnostic pop
// clang-format on
