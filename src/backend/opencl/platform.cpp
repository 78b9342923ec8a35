#include "backend/opencl/platform.hpp"

#include <deque>

#include "backend/opencl/compiler.hpp"
#include "backend/opencl/device.hpp"

namespace gpukit::backend::opencl {
namespace {

// Calls clGetPlatformIDs or clGetDeviceIDs, for which having none is an error.
template <class Id, class Get, class... Keys>
std::vector<Id> list_ids(Get get, Keys... keys) {
  cl_uint count = 0;
  if (get(keys..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  if (get(keys..., count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

bool is_usable(cl_device_id device) {
  const std::string version = query_text(cl().GetDeviceInfo, device, CL_DEVICE_VERSION);
  return !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1") &&
         query<cl_bool>(cl().GetDeviceInfo, device, CL_DEVICE_AVAILABLE) != 0;
}

struct Installed {
  Installed() {
    for (cl_platform_id platform : list_ids<cl_platform_id>(cl().GetPlatformIDs)) {
      drivers.push_back(query_text(cl().GetPlatformInfo, platform, CL_PLATFORM_NAME));
      for (cl_device_id id :
           list_ids<cl_device_id>(cl().GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
        if (is_usable(id)) devices.emplace_back(platform, id, devices.size());
      }
    }
    support::shut_down_first_at_exit();  // the loader has opened the drivers only now
  }

  std::vector<std::string> drivers;
  std::deque<ClDevice> devices;
};

std::deque<ClDevice>& usable_devices() {
  auto& [drivers, devices] = support::immortal<Installed>();
  if (drivers.empty()) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE,
                  "{} found no OpenCL driver; install your device's, which puts a file in "
                  "/etc/OpenCL/vendors",
                  cl().path);
  }
  if (devices.empty()) {
    support::fail(GPUKIT_ERROR_NOT_FOUND, "there is no device of OpenCL 1.2 or later in: {}",
                  support::join(drivers));
  }
  return devices;
}

ClDevice& device_of_target(const std::string& target) {
  std::vector<std::string> targets;
  for (ClDevice& device : usable_devices()) {
    if (device.info().target == target) return device;
    targets.push_back(device.info().target);
  }
  support::fail(GPUKIT_ERROR_NOT_FOUND,
                "no device has the target \"{}\", and OpenCL compiles only for one that is "
                "present; there is: {}",
                target, support::join(targets));
}

class ClCompiler final : public compile::Compiler {
 public:
  std::string identity(const compile::Job& job) override {
    return device_of_target(job.target).identity;
  }
  compile::Result compile(const compile::Job& job) override {
    return compile_for(device_of_target(job.target), job);
  }
};

// The loader has no version of its own, so this names the drivers behind it.
Dependency::Found describe_loader() {
  const auto& drivers = support::immortal<Installed>().drivers;
  return {drivers.empty() ? "no driver" : support::join(drivers), cl().path};
}

class ClPlatform final : public Platform {
 public:
  [[nodiscard]] gpukit_backend id() const override { return GPUKIT_BACKEND_OPENCL; }
  [[nodiscard]] std::string_view name() const override { return "opencl"; }

  std::vector<Device*> devices() override {
    std::vector<Device*> all;
    for (ClDevice& device : usable_devices()) all.push_back(&device);
    return all;
  }

  compile::Compiler* compiler(std::string_view target) override {
    return target.starts_with("opencl:") ? &compiler_ : nullptr;
  }

  std::vector<Dependency> dependencies() override { return {{"opencl", describe_loader}}; }

 private:
  ClCompiler compiler_;
};

}  // namespace

Platform& platform() {
  return support::immortal<ClPlatform>();
}

}  // namespace gpukit::backend::opencl
