/**
 * @file
 * The exception that every failure becomes.
 */
#ifndef GPUKIT_ERROR_HPP
#define GPUKIT_ERROR_HPP

#include <gpukit/status.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace gpukit {

/** A place in the caller's source. As a default argument, it is the place of the call. */
class Where {
  struct Here {};

 public:
  /** Write it as `{}`. */
  constexpr Where(Here /*unused*/ = {}, const char* file = __builtin_FILE(),
                  unsigned line = __builtin_LINE()) noexcept
      : file_(file), line_(line) {}

  /** Static text. */
  [[nodiscard]] constexpr const char* file() const noexcept { return file_; }
  /** Counted from 1. */
  [[nodiscard]] constexpr unsigned line() const noexcept { return line_; }

 private:
  const char* file_;
  unsigned line_;
};

/** A failed call. `what()` reads "file:line: operation: message". */
class Error : public std::runtime_error {
 public:
  /** `operation` is static text. */
  Error(gpukit_status status, const char* operation, const std::string& message,
        std::int64_t native_code = 0, Where where = {})
      : std::runtime_error(std::string(where.file()) + ':' + std::to_string(where.line()) + ": " +
                           operation + ": " + message),
        status_(status),
        operation_(operation),
        message_offset_(std::char_traits<char>::length(what()) -
                        std::char_traits<char>::length(message.c_str())),
        native_code_(native_code),
        where_(where) {}

  /** This thread's last error, after a C call has returned `status`. */
  static Error last(gpukit_status status, const char* operation, Where where = {}) {
    return {status, operation, gpukit_last_error_message(), gpukit_last_error_native_code(), where};
  }

  /** What kind of failure it is. */
  [[nodiscard]] gpukit_status status() const noexcept { return status_; }
  /** As gpukit_last_error_native_code(). */
  [[nodiscard]] std::int64_t native_code() const noexcept { return native_code_; }
  /** The C function that failed, or the C++ one that refused. */
  [[nodiscard]] const char* operation() const noexcept { return operation_; }
  /** What went wrong, without the place and the operation. */
  [[nodiscard]] const char* message() const noexcept { return what() + message_offset_; }
  /** The caller's source file. */
  [[nodiscard]] const char* file() const noexcept { return where_.file(); }
  /** The caller's line. */
  [[nodiscard]] unsigned line() const noexcept { return where_.line(); }

 private:
  gpukit_status status_;
  const char* operation_;
  std::size_t message_offset_;
  std::int64_t native_code_;
  Where where_;
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_last_error(gpukit_status status,
                                                                    const char* operation,
                                                                    Where where) {
  throw Error::last(status, operation, where);
}

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse(const char* operation,
                                                          const std::string& message, Where where) {
  throw Error(GPUKIT_ERROR_INVALID_ARGUMENT, operation, message, 0, where);
}

// A variadic function can have no default argument, so the conversion to this one brings it.
template <class T>
struct Located {
  Located(const T& argument, Where call = {}) noexcept : value(argument), where(call) {}

  const T& value;
  Where where;
};

}  // namespace detail

/** Throws the thread's last error if a C call has failed. `operation` is static text. */
inline void check(gpukit_status status, const char* operation = "gpukit", Where where = {}) {
  if (status != GPUKIT_OK) detail::throw_last_error(status, operation, where);
}

}  // namespace gpukit

/** @cond */
// Calls a C function for a caller at `where`.
#define GPUKIT_TRY(function, ...) ::gpukit::check(function(__VA_ARGS__), #function, where)
/** @endcond */

#endif
