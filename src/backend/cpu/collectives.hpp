// Communicators whose ranks are threads of this process.
#pragma once

#include "backend/device.hpp"

namespace gpukit::backend::cpu {

Collectives& cpu_collectives();

}  // namespace gpukit::backend::cpu
