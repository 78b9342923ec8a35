// The device "cpu", which runs CUDA C++ source on the host.
#pragma once

#include "backend/device.hpp"

namespace gpukit::backend::cpu {

Platform* platform();

}  // namespace gpukit::backend::cpu
