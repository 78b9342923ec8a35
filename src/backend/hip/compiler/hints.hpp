// The ways out of a compile that hiprtc refused.
#pragma once

#include <string>

namespace gpukit::backend::hip {

// `message` holds the compiler's log. The result has a line for each way out, or is "".
std::string hints_for(std::string_view message);

}  // namespace gpukit::backend::hip
