// CUDA C++ through the host's C++ compiler.
#pragma once

#include "backend/device.hpp"
#include "compile/compiler.hpp"

namespace gpukit::backend::cpu {

compile::Compiler& compiler();

Dependency::Found describe_host_compiler();

}  // namespace gpukit::backend::cpu
