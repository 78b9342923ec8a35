#include "backend/hip/device.hpp"

#include <algorithm>

#include "backend/hip/context.hpp"
#include "backend/hip/driver/driver.hpp"
#include "backend/hip/graphs.hpp"

namespace gpukit::backend::hip {

HipDevice::HipDevice(int ordinal) : GpuDevice(hip::driver()) {
  handle_ = ordinal;
  read_identity();
  read_limits({.multiprocessors = attribute_multiprocessors,
               .warp_size = attribute_warp_size,
               .max_threads_per_block = attribute_max_threads_per_block,
               .max_block_x = attribute_max_block_x,
               .max_grid_x = attribute_max_grid_x,
               .max_shared_bytes = attribute_max_shared_bytes});
  narrow_limits();
  read_features();
}

void HipDevice::read_identity() {
  read_name_and_uuid();
  // Cards with no serial number all have the one that begins with "XX".
  if (info_.uuid.starts_with("5858") || info_.uuid.starts_with("00")) info_.uuid.clear();
  info_.vendor = "AMD";
  info_.pci_address = support::format("{:04x}:{:02x}:{:02x}.0", number(attribute_pci_domain),
                                      number(attribute_pci_bus), number(attribute_pci_device));
  info_.driver_version = api().version;
  info_.compute_major = number(attribute_compute_major);
  info_.compute_minor = number(attribute_compute_minor);
  info_.fault_needs_restart = true;

  DeviceProperties properties{};
  if (const CUresult result = api().GetDevicePropertiesR0600(&properties, handle_);
      result != CUDA_SUCCESS)
    throw driver().error(result, "hipGetDeviceProperties");
  properties.target.back() = '\0';
  const auto target = compile::parse_amd_target(properties.target.data());
  if (!target) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE, "hip:{} has the target \"{}\", which is none of AMD's",
                  handle_, properties.target.data());
  }
  target_ = *target;
  info_.target = target_.processor;
  if (info_.name.empty()) info_.name = "AMD " + info_.target;
}

// HIP allows more than CUDA along y and z, which would only let a program work here alone.
void HipDevice::narrow_limits() {
  constexpr std::array<std::uint32_t, 3> most_block{1024, 1024, 64};
  constexpr std::array<std::uint32_t, 3> most_grid{INT32_MAX, 65535, 65535};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    info_.max_block[axis] = std::min(info_.max_block[axis], most_block[axis]);
    info_.max_grid[axis] = std::min(info_.max_grid[axis], most_grid[axis]);
  }
}

void HipDevice::read_features() {
  for (const gpukit_feature always :
       {GPUKIT_FEATURE_CUDA_SOURCE, GPUKIT_FEATURE_ADDRESSES, GPUKIT_FEATURE_PINNED_MEMORY,
        GPUKIT_FEATURE_PINNED_ARGUMENTS, GPUKIT_FEATURE_REGISTERED_MEMORY, GPUKIT_FEATURE_GLOBALS,
        GPUKIT_FEATURE_STREAM_PRIORITIES, GPUKIT_FEATURE_UNCHECKED_LAUNCH, GPUKIT_FEATURE_OCCUPANCY,
        GPUKIT_FEATURE_CURRENT_CONTEXT, GPUKIT_FEATURE_KERNEL_LIMITS, GPUKIT_FEATURE_NATIVE_HANDLES,
        GPUKIT_FEATURE_NATIVE_ATTRIBUTES,
        // Where the kernel's driver cannot move pages, HIP keeps such memory on the host.
        GPUKIT_FEATURE_MANAGED_MEMORY}) {
    set(always, true);
  }
  set(GPUKIT_FEATURE_COOPERATIVE_LAUNCH, has(attribute_cooperative_launch));
  has_pools_ = has(attribute_memory_pools);
  maps_memory_ = shares_memory_ = has(attribute_virtual_memory);
  reads_pageable_ = has(attribute_pageable_access);
}

Graphs* HipDevice::graphs() const {
  return &hip_graphs();
}

std::shared_ptr<Context> HipDevice::create_context() {
  return create_hip_context(*this);
}

std::shared_ptr<Context> HipDevice::borrow_context(void* native) {
  if (!is_primary(native)) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the native context is not on hip:{} ({})",
                  handle_, info_.name);
  }
  return create_context();
}

bool HipDevice::is_primary(void* native) const {
  return hip::driver().ordinal_of(static_cast<CUcontext>(native)) == handle_;
}

bool HipDevice::is_current() const {
  return current_ordinal() == handle_;
}

}  // namespace gpukit::backend::hip
