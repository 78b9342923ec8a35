// Atomics, and loads and stores with cache hints. They are templates, so that a source's own
// overload (a common way to add one for another type) is preferred and not a clash.
#pragma once

namespace gpukit_cpu {

constexpr int order = __ATOMIC_SEQ_CST;

template <class T>
constexpr bool is_word = one_of<T, int, unsigned, unsigned long long>;
template <class T>
constexpr bool is_real = one_of<T, float, double>;

template <class T, class Change>
GPUKIT_CPU_UNCHECKED inline T update(T* address, Change change) {
  T before;
  __atomic_load(address, &before, __ATOMIC_RELAXED);
  T after = change(before);
  while (!__atomic_compare_exchange(address, &before, &after, true, order, __ATOMIC_RELAXED)) {
    after = change(before);
  }
  return before;
}

inline double atomic_sum(double*, double a, double b) {
  return a + b;
}

// In global memory a GPU takes a subnormal float for zero.
inline float atomic_sum(float* address, float a, float b) {
  const auto flush = [=](float x) {
    return __builtin_fabsf(x) < FLT_MIN && x != 0 && !__isShared(address) ? x * 0 : x;
  };
  return flush(flush(a) + flush(b));
}

// Every atomic goes through here. `operation` returns the old value. From that, `idle` tells
// whether it changed nothing, as when a thread spins. `how` is as in hooks.h. A lock is taken by a
// compare-and-swap, or by an exchange that finds zero.
template <bool swaps = false, class T, class Operation, class Idle>
GPUKIT_CPU_AT_CALLER inline T atomically(T* address, unsigned how, Operation operation, Idle idle) {
#ifdef __GPUKIT_CHECK__
  if (swaps) will_swap();
  before_atomic(address, sizeof(T), how | (swaps ? atomic_swaps : 0));
  const T old = unchecked(operation);
  return use(address, old, (swaps || ((how & atomic_stores) != 0 && old == 0)) && !idle(old));
#else
  const T old = operation();
  if (idle(old)) poll(address);
  return old;
#endif
}

}  // namespace gpukit_cpu

// But for the checker, all three scopes are the whole process.
#define GPUKIT_CPU_ATOMIC_IN_SCOPE(name, allowed, how, idle, ...)              \
  template <class T, gpukit_cpu::If<allowed> = 0>                              \
  GPUKIT_CPU_AT_CALLER inline T name(T* address, gpukit_cpu::Given<T> value) { \
    using namespace gpukit_cpu;                                                \
    return atomically(                                                         \
        address, how, [=]() GPUKIT_CPU_AT_CALLER -> T { __VA_ARGS__; },        \
        [=](T old) { return idle; });                                          \
  }
#define GPUKIT_CPU_ATOMIC_THAT(name, allowed, how, ...)                                 \
  GPUKIT_CPU_ATOMIC_IN_SCOPE(name, allowed, how, __VA_ARGS__)                           \
  GPUKIT_CPU_ATOMIC_IN_SCOPE(name##_block, allowed, how | atomic_in_block, __VA_ARGS__) \
  GPUKIT_CPU_ATOMIC_IN_SCOPE(name##_system, allowed, how, __VA_ARGS__)
#define GPUKIT_CPU_ATOMIC(name, allowed, ...) \
  GPUKIT_CPU_ATOMIC_THAT(name, allowed, 0, false, __VA_ARGS__)

// Adding or or-ing zero is how a spinning thread reads a flag.
GPUKIT_CPU_ATOMIC_THAT(atomicAdd, gpukit_cpu::is_word<T>, 0, value == 0,
                       return __atomic_fetch_add(address, value, order))
GPUKIT_CPU_ATOMIC(atomicAdd, gpukit_cpu::is_real<T>,
                  return update(address, [=](T old) { return atomic_sum(address, old, value); }))
GPUKIT_CPU_ATOMIC(atomicSub, (gpukit_cpu::one_of<T, int, unsigned>),
                  return __atomic_fetch_sub(address, value, order))
GPUKIT_CPU_ATOMIC(atomicAnd, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, long long>),
                  return __atomic_fetch_and(address, value, order))
GPUKIT_CPU_ATOMIC_THAT(atomicOr, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, long long>), 0,
                       value == 0, return __atomic_fetch_or(address, value, order))
GPUKIT_CPU_ATOMIC(atomicXor, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, long long>),
                  return __atomic_fetch_xor(address, value, order))
GPUKIT_CPU_ATOMIC(atomicMin, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, long long>),
                  return update(address, [=](T old) { return old < value ? old : value; }))
GPUKIT_CPU_ATOMIC(atomicMax, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, long long>),
                  return update(address, [=](T old) { return old < value ? value : old; }))
GPUKIT_CPU_ATOMIC(atomicInc, (gpukit_cpu::same<T, unsigned>),
                  return update(address, [=](T old) { return old >= value ? 0 : old + 1; }))
GPUKIT_CPU_ATOMIC(atomicDec, (gpukit_cpu::same<T, unsigned>), return update(address, [=](T old) {
                    return old == 0 || old > value ? value : old - 1;
                  }))
GPUKIT_CPU_ATOMIC_THAT(atomicExch, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, float>),
                       atomic_stores, old == value, T old, given = value;
                       __atomic_exchange(address, &given, &old, order); return old)
#undef GPUKIT_CPU_ATOMIC
#undef GPUKIT_CPU_ATOMIC_THAT
#undef GPUKIT_CPU_ATOMIC_IN_SCOPE

// Only each element is atomic.
#define GPUKIT_CPU_VECTOR_ADD(name)                                                         \
  template <class T, gpukit_cpu::If<gpukit_cpu::one_of<T, float2, float4>> = 0>             \
  GPUKIT_CPU_AT_CALLER inline T name(T* address, gpukit_cpu::Given<T> value) {              \
    for (size_t i = 0; i < sizeof(T) / sizeof(float); ++i) {                                \
      reinterpret_cast<float*>(&value)[i] =                                                 \
          name(reinterpret_cast<float*>(address) + i, reinterpret_cast<float*>(&value)[i]); \
    }                                                                                       \
    return value;                                                                           \
  }
GPUKIT_CPU_VECTOR_ADD(atomicAdd)
GPUKIT_CPU_VECTOR_ADD(atomicAdd_block)
GPUKIT_CPU_VECTOR_ADD(atomicAdd_system)
#undef GPUKIT_CPU_VECTOR_ADD

#define GPUKIT_CPU_COMPARE_AND_SWAP(name, how)                                                 \
  template <class T,                                                                           \
            gpukit_cpu::If<gpukit_cpu::is_word<T> || gpukit_cpu::same<T, unsigned short>> = 0> \
  GPUKIT_CPU_AT_CALLER inline T name(T* address, gpukit_cpu::Given<T> expected,                \
                                     gpukit_cpu::Given<T> value) {                             \
    return gpukit_cpu::atomically<true>(                                                       \
        address, how,                                                                          \
        [=]() GPUKIT_CPU_AT_CALLER {                                                           \
          return __sync_val_compare_and_swap(address, expected, value);                        \
        },                                                                                     \
        [=](T old) { return old != expected || old == value; });                               \
  }
GPUKIT_CPU_COMPARE_AND_SWAP(atomicCAS, 0)
GPUKIT_CPU_COMPARE_AND_SWAP(atomicCAS_block, gpukit_cpu::atomic_in_block)
GPUKIT_CPU_COMPARE_AND_SWAP(atomicCAS_system, 0)
#undef GPUKIT_CPU_COMPARE_AND_SWAP

namespace gpukit_cpu {

// Past the cache, as a thread reads a flag.
template <class T>
GPUKIT_CPU_AT_CALLER inline T load_again(const T* address) {
  if constexpr (__is_class(T)) {
    __asm__ volatile("" : : : "memory");
    return *address;
  } else {
    return *static_cast<const volatile T*>(address);
  }
}

}  // namespace gpukit_cpu

// clang-format off
template <class T> inline T __ldg(const T* address) { return *address; }
template <class T> inline T __ldca(const T* address) { return *address; }
template <class T> inline T __ldcs(const T* address) { return *address; }
template <class T> inline T __ldlu(const T* address) { return *address; }
template <class T> inline T __ldcg(const T* address) { return gpukit_cpu::load_again(address); }
template <class T> inline T __ldcv(const T* address) { return gpukit_cpu::load_again(address); }
template <class T> inline void __stwb(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> inline void __stcg(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> inline void __stcs(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> inline void __stwt(T* address, gpukit_cpu::Given<T> value) { *address = value; }
// clang-format on
