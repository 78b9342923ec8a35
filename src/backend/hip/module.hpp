#pragma once

#include <memory>

#include "backend/gpu/context.hpp"
#include "backend/module.hpp"

namespace gpukit::backend::hip {

// Chooses the image's code object for the device, and loads it.
std::unique_ptr<Module> load_code_object(gpu::SharedContext context, const compile::Image& image);

// Null unless the function is of a module that gpukit loaded. It lives as long as the function.
const char* symbol_of(CUfunction function);

}  // namespace gpukit::backend::hip
