// CUB's primitives for blocks and warps. The real ones are made of inline PTX. These use their
// TempStorage and their barriers in a like way, so that the checker finds the same mistakes.
#pragma once

#include <cooperative_groups.h>

#if defined(__GPUKIT_CPU__) && \
    __has_include_next(<cuda/functional>) && __has_include_next(<cuda_fp16.h>)
#include <cuda_bf16.h>

// clang-format off
#include "../gpukit_cpu/host_waits.h"
#include "../gpukit_cpu/as_host.h"
#include "../gpukit_cpu/no_runtime_api.h"
#include <cuda/functional>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include "../gpukit_cpu/as_device.h"
// clang-format on
#endif

#define CUB_VERSION 200301
#define CUB_PTX_WARP_THREADS 32

namespace cub {

struct NullType {};

template <class T>
struct Uninitialized {
  T& Alias() { return reinterpret_cast<T&>(*this); }

  alignas(T) char storage[sizeof(T)];
};

template <class K, class V>
struct KeyValuePair {
  using Key = K;
  using Value = V;

  KeyValuePair() = default;
  KeyValuePair(const Key& key, const Value& value) : key(key), value(value) {}

  Key key;
  Value value;
};

// clang-format off
struct Sum { template <class A, class B> auto operator()(const A& a, const B& b) const { return a + b; } };
struct Max { template <class A, class B> auto operator()(const A& a, const B& b) const { return b > a ? b : a; } };
struct Min { template <class A, class B> auto operator()(const A& a, const B& b) const { return b < a ? b : a; } };
struct ArgMax { template <class Pair> Pair operator()(const Pair& a, const Pair& b) const { return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a; } };
struct ArgMin { template <class Pair> Pair operator()(const Pair& a, const Pair& b) const { return b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a; } };
// clang-format on

inline unsigned LaneId() {
  return gpukit_cpu::lane();
}

}  // namespace cub

namespace gpukit_cpu {

// The first lanes of a warp, or if their number is a power of two, any aligned group of them.
template <int size>
inline cooperative_groups::coalesced_group logical_warp() {
  const unsigned first = (size & (size - 1)) == 0 ? lane() & -size : 0;
  return cooperative_groups::coalesced_group{~0U >> (32 - size) << first};
}

// Those of its lanes that exist.
template <int threads>
inline cooperative_groups::coalesced_group warp_of_block() {
  const unsigned rest = threads - (thread_rank() - lane());
  return cooperative_groups::coalesced_group{rest < 32 ? (1U << rest) - 1 : ~0U};
}

// Of this rank and those above it, up to `end`.
template <class T, class Op>
inline T reduce_up_to(const cooperative_groups::coalesced_group& group, T value, Op op, int end) {
  for (int by = 1; by < int(group.size()); by *= 2) {
    const T later = group.shfl_down(value, by);
    if (int(group.thread_rank()) + by < end) value = op(value, later);
  }
  return value;
}

template <class T, int count, class Op>
inline T reduce_items(const T (&items)[count], Op op) {
  T total = items[0];
  for (int i = 1; i < count; ++i) total = op(total, items[i]);
  return total;
}

// The storage that the caller gave, or else a shared variable of its own.
template <class Contents>
class WithStorage {
 public:
  struct TempStorage : cub::Uninitialized<Contents> {};

  WithStorage() : WithStorage(own()) {}
  WithStorage(TempStorage& given) : storage_(given.Alias()) {}

 protected:
  Contents& storage_;

 private:
  static TempStorage& own() {
    __shared__ TempStorage storage;
    return storage;
  }
};

}  // namespace gpukit_cpu

#include "../gpukit_cpu/cub_move.h"
#include "../gpukit_cpu/cub_reduce.h"
#include "../gpukit_cpu/cub_scan.h"
