#include "device.hpp"

#include "runner.hpp"

namespace test {
namespace {

std::string backend() {
  return variable("GPUKIT_TEST_DEVICE", "cpu");
}

// Why tests of a backend are skipped here; "" if they must run.
std::string excuse(const std::string& query) {
  if (std::string reason = variable("GPUKIT_TEST_ABSENT"); !reason.empty()) return reason;
  const char* needed = query == "cuda"  ? "GPUKIT_TEST_NEED_GPU"
                       : query == "hip" ? "GPUKIT_TEST_NEED_HIP"
                                        : "GPUKIT_TEST_NEED_OPENCL";
  if (query == "cpu" || !variable(needed).empty()) return "";
  gpukit_device found = nullptr;
  const gpukit_status status = gpukit_device_find(query.c_str(), &found);
  const bool absent = status == GPUKIT_ERROR_UNAVAILABLE || status == GPUKIT_ERROR_NOT_FOUND;
  return absent ? gpukit_last_error_message() : "";
}

[[maybe_unused]] const auto registered = runner::obstacle = [] { return excuse(backend()); };

}  // namespace

gpukit::Device device() {
  return gpukit::Device::find(backend());
}

const gpukit::Context& context() {
  static const gpukit::Context shared{device()};
  return shared;
}

bool is_cuda() {
  return device().backend() == GPUKIT_BACKEND_CUDA;
}

bool is_hip() {
  return device().backend() == GPUKIT_BACKEND_HIP;
}

bool is_gpu() {
  return is_cuda() || is_hip();
}

bool on_hsa_stand_in() {
  return is_hip() && variable("LD_PRELOAD").find("libhsa-runtime64") != std::string::npos;
}

bool supports(gpukit_feature feature) {
  return device().supports(feature);
}

void require(gpukit_feature feature) {
  if (!supports(feature)) SKIP(device().name() + " lacks feature " + std::to_string(feature));
}

gpukit::Device second_device() {
  for (const gpukit::Device other : gpukit::Device::all(device().backend())) {
    if (other != device()) return other;
  }
  SKIP("needs two devices");
}

gpukit::Device gpu() {
  if (const std::string reason = excuse("cuda"); !reason.empty()) SKIP(reason);
  return gpukit::Device::find("cuda");
}

}  // namespace test
