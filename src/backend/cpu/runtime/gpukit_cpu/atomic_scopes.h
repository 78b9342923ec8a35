// libcu++ drops the scope of an atomic or a fence on the way to its functions for hosts. These pass
// it to the checker. `_Sco` is the scope's tag in each of their callers.
#pragma once

#if defined(__GPUKIT_CHECK__) && __has_include(<cuda/std/__atomic/functions/host.h>)
#include <cuda/std/__atomic/functions/host.h>
#include <cuda/std/__atomic/scopes.h>

namespace gpukit_cpu {

template <class Scope, class Operation, class... Values>
GPUKIT_CPU_AT_CALLER inline auto in_scope(Operation operation, Values... values) {
  constexpr bool narrow = same<Scope, ::cuda::std::__thread_scope_block_tag>;
  struct Narrowed {
    Narrowed() { narrow ? narrow_atomics(true) : void(); }
    ~Narrowed() { narrow ? narrow_atomics(false) : void(); }
  } const narrowed;
  return operation(values...);
}

inline void fence_in(::cuda::std::thread_scope scope) {
  if (scope == ::cuda::std::thread_scope_thread) return;
  scope == ::cuda::std::thread_scope_block ? __threadfence_block() : __threadfence();
}

}  // namespace gpukit_cpu

// clang-format off
#define GPUKIT_CPU_IN_SCOPE(function, ...) \
  ::gpukit_cpu::in_scope<_Sco>([](auto... values) GPUKIT_CPU_AT_CALLER { return function(values...); }, __VA_ARGS__)
#define __atomic_load_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_load_host), __VA_ARGS__)
#define __atomic_store_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_store_host), __VA_ARGS__)
#define __atomic_exchange_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_exchange_host), __VA_ARGS__)
#define __atomic_compare_exchange_strong_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_compare_exchange_strong_host), __VA_ARGS__)
#define __atomic_compare_exchange_weak_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_compare_exchange_weak_host), __VA_ARGS__)
#define __atomic_fetch_add_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_fetch_add_host), __VA_ARGS__)
#define __atomic_fetch_sub_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_fetch_sub_host), __VA_ARGS__)
#define __atomic_fetch_and_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_fetch_and_host), __VA_ARGS__)
#define __atomic_fetch_or_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_fetch_or_host), __VA_ARGS__)
#define __atomic_fetch_xor_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_fetch_xor_host), __VA_ARGS__)
#define __atomic_fetch_min_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_fetch_min_host), __VA_ARGS__)
#define __atomic_fetch_max_host(...) GPUKIT_CPU_IN_SCOPE((__atomic_fetch_max_host), __VA_ARGS__)
// clang-format on

#include <cuda/std/atomic>

// cuda::atomic_thread_fence(order, _Scope) calls cuda::std::atomic_thread_fence(order). The first
// keeps its name, and the second, after its `cuda::std::`, becomes a fence of that scope.
#define GPUKIT_CPU_THIRD(first, second, third, ...) third
#define GPUKIT_CPU_FENCE(order) \
  memory_order_relaxed == order ? void() : ::gpukit_cpu::fence_in(_Scope)
#define atomic_thread_fence(...) \
  GPUKIT_CPU_THIRD(__VA_ARGS__, atomic_thread_fence, GPUKIT_CPU_FENCE, )(__VA_ARGS__)
#if __has_include(<cuda/__atomic/atomic.h>)
#include <cuda/__atomic/atomic.h>
#elif __has_include(<cuda/std/__cuda/atomic.h>)
#include <cuda/std/__cuda/atomic.h>
#endif
#undef atomic_thread_fence
#endif
