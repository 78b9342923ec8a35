#pragma once

#include <atomic>

#include "backend/device.hpp"
#include "backend/gpu/driver.hpp"

namespace gpukit::backend::gpu {

class GpuDevice : public Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const final { return info_; }
  [[nodiscard]] bool supports(gpukit_feature feature) const final {
    return feature < 64 && (features_ >> feature & 1U) != 0;
  }

  [[nodiscard]] VirtualMemory* virtual_memory() const final;
  [[nodiscard]] Sharing* sharing() const final;

  [[nodiscard]] compile::Image read_image(std::string bytes) const final;
  [[nodiscard]] bool can_access(const Device& peer) const final;
  [[nodiscard]] std::int64_t attribute(std::int32_t attribute) const final;
  [[nodiscard]] std::uint64_t native() const final { return static_cast<std::uint64_t>(handle_); }

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] CUdevice handle() const { return handle_; }
  [[nodiscard]] bool has_pools() const { return has_pools_; }
  // Whether kernels can use ordinary host memory, and whether the copy engines can too.
  [[nodiscard]] bool reads_pageable() const { return reads_pageable_; }
  [[nodiscard]] bool shares_page_tables() const { return shares_page_tables_; }
  // Whether host memory can be registered as read-only.
  [[nodiscard]] virtual bool registers_read_only() const { return false; }

  // How many of its contexts hold pinned memory for staging.
  std::atomic<int> stagers{0};

 protected:
  explicit GpuDevice(const Driver& driver) : driver_(driver) {}

  // Attributes, by the driver's own numbers.
  [[nodiscard]] std::uint32_t number(int attribute) const;
  [[nodiscard]] bool has(int attribute) const;

  struct LimitAttributes {
    int multiprocessors;
    int warp_size;
    int max_threads_per_block;
    int max_block_x;  // y and z follow
    int max_grid_x;   // the same
    int max_shared_bytes;
  };

  void read_name_and_uuid();
  void read_limits(const LimitAttributes& attributes);
  void set(gpukit_feature feature, bool present) {
    if (present) features_ |= std::uint64_t{1} << feature;
  }

  CUdevice handle_ = 0;
  DeviceInfo info_;
  bool has_pools_ = false;
  bool maps_memory_ = false;
  bool shares_memory_ = false;
  bool reads_pageable_ = false;
  bool shares_page_tables_ = false;

 private:
  const Driver& driver_;
  std::uint64_t features_ = 0;
};

}  // namespace gpukit::backend::gpu
