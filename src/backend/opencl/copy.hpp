#pragma once

#include "backend/opencl/device.hpp"
#include "backend/queue.hpp"

namespace gpukit::backend::opencl {

void enqueue_copy(const Session& session, cl_command_queue queue, const Copy& copy);
void enqueue_fill(const Session& session, cl_command_queue queue, const Fill& fill);

}  // namespace gpukit::backend::opencl
