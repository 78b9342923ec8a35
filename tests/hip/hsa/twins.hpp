#pragma once

#include <memory>

#include "backend/hip/image/code_object.hpp"
#include "image/image.hpp"

namespace hsa {

// The CPU device's image of the source that this was compiled from. Null if this process has not
// compiled it.
std::shared_ptr<const gpukit::compile::Image> twin_of(const gpukit::compile::CodeObject& object);

}  // namespace hsa
