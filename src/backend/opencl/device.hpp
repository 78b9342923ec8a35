// An OpenCL device, and what the objects of one context share.
#pragma once

#include <atomic>
#include <mutex>

#include "backend/device.hpp"
#include "backend/opencl/api.hpp"

namespace gpukit::backend::opencl {

class ClDevice;

struct Session {
  ClDevice& device;
  ContextRef context;
};

using SharedSession = std::shared_ptr<const Session>;

class ClDevice final : public Device {
 public:
  ClDevice(cl_platform_id platform, cl_device_id device, std::size_t index);

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] bool supports(gpukit_feature feature) const override;
  std::shared_ptr<Context> create_context() override;
  std::shared_ptr<Context> borrow_context(void* native) override;
  [[nodiscard]] compile::Image read_image(std::string bytes) const override;
  [[nodiscard]] std::int64_t attribute(std::int32_t attribute) const override;
  [[nodiscard]] std::uint64_t native() const override;

  // For the compiler: one that is open already if possible, since opening one can be slow.
  SharedSession any_session();

  template <class T>
  [[nodiscard]] T get(cl_device_info what) const {
    return query<T>(cl().GetDeviceInfo, id, what);
  }
  [[nodiscard]] std::string text(cl_device_info what) const;

  cl_device_id id;
  std::string identity;         // changes with the model and the driver
  std::uint64_t alignment = 1;  // of a sub-buffer's offset, in bytes
  std::atomic<std::uint64_t> allocated_bytes = 0;

 private:
  SharedSession open_session();

  cl_platform_id platform_;
  DeviceInfo info_;
  std::mutex mutex_;
  std::weak_ptr<const Session> latest_;
};

}  // namespace gpukit::backend::opencl
