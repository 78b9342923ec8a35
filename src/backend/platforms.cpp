#include <vector>

#include "backend/cpu/platform.hpp"
#include "backend/cuda/platform.hpp"
#include "backend/device.hpp"
#include "backend/opencl/platform.hpp"

namespace gpukit::backend {

std::span<Platform* const> platforms() {
  static const auto* const all =
      new std::vector<Platform*>{&cuda::platform(), cpu::platform(), &opencl::platform()};
  return *all;
}

}  // namespace gpukit::backend
