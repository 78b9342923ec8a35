// Finds signs that HIP source counts on 32 lanes, which would make it wrong where there are 64.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "compile/source/program/lexeme.hpp"

namespace gpukit::backend::hip {

struct LaneDoubt {
  std::size_t at;  // the index of the token
  std::string reason;
};

// For preprocessed code. There is no doubt if nothing in it works across a whole wavefront.
std::optional<LaneDoubt> find_lane_doubt(std::span<const compile::Lexeme> tokens);

}  // namespace gpukit::backend::hip
