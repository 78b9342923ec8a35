// OpenCL's own functions, without linking its loader: RAW_CL(clFinish)(queue).
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

namespace test {

// Only after an OpenCL device has been found.
inline void* opencl_function(const char* name) {
  static void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  return dlsym(loader, name);
}

}  // namespace test

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define RAW_CL(name) reinterpret_cast<decltype(&name)>(::test::opencl_function(#name))
