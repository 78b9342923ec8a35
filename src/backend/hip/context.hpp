#pragma once

#include <memory>

#include "backend/context.hpp"
#include "backend/hip/device.hpp"

namespace gpukit::backend::hip {

std::shared_ptr<Context> create_hip_context(HipDevice& device);

}  // namespace gpukit::backend::hip
