// Learns a program's kernels and globals from the compiler's output, without running any of it.
#pragma once

#include "backend/cpu/compiler/object.hpp"
#include "backend/cpu/image.hpp"
#include "compile/compiler.hpp"

namespace gpukit::backend::cpu {

// `linked` is the shared object made from `object`. Throws a compile error for a kernel that an
// H100 could not take.
Program describe(const compile::Job& job, const Object& object, std::string linked);

}  // namespace gpukit::backend::cpu
