/**
 * @file
 * What the classes that own a C handle have in common.
 */
#ifndef GPUKIT_HANDLE_HPP
#define GPUKIT_HANDLE_HPP

#include <gpukit/error.hpp>

#include <utility>

namespace gpukit {

/**
 * Owns one C handle, and is the size of it. An empty one (default-constructed, moved from or
 * released) throws GPUKIT_ERROR_INVALID_HANDLE when used. As with a pointer, `const` protects the
 * handle and not what it stands for.
 */
template <class Derived, class C, gpukit_status (*destroy)(C)>
class Handle {
 public:
  /** Takes over a handle that the caller owned. */
  [[nodiscard]] static Derived adopt(C handle) noexcept {
    Derived object;
    object.handle_ = handle;
    return object;
  }

  /** The handle, for C calls. This object still owns it. */
  [[nodiscard]] C handle() const noexcept { return handle_; }

  /** Gives the handle to the caller, who destroys it. */
  [[nodiscard]] C release() noexcept { return std::exchange(handle_, nullptr); }

  /** Destroys the handle now. */
  void reset() noexcept {
    if (handle_ != nullptr) destroy(release());
  }

  /** Whether it holds a handle. */
  explicit operator bool() const noexcept { return handle_ != nullptr; }

 private:
  friend Derived;

  Handle() = default;
  ~Handle() { reset(); }
  Handle(Handle&& other) noexcept : handle_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    const C incoming = other.release();
    reset();
    handle_ = incoming;
    return *this;
  }

  // Where a C call outputs the handle of an empty object.
  C* output() noexcept { return &handle_; }

  C handle_ = nullptr;
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_empty(Where where) {
  throw Error(GPUKIT_ERROR_INVALID_HANDLE, "Ref",
              "the object is empty: it was moved from, released or never set", 0, where);
}

}  // namespace detail

/** A parameter that takes an object or its C handle, and owns neither. */
template <class C>
class Ref {
 public:
  /** Refers to a C handle, or to nothing. */
  Ref(C handle = nullptr) noexcept : handle_(handle) {}
  /** Refers to an object's handle. An empty object throws, and does not pass for "none". */
  template <class Derived, gpukit_status (*destroy)(C)>
  Ref(const Handle<Derived, C, destroy>& object, Where where = {}) : handle_(object.handle()) {
    if (handle_ == nullptr) detail::refuse_empty(where);
  }
  Ref(int) = delete;  ///< 0 would read as CUDA's default stream; borrow that one.

  /** Null if it refers to nothing. */
  [[nodiscard]] C handle() const noexcept { return handle_; }

 private:
  C handle_;
};

namespace detail {

// A zeroed C struct that states its size.
template <class Struct>
constexpr Struct sized() noexcept {
  Struct result{};
  result.struct_size = sizeof result;
  return result;
}

inline const char* null_if_empty(const std::string& text) noexcept {
  return text.empty() ? nullptr : text.c_str();
}

}  // namespace detail
}  // namespace gpukit

#endif
