// Raw options that were written for NVRTC, as GCC and Clang take them.
#pragma once

#include <string>
#include <vector>

#include "compile/source/pre_includes.hpp"

namespace gpukit::compile {

struct RawOptions {
  PreIncludes first;
  std::vector<std::string> undefined;  // the names of macros
  std::vector<std::string> passed;     // for the compiler
  bool keeps_products_apart = false;   // from sums, as with -fmad=false
};

// Moves those that name include paths and defines into the job's fields. NVRTC's other options are
// translated, or dropped where they only tune its code; the rest are passed on.
RawOptions take_raw_options(Job& job);

}  // namespace gpukit::compile
