/**
 * @file
 * How C++ types, counts and ranges become those of the C API.
 */
#ifndef GPUKIT_TYPES_HPP
#define GPUKIT_TYPES_HPP

#include <gpukit/types.h>
#include <gpukit/error.hpp>
#include <gpukit/floats.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

/** @cond */
// Defined by cuda_fp16.h and the like, for those who include them.
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
struct __nv_fp4x2_e2m1;
/** @endcond */

namespace gpukit {

namespace detail {

template <class T, class... Choices>
constexpr bool is_one_of = std::disjunction_v<std::is_same<T, Choices>...>;

template <class T>
constexpr bool is_handle =
    is_one_of<T, gpukit_device, gpukit_context, gpukit_stream, gpukit_event, gpukit_buffer,
              gpukit_image, gpukit_module, gpukit_kernel, gpukit_graph, gpukit_node,
              gpukit_counters, gpukit_texture, gpukit_tensor_map, gpukit_communicator>;

// The standard library's, libcu++'s or Thrust's.
template <class T, class = void>
constexpr gpukit_type_value complex_type = GPUKIT_TYPE_UNKNOWN;
template <template <class> class Complex, class Real>
inline constexpr gpukit_type_value complex_type<
    Complex<Real>, std::enable_if_t<is_one_of<Real, float, double>,
                                    std::void_t<decltype(std::declval<Complex<Real>>().imag())>>> =
    sizeof(Real) == 4 ? GPUKIT_TYPE_C64 : GPUKIT_TYPE_C128;

template <class T>
constexpr gpukit_type type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return GPUKIT_TYPE_BOOL;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr bool is_signed = std::is_signed_v<T>;
    switch (sizeof(T)) {
      case 1: return is_signed ? GPUKIT_TYPE_I8 : GPUKIT_TYPE_U8;
      case 2: return is_signed ? GPUKIT_TYPE_I16 : GPUKIT_TYPE_U16;
      case 4: return is_signed ? GPUKIT_TYPE_I32 : GPUKIT_TYPE_U32;
      case 8: return is_signed ? GPUKIT_TYPE_I64 : GPUKIT_TYPE_U64;
      default: return GPUKIT_TYPE_UNKNOWN;
    }
  } else {
    return std::is_same_v<T, float>                      ? GPUKIT_TYPE_F32
           : std::is_same_v<T, double>                   ? GPUKIT_TYPE_F64
           : is_one_of<T, Half, ::__half>                ? GPUKIT_TYPE_F16
           : is_one_of<T, BFloat16, ::__nv_bfloat16>     ? GPUKIT_TYPE_BF16
           : is_one_of<T, Float8E4M3, ::__nv_fp8_e4m3>   ? GPUKIT_TYPE_F8_E4M3
           : is_one_of<T, Float8E5M2, ::__nv_fp8_e5m2>   ? GPUKIT_TYPE_F8_E5M2
           : is_one_of<T, Float8E8M0, ::__nv_fp8_e8m0>   ? GPUKIT_TYPE_F8_E8M0
           : is_one_of<T, Float4E2M1, ::__nv_fp4x2_e2m1> ? GPUKIT_TYPE_F4_E2M1
                                                         : complex_type<T>;
  }
}

}  // namespace detail

/** The gpukit_type of a plain number; GPUKIT_TYPE_UNKNOWN for anything else, `std::byte` too. */
template <class T>
inline constexpr gpukit_type type_of = detail::type_of<std::remove_cv_t<T>>();

/**
 * As type_of, but a vector type such as `float4` or `__half2` gives the type of its lanes.
 * Specialise it for a vector type of your own.
 * @since 0.2
 */
template <class T, class = void>
inline constexpr gpukit_type element_of = type_of<T>;

/** @cond */
// Unlike other structs with an x and a y, CUDA's vectors are aligned to more than their lanes.
template <class T>
inline constexpr gpukit_type element_of<
    T, std::enable_if_t<std::is_same_v<decltype(T::x), decltype(T::y)> &&
                        (alignof(T) > sizeof(T::x)) &&
                        (sizeof(T) == 2 * sizeof(T::x) || sizeof(T) == 4 * sizeof(T::x))>> =
    type_of<decltype(T::x)>;
/** @endcond */

/** Whether a copy of a T's bytes is a T. Specialise it for a type that the compiler doubts. */
template <class T>
inline constexpr bool is_device_copyable =
    std::is_trivially_copyable_v<T> ||
    detail::is_one_of<T, ::__half, ::__half2, ::__nv_bfloat16, ::__nv_bfloat162>;

/** A parameter that takes any integer, so that a negative or huge one is refused, not wrapped. */
class Count {
 public:
  /** From an integer, or an enumerator that converts to one. */
  template <class Integer,
            std::enable_if_t<(std::is_integral_v<Integer> || std::is_enum_v<Integer>) &&
                                 std::is_convertible_v<Integer, std::uint64_t> &&
                                 sizeof(Integer) <= sizeof(std::uint64_t),
                             int> = 0>
  constexpr Count(Integer value) noexcept : bits_(static_cast<std::uint64_t>(value)) {
    if constexpr (std::is_signed_v<decltype(+value)>) negative_ = +value < 0;
  }

  /** @cond */
  // The value, if it lies in 0 .. `limit`. `what` names it in the message.
  [[nodiscard]] constexpr std::uint64_t at_most(std::uint64_t limit, const char* operation,
                                                const char* what, Where where) const {
    if (negative_ || bits_ > limit) refuse(*this, limit, operation, what, where);
    return bits_;
  }

  // The size of so many T, if that fits 64 bits.
  template <class T>
  [[nodiscard]] constexpr std::uint64_t bytes_of(const char* operation, const char* what,
                                                 Where where) const {
    return at_most(UINT64_MAX / sizeof(T), operation, what, where) * sizeof(T);
  }

  // The value, if it fits 32 bits.
  [[nodiscard]] constexpr std::uint32_t narrow(const char* operation, const char* what,
                                               Where where) const {
    return static_cast<std::uint32_t>(at_most(UINT32_MAX, operation, what, where));
  }
  /** @endcond */

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void refuse(Count count, std::uint64_t limit,
                                                            const char* operation, const char* what,
                                                            Where where) {
    const std::string value = count.negative_
                                  ? std::to_string(static_cast<std::int64_t>(count.bits_))
                                  : std::to_string(count.bits_);
    detail::refuse(
        operation,
        std::string(what) + " is " + value + ", but must be from 0 to " + std::to_string(limit),
        where);
  }

  std::uint64_t bits_;
  bool negative_ = false;
};

namespace detail {

// The elements of a contiguous range, with their const.
template <class Range>
using Element = std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>;

// Whether the elements outlast a call that is given the range. A view such as a std::span is
// trivially copyable; of the containers, only a std::array is.
template <class Range>
constexpr bool outlives_call = !std::is_array_v<Range> && std::is_trivially_copyable_v<Range>;
template <class Range>
inline constexpr bool outlives_call<Range&> = true;
template <class T, std::size_t size>
inline constexpr bool outlives_call<std::array<T, size>> = false;

// Keeps a parameter out of template argument deduction.
template <class T>
using Exactly = typename std::enable_if<true, T>::type;

}  // namespace detail

/** Host elements that someone else owns. As a parameter, it takes any contiguous range of T. */
template <class T>
class Span {
 public:
  /** `size` elements from `data` on. A literal 0 is no pointer here, so `{0, 0}` is refused. */
  template <class Pointer, std::enable_if_t<std::is_convertible_v<Pointer, T*>, int> = 0>
  constexpr Span(Pointer&& data, std::size_t size) noexcept : data_(data), size_(size) {}

  /** The elements of a vector, an array or the like. To be written, it cannot be a temporary. */
  template <
      class Range, class = decltype(std::size(std::declval<Range&>())),
      std::enable_if_t<detail::is_one_of<T, detail::Element<Range>, const detail::Element<Range>> &&
                           (std::is_const_v<T> || detail::outlives_call<Range>),
                       int> = 0>
  constexpr Span(Range&& range)
      : Span(std::data(range), static_cast<std::size_t>(std::size(range))) {}

  /** The first element. */
  [[nodiscard]] constexpr T* data() const noexcept { return data_; }
  /** In elements. */
  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }
  /** In bytes. */
  [[nodiscard]] constexpr std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  /** As data(). */
  [[nodiscard]] constexpr T* begin() const noexcept { return data_; }
  /** Past the last element. */
  [[nodiscard]] constexpr T* end() const noexcept { return data_ + size_; }
  /** The index is not checked. */
  constexpr T& operator[](std::size_t index) const noexcept { return data_[index]; }

 private:
  T* data_;
  std::size_t size_;
};

/** `Span elements{pointer, count}` takes T from the pointer. */
template <class T>
Span(T*, std::size_t) -> Span<T>;

/** A parameter that takes the driver's own handle, such as a `CUstream`, and not one of gpukit's.
 */
class NativeHandle {
 public:
  /** From an untyped pointer, or a null one. */
  constexpr NativeHandle(void* pointer) noexcept : pointer_(pointer) {}
  /** From a pointer of the driver's own type, or another library's object that converts to one. */
  template <class T, std::enable_if_t<std::is_convertible_v<const T&, void*>, int> = 0>
  constexpr NativeHandle(const T& native) : pointer_(native) {
    static_assert(!detail::is_handle<T>, "this is gpukit's handle; native() gives the driver's");
  }

  /** For C calls. */
  [[nodiscard]] constexpr void* pointer() const noexcept { return pointer_; }

 private:
  void* pointer_;
};

/** A parameter that takes a contiguous range of bytes, a C string, or a pointer and a size. */
class Bytes {
 public:
  /** `size` bytes from `data` on. */
  Bytes(const void* data, std::size_t size) noexcept : data_(data), size_(size) {}

  /** A range whose elements are one byte each. */
  template <class Range, std::enable_if_t<sizeof(detail::Element<const Range>) == 1, int> = 0>
  Bytes(const Range& range) : Bytes(std::data(range), std::size(range)) {}

  /** A C string, without its terminator. */
  template <class Text, std::enable_if_t<detail::is_one_of<Text, const char*, char*>, int> = 0>
  Bytes(const Text& text) noexcept
      : Bytes(text, text != nullptr ? std::char_traits<char>::length(text) : 0) {}

  /** The first byte. */
  [[nodiscard]] const void* data() const noexcept { return data_; }
  /** In bytes. */
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  const void* data_;
  std::size_t size_;
};

}  // namespace gpukit

#endif
