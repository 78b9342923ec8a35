// An H100's limits, so that a launch that passes here fits there.
#pragma once

#include <cstdint>

#include "backend/device.hpp"

namespace gpukit::backend::cpu {

constexpr std::uint32_t max_threads_per_block = 1024;
constexpr Extent max_block{1024, 1024, 64};
constexpr Extent max_grid{2'147'483'647, 65'535, 65'535};
constexpr std::uint32_t max_shared_bytes = 227 << 10;
constexpr std::uint32_t max_static_shared_bytes = 48 << 10;
constexpr std::uint32_t max_parameter_bytes = 32'764;

}  // namespace gpukit::backend::cpu
