/**
 * @file
 * Finding devices, and asking what they can do.
 */
#ifndef GPUKIT_DEVICE_HPP
#define GPUKIT_DEVICE_HPP

#include <gpukit/device.h>
#include <gpukit/handle.hpp>

#include <functional>
#include <string>
#include <vector>

namespace gpukit {

/** A GPU, or the CPU standing in for one. A plain value: devices are never destroyed. */
class Device {
 public:
  /** No device. */
  Device() = default;
  /** The device behind a C handle. */
  explicit Device(gpukit_device handle) noexcept : handle_(handle) {}
  explicit Device(int) = delete;  ///< get() takes an index.

  /** As gpukit_device_find(). With no query, the first CUDA GPU, or else the first HIP GPU. */
  static Device find(const char* query = nullptr, Where where = {}) {
    Device device;
    GPUKIT_TRY(gpukit_device_find, query, &device.handle_);
    return device;
  }
  /** As gpukit_device_find(). */
  static Device find(const std::string& query, Where where = {}) {
    return find(query.c_str(), where);
  }
  static Device find(int) = delete;  ///< get() takes an index.

  /** Why find() gives what it gives. */
  static std::string explain(const char* query = nullptr, Where where = {}) {
    const char* reason = nullptr;
    GPUKIT_TRY(gpukit_device_explain, query, &reason);
    return reason;
  }
  /** Why find() gives what it gives. */
  static std::string explain(const std::string& query, Where where = {}) {
    return explain(query.c_str(), where);
  }

  /** As gpukit_device_count(). */
  static std::uint32_t count(gpukit_backend backend = GPUKIT_BACKEND_ALL, Where where = {}) {
    std::uint32_t result = 0;
    GPUKIT_TRY(gpukit_device_count, backend, &result);
    return result;
  }

  /** As gpukit_device_get(). */
  static Device get(gpukit_backend backend, std::uint32_t index, Where where = {}) {
    Device device;
    GPUKIT_TRY(gpukit_device_get, backend, index, &device.handle_);
    return device;
  }

  /** A backend's devices, or those of all; none where there is no driver. */
  static std::vector<Device> all(gpukit_backend backend = GPUKIT_BACKEND_ALL, Where where = {}) {
    std::vector<Device> devices(count(backend, where));
    for (std::uint32_t i = 0; i < devices.size(); ++i) devices[i] = get(backend, i, where);
    return devices;
  }

  /** The device that the CUDA runtime would use on this thread. */
  static Device current(Where where = {}) {
    Device device;
    GPUKIT_TRY(gpukit_device_get_current, &device.handle_);
    return device;
  }

  /** As `cudaSetDevice`. gpukit itself never needs this. */
  void make_current(Where where = {}) const { GPUKIT_TRY(gpukit_device_set_current, handle_); }

  /** Name, vendor, UUID, PCI address, memory, compute capability and limits. */
  [[nodiscard]] gpukit_device_info info(Where where = {}) const {
    auto result = detail::sized<gpukit_device_info>();
    GPUKIT_TRY(gpukit_device_get_info, handle_, &result);
    return result;
  }
  /** What find() takes, such as "cuda:0". */
  [[nodiscard]] std::string id(Where where = {}) const { return info(where).id; }
  /** Such as "NVIDIA H100 80GB HBM3". */
  [[nodiscard]] std::string name(Where where = {}) const { return info(where).name; }
  /** What source is compiled for, such as "sm_90a". */
  [[nodiscard]] std::string target(Where where = {}) const { return info(where).target; }
  /** What drives it. */
  [[nodiscard]] gpukit_backend backend(Where where = {}) const { return info(where).backend; }

  /** As gpukit_device_supports(). */
  [[nodiscard]] bool supports(gpukit_feature feature, Where where = {}) const {
    gpukit_bool supported = 0;
    GPUKIT_TRY(gpukit_device_supports, handle_, feature, &supported);
    return supported != 0;
  }

  /** The best way to reach the same card. */
  [[nodiscard]] Device preferred(Where where = {}) const {
    Device device;
    GPUKIT_TRY(gpukit_device_get_preferred, handle_, &device.handle_);
    return device;
  }

  /** A `CUdevice_attribute` or a `cl_device_info`. */
  [[nodiscard]] std::int64_t attribute(std::int32_t which, Where where = {}) const {
    std::int64_t value = 0;
    GPUKIT_TRY(gpukit_device_get_attribute, handle_, which, &value);
    return value;
  }

  /** Whether Context::enable_peer_access() can open the memory of `peer` to this device. */
  [[nodiscard]] bool can_access_peer(Device peer, Where where = {}) const {
    gpukit_bool possible = 0;
    GPUKIT_TRY(gpukit_device_can_access_peer, handle_, peer.handle_, &possible);
    return possible != 0;
  }

  /** The `CUdevice` or `cl_device_id`. */
  [[nodiscard]] std::uint64_t native(Where where = {}) const {
    std::uint64_t result = 0;
    GPUKIT_TRY(gpukit_device_get_native, handle_, &result);
    return result;
  }

  /**
   * As gpukit_device_get_function(): `function<PFN_cuMemAdvise_v8000>("cuMemAdvise", 8000)`.
   * @since 0.2
   */
  template <class Pointer>
  [[nodiscard]] Pointer function(const std::string& name, std::uint32_t version = 0,
                                 Where where = {}) const {
    void* result = nullptr;
    GPUKIT_TRY(gpukit_device_get_function, handle_, name.c_str(), version, &result);
    return reinterpret_cast<Pointer>(result);
  }

  /** For C calls. */
  [[nodiscard]] gpukit_device handle() const noexcept { return handle_; }
  /** Whether it is a device. */
  explicit operator bool() const noexcept { return handle_ != nullptr; }

  /** Whether both are one device of one backend. */
  friend bool operator==(Device a, Device b) noexcept { return a.handle_ == b.handle_; }
  /** The opposite of `==`. */
  friend bool operator!=(Device a, Device b) noexcept { return a.handle_ != b.handle_; }

 private:
  gpukit_device handle_ = nullptr;
};

}  // namespace gpukit

namespace std {

/** Lets devices be keys. */
template <>
struct hash<gpukit::Device> {
  /** Equal for equal devices. */
  std::size_t operator()(gpukit::Device device) const noexcept {
    return std::hash<gpukit_device>{}(device.handle());
  }
};

}  // namespace std

#endif
