// CUDA C++ through the host's C++ compiler.
#pragma once

#include "backend/device.hpp"
#include "compile/compiler.hpp"
#include "support/embedded.hpp"

namespace gpukit::backend::cpu {

// The folder runtime/, which the build embeds.
std::span<const support::EmbeddedFile> runtime_files();

compile::Compiler& compiler();

Dependency::Found describe_host_compiler();

}  // namespace gpukit::backend::cpu
