// Checks inside a kernel whose parameter is `int* report`: the number of checks made, and then the
// first line that failed.
#pragma once

#define EXPECT(...)                                         \
  do {                                                      \
    atomicAdd(&report[0], 1);                               \
    if (!(__VA_ARGS__)) atomicCAS(&report[1], 0, __LINE__); \
  } while (false)

// Keeps the compiler from working out the result itself.
template <class T>
__device__ T opaque(T value) {
  volatile T kept = value;
  return kept;
}

__device__ inline bool near(double value, double expected, double tolerance = 1e-5) {
  return fabs(value - expected) <= tolerance * fabs(expected);
}
