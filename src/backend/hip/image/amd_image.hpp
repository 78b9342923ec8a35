// Images for AMD GPUs: a code object, or a bundle of them from `hipcc --genco`.
#pragma once

#include <string_view>
#include <vector>

#include "image/image.hpp"

namespace gpukit::compile {

// Whether it begins as one.
bool is_amd_image(std::string_view bytes);

// The code objects of a bundle, or the one that `bytes` is. Throws "invalid image".
std::vector<std::string_view> code_objects_in(std::string_view bytes);

// These check it, and give all of an image but its bytes.
Image read_code_object(std::string_view bytes);
Image read_amd_image(std::string_view bytes);

// The metadata calls a struct of one pointer a pointer. This lets the names of the types decide.
void correct_wrapped_pointers(Image& image);

}  // namespace gpukit::compile
