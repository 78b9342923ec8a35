// What the kernels do that libamdhip64 6.3 compiles for itself.
#include <array>
#include <atomic>

#include "hsa.hpp"

void hsa::run_blit(std::string_view name, std::span<void* const> arguments) {
  const auto get = [&]<class T>(std::size_t index, T value) {
    std::memcpy(&value, arguments[index], sizeof value);
    return value;
  };
  const auto pointer = [&](std::size_t index) { return get(index, static_cast<char*>(nullptr)); };
  const auto narrow = [&](std::size_t index) { return get(index, std::uint32_t{}); };
  const auto wide = [&](std::size_t index) { return get(index, std::uint64_t{}); };
  const auto four = [&](std::size_t index) { return get(index, std::array<std::uint64_t, 4>{}); };

  if (name == "copyBuffer") {
    std::memmove(pointer(1), pointer(0), wide(2));
  } else if (name == "fillBufferAligned") {
    const std::size_t size = std::size_t{narrow(2)} * narrow(3);
    for (char* at = pointer(0); at < pointer(4); at += size) std::memcpy(at, pointer(1), size);
  } else if (name == "copyBufferRect" || name == "copyBufferRectAligned") {
    // Each side has its pitches and its start, in elements.
    const auto [width, height, depth, element] = four(4);
    const auto rows = [&, unit = name == "copyBufferRect" ? 1 : element](std::size_t side) {
      const auto facts = four(2 + side);
      return Rows{pointer(side) + facts[2] * unit, facts[0] * unit, facts[1] * unit};
    };
    copy_rows(rows(1), rows(0), width * (name == "copyBufferRect" ? 1 : element), height, depth);
  } else if (name == "streamOpsWrite" && pointer(0) != nullptr) {
    std::atomic_ref{*reinterpret_cast<std::uint32_t*>(pointer(0))} = narrow(2);
  } else if (name != "initHeap" && name != "gwsInit") {
    abort_with(gpukit::support::format("it lacks the runtime's kernel {}", name));
  }
}
