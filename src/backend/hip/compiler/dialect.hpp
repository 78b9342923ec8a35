// Whether a source is HIP or CUDA, and so how many lanes its warps have.
#pragma once

#include <string>

#include "backend/hip/image/target.hpp"
#include "compile/source/pre_includes.hpp"

namespace gpukit::backend::hip {

struct Dialect {
  bool is_hip = false;
  unsigned wavefront_lanes = 0;
  unsigned warp_lanes = 0;        // fewer, if a wavefront is two warps
  bool lanes_are_stated = false;  // by the user

  // For the prelude. In CUDA source they also rename hiprtc's vector types, to make way for CUDA's.
  [[nodiscard]] std::vector<std::string> defines() const;
  // Directives that end the renaming, once hiprtc's own header has been read.
  [[nodiscard]] std::string before_prelude() const;
};

// A source is HIP if it includes one of HIP's headers.
Dialect choose_dialect(const compile::Job& job, const compile::PreIncludes& first,
                       const compile::AmdTarget& target);

// Those of the compiler's macros that programs test, as directives.
std::string predefined_macros(const compile::Job& job, const compile::AmdTarget& target,
                              bool is_hip);

}  // namespace gpukit::backend::hip
