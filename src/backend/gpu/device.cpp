#include "backend/gpu/device.hpp"

#include <array>

#include "backend/cuda/image/inspect.hpp"
#include "backend/gpu/sharing.hpp"

namespace gpukit::backend::gpu {
namespace {

std::string uuid_text(const CUuuid& uuid) {
  std::string text;
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += support::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

}  // namespace

std::uint32_t GpuDevice::number(int attribute) const {
  int value = 0;
  driver_.DeviceGetAttribute(&value, static_cast<CUdevice_attribute>(attribute), handle_);
  return static_cast<std::uint32_t>(value);
}

// A driver that is older than an attribute refuses it.
bool GpuDevice::has(int attribute) const {
  int value = 0;
  const CUresult result = driver_.DeviceGetAttribute.result(
      &value, static_cast<CUdevice_attribute>(attribute), handle_);
  if (result != CUDA_ERROR_INVALID_VALUE) driver_.DeviceGetAttribute.check(result);
  return value != 0;
}

void GpuDevice::read_name_and_uuid() {
  std::array<char, 256> name{};
  driver_.DeviceGetName(name.data(), static_cast<int>(name.size() - 1), handle_);
  info_.name = name.data();
  if (driver_.DeviceGetUuid) {
    CUuuid uuid{};
    driver_.DeviceGetUuid(&uuid, handle_);
    info_.uuid = uuid_text(uuid);
  }
}

void GpuDevice::read_limits(const LimitAttributes& attributes) {
  std::size_t total = 0;
  driver_.DeviceTotalMem(&total, handle_);
  info_.memory_bytes = total;
  info_.multiprocessors = number(attributes.multiprocessors);
  info_.warp_size = number(attributes.warp_size);
  info_.max_threads_per_block = number(attributes.max_threads_per_block);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    info_.max_block[axis] = number(attributes.max_block_x + static_cast<int>(axis));
    info_.max_grid[axis] = number(attributes.max_grid_x + static_cast<int>(axis));
  }
  info_.max_shared_bytes = number(attributes.max_shared_bytes);
}

VirtualMemory* GpuDevice::virtual_memory() const {
  return maps_memory_ ? &gpu_virtual_memory() : nullptr;
}

Sharing* GpuDevice::sharing() const {
  return shares_memory_ ? &gpu_sharing() : nullptr;
}

compile::Image GpuDevice::read_image(std::string bytes) const {
  return compile::inspect(std::move(bytes));
}

bool GpuDevice::can_access(const Device& peer) const {
  const auto* other = dynamic_cast<const GpuDevice*>(&peer);
  int possible = 0;
  if (other != nullptr && &other->driver_ == &driver_)
    driver_.DeviceCanAccessPeer(&possible, handle_, other->handle_);
  return possible != 0;
}

std::int64_t GpuDevice::attribute(std::int32_t attribute) const {
  int value = 0;
  const CUresult result = driver_.DeviceGetAttribute.result(
      &value, static_cast<CUdevice_attribute>(attribute), handle_);
  if (result == CUDA_ERROR_INVALID_VALUE) {
    throw support::Error{GPUKIT_ERROR_INVALID_ARGUMENT,
                         support::format("the driver knows no device attribute {}", attribute),
                         result};
  }
  driver_.DeviceGetAttribute.check(result);
  return value;
}

}  // namespace gpukit::backend::gpu
