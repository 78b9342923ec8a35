#pragma once

#include "backend/opencl/device.hpp"
#include "compile/compiler.hpp"

namespace gpukit::backend::opencl {

// Compiles OpenCL C with the device's driver.
compile::Result compile_for(ClDevice& device, compile::Job job);

}  // namespace gpukit::backend::opencl
