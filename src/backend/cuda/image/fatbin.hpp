// Fatbins: one program, built for several targets.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "image/image.hpp"

namespace gpukit::compile {

// A fatbin of cubins, PTX, the entries of other fatbins, AMD code objects, and at most one image
// for the CPU device.
Image bundle(std::span<const Image> parts);

struct FatbinParts {
  std::string_view gpu;  // the fatbin as NVIDIA's tools know it
  std::string_view cpu;  // the CPU device's image, which follows it; empty if there is none
  std::vector<std::string_view> amd;  // the code objects, which follow that
  bool has_cuda = false;              // if not, NVIDIA's tools must not see it
};

// Throws "invalid image".
FatbinParts split_fatbin(std::string_view bytes);

}  // namespace gpukit::compile
