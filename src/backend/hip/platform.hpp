#pragma once

#include "backend/device.hpp"

namespace gpukit::backend::hip {

Platform& platform();

}  // namespace gpukit::backend::hip
