#include <vector>

#include "backend/cpu/platform.hpp"
#include "backend/cuda/platform.hpp"
#include "backend/device.hpp"
#include "backend/hip/platform.hpp"
#include "backend/opencl/platform.hpp"

namespace gpukit::backend {

std::span<Platform* const> platforms() {
  static const auto* const all = new std::vector<Platform*>{&cuda::platform(), cpu::platform(),
                                                            &opencl::platform(), &hip::platform()};
  return *all;
}

std::span<Platform* const> platforms_by_preference() {
  static const auto* const all = new std::vector<Platform*>{&cuda::platform(), &hip::platform(),
                                                            cpu::platform(), &opencl::platform()};
  return *all;
}

}  // namespace gpukit::backend
