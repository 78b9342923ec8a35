#pragma once

#include <gpukit/status.h>

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/format.hpp"

namespace gpukit::support {

// What everything below the C API throws. A message names the thing, the value, the limit and the
// way out.
class Error : public std::runtime_error {
 public:
  Error(gpukit_status status, const std::string& message, std::int64_t native_code = 0)
      : std::runtime_error(message), status_(status), native_code_(native_code) {}

  [[nodiscard]] gpukit_status status() const { return status_; }
  [[nodiscard]] std::int64_t native_code() const { return native_code_; }

 private:
  gpukit_status status_;
  std::int64_t native_code_;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(gpukit_status status,
                                                 fmt::format_string<const Args&...> pattern,
                                                 const Args&... args) {
  throw Error(status, format_with(pattern, fmt::make_format_args(args...)));
}

// Throws "`action`: reason", with the status that fits the errno value.
[[noreturn]] void fail_errno(int code, std::string_view action);

// Any exception as an Error.
Error to_error(const std::exception_ptr& exception);

}  // namespace gpukit::support
