#pragma once

#include "backend/device.hpp"

namespace gpukit::backend::cuda {

Platform& platform();

}  // namespace gpukit::backend::cuda
