// Reads CUDA images with no driver, which trusts whatever it is given.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "image/image.hpp"

namespace gpukit::compile {

// One of NVIDIA's formats, by the look of the first bytes; else GPUKIT_FORMAT_DEFAULT.
gpukit_format guess_format(std::string_view bytes);

// Checks that every part of the image lies within `bytes`, and lists its target, kernels and
// globals. Throws "invalid image".
Image inspect(std::string bytes);

// What may keep a driver from loading a cubin, or the cubins of a fatbin that are not compressed.
struct Needs {
  unsigned cuda_major = 0;          // of the newest toolkit that made one; 0 if it is not known
  std::set<std::string> undefined;  // the functions and variables that only a link can supply
};

Needs needs_of(const Image& image);

// The "major.minor" of PTX's .version line; "" if it has none.
std::string ptx_version(std::string_view ptx);

}  // namespace gpukit::compile
