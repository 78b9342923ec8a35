// CUDA architectures, and what a given NVRTC can make for them.
#pragma once

#include <gpukit/image.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace gpukit::backend::cuda {

struct Target {
  bool is_virtual = false;  // "compute_90" and not "sm_90"
  int number = 0;
  std::string suffix;  // "a" for this architecture alone, "f" for its family

  [[nodiscard]] std::string name() const;
};

std::optional<Target> parse_target(std::string_view text);

struct Output {
  Target target;
  gpukit_format format;  // never the default
};

// `known` are the architectures that this `version` of NVRTC has, in rising order. Throws
// "unsupported", with the toolkit that is needed.
Output choose_output(const Target& target, gpukit_format format, std::span<const int> known,
                     std::string_view version);

}  // namespace gpukit::backend::cuda
