// Files that are built into the library; embed.py writes the functions that return them.
#pragma once

#include <string_view>

namespace gpukit::support {

struct EmbeddedFile {
  std::string_view name;  // from the folder that was given to embed.py
  std::string_view text;
};

}  // namespace gpukit::support
