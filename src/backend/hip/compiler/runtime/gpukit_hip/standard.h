// Comes before the stand-ins for the C and C++ headers, which were written for NVRTC. ROCm 6 has
// parts of those built in, so the stand-ins get names of their own.
#pragma once

namespace std {

// The compiler looks for it here.
template <class T>
class initializer_list {
 public:
  using value_type = T;

  constexpr initializer_list() = default;
  constexpr const T* begin() const { return first_; }
  constexpr const T* end() const { return first_ + size_; }
  constexpr __SIZE_TYPE__ size() const { return size_; }

 private:
  const T* first_ = nullptr;
  __SIZE_TYPE__ size_ = 0;
};

}  // namespace std

namespace gpukit_std {

using ::std::initializer_list;

// clang-format off
template <class T> struct __referred { using type = T; };
template <class T> struct __referred<T&> { using type = T; };
template <class T> constexpr typename __referred<T>::type&& move(T&& value) noexcept { return static_cast<typename __referred<T>::type&&>(value); }
template <class T> constexpr T&& forward(typename __referred<T>::type& value) noexcept { return static_cast<T&&>(value); }
template <class T> constexpr T&& forward(typename __referred<T>::type&& value) noexcept { return static_cast<T&&>(value); }
// clang-format on

}  // namespace gpukit_std

typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

#define std gpukit_std
#define int64_t __gpukit_int64_t
#define uint64_t __gpukit_uint64_t
#define __INFINITY__ __builtin_inff()
#define __NAN__ __builtin_nanf("")
