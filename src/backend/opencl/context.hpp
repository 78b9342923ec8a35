#pragma once

#include "backend/context.hpp"
#include "backend/opencl/device.hpp"

namespace gpukit::backend::opencl {

std::shared_ptr<Context> make_context(SharedSession session);

}  // namespace gpukit::backend::opencl
