// NVTX is all in its headers: a tool that wants the ranges injects its own library.
#include "backend/counters.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define GPUKIT_HAS_NVTX
#endif

namespace gpukit::backend {

void announce_range([[maybe_unused]] const char* name) {
#ifdef GPUKIT_HAS_NVTX
  nvtxRangePushA(name);
#endif
}

void announce_range_end() {
#ifdef GPUKIT_HAS_NVTX
  nvtxRangePop();
#endif
}

}  // namespace gpukit::backend
