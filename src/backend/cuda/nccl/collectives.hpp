// Communicators on NCCL. They are of its blocking kind, since the other starts a thread for each
// operation; an abort from another thread is what ends a call that waits too long.
#pragma once

#include "backend/device.hpp"

namespace gpukit::backend::cuda::nccl {

Collectives& collectives();

}  // namespace gpukit::backend::cuda::nccl
