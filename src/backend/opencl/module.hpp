#pragma once

#include "backend/module.hpp"
#include "backend/opencl/device.hpp"
#include "backend/queue.hpp"

namespace gpukit::backend::opencl {

std::unique_ptr<Module> load_module(SharedSession session, const compile::Image& image);

void enqueue_launch(cl_command_queue queue, Function& function, const Launch& launch);

}  // namespace gpukit::backend::opencl
