// NVRTC and nvJitLink behind the compiler interface. Neither needs a driver.
#pragma once

#include <string_view>
#include <vector>

#include "backend/device.hpp"
#include "compile/compiler.hpp"

namespace gpukit::backend::cuda {

// Null unless the target is spelt as a CUDA architecture: "sm_90a", "compute_80".
compile::Compiler* compiler_for(std::string_view target);

std::vector<Dependency> compiler_dependencies();

}  // namespace gpukit::backend::cuda
