#include "backend/cuda/load_errors.hpp"

#include <algorithm>

#include "backend/cuda/compiler/target.hpp"
#include "backend/cuda/image/inspect.hpp"

namespace gpukit::backend::cuda {
namespace {

// Whether code for that target, as an image lists it, runs on the device.
bool runs_on(const DeviceInfo& device, const std::string& listed, bool is_ptx) {
  const auto target = parse_target(listed);
  if (!target) return false;
  const auto own = static_cast<int>(device.compute_major * 10 + device.compute_minor);
  if (target->suffix == "a") return target->number == own;
  const bool any_later = (is_ptx || target->is_virtual) && target->suffix.empty();
  return target->number <= own && (any_later || target->number / 10 == own / 10);
}

// "" if only the driver's log can tell.
std::string cause_of_refusal(CUresult result, const compile::Image& image,
                             const DeviceInfo& device) {
  const bool is_ptx = image.format == GPUKIT_FORMAT_PTX;
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
    return support::format(
        "it is PTX {}, and the driver supports CUDA {}; update the driver, or load a cubin",
        is_ptx ? compile::ptx_version(image.bytes) : "of a later version", device.driver_version);
  }
  const auto targets = compile::split_targets(image.target);
  const auto fits = [&](const std::string& one) { return runs_on(device, one, is_ptx); };
  if (std::ranges::none_of(targets, fits)) {
    if (std::ranges::any_of(targets, [](const auto& one) { return one.starts_with("lto_"); })) {
      return support::format("it holds LTO IR, and no code for {}; link it first", device.name);
    }
    return support::format("it is for {}, and {} is sm_{}{}; compile it for this GPU",
                           image.target.empty() ? "an unknown architecture" : image.target,
                           device.name, device.compute_major, device.compute_minor);
  }
  const compile::Needs needs = compile::needs_of(image);
  if (!needs.undefined.empty()) {
    const std::vector<std::string> names{needs.undefined.begin(), needs.undefined.end()};
    return support::format("it uses {}, which it does not define; link it first",
                           support::join(names, 5));
  }
  if (result == CUDA_ERROR_NOT_FOUND)
    return "it uses a symbol that it does not define; link it first";
  if (const auto driver = static_cast<unsigned>(cu().version_number / 1000);
      needs.cuda_major > driver) {
    return support::format(
        "CUDA {} made it, and the driver supports CUDA {}; update the driver, or compile with a "
        "CUDA {} toolkit, which GPUKIT_CUDA_PATH can name",
        needs.cuda_major, device.driver_version, driver);
  }
  if (is_ptx || needs.cuda_major != 0) return "";
  return support::format("it has code for {}, but perhaps of a later CUDA than the driver's {}",
                         device.name, device.driver_version);
}

}  // namespace

void fail_to_load(CUresult result, const compile::Image& image, const DeviceInfo& device,
                  const std::string& log) {
  const support::Error error = make_error(result, "cannot load the image");
  if (error.status() != GPUKIT_ERROR_INVALID_IMAGE && result != CUDA_ERROR_NOT_FOUND)
    throw support::Error{error};
  const std::string cause = cause_of_refusal(result, image, device);
  throw support::Error{GPUKIT_ERROR_INVALID_IMAGE,
                       support::format("{}{}{}{}{}", error.what(), cause.empty() ? "" : "; ", cause,
                                       log.empty() ? "" : "\n", log),
                       result};
}

}  // namespace gpukit::backend::cuda
