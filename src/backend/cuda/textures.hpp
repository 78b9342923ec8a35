#pragma once

#include "backend/textures.hpp"

namespace gpukit::backend::cuda {

Textures& cuda_textures();
TensorMaps& cuda_tensor_maps();

}  // namespace gpukit::backend::cuda
