// What HIP source has beside CUDA's names. A wavefront has 32 lanes, as on AMD's RDNA.
#pragma once

#include "../gpukit_cpu/hip_macros.h"

#if defined(GPUKIT_WARP_SIZE) && GPUKIT_WARP_SIZE > 32
#error "gpukit_cpu: warps of 64 lanes"
#endif

#define __HIPCC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __AMDGCN_WAVEFRONT_SIZE 32
#define __AMDGCN_WAVEFRONT_SIZE__ 32

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

// HIP aligns these to their size.
#define long4 long4_32a
#define make_long4 make_long4_32a
#define ulong4 ulong4_32a
#define make_ulong4 make_ulong4_32a
#define longlong4 longlong4_32a
#define make_longlong4 make_longlong4_32a
#define ulonglong4 ulonglong4_32a
#define make_ulonglong4 make_ulonglong4_32a
#define double4 double4_32a
#define make_double4 make_double4_32a

#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd
#define atomicAddNoRet atomicAdd

// clang-format off
inline unsigned __lane_id() { return gpukit_cpu::lane(); }

// These meet the lanes that come to the same line.
inline unsigned long long __ballot(int predicate, GPUKIT_CPU_SITE) { return __ballot_sync(__activemask(file, line), predicate, file, line); }
inline unsigned long long __ballot64(int predicate, GPUKIT_CPU_SITE) { return __ballot(predicate, file, line); }
inline int __any(int predicate, GPUKIT_CPU_SITE) { return __ballot(predicate, file, line) != 0; }
inline int __all(int predicate, GPUKIT_CPU_SITE) { return __ballot(!predicate, file, line) == 0; }

#define GPUKIT_CPU_WITHOUT_MASK(name)                                                               \
  template <class T>                                                                                \
  inline gpukit_cpu::Lane<T> name(T value, unsigned operand, int width = warpSize, GPUKIT_CPU_SITE) { \
    return name##_sync(__activemask(file, line), value, operand, width, file, line);                \
  }
GPUKIT_CPU_WITHOUT_MASK(__shfl) GPUKIT_CPU_WITHOUT_MASK(__shfl_up)
GPUKIT_CPU_WITHOUT_MASK(__shfl_down) GPUKIT_CPU_WITHOUT_MASK(__shfl_xor)

namespace gpukit_cpu {

// HIP's vectors have arithmetic, lane by lane. A source's own operators win over these templates.
template <class Vector> constexpr int vector_length = 0;
#define GPUKIT_CPU_LANES(name) \
  template <> constexpr int vector_length<name##1> = 1; template <> constexpr int vector_length<name##2> = 2; \
  template <> constexpr int vector_length<name##3> = 3; template <> constexpr int vector_length<name##4> = 4;
GPUKIT_CPU_LANES(char) GPUKIT_CPU_LANES(uchar) GPUKIT_CPU_LANES(short) GPUKIT_CPU_LANES(ushort)
GPUKIT_CPU_LANES(int) GPUKIT_CPU_LANES(uint) GPUKIT_CPU_LANES(long) GPUKIT_CPU_LANES(ulong)
GPUKIT_CPU_LANES(longlong) GPUKIT_CPU_LANES(ulonglong) GPUKIT_CPU_LANES(float) GPUKIT_CPU_LANES(double)

// Of two vectors of one type, or of a vector and a number.
template <class Left, class Right, class = int> struct VectorOf {};
template <class Left, class Right> struct VectorOf<Left, Right, If<vector_length<Left> != 0 && (same<Left, Right> || !__is_class(Right))>> : Enable<true, Left> {};
template <class Left, class Right> struct VectorOf<Left, Right, If<vector_length<Right> != 0 && !__is_class(Left)>> : Enable<true, Right> {};

template <class Vector, class Operand>
inline decltype(Vector::x) lane_in(const Operand& operand, int index) {
  if constexpr (same<Vector, Operand>) return (&operand.x)[index]; else return operand;
}

}  // namespace gpukit_cpu

#define GPUKIT_CPU_VECTOR_OPERATOR(sign)                                                            \
  template <class Left, class Right, class Vector = typename gpukit_cpu::VectorOf<Left, Right>::type> \
  inline Vector operator sign(const Left& left, const Right& right) {                               \
    Vector result;                                                                                  \
    for (int i = 0; i < gpukit_cpu::vector_length<Vector>; ++i)                                          \
      (&result.x)[i] = gpukit_cpu::lane_in<Vector>(left, i) sign gpukit_cpu::lane_in<Vector>(right, i); \
    return result;                                                                                  \
  }                                                                                                 \
  template <class Left, class Right, class = typename gpukit_cpu::VectorOf<Left, Right>::type>      \
  inline Left& operator sign##=(Left& left, const Right& right) { return left = left sign right; }
GPUKIT_CPU_VECTOR_OPERATOR(+) GPUKIT_CPU_VECTOR_OPERATOR(-) GPUKIT_CPU_VECTOR_OPERATOR(*) GPUKIT_CPU_VECTOR_OPERATOR(/)
GPUKIT_CPU_VECTOR_OPERATOR(%) GPUKIT_CPU_VECTOR_OPERATOR(&) GPUKIT_CPU_VECTOR_OPERATOR(|) GPUKIT_CPU_VECTOR_OPERATOR(^)

template <class Vector, gpukit_cpu::If<gpukit_cpu::vector_length<Vector> != 0> = 0>
inline Vector operator-(const Vector& vector) { return vector * -1; }

template <class Vector, gpukit_cpu::If<gpukit_cpu::vector_length<Vector> != 0> = 0>
inline bool operator==(const Vector& left, const Vector& right) {
  for (int i = 0; i < gpukit_cpu::vector_length<Vector>; ++i) {
    if ((&left.x)[i] != (&right.x)[i]) return false;
  }
  return true;
}

template <class Vector, gpukit_cpu::If<gpukit_cpu::vector_length<Vector> != 0> = 0>
inline bool operator!=(const Vector& left, const Vector& right) { return !(left == right); }
// clang-format on
