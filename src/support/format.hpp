#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gpukit::support {

// Out of line, so that {fmt}'s engine is compiled once and not in every file.
std::string format_with(fmt::string_view pattern, fmt::format_args args);

struct Format {
  template <class... Args>
  std::string operator()(fmt::format_string<const Args&...> pattern, const Args&... args) const {
    return format_with(pattern, fmt::make_format_args(args...));
  }
};

// Not a function, or a std::string among the arguments would bring in std::format as a rival.
inline constexpr Format format{};

// "a, b, c", or "a, b and 7 more" past `most` items.
std::string join(std::span<const std::string> items, std::size_t most = SIZE_MAX);

// "512 bytes", or "1536 bytes (1.5 KiB)".
std::string format_bytes(std::uint64_t bytes);

// "1 argument", or "2 arguments".
std::string count_of(std::uint64_t count, std::string_view noun);

}  // namespace gpukit::support
