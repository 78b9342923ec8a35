#pragma once

#include "backend/graphs.hpp"

namespace gpukit::backend::hip {

Graphs& hip_graphs();

}  // namespace gpukit::backend::hip
