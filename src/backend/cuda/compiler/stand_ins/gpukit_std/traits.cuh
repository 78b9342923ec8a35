// Stands in for <type_traits>, with the traits that kernels commonly use. The rest are in
// <cuda/std/type_traits>.
#pragma once

#include <gpukit_std/integers.cuh>

// clang-format off
#if __cplusplus >= 201402L
#define GPUKIT_VALUE(name, parameters, arguments) \
  template <parameters> constexpr bool name##_v = name<arguments>::value;
#else
#define GPUKIT_VALUE(name, parameters, arguments)
#endif
#define GPUKIT_LIST(...) __VA_ARGS__
#define GPUKIT_TRAIT(name, ...) \
  template <class T> struct name : bool_constant<(__VA_ARGS__)> {}; \
  GPUKIT_VALUE(name, class T, T)
#define GPUKIT_RELATION(name, ...) \
  template <class T, class U> struct name : bool_constant<(__VA_ARGS__)> {}; \
  GPUKIT_VALUE(name, GPUKIT_LIST(class T, class U), GPUKIT_LIST(T, U))
#define GPUKIT_TRANSFORM(name, ...) \
  template <class T> struct name { using type = __VA_ARGS__; }; \
  template <class T> using name##_t = typename name<T>::type;

namespace std {

template <class T, T Value> struct integral_constant {
  using value_type = T;
  using type = integral_constant;
  static constexpr T value = Value;
  __device__ constexpr operator T() const noexcept { return Value; }
  __device__ constexpr T operator()() const noexcept { return Value; }
};
template <bool Value> using bool_constant = integral_constant<bool, Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class...> using void_t = void;
template <class T> __device__ T&& declval() noexcept;

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool If, class T = void> using enable_if_t = typename enable_if<If, T>::type;

template <bool, class T, class U> struct conditional { using type = T; };
template <class T, class U> struct conditional<false, T, U> { using type = U; };
template <bool If, class T, class U> using conditional_t = typename conditional<If, T, U>::type;

GPUKIT_TRANSFORM(type_identity, T)
GPUKIT_TRANSFORM(add_const, const T)
GPUKIT_TRANSFORM(remove_const, T)
template <class T> struct remove_const<const T> { using type = T; };
GPUKIT_TRANSFORM(remove_volatile, T)
template <class T> struct remove_volatile<volatile T> { using type = T; };
GPUKIT_TRANSFORM(remove_cv, remove_const_t<remove_volatile_t<T>>)
GPUKIT_TRANSFORM(remove_reference, T)
template <class T> struct remove_reference<T&> { using type = T; };
template <class T> struct remove_reference<T&&> { using type = T; };
GPUKIT_TRANSFORM(remove_cvref, remove_cv_t<remove_reference_t<T>>)
GPUKIT_TRANSFORM(remove_extent, T)
template <class T> struct remove_extent<T[]> { using type = T; };
template <class T, size_t N> struct remove_extent<T[N]> { using type = T; };
template <class T, class Plain> struct __pointee { using type = T; };
template <class T, class U> struct __pointee<T, U*> { using type = U; };
GPUKIT_TRANSFORM(remove_pointer, typename __pointee<T, remove_cv_t<T>>::type)
GPUKIT_TRANSFORM(add_pointer, remove_reference_t<T>*)
GPUKIT_TRANSFORM(underlying_type, __underlying_type(T))

GPUKIT_RELATION(is_same, false)
template <class T> struct is_same<T, T> : true_type {};
template <class T, class... List> struct __among : false_type {};
template <class T, class First, class... Rest> struct __among<T, First, Rest...>
    : bool_constant<is_same<remove_cv_t<T>, First>::value || __among<T, Rest...>::value> {};

GPUKIT_TRAIT(is_void, __among<T, void>::value)
GPUKIT_TRAIT(is_integral, __among<T, bool, char, signed char, unsigned char, wchar_t, char16_t,
                                  char32_t, short, unsigned short, int, unsigned, long,
                                  unsigned long, long long, unsigned long long>::value)
GPUKIT_TRAIT(is_floating_point, __among<T, float, double, long double>::value)
GPUKIT_TRAIT(is_arithmetic, is_integral<T>::value || is_floating_point<T>::value)
template <class T, bool = is_arithmetic<T>::value> struct __has_sign : false_type {};
template <class T> struct __has_sign<T, true> : bool_constant<(T(-1) < T(1))> {};
GPUKIT_TRAIT(is_signed, __has_sign<T>::value)
GPUKIT_TRAIT(is_unsigned, is_arithmetic<T>::value && !__has_sign<T>::value)
GPUKIT_TRAIT(is_const, !is_same<T, remove_const_t<T>>::value)
GPUKIT_TRAIT(is_volatile, !is_same<T, remove_volatile_t<T>>::value)
GPUKIT_TRAIT(is_pointer, !is_same<T, remove_pointer_t<T>>::value)
GPUKIT_TRAIT(is_array, !is_same<T, remove_extent_t<T>>::value)
GPUKIT_TRAIT(is_reference, !is_same<T, remove_reference_t<T>>::value)
GPUKIT_TRAIT(is_lvalue_reference, false)
template <class T> struct is_lvalue_reference<T&> : true_type {};
GPUKIT_TRAIT(is_rvalue_reference, is_reference<T>::value && !is_lvalue_reference<T>::value)
GPUKIT_TRAIT(is_function, !is_const<const T>::value && !is_reference<T>::value)
GPUKIT_TRAIT(is_enum, __is_enum(T))
GPUKIT_TRAIT(is_class, __is_class(T))
GPUKIT_TRAIT(is_union, __is_union(T))
GPUKIT_TRAIT(is_empty, __is_empty(T))
GPUKIT_TRAIT(is_trivial, __is_trivial(T))
GPUKIT_TRAIT(is_trivially_copyable, __is_trivially_copyable(T))
GPUKIT_TRAIT(is_standard_layout, __is_standard_layout(T))
GPUKIT_RELATION(is_base_of, __is_base_of(T, U))
GPUKIT_RELATION(is_convertible, __is_convertible_to(T, U))

template <class T> using __decayed = conditional_t<is_array<T>::value, remove_extent_t<T>*,
    conditional_t<is_function<T>::value, T*, remove_cv_t<T>>>;
GPUKIT_TRANSFORM(decay, __decayed<remove_reference_t<T>>)

template <class T, class... Rest> struct common_type { using type = decay_t<T>; };
template <class T, class U, class... Rest> struct common_type<T, U, Rest...>
    : common_type<decltype(true ? std::declval<T>() : std::declval<U>()), Rest...> {};
template <class... Types> using common_type_t = typename common_type<Types...>::type;

// The one of five integer types that has T's size, with T's qualifiers.
template <class T, class U> using __const_as = conditional_t<is_const<T>::value, const U, U>;
template <class T, class U> using __qualified_as =
    __const_as<T, conditional_t<is_volatile<T>::value, volatile U, U>>;
template <class T, class Char, class Short, class Int, class Long, class LongLong>
using __sized_as = __qualified_as<T, conditional_t<sizeof(T) == 1, Char,
    conditional_t<sizeof(T) == 2, Short, conditional_t<sizeof(T) == 4, Int,
    conditional_t<__among<T, long long, unsigned long long>::value, LongLong, Long>>>>>;
GPUKIT_TRANSFORM(make_signed, __sized_as<T, signed char, short, int, long, long long>)
GPUKIT_TRANSFORM(make_unsigned, __sized_as<T, unsigned char, unsigned short, unsigned,
                                           unsigned long, unsigned long long>)

template <class T> struct alignment_of : integral_constant<size_t, alignof(T)> {};

}  // namespace std
// clang-format on

#undef GPUKIT_VALUE
#undef GPUKIT_LIST
#undef GPUKIT_TRAIT
#undef GPUKIT_RELATION
#undef GPUKIT_TRANSFORM
