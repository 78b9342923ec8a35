// The arithmetic of collectives.
#pragma once

#include <cstddef>
#include <span>

#include "backend/collectives.hpp"

namespace gpukit::backend::cpu {

// Combines the inputs, in their order, into each output. An output may be one of the inputs.
void reduce(const Arithmetic& arithmetic, std::span<const std::byte* const> inputs,
            std::span<std::byte* const> outputs);

}  // namespace gpukit::backend::cpu
