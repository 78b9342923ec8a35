#pragma once

#include <string>
#include <string_view>

namespace gpukit::support {

// A JSON string for any bytes: those that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view bytes);

}  // namespace gpukit::support
