// CUDA's vector types, with its sizes and alignments.
#pragma once

// clang-format off
#define GPUKIT_CPU_VECTORS(name, T)                                                       \
  struct name##1 { T x; };                                                                \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                      \
  struct name##3 { T x, y, z; };                                                          \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };           \
  inline name##1 make_##name##1(T x) { return {x}; }                                      \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                              \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                      \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// clang-format on

GPUKIT_CPU_VECTORS(char, signed char)
GPUKIT_CPU_VECTORS(uchar, unsigned char)
GPUKIT_CPU_VECTORS(short, short)
GPUKIT_CPU_VECTORS(ushort, unsigned short)
GPUKIT_CPU_VECTORS(int, int)
GPUKIT_CPU_VECTORS(uint, unsigned)
GPUKIT_CPU_VECTORS(long, long)
GPUKIT_CPU_VECTORS(ulong, unsigned long)
GPUKIT_CPU_VECTORS(longlong, long long)
GPUKIT_CPU_VECTORS(ulonglong, unsigned long long)
GPUKIT_CPU_VECTORS(float, float)
GPUKIT_CPU_VECTORS(double, double)
#undef GPUKIT_CPU_VECTORS

// clang-format off
#define GPUKIT_CPU_WIDE_VECTORS(name, T)                                                  \
  struct alignas(16) name##4_16a { T x, y, z, w; };                                       \
  struct alignas(32) name##4_32a { T x, y, z, w; };                                       \
  inline name##4_16a make_##name##4_16a(T x, T y, T z, T w) { return {x, y, z, w}; }      \
  inline name##4_32a make_##name##4_32a(T x, T y, T z, T w) { return {x, y, z, w}; }
// clang-format on

GPUKIT_CPU_WIDE_VECTORS(long, long)
GPUKIT_CPU_WIDE_VECTORS(ulong, unsigned long)
GPUKIT_CPU_WIDE_VECTORS(longlong, long long)
GPUKIT_CPU_WIDE_VECTORS(ulonglong, unsigned long long)
GPUKIT_CPU_WIDE_VECTORS(double, double)
#undef GPUKIT_CPU_WIDE_VECTORS

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

// Keeps the toolkit's own definitions out, which its other headers include.
#define __VECTOR_TYPES_H__
#define __VECTOR_FUNCTIONS_H__
#define __HOST_DEFINES_H__
#define __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_END
