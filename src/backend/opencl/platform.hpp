#pragma once

#include "backend/device.hpp"

namespace gpukit::backend::opencl {

// The devices of every installed OpenCL driver, as one list.
Platform& platform();

}  // namespace gpukit::backend::opencl
