// Assertions and traps. A real trap makes ROCm 6 end the process, so these tell gpukit instead, and
// end the wavefront.
#pragma once

#include "fault_record.h"

// gpukit writes the address of the device's record over this, as it loads the code.
static __device__ volatile unsigned long long __gpukit_fault_record = 1;

namespace gpukit_hip {

template <int size>
__device__ inline void copy_text(char (&to)[size], const char* from) {
#pragma nounroll
  for (int i = 0; i < size - 1 && from[i] != '\0'; ++i) to[i] = from[i];
}

[[noreturn]] static __device__ __attribute__((noinline, cold, unused)) void fail(const char* what,
                                                                                 const char* file,
                                                                                 unsigned line) {
  if (__gpukit_fault_record == 1) __builtin_trap();  // another program has loaded the code
  // The record is in the host's memory, where not every system has atomics.
  static __device__ int failed;
  if (atomicExch(&failed, 1) == 0) {
    auto& record = *reinterpret_cast<FaultRecord*>(__gpukit_fault_record);
    record.line = line;
    record.block[0] = blockIdx.x, record.block[1] = blockIdx.y, record.block[2] = blockIdx.z;
    record.thread[0] = threadIdx.x, record.thread[1] = threadIdx.y, record.thread[2] = threadIdx.z;
    copy_text(record.what, what);
    copy_text(record.file, file);
    __threadfence_system();
    *static_cast<volatile unsigned*>(&record.written) = 1;
    __threadfence_system();
  }
  __builtin_amdgcn_endpgm();
  __builtin_unreachable();
}

}  // namespace gpukit_hip

#define __trap() ::gpukit_hip::fail("__trap() was called", __FILE__, __LINE__)
#define __brkpt() ::gpukit_hip::fail("__brkpt() was called", __FILE__, __LINE__)

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)        \
  ((__VA_ARGS__) ? (void)0 \
                 : ::gpukit_hip::fail("assertion failed: " #__VA_ARGS__, __FILE__, __LINE__))
#endif
