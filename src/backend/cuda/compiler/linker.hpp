// Linking through nvJitLink, which is opened on first use.
#pragma once

#include "backend/device.hpp"
#include "compile/compiler.hpp"

namespace gpukit::backend::cuda {

compile::Image link_images(const compile::LinkJob& job);

Dependency::Found open_linker();

}  // namespace gpukit::backend::cuda
