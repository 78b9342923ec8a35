#pragma once

#include <cstdint>

namespace gpukit::backend::cpu::check {

// What a kernel's code has that makes the checker remember more. Images hold these bits.
using Traits = std::uint8_t;
constexpr Traits has_masks = 1;  // barriers of some lanes
constexpr Traits has_fences = 2;
constexpr Traits has_swaps = 4;  // atomicCAS

}  // namespace gpukit::backend::cpu::check
