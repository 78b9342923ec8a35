// A thread's indices, and how it waits, sleeps and fails.
#pragma once

#include "abi.h"
#include "traits.h"

// Their addresses never leave the module, so the compiler can keep them in registers.
static __thread uint3 threadIdx __asm__("gpukit_cpu_thread_index");
static __thread uint3 blockIdx __asm__("gpukit_cpu_block_index");
static __thread dim3 blockDim __asm__("gpukit_cpu_block_extent");
static __thread dim3 gridDim __asm__("gpukit_cpu_grid_extent");
constexpr int warpSize = 32;

// Parameters that receive the caller's place in the source.
#define GPUKIT_CPU_SITE const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()

namespace gpukit_cpu {

alignas(64) static __thread Block* block;
static __thread bool waited;  // whether the running thread has ever let others run
static __thread unsigned long long blocks_begun;

inline unsigned thread_rank() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

inline unsigned lane() {
  return thread_rank() % warp_size;
}

GPUKIT_CPU_UNCHECKED inline Wait wait(Reason reason, const char* file, unsigned line,
                                      unsigned mask = 0, unsigned long long value = 0,
                                      unsigned source = 0, unsigned long long* gathered = nullptr) {
  const uint3 self = threadIdx;
  Wait request{reason, thread_rank(), file, line, mask, value, source, gathered};
  block->wait(block, &request);
  threadIdx = self;
  waited = true;
  return request;
}

inline void sync_grid(const char* file, unsigned line) {
  wait(Reason::grid_barrier, file, line);
}

GPUKIT_CPU_UNCHECKED inline bool is_cooperative() {
  return block->cooperative;
}

[[noreturn]] inline void fail(const char* what, const char* detail, const char* file,
                              unsigned line) {
  block->fail(block, thread_rank(), what, detail, file, line);
  __builtin_unreachable();
}

#ifdef __GPUKIT_CHECK__
GPUKIT_CPU_UNCHECKED void let_others_run(bool spins) {
  wait(Reason::yield, nullptr, 0, 0, 0, spins);
}
#endif

// For operations that a spinning thread repeats: what it waits for may be up to one of its block.
// It counts as spinning if it keeps to one address.
inline void poll(const volatile void* address) {
  static __thread unsigned count, repeats;
  static __thread const volatile void* previous;
  repeats = address != nullptr && address == previous ? repeats + 1 : 0;
  previous = address;
  if (++count % 64 == 0) wait(Reason::yield, nullptr, 0, 0, 0, repeats >= 32);
}

// For bytes that are on their way: nothing may use them.
GPUKIT_CPU_UNCHECKED inline void unwrite(void* address, size_t size) {
#ifdef __GPUKIT_CHECK__
  GPUKIT_CPU_CALL(unwrite, address, size, GPUKIT_CPU_CALLER);
#endif
  for (size_t i = 0; i < size; ++i) static_cast<volatile char*>(address)[i] = -1;
}

// Inline PTX becomes a call of this, which fails the compile unless it is dead code.
__attribute__((error("gpukit_cpu: inline PTX"))) void inline_ptx();

}  // namespace gpukit_cpu

// The library gives each call in the user's source a number of its own.
template <unsigned call = 0>
inline void __syncthreads(GPUKIT_CPU_SITE) {
  gpukit_cpu::wait(gpukit_cpu::Reason::barrier, file, line, 0, 0, call);
}

template <unsigned call = 0>
inline int __syncthreads_count(int predicate, GPUKIT_CPU_SITE) {
  return gpukit_cpu::wait(gpukit_cpu::Reason::barrier, file, line, 0, predicate != 0, call).value;
}

template <unsigned call = 0>
inline int __syncthreads_or(int predicate, GPUKIT_CPU_SITE) {
  return __syncthreads_count<call>(predicate, file, line) != 0;
}

template <unsigned call = 0>
inline int __syncthreads_and(int predicate, GPUKIT_CPU_SITE) {
  return __syncthreads_count<call>(!predicate, file, line) == 0;
}

inline void __threadfence_block() {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

inline void __threadfence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

inline void __threadfence_system() {
  __threadfence();
}

inline void __nanosleep(unsigned nanoseconds) {
  gpukit_cpu::wait(gpukit_cpu::Reason::yield, nullptr, 0, 0, nanoseconds, true);
}

// A launch begins only when the one before it has ended.
template <int = 0>
inline void cudaGridDependencySynchronize() {}
template <int = 0>
inline void cudaTriggerProgrammaticLaunchCompletion() {}

// The clock runs at 1 GHz.
inline long long clock64() {
  gpukit_cpu::poll(nullptr);
  return gpukit_cpu::block->nanoseconds();
}

extern "C" inline long clock() noexcept {
  return clock64();
}

[[noreturn]] inline void __trap(GPUKIT_CPU_SITE) {
  gpukit_cpu::fail("__trap() was called", "", file, line);
}

[[noreturn]] inline void __brkpt(GPUKIT_CPU_SITE) {
  gpukit_cpu::fail("__brkpt() was called", "", file, line);
}

// The C library's assert() calls this, whether or not the source includes <assert.h> again.
[[noreturn]] inline void gpukit_cpu_assert(const char* condition, const char* file, unsigned line,
                                           const char*) {
  gpukit_cpu::fail("assertion failed: ", condition, file, line);
}
#define __assert_fail gpukit_cpu_assert

// -fsanitize=return calls this. A GPU's compiler lets such a function return, but the host's would
// run on into whatever code follows it.
extern "C" [[noreturn, gnu::used]] inline void __ubsan_handle_missing_return(void* data) {
  const struct Place {
    const char* file;
    unsigned line;
  }& place = *static_cast<const Place*>(data);
  gpukit_cpu::fail("a function ended without returning its value", "", place.file, place.line);
}
