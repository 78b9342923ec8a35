#pragma once

#include <cstdint>

namespace gpukit::backend::cpu::check {

// The most that a kernel's code has to order its threads with. Images hold these numbers.
enum class Ordering : std::uint8_t {
  barriers,  // of whole warps, blocks and grids
  masks,     // barriers of some lanes
  fences,
};

}  // namespace gpukit::backend::cpu::check
