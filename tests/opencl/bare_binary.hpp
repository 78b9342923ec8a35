#pragma once

#include <gpukit/module.hpp>

#include "raw_opencl.hpp"
#include "test.hpp"

namespace test {

// The driver's own binary, as another program would have stored it.
inline std::string bare_binary(const gpukit::Module& code) {
  auto* const program = static_cast<cl_program>(code.native());
  std::size_t size = 0;
  RAW_CL(clGetProgramInfo)(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::string binary(size, '\0');
  char* start = binary.data();
  REQUIRE(RAW_CL(clGetProgramInfo)(program, CL_PROGRAM_BINARIES, sizeof(char*), &start, nullptr) ==
          CL_SUCCESS);
  return binary;
}

}  // namespace test
