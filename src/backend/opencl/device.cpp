#include "backend/opencl/device.hpp"

#include <algorithm>

#include "backend/opencl/context.hpp"
#include "backend/opencl/program.hpp"

namespace gpukit::backend::opencl {
namespace {

// Of extensions, which older headers lack.
constexpr cl_device_info uuid_khr = 0x106A;
constexpr cl_device_info pci_bus_info_khr = 0x410F;
constexpr cl_device_info warp_size_nv = 0x4003;
constexpr cl_device_info pci_bus_nv = 0x4008;
constexpr cl_device_info pci_slot_nv = 0x4009;
constexpr cl_device_info pci_domain_nv = 0x400A;
constexpr cl_device_info wavefront_width_amd = 0x4043;

// OpenCL states no limit. With CUDA's, a launch that works here works there.
constexpr Extent largest_grid{INT32_MAX, 65535, 65535};

bool has_extension(const ClDevice& device, const std::string& name) {
  return (device.text(CL_DEVICE_EXTENSIONS) + ' ').find(name + ' ') != std::string::npos;
}

std::string uuid_of(const ClDevice& device) {
  using Uuid = std::array<unsigned char, 16>;
  const Uuid bytes =
      has_extension(device, "cl_khr_device_uuid") ? device.get<Uuid>(uuid_khr) : Uuid{};
  if (bytes == Uuid{}) return "";
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += support::format("{:02x}", bytes[i]);
  }
  return text;
}

std::string pci_address_of(const ClDevice& device) {
  using Address = std::array<cl_uint, 4>;  // domain, bus, device, function
  Address at{};
  if (has_extension(device, "cl_khr_pci_bus_info")) {
    at = device.get<Address>(pci_bus_info_khr);
  } else if (has_extension(device, "cl_nv_device_attribute_query")) {
    const auto slot = device.get<cl_uint>(pci_slot_nv);
    at = {device.get<cl_uint>(pci_domain_nv), device.get<cl_uint>(pci_bus_nv), slot >> 3, slot & 7};
  }
  if (at == Address{}) return "";
  return support::format("{:04x}:{:02x}:{:02x}.{:x}", at[0], at[1], at[2], at[3]);
}

std::uint32_t warp_size_of(const ClDevice& device) {
  cl_uint size = 1;
  if (has_extension(device, "cl_nv_device_attribute_query")) {
    size = device.get<cl_uint>(warp_size_nv);
  } else if (has_extension(device, "cl_amd_device_attribute_query")) {
    size = device.get<cl_uint>(wavefront_width_amd);
  }
  return std::max(size, 1U);
}

std::uint32_t clamped(std::uint64_t value) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(value, INT32_MAX));
}

}  // namespace

ClDevice::ClDevice(cl_platform_id platform, cl_device_id device, std::size_t index)
    : id(device), platform_(platform) {
  info_.name = text(CL_DEVICE_NAME);
  info_.vendor = text(CL_DEVICE_VENDOR);
  info_.uuid = uuid_of(*this);
  info_.pci_address = pci_address_of(*this);
  info_.driver_version = text(CL_DRIVER_VERSION);
  info_.target = support::format("opencl:{}", index);
  info_.memory_bytes = get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  info_.multiprocessors = get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  info_.warp_size = warp_size_of(*this);
  info_.max_threads_per_block = clamped(get<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE));
  auto axes = query_list<std::size_t>(cl().GetDeviceInfo, id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  axes.resize(3, 1);
  std::ranges::transform(axes, info_.max_block.begin(), clamped);
  info_.max_grid = largest_grid;
  info_.max_shared_bytes = clamped(get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE));
  alignment = std::max(get<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U);
  identity =
      support::format("{}; {}; {}; {}", info_.name, text(CL_DEVICE_VERSION), info_.driver_version,
                      query_text(cl().GetPlatformInfo, platform, CL_PLATFORM_VERSION));
}

std::string ClDevice::text(cl_device_info what) const {
  return query_text(cl().GetDeviceInfo, id, what);
}

bool ClDevice::supports(gpukit_feature feature) const {
  switch (feature) {
    case GPUKIT_FEATURE_OPENCL_SOURCE: return get<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) != 0;
    case GPUKIT_FEATURE_PINNED_MEMORY:
    case GPUKIT_FEATURE_NATIVE_HANDLES:
    case GPUKIT_FEATURE_NATIVE_ATTRIBUTES: return true;
    default: return false;
  }
}

SharedSession ClDevice::open_session() {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform_), 0};
  ContextRef context{create("create an OpenCL context", cl().CreateContext, properties.data(), 1U,
                            &id, nullptr, nullptr)};
  auto session = std::make_shared<const Session>(Session{*this, std::move(context)});
  const std::scoped_lock lock{mutex_};
  if (latest_.expired()) latest_ = session;
  return session;
}

SharedSession ClDevice::any_session() {
  std::unique_lock lock{mutex_};
  if (auto session = latest_.lock()) return session;
  lock.unlock();
  return open_session();
}

std::shared_ptr<Context> ClDevice::create_context() {
  return make_context(open_session());
}

std::shared_ptr<Context> ClDevice::borrow_context(void* native) {
  auto* const context = static_cast<cl_context>(native);
  const auto devices = query_list<cl_device_id>(cl().GetContextInfo, context, CL_CONTEXT_DEVICES);
  if (std::ranges::count(devices, id) == 0) {
    support::fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} is not a cl_context that has the device {}",
                  native, info_.target);
  }
  return make_context(std::make_shared<const Session>(Session{*this, ContextRef::retain(context)}));
}

compile::Image ClDevice::read_image(std::string bytes) const {
  compile::Image image = unpack(bytes);
  image.bytes = std::move(bytes);
  if (image.target.empty()) image.target = info_.target;
  return image;
}

std::int64_t ClDevice::attribute(std::int32_t attribute) const {
  return query_number("cl_device_info", attribute, cl().GetDeviceInfo, id);
}

std::uint64_t ClDevice::native() const {
  return reinterpret_cast<std::uintptr_t>(id);
}

}  // namespace gpukit::backend::opencl
