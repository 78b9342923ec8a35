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
inline T update(T* address, Change change) {
  T before;
  __atomic_load(address, &before, __ATOMIC_RELAXED);
  T after = change(before);
  while (!__atomic_compare_exchange(address, &before, &after, true, order, __ATOMIC_RELAXED)) {
    after = change(before);
  }
  return before;
}

}  // namespace gpukit_cpu

// All three scopes are the whole process.
#define GPUKIT_CPU_ATOMIC_IN_SCOPE(name, allowed, ...)    \
  template <class T, gpukit_cpu::If<allowed> = 0>         \
  inline T name(T* address, gpukit_cpu::Given<T> value) { \
    using namespace gpukit_cpu;                           \
    __VA_ARGS__;                                          \
  }
#define GPUKIT_CPU_ATOMIC(name, allowed, ...)                    \
  GPUKIT_CPU_ATOMIC_IN_SCOPE(name, allowed, __VA_ARGS__)         \
  GPUKIT_CPU_ATOMIC_IN_SCOPE(name##_block, allowed, __VA_ARGS__) \
  GPUKIT_CPU_ATOMIC_IN_SCOPE(name##_system, allowed, __VA_ARGS__)

// Adding or or-ing zero is how a spinning thread reads a flag.
GPUKIT_CPU_ATOMIC(atomicAdd, gpukit_cpu::is_word<T>, if (value == 0) poll();
                  return __atomic_fetch_add(address, value, order))
GPUKIT_CPU_ATOMIC(atomicAdd, gpukit_cpu::is_real<T>,
                  return update(address, [=](T old) { return old + value; }))
GPUKIT_CPU_ATOMIC(atomicSub, (gpukit_cpu::one_of<T, int, unsigned>),
                  return __atomic_fetch_sub(address, value, order))
GPUKIT_CPU_ATOMIC(atomicAnd, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, long long>),
                  return __atomic_fetch_and(address, value, order))
GPUKIT_CPU_ATOMIC(atomicOr, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, long long>),
                  if (value == 0) poll();
                  return __atomic_fetch_or(address, value, order))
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
GPUKIT_CPU_ATOMIC(atomicExch, (gpukit_cpu::is_word<T> || gpukit_cpu::same<T, float>), T old;
                  __atomic_exchange(address, &value, &old, order); if (old == value) poll();
                  return old)
#undef GPUKIT_CPU_ATOMIC
#undef GPUKIT_CPU_ATOMIC_IN_SCOPE

#define GPUKIT_CPU_COMPARE_AND_SWAP(name)                                                      \
  template <class T,                                                                           \
            gpukit_cpu::If<gpukit_cpu::is_word<T> || gpukit_cpu::same<T, unsigned short>> = 0> \
  inline T name(T* address, gpukit_cpu::Given<T> expected, gpukit_cpu::Given<T> value) {       \
    const T old = __sync_val_compare_and_swap(address, expected, value);                       \
    if (old != expected || old == value) gpukit_cpu::poll();                                   \
    return old;                                                                                \
  }
GPUKIT_CPU_COMPARE_AND_SWAP(atomicCAS)
GPUKIT_CPU_COMPARE_AND_SWAP(atomicCAS_block)
GPUKIT_CPU_COMPARE_AND_SWAP(atomicCAS_system)
#undef GPUKIT_CPU_COMPARE_AND_SWAP

// clang-format off
template <class T> inline T __ldg(const T* address) { return *address; }
template <class T> inline T __ldca(const T* address) { return *address; }
template <class T> inline T __ldcs(const T* address) { return *address; }
template <class T> inline T __ldlu(const T* address) { return *address; }
template <class T> inline T __ldcg(const T* address) { return __threadfence_block(), *address; }
template <class T> inline T __ldcv(const T* address) { return __threadfence_block(), *address; }
template <class T> inline void __stwb(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> inline void __stcg(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> inline void __stcs(T* address, gpukit_cpu::Given<T> value) { *address = value; }
template <class T> inline void __stwt(T* address, gpukit_cpu::Given<T> value) { *address = value; }
// clang-format on
