// The headers of CUB, libcu++ and Thrust. There are hundreds, so only those that a source includes
// get a wrapper.
#pragma once

#include <string>
#include <vector>

#include "backend/cpu/compiler/host.hpp"
#include "compile/compiler.hpp"

namespace gpukit::backend::cpu {

// Marks for Search::fallbacks. `toolkit` has the folders of NVIDIA's headers.
std::vector<compile::Header> list_library_headers(const Words& toolkit);

// Removes the marks from what was gathered, and returns the names that need a wrapper.
Words take_library_headers(std::vector<compile::Header>& gathered);

std::string wrapper_of(const std::string& name);

}  // namespace gpukit::backend::cpu
