// AMD's names for targets: a processor, and perhaps features that are on or off.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpukit::compile {

constexpr std::string_view amd_triple = "amdgcn-amd-amdhsa--";

struct AmdTarget {
  std::string processor;              // "gfx90a", "gfx11-generic"
  std::vector<std::string> features;  // "sramecc+", "xnack-"; in sorted order

  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_generic() const { return processor.ends_with("-generic"); }
  [[nodiscard]] unsigned wavefront_lanes() const;
  // Whether code for this target runs on `device`. Of generic code, whether it may.
  [[nodiscard]] bool runs_on(const AmdTarget& device) const;
};

// Nothing unless it is spelt as one, such as "gfx942" or "gfx90a:xnack-". It may not exist.
std::optional<AmdTarget> parse_amd_target(std::string_view text);

}  // namespace gpukit::compile
