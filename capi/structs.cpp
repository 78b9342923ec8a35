#include "capi/structs.hpp"

#include <algorithm>
#include <cstring>

namespace gpukit::capi {
namespace {

// No struct will grow this far, so such a size was never set.
constexpr std::uint32_t implausible_size = 4096;

std::size_t checked_size(const void* given, const Layout& layout) {
  std::uint32_t size = 0;
  std::memcpy(&size, given, sizeof size);
  if (size < layout.first_size || size > implausible_size) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "struct_size is {}; set it to sizeof({})", size,
                  layout.name);
  }
  return size;
}

}  // namespace

void read_other_size(const void* given, void* ours, std::size_t our_size, const Layout& layout) {
  const std::size_t size = checked_size(given, layout);
  const auto* bytes = static_cast<const unsigned char*>(given);
  for (std::size_t at = our_size; at < size; ++at) {
    if (bytes[at] == 0) continue;
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                  "{} sets a field at byte {}, but gpukit {} knows only its first {} bytes; use a "
                  "newer gpukit",
                  layout.name, at, gpukit_version_string(), our_size);
  }
  std::memcpy(ours, given, std::min(size, our_size));
}

void write_any_size(void* given, const void* ours, std::size_t our_size, const Layout& layout) {
  const std::size_t size = checked_size(given, layout);
  constexpr std::size_t start = sizeof(std::uint32_t);
  auto* bytes = static_cast<std::byte*>(given);
  std::memset(bytes + start, 0, size - start);
  std::memcpy(bytes + start, static_cast<const std::byte*>(ours) + start,
              std::min(size, our_size) - start);
}

}  // namespace gpukit::capi
