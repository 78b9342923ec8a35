// Stands in for <utility> and <algorithm>. std::move and std::forward are built into NVRTC.
#pragma once

#include <gpukit_std/traits.cuh>

namespace std {

template <class T>
__device__ void swap(T& a, T& b) {
  T held = static_cast<T&&>(a);
  a = static_cast<T&&>(b);
  b = static_cast<T&&>(held);
}

template <class T>
__device__ constexpr const T& min(const T& a, const T& b) {
  return b < a ? b : a;
}

template <class T>
__device__ constexpr const T& max(const T& a, const T& b) {
  return a < b ? b : a;
}

template <class T>
__device__ constexpr const T& clamp(const T& value, const T& low, const T& high) {
  return value < low ? low : high < value ? high : value;
}

template <class First, class Second>
struct pair {
  First first;
  Second second;
};

template <class First, class Second>
__device__ constexpr pair<First, Second> make_pair(First first, Second second) {
  return {first, second};
}

template <class T, T... Values>
struct integer_sequence {
  __device__ static constexpr size_t size() noexcept { return sizeof...(Values); }
};
template <size_t... Values>
using index_sequence = integer_sequence<size_t, Values...>;

template <class T, size_t Count, T... Values>
struct __count_up : __count_up<T, Count - 1, T(Count - 1), Values...> {};
template <class T, T... Values>
struct __count_up<T, 0, Values...> {
  using type = integer_sequence<T, Values...>;
};
template <class T, T Count>
using make_integer_sequence = typename __count_up<T, size_t(Count)>::type;
template <size_t Count>
using make_index_sequence = make_integer_sequence<size_t, Count>;

}  // namespace std
