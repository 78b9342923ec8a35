// hiprtc behind the compiler interface. It needs no GPU.
#pragma once

#include <string_view>

#include "compile/compiler.hpp"

namespace gpukit::backend::hip {

// Null unless the target is spelt as one of AMD's: "gfx942", "gfx90a:xnack-".
compile::Compiler* compiler_for(std::string_view target);

}  // namespace gpukit::backend::hip
