// The maths library. Declarations match the C library's, and the float overloads are templates, so
// that the source may still include <math.h> or <cmath>.
#pragma once

#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
// Only on demand, since a source may define these itself.
#ifdef __GPUKIT_AS_NVCC__
#define HUGE_VAL (__builtin_huge_val())
#define HUGE_VALF (__builtin_huge_valf())
#define M_LOG10E 0.43429448190325182765
#define M_LN10 2.30258509299404568402
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define MAXFLOAT 3.40282347e+38F
#endif

// clang-format off
#define GPUKIT_CPU_FLOAT template <class T, gpukit_cpu::If<gpukit_cpu::same<T, float>> = 0> inline

// `Result` and `parameters` are macros that take float or double.
#define GPUKIT_CPU_LIBM(Result, name, parameters, arguments)                                     \
  extern "C" Result(double) name parameters(double) noexcept;                                    \
  extern "C" Result(float) name##f parameters(float) noexcept;                                   \
  GPUKIT_CPU_FLOAT Result(float) name parameters(T) { return name##f arguments; }
#define GPUKIT_CPU_REAL(Real) Real
#define GPUKIT_CPU_INT(Real) int
#define GPUKIT_CPU_LONG(Real) long
#define GPUKIT_CPU_LONG_LONG(Real) long long
#define GPUKIT_CPU_VOID(Real) void
#define GPUKIT_CPU_X(Real) (Real x)
#define GPUKIT_CPU_XY(Real) (Real x, Real y)
#define GPUKIT_CPU_XYZ(Real) (Real x, Real y, Real z)
#define GPUKIT_CPU_X_INT(Real) (Real x, int y)
#define GPUKIT_CPU_X_LONG(Real) (Real x, long y)
#define GPUKIT_CPU_INT_Y(Real) (int x, Real y)
#define GPUKIT_CPU_XY_INT_OUT(Real) (Real x, Real y, int* z)
#define GPUKIT_CPU_X_INT_OUT(Real) (Real x, int* y)
#define GPUKIT_CPU_X_OUT(Real) (Real x, Real* y)
#define GPUKIT_CPU_X_OUT_OUT(Real) (Real x, Real* y, Real* z)
#define GPUKIT_CPU_1(name) GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, name, GPUKIT_CPU_X, (x))
#define GPUKIT_CPU_2(name) GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, name, GPUKIT_CPU_XY, (x, y))

GPUKIT_CPU_1(acos) GPUKIT_CPU_1(acosh) GPUKIT_CPU_1(asin) GPUKIT_CPU_1(asinh) GPUKIT_CPU_1(atan)
GPUKIT_CPU_1(atanh) GPUKIT_CPU_1(cbrt) GPUKIT_CPU_1(ceil) GPUKIT_CPU_1(cos) GPUKIT_CPU_1(cosh)
GPUKIT_CPU_1(erf) GPUKIT_CPU_1(erfc) GPUKIT_CPU_1(exp) GPUKIT_CPU_1(exp10) GPUKIT_CPU_1(exp2)
GPUKIT_CPU_1(expm1) GPUKIT_CPU_1(fabs) GPUKIT_CPU_1(floor) GPUKIT_CPU_1(lgamma) GPUKIT_CPU_1(log)
GPUKIT_CPU_1(log10) GPUKIT_CPU_1(log1p) GPUKIT_CPU_1(log2) GPUKIT_CPU_1(logb)
GPUKIT_CPU_1(nearbyint) GPUKIT_CPU_1(rint) GPUKIT_CPU_1(round) GPUKIT_CPU_1(sin) GPUKIT_CPU_1(sinh)
GPUKIT_CPU_1(sqrt) GPUKIT_CPU_1(tan) GPUKIT_CPU_1(tanh) GPUKIT_CPU_1(tgamma) GPUKIT_CPU_1(trunc)
GPUKIT_CPU_1(j0) GPUKIT_CPU_1(j1) GPUKIT_CPU_1(y0) GPUKIT_CPU_1(y1)
GPUKIT_CPU_2(atan2) GPUKIT_CPU_2(copysign) GPUKIT_CPU_2(fdim)
GPUKIT_CPU_2(fmod) GPUKIT_CPU_2(hypot) GPUKIT_CPU_2(nextafter) GPUKIT_CPU_2(pow)
GPUKIT_CPU_2(remainder)
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, fma, GPUKIT_CPU_XYZ, (x, y, z))
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, ldexp, GPUKIT_CPU_X_INT, (x, y))
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, scalbn, GPUKIT_CPU_X_INT, (x, y))
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, frexp, GPUKIT_CPU_X_INT_OUT, (x, y))
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, modf, GPUKIT_CPU_X_OUT, (x, y))
GPUKIT_CPU_LIBM(GPUKIT_CPU_VOID, sincos, GPUKIT_CPU_X_OUT_OUT, (x, y, z))
GPUKIT_CPU_LIBM(GPUKIT_CPU_INT, ilogb, GPUKIT_CPU_X, (x))
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, scalbln, GPUKIT_CPU_X_LONG, (x, y))
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, remquo, GPUKIT_CPU_XY_INT_OUT, (x, y, z))
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, jn, GPUKIT_CPU_INT_Y, (x, y))
GPUKIT_CPU_LIBM(GPUKIT_CPU_REAL, yn, GPUKIT_CPU_INT_Y, (x, y))

// These replace the C library's, which do not saturate, or order the two zeros.
#define GPUKIT_CPU_REPLACE(Result, name, parameters, arguments, value)                    \
  extern "C" inline Result(double) name parameters(double) noexcept { return value; }     \
  extern "C" inline Result(float) name##f parameters(float) noexcept { return value; }    \
  GPUKIT_CPU_FLOAT Result(float) name parameters(T) { return name##f arguments; }
GPUKIT_CPU_REPLACE(GPUKIT_CPU_LONG, lrint, GPUKIT_CPU_X, (x), __double2ll_rn(x))
GPUKIT_CPU_REPLACE(GPUKIT_CPU_LONG, lround, GPUKIT_CPU_X, (x), __double2ll_rz(round(x)))
GPUKIT_CPU_REPLACE(GPUKIT_CPU_LONG_LONG, llrint, GPUKIT_CPU_X, (x), __double2ll_rn(x))
GPUKIT_CPU_REPLACE(GPUKIT_CPU_LONG_LONG, llround, GPUKIT_CPU_X, (x), __double2ll_rz(round(x)))
GPUKIT_CPU_REPLACE(GPUKIT_CPU_REAL, fmin, GPUKIT_CPU_XY, (x, y), x < y || y != y || (x == y && __builtin_signbit(x)) ? x : y)
GPUKIT_CPU_REPLACE(GPUKIT_CPU_REAL, fmax, GPUKIT_CPU_XY, (x, y), x > y || y != y || (x == y && __builtin_signbit(y)) ? x : y)

// NVRTC has only overloads for floats and doubles, so an integer beside a float becomes a float.
namespace gpukit_cpu {
template <class... T>
using IfMixed = If<(same<T, float> || ...) && !(same<T, float> && ...) && ((same<T, float> || kind_of<T>() == kind_integer) && ...)>;
}
// The empty pack lets <cmath>'s own templates win, if they are there.
#define GPUKIT_CPU_MIXED(name)                                             \
  template <class T, class U, class... None, gpukit_cpu::IfMixed<T, U> = 0> \
  inline float name(T x, U y, None...) { return name##f(x, y); }
GPUKIT_CPU_MIXED(pow)
#ifndef __GPUKIT_AS_NVCC__
GPUKIT_CPU_MIXED(fmin) GPUKIT_CPU_MIXED(fmax) GPUKIT_CPU_MIXED(atan2) GPUKIT_CPU_MIXED(fmod)
#endif

// CUDA's own functions, computed in double. Newer C libraries declare some of them too.
#define GPUKIT_CPU_EXTRA(name, value)                                   \
  extern "C" inline double name(double x) noexcept { return value; }    \
  extern "C" inline float name##f(float x) noexcept { return name(x); } \
  GPUKIT_CPU_FLOAT float name(T x) { return name##f(x); }
GPUKIT_CPU_EXTRA(rsqrt, 1 / sqrt(x))
GPUKIT_CPU_EXTRA(rcbrt, 1 / cbrt(x))
GPUKIT_CPU_EXTRA(normcdf, double(__builtin_erfcl(-x * 0.7071067811865475244008L) / 2))  // the tail magnifies a rounding
GPUKIT_CPU_EXTRA(sinpi, remainder(x, 1.0) == 0 ? copysign(0.0, x) : sin(M_PI * remainder(x, 1.0)) * (fmod(x - remainder(x, 1.0), 2.0) == 0 ? 1 : -1))
GPUKIT_CPU_EXTRA(cospi, sinpi(0.5 - fabs(remainder(x, 2.0))))
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }

// The fast approximations are as exact as the plain functions, where a GPU's give a number.
extern "C" {
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline float __powf(float x, float y) noexcept { return exp2(y * log2(double(x))); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
double nan(const char*) noexcept;
float nanf(const char*) noexcept;
int abs(int) noexcept;
long labs(long) noexcept;
long long llabs(long long) noexcept;
}
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return fabsf(y) > 0x1p126f ? x * copysignf(0, y) : x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }

#define GPUKIT_CPU_CLASSIFY(name)                                \
  template <class T, gpukit_cpu::If<gpukit_cpu::is_real<T>> = 0> \
  inline bool name(T x) { return __builtin_##name(x); }
GPUKIT_CPU_CLASSIFY(isnan) GPUKIT_CPU_CLASSIFY(isinf) GPUKIT_CPU_CLASSIFY(isfinite)
GPUKIT_CPU_CLASSIFY(signbit)
extern "C" {
int __isnan(double) noexcept, __isinf(double) noexcept, __finite(double) noexcept, __signbit(double) noexcept;
int __isnanf(float) noexcept, __isinff(float) noexcept, __finitef(float) noexcept, __signbitf(float) noexcept;
}

template <class T, gpukit_cpu::If<gpukit_cpu::one_of<T, long, long long, float, double>> = 0>
inline T abs(T x) {
  if constexpr (gpukit_cpu::is_real<T>) return fabs(x); else return x < 0 ? -x : x;
}

// Mixed operands convert as in arithmetic, and a NaN loses to a number.
#define GPUKIT_CPU_EXTREME(name, wins)                                                       \
  inline int name(int x, int y) { return x wins y ? x : y; }                                 \
  inline float name(float x, float y) { return f##name##f(x, y); }                           \
  inline double name(double x, double y) { return f##name(x, y); }                           \
  GPUKIT_CPU_INTEGER_EXTREME(name, wins, int, unsigned)                                      \
  GPUKIT_CPU_INTEGER_EXTREME(name, wins, long, unsigned long)                                \
  GPUKIT_CPU_INTEGER_EXTREME(name, wins, long long, unsigned long long)                      \
  inline long name(long x, long y) { return x wins y ? x : y; }                              \
  inline long long name(long long x, long long y) { return x wins y ? x : y; }               \
  inline double name(float x, double y) { return name(double(x), y); }                       \
  inline double name(double x, float y) { return name(x, double(y)); }                       \
  inline unsigned u##name(unsigned x, unsigned y) { return name(x, y); }                     \
  inline long long ll##name(long long x, long long y) { return name(x, y); }                 \
  inline unsigned long long ull##name(unsigned long long x, unsigned long long y) { return name(x, y); }
#define GPUKIT_CPU_INTEGER_EXTREME(name, wins, S, U)       \
  inline U name(U x, U y) { return x wins y ? x : y; }     \
  inline U name(S x, U y) { return name((U)x, y); }        \
  inline U name(U x, S y) { return name(x, (U)y); }
GPUKIT_CPU_EXTREME(min, <)
GPUKIT_CPU_EXTREME(max, >)
// clang-format on
