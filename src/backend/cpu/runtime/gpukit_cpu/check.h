// For the checker, kernels are compiled with the sanitizers' instrumentation and linked without
// their libraries. These are the functions that it calls.
#pragma once

#include "hooks.h"

#ifndef __GPUKIT_CHECK__

#define GPUKIT_CPU_UNCHECKED
#define GPUKIT_CPU_AT_CALLER

#else

// GPUKIT_CPU_UNCHECKED marks a function whose own accesses the checker does not see.
// Clang 16 drops all line numbers if a function that its instrumentation calls has some.
#ifdef __clang__
#define GPUKIT_CPU_UNCHECKED \
  __attribute__((__noinline__, __nodebug__, disable_sanitizer_instrumentation))
extern int gpukit_cpu_compiler_is_clang;
#else
#define GPUKIT_CPU_UNCHECKED __attribute__((noipa, no_sanitize("thread", "undefined")))
#endif
// And this one whose accesses count as those of its caller.
#define GPUKIT_CPU_AT_CALLER __attribute__((always_inline))

#define GPUKIT_CPU_CALL(hook, ...) \
  (::gpukit_cpu::hooks.hook != nullptr ? ::gpukit_cpu::hooks.hook(__VA_ARGS__) : void())
#define GPUKIT_CPU_CALLER __builtin_return_address(0)

// The compiler knows many of these symbols, so they get other names in the source.
#define GPUKIT_CPU_ENTRY(Result, symbol, ...)         \
  Result entry##symbol(__VA_ARGS__) __asm__(#symbol); \
  __attribute__((used)) GPUKIT_CPU_UNCHECKED Result entry##symbol(__VA_ARGS__)

namespace gpukit_cpu {

void let_others_run(bool spins);
inline unsigned thread_rank();
static __thread bool in_block[1024];  // the scope of each thread's present atomic from libcu++
static __thread char anchor __asm__("gpukit_cpu_anchor");
static const void* find_anchor() {
  return &anchor;
}
extern Hooks hooks __asm__(GPUKIT_CPU_HOOKS_SYMBOL);
__attribute__((used)) Hooks hooks{let_others_run, find_anchor};

// clang-format off
GPUKIT_CPU_ENTRY(void, __tsan_init) {}

#define GPUKIT_CPU_ACCESS(symbol, hook, size) \
  GPUKIT_CPU_ENTRY(void, symbol, const void* address) { GPUKIT_CPU_CALL(hook, address, size, GPUKIT_CPU_CALLER); }
#define GPUKIT_CPU_ACCESSES(prefix, size)                              \
  GPUKIT_CPU_ACCESS(prefix##read##size, read, size)                    \
  GPUKIT_CPU_ACCESS(prefix##write##size, write, size)                  \
  GPUKIT_CPU_ACCESS(prefix##volatile_read##size, volatile_read, size)  \
  GPUKIT_CPU_ACCESS(prefix##volatile_write##size, volatile_write, size)
GPUKIT_CPU_ACCESSES(__tsan_, 1)
GPUKIT_CPU_ACCESSES(__tsan_, 2)
GPUKIT_CPU_ACCESSES(__tsan_, 4)
GPUKIT_CPU_ACCESSES(__tsan_, 8)
GPUKIT_CPU_ACCESSES(__tsan_, 16)
GPUKIT_CPU_ACCESS(__tsan_vptr_read, read, sizeof(void*))
GPUKIT_CPU_ENTRY(void, __tsan_vptr_update, void* address, void*) { GPUKIT_CPU_CALL(write, address, sizeof(void*), GPUKIT_CPU_CALLER); }
#ifdef __clang__
GPUKIT_CPU_ACCESSES(__tsan_unaligned_, 2)
GPUKIT_CPU_ACCESSES(__tsan_unaligned_, 4)
GPUKIT_CPU_ACCESSES(__tsan_unaligned_, 8)
GPUKIT_CPU_ACCESSES(__tsan_unaligned_, 16)
#else
GPUKIT_CPU_ENTRY(void, __tsan_read_range, void* address, size_t size) { GPUKIT_CPU_CALL(read, address, size, GPUKIT_CPU_CALLER); }
GPUKIT_CPU_ENTRY(void, __tsan_write_range, void* address, size_t size) { GPUKIT_CPU_CALL(write, address, size, GPUKIT_CPU_CALLER); }
#endif

// The linker sends the C library's functions here.
extern "C" {
void* __real_memmove(void*, const void*, size_t);
void* __real_memset(void*, int, size_t);
void* __real_malloc(size_t);
void __real_free(void*);
}
#define GPUKIT_CPU_COPY(symbol)                                              \
  GPUKIT_CPU_ENTRY(void*, symbol, void* to, const void* from, size_t size) { \
    if (size == 0) return to;                                                \
    GPUKIT_CPU_CALL(read, from, size, GPUKIT_CPU_CALLER);                    \
    GPUKIT_CPU_CALL(write, to, size, GPUKIT_CPU_CALLER);                     \
    return __real_memmove(to, from, size);                                   \
  }
#define GPUKIT_CPU_FILL(symbol)                                         \
  GPUKIT_CPU_ENTRY(void*, symbol, void* to, int value, size_t size) {   \
    if (size != 0) GPUKIT_CPU_CALL(write, to, size, GPUKIT_CPU_CALLER); \
    return __real_memset(to, value, size);                              \
  }
#define GPUKIT_CPU_HEAP(allocator, releaser)                                          \
  GPUKIT_CPU_ENTRY(void*, __wrap_##allocator, size_t size) {                          \
    void* const block = hooks.allocate != nullptr ? hooks.allocate(size) : nullptr;   \
    return block != nullptr ? block : __real_malloc(size);                            \
  }                                                                                   \
  GPUKIT_CPU_RELEASE(releaser)
#define GPUKIT_CPU_RELEASE(releaser)                                                                \
  GPUKIT_CPU_ENTRY(void, __wrap_##releaser, void* block) {                                          \
    if (hooks.release == nullptr || !hooks.release(block, GPUKIT_CPU_CALLER)) __real_free(block);   \
  }
// The mathematical functions that give results through pointers.
#define GPUKIT_CPU_STORE(to, value) (GPUKIT_CPU_CALL(write, to, sizeof(value), GPUKIT_CPU_CALLER), *to = value)
#define GPUKIT_CPU_OUTPUT(T, symbol, Output, arguments, ...)            \
  extern "C" T __real_##symbol(__VA_ARGS__, Output*);                   \
  GPUKIT_CPU_ENTRY(T, __wrap_##symbol, __VA_ARGS__, Output* to) {       \
    Output output;                                                      \
    const T result = __real_##symbol arguments;                         \
    GPUKIT_CPU_STORE(to, output);                                       \
    return result;                                                      \
  }
#define GPUKIT_CPU_OUTPUTS(T, f)                                        \
  GPUKIT_CPU_OUTPUT(T, frexp##f, int, (x, &output), T x)                \
  GPUKIT_CPU_OUTPUT(T, modf##f, T, (x, &output), T x)                   \
  GPUKIT_CPU_OUTPUT(T, remquo##f, int, (x, y, &output), T x, T y)       \
  extern "C" void __real_sincos##f(T, T*, T*);                          \
  GPUKIT_CPU_ENTRY(void, __wrap_sincos##f, T x, T* to_sine, T* to_cosine) { \
    T sine, cosine;                                                     \
    __real_sincos##f(x, &sine, &cosine);                                \
    GPUKIT_CPU_STORE(to_sine, sine);                                    \
    GPUKIT_CPU_STORE(to_cosine, cosine);                                \
  }
GPUKIT_CPU_OUTPUTS(float, f)
GPUKIT_CPU_OUTPUTS(double, )
GPUKIT_CPU_COPY(__wrap_memcpy)
GPUKIT_CPU_COPY(__wrap_memmove)
GPUKIT_CPU_FILL(__wrap_memset)
#ifdef __clang__
GPUKIT_CPU_COPY(__tsan_memcpy)
GPUKIT_CPU_COPY(__tsan_memmove)
GPUKIT_CPU_FILL(__tsan_memset)
#endif
GPUKIT_CPU_HEAP(malloc, free)
GPUKIT_CPU_HEAP(_Znwm, _ZdlPv)
GPUKIT_CPU_HEAP(_Znam, _ZdaPv)
GPUKIT_CPU_RELEASE(_ZdlPvm)
GPUKIT_CPU_RELEASE(_ZdaPvm)

GPUKIT_CPU_ENTRY(void, __tsan_atomic_thread_fence, int order) { if (order != __ATOMIC_RELAXED) GPUKIT_CPU_CALL(fence, false); __atomic_thread_fence(__ATOMIC_SEQ_CST); }
GPUKIT_CPU_ENTRY(void, __tsan_atomic_signal_fence, int) { GPUKIT_CPU_CALL(fence, true); }

// The compiler's own atomics, which libcu++ and the guards of static variables use.
GPUKIT_CPU_UNCHECKED inline void narrow_atomics(bool to_block) { in_block[thread_rank()] = to_block; }
GPUKIT_CPU_UNCHECKED static void before_builtin(const void* address, size_t size, unsigned how, int order, const void* site) {
  const bool narrow = in_block[thread_rank()];
  if (how != atomic_loads && order >= __ATOMIC_RELEASE) GPUKIT_CPU_CALL(fence, narrow);
  GPUKIT_CPU_CALL(atomic, address, size, how | (narrow ? atomic_in_block : 0), site);
}
#define GPUKIT_CPU_BUILTIN(symbol, T, how, operation)                    \
  GPUKIT_CPU_ENTRY(T, symbol, T* address, T value, int order) {          \
    before_builtin(address, sizeof(T), how, order, GPUKIT_CPU_CALLER);   \
    const T old = operation(address, value, __ATOMIC_SEQ_CST);           \
    GPUKIT_CPU_CALL(use, address, old, false);                           \
    return old;                                                          \
  }
#define GPUKIT_CPU_BUILTIN_SWAP(symbol, T, Result, Expected, expected, result)                      \
  GPUKIT_CPU_ENTRY(Result, symbol, T* address, Expected given, T value, int order, int) {           \
    before_builtin(address, sizeof(T), 0, order, GPUKIT_CPU_CALLER);                                \
    const bool swapped = __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    GPUKIT_CPU_CALL(use, address, *(expected), swapped && (order == __ATOMIC_RELAXED || order == __ATOMIC_RELEASE)); \
    return result;                                                                                  \
  }
#ifdef __clang__
#define GPUKIT_CPU_BUILTIN_SWAPS(prefix, T) GPUKIT_CPU_BUILTIN_SWAP(prefix##val, T, T, T, &given, given)
#else
#define GPUKIT_CPU_BUILTIN_SWAPS(prefix, T)                            \
  GPUKIT_CPU_BUILTIN_SWAP(prefix##strong, T, bool, T*, given, swapped) \
  GPUKIT_CPU_BUILTIN_SWAP(prefix##weak, T, bool, T*, given, swapped)
#endif
#define GPUKIT_CPU_BUILTINS(prefix, T)                                          \
  GPUKIT_CPU_ENTRY(T, prefix##load, const T* address, int order) {              \
    before_builtin(address, sizeof(T), atomic_loads, order, GPUKIT_CPU_CALLER); \
    const T value = __atomic_load_n(address, __ATOMIC_SEQ_CST);                 \
    GPUKIT_CPU_CALL(use, address, value, false);                                \
    return value;                                                               \
  }                                                                             \
  GPUKIT_CPU_ENTRY(void, prefix##store, T* address, T value, int order) {       \
    before_builtin(address, sizeof(T), atomic_stores, order, GPUKIT_CPU_CALLER); \
    __atomic_store_n(address, value, __ATOMIC_SEQ_CST);                         \
  }                                                                             \
  GPUKIT_CPU_BUILTIN(prefix##exchange, T, atomic_stores, __atomic_exchange_n)   \
  GPUKIT_CPU_BUILTIN(prefix##fetch_add, T, 0, __atomic_fetch_add)               \
  GPUKIT_CPU_BUILTIN(prefix##fetch_sub, T, 0, __atomic_fetch_sub)               \
  GPUKIT_CPU_BUILTIN(prefix##fetch_and, T, 0, __atomic_fetch_and)               \
  GPUKIT_CPU_BUILTIN(prefix##fetch_or, T, 0, __atomic_fetch_or)                 \
  GPUKIT_CPU_BUILTIN(prefix##fetch_xor, T, 0, __atomic_fetch_xor)               \
  GPUKIT_CPU_BUILTIN_SWAPS(prefix##compare_exchange_, T)
GPUKIT_CPU_BUILTINS(__tsan_atomic8_, unsigned char)
GPUKIT_CPU_BUILTINS(__tsan_atomic16_, unsigned short)
GPUKIT_CPU_BUILTINS(__tsan_atomic32_, unsigned)
GPUKIT_CPU_BUILTINS(__tsan_atomic64_, unsigned long long)
// clang-format on

// UndefinedBehaviorSanitizer's description of an access.
struct Mismatch {
  const char* file;
  unsigned line, column;
  const void* type;
  unsigned char alignment_bits;
  unsigned char action;  // 1 is a store
};

GPUKIT_CPU_ENTRY(void, __ubsan_handle_type_mismatch_v1, const Mismatch* data, const void* address) {
  const size_t alignment = size_t{1} << data->alignment_bits;
  if (reinterpret_cast<size_t>(address) % alignment != 0) {
    GPUKIT_CPU_CALL(misaligned, address, alignment, data->action == 1, GPUKIT_CPU_CALLER);
  } else {
    GPUKIT_CPU_CALL(outside_object, address, data->action == 1, GPUKIT_CPU_CALLER);
  }
}

GPUKIT_CPU_ENTRY(void, __ubsan_handle_alignment_assumption, void*, void* address, size_t wanted) {
  GPUKIT_CPU_CALL(misaligned, address, wanted, false, GPUKIT_CPU_CALLER);
}

#ifdef __clang__
// The library adds a call of this for each end of a struct's copy.
GPUKIT_CPU_ENTRY(void, gpukit_cpu_aligned, const void* address, size_t wanted, int writes) {
  if (reinterpret_cast<size_t>(address) % wanted == 0) return;
  GPUKIT_CPU_CALL(misaligned, address, wanted, writes, GPUKIT_CPU_CALLER);
}
#endif

GPUKIT_CPU_ENTRY(void, __ubsan_handle_divrem_overflow, void*, void*, void*) {
  GPUKIT_CPU_CALL(divided_by_zero, GPUKIT_CPU_CALLER);
}

// The library looks for the kernels that may call these.
void will_swap() __asm__("gpukit_cpu_will_swap");
GPUKIT_CPU_UNCHECKED void will_swap() {
  __asm__ volatile("");
}
void part_of_warp() __asm__("gpukit_cpu_part_of_warp");
GPUKIT_CPU_UNCHECKED void part_of_warp() {
  __asm__ volatile("");
}

// Each byte is announced before it is read.
GPUKIT_CPU_UNCHECKED static void read_string(const char* text, int most, const void* site) {
  for (int i = 0; i != most; ++i) {
    GPUKIT_CPU_CALL(read, text + i, 1, site);
    if (text[i] == 0) return;
  }
}

extern "C" int library_vprintf(const char*, __builtin_va_list) __asm__("vprintf");

// The strings are checked first, since the C library would crash with its lock held.
GPUKIT_CPU_ENTRY(int, __wrap_printf, const char* format, ...) {
  if (format == nullptr) return -1;
  read_string(format, -1, GPUKIT_CPU_CALLER);
  __builtin_va_list values;
  __builtin_va_start(values, format);
  for (const char* at = format; (at = __builtin_strchr(at, '%')) != nullptr && *++at != 0; ++at) {
    int precision = -1;
    for (bool dot = false; at[1] != 0 && __builtin_strchr("-+ #.*0123456789hljzt", *at); ++at) {
      if (*at == '.') dot = true, precision = 0;
      const int given = *at == '*' ? __builtin_va_arg(values, int) : 0;
      if (dot && *at == '*') precision = given < 0 ? -1 : given;
      if (dot && *at >= '0' && *at <= '9') precision = precision * 10 + (*at - '0');
    }
    if (__builtin_strchr("aAeEfFgG", *at) != nullptr) {
      __builtin_va_arg(values, double);
    } else if (*at != '%') {
      const char* const word = __builtin_va_arg(values, const char*);
      if (*at == 's' && word != nullptr) read_string(word, precision, GPUKIT_CPU_CALLER);
    }
  }
  __builtin_va_end(values);
  __builtin_va_start(values, format);
  const int result = library_vprintf(format, values);
  __builtin_va_end(values);
  return result;
}

GPUKIT_CPU_UNCHECKED inline void start_thread(unsigned thread) {
  in_block[thread] = false;
  GPUKIT_CPU_CALL(start_thread, thread);
}

GPUKIT_CPU_UNCHECKED inline void end_thread() {
  GPUKIT_CPU_CALL(end_thread);
}

GPUKIT_CPU_UNCHECKED inline void before_atomic(const void* address, size_t size, unsigned how) {
  GPUKIT_CPU_CALL(atomic, address, size, how, GPUKIT_CPU_CALLER);
}

// Clang ignores the attribute on a lambda, which must so be inlined here.
template <class Operation>
GPUKIT_CPU_UNCHECKED auto unchecked(Operation operation) {
  return operation();
}

// It claims to be pure, so the compiler drops the call unless the kernel looks at the result.
template <class T>
__attribute__((pure)) GPUKIT_CPU_UNCHECKED T use(const void* address, T result, bool locked) {
  GPUKIT_CPU_CALL(use, address, static_cast<long long>(result), locked);
  const volatile T opaque = result;
  return opaque;
}

}  // namespace gpukit_cpu

#endif
