// What the other headers need of <type_traits> and <bit>. AMD's GPUs take this header too.
#pragma once

namespace gpukit_cpu {

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;

template <bool condition, class T>
struct Enable {};
template <class T>
struct Enable<true, T> {
  using type = T;
};
template <bool condition, class T = int>
using If = typename Enable<condition, T>::type;

// Keeps a parameter out of template argument deduction.
template <class T>
using Given = If<true, T>;

template <class To, class From>
inline To bits_as(From from) {
  To to{};
  __builtin_memcpy(static_cast<void*>(&to), &from,
                   sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

}  // namespace gpukit_cpu
