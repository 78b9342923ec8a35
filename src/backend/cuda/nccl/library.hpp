// NCCL, opened on first use.
#pragma once

#include <string>

#include "backend/cuda/nccl/abi.hpp"
#include "backend/device.hpp"
#include "support/error.hpp"

namespace gpukit::backend::cuda::nccl {

struct Library : Functions {
  int version = 0;  // as 22809
  std::string path;
};

// Throws "unavailable", and tries again the next time.
const Library& library();

// "2.28.9".
std::string version_text(int version);

// For the list of dependencies.
Dependency::Found describe();

// With NCCL's last warning in this process. `function` lacks its "nccl".
support::Error make_error(Result result, const char* function);

[[gnu::always_inline]] inline void check(Result result, const char* function) {
  if (result != Result::success) [[unlikely]]
    throw make_error(result, function);
}

}  // namespace gpukit::backend::cuda::nccl
