#include "backend/hip/image/target.hpp"

#include <algorithm>

namespace gpukit::compile {
namespace {

constexpr std::string_view processor_prefix = "gfx";
constexpr std::size_t longest_target = 100;

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

}  // namespace

std::string AmdTarget::name() const {
  std::string text = processor;
  for (const std::string& feature : features) (text += ':') += feature;
  return text;
}

// Those of RDNA, from gfx1010 on, have 32.
unsigned AmdTarget::wavefront_lanes() const {
  return processor[processor_prefix.size()] == '1' ? 32 : 64;
}

bool AmdTarget::runs_on(const AmdTarget& device) const {
  if (!std::ranges::includes(device.features, features)) return false;
  if (!is_generic()) return processor == device.processor;
  std::string family = processor.substr(0, processor.rfind('-'));
  std::erase(family, '-');
  return device.processor.starts_with(family);
}

std::optional<AmdTarget> parse_amd_target(std::string_view text) {
  if (!text.starts_with(processor_prefix) || text.size() > longest_target) return std::nullopt;
  AmdTarget target;
  target.processor = text.substr(0, text.find(':'));
  text.remove_prefix(target.processor.size());
  if (!is_made_of(target.processor.substr(processor_prefix.size()),
                  "0123456789abcdefghijklmnopqrstuvwxyz-")) {
    return std::nullopt;
  }
  while (!text.empty()) {
    const std::string_view feature = text.substr(1, text.find(':', 1) - 1);
    text.remove_prefix(1 + feature.size());
    if (!feature.ends_with('+') && !feature.ends_with('-')) return std::nullopt;
    const std::string_view word = feature.substr(0, feature.size() - 1);
    const auto repeats = [&](const std::string& other) { return other.starts_with(word); };
    if (!is_made_of(word, "abcdefghijklmnopqrstuvwxyz") ||
        std::ranges::any_of(target.features, repeats)) {
      return std::nullopt;
    }
    target.features.emplace_back(feature);
  }
  std::ranges::sort(target.features);
  return target;
}

}  // namespace gpukit::compile
