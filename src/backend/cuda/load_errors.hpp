// Why the driver refused an image. Its own result seldom names the cause.
#pragma once

#include <string>

#include "backend/cuda/driver.hpp"
#include "backend/device.hpp"

namespace gpukit::backend::cuda {

// `log` is what the driver's compiler wrote.
[[noreturn]] void fail_to_load(CUresult result, const compile::Image& image,
                               const DeviceInfo& device, const std::string& log);

}  // namespace gpukit::backend::cuda
