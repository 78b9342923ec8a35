#include <cstddef>

#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  fuzz::targets().at(GPUKIT_FUZZ_TARGET)({data, size});
  return 0;
}
