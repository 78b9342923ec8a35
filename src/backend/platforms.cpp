#include <vector>

#include "backend/device.hpp"

namespace gpukit::backend {

std::span<Platform* const> platforms() {
  static const auto* const all = new std::vector<Platform*>{};
  return *all;
}

}  // namespace gpukit::backend
