// The headers that gpukit gives hiprtc, which has one for HIP built in and no other.
#pragma once

#include <string>

#include "compile/source/includes.hpp"
#include "compile/source/workspace.hpp"

namespace gpukit::backend::hip {

constexpr std::string_view prelude_header = "gpukit_hip/prelude.h";

// With stand-ins for the headers of C, C++, CUDA and HIP.
compile::Search header_search();

// Writes the prelude and what it includes. Returns the folder to search for them.
std::string write_prelude(const compile::Workspace& workspace);

// Changes whenever one of them does.
std::string headers_identity();

}  // namespace gpukit::backend::hip
