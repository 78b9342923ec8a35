// hiprtc, declared here as api.hpp declares the runtime.
#pragma once

#include <cstddef>

namespace gpukit::backend::hip {

using Program = struct OpaqueProgram*;

constexpr int hiprtc_out_of_memory = 1;

// The names lack their "hiprtc".
#define GPUKIT_HIPRTC_FUNCTIONS(X)                                                           \
  X(AddNameExpression, int(Program, const char*))                                            \
  X(CompileProgram, int(Program, int, const char* const*))                                   \
  X(CreateProgram, int(Program*, const char*, const char*, int, const char**, const char**)) \
  X(DestroyProgram, int(Program*))                                                           \
  X(GetCode, int(Program, char*))                                                            \
  X(GetCodeSize, int(Program, std::size_t*))                                                 \
  X(GetErrorString, const char*(int))                                                        \
  X(GetLoweredName, int(Program, const char*, const char**))                                 \
  X(GetProgramLog, int(Program, char*))                                                      \
  X(GetProgramLogSize, int(Program, std::size_t*))

}  // namespace gpukit::backend::hip
