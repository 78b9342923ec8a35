#pragma once

#include "backend/graphs.hpp"

namespace gpukit::backend::cuda {

Graphs& cuda_graphs();

}  // namespace gpukit::backend::cuda
