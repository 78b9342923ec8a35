#include "core/device/device.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "support/error.hpp"
#include "support/process.hpp"

namespace gpukit::core {
namespace {

using support::fail;

// Indexed by gpukit_feature.
constexpr std::array feature_names{
    "",
    "CUDA source",
    "PTX, cubins and fatbins",
    "OpenCL source",
    "device addresses",
    "pinned memory",
    "managed memory",
    "registered memory",
    "global variables",
    "stream priorities",
    "cooperative launch",
    "cluster launch",
    "programmatic dependent launch",
    "unchecked launch",
    "occupancy queries",
    "graphs",
    "hardware counters",
    "a current context",
    "the stack, heap and printf limits",
    "native handles",
    "native attributes",
    "pinned buffers as kernel arguments",
    "checking",
    "growable memory",
    "sharing between processes",
    "textures",
    "tensor maps",
    "confined streams",
    "driver functions",
    "collectives",
};

struct Listing {
  std::mutex mutex;
  std::vector<Device*> devices;
  std::optional<support::Error> why_none;
};

struct Listings {
  std::vector<Listing> of_platform{backend::platforms().size()};
};

void list(backend::Platform& platform, Listing& listing) {
  support::forbid_fork();
  try {
    for (backend::Device* native : platform.devices()) {
      const auto index = static_cast<std::uint32_t>(listing.devices.size());
      listing.devices.push_back(new Device{platform, *native, index});
    }
  } catch (const support::Error& error) {
    listing.why_none = error;
  }
}

std::span<Device* const> devices_if_any(backend::Platform& platform) {
  try {
    return devices_of(platform);
  } catch (const support::Error&) {
    return {};
  }
}

bool same_card(const backend::DeviceInfo& a, const backend::DeviceInfo& b) {
  // Partitions of one card share its address, so a UUID has the last word.
  if (!a.uuid.empty() && !b.uuid.empty()) return a.uuid == b.uuid;
  return !a.pci_address.empty() && a.pci_address == b.pci_address;
}

}  // namespace

Device::Device(backend::Platform& platform, backend::Device& native, std::uint32_t index)
    : native_(native),
      info_(native.info()),
      backend_(platform.id()),
      index_(index),
      id_(support::format("{}:{}", platform.name(), index)) {}

std::string Device::label() const {
  return support::format("{} ({})", id_, info_.name);
}

bool Device::supports(gpukit_feature feature) const {
  switch (feature) {
    case GPUKIT_FEATURE_GRAPHS: return native_.graphs() != nullptr;
    case GPUKIT_FEATURE_COUNTERS: return native_.counters() != nullptr;
    case GPUKIT_FEATURE_GROWABLE_MEMORY: return native_.virtual_memory() != nullptr;
    case GPUKIT_FEATURE_SHARING: return native_.sharing() != nullptr;
    case GPUKIT_FEATURE_TEXTURES: return native_.textures() != nullptr;
    case GPUKIT_FEATURE_TENSOR_MAPS: return native_.tensor_maps() != nullptr;
    case GPUKIT_FEATURE_COLLECTIVES: return native_.collectives() != nullptr;
    default: return native_.supports(feature);
  }
}

void Device::require(gpukit_feature feature) const {
  if (!supports(feature)) {
    fail(GPUKIT_ERROR_UNSUPPORTED, "{} does not support {}", label(), feature_names.at(feature));
  }
}

std::span<Device* const> devices_of(backend::Platform& platform) {
  const auto all = backend::platforms();
  const auto position = static_cast<std::size_t>(std::ranges::find(all, &platform) - all.begin());
  Listing& listing = support::immortal<Listings>().of_platform.at(position);
  const std::scoped_lock lock{listing.mutex};
  if (listing.devices.empty() && !listing.why_none) list(platform, listing);
  if (listing.why_none) throw support::Error{*listing.why_none};
  return listing.devices;
}

std::vector<Device*> list_devices(gpukit_backend backend) {
  std::vector<Device*> found;
  bool known = false;
  for (backend::Platform* platform : backend::platforms()) {
    if (backend != GPUKIT_BACKEND_ALL && backend != platform->id()) continue;
    known = true;
    const auto devices = devices_if_any(*platform);
    found.insert(found.end(), devices.begin(), devices.end());
  }
  if (!known) fail(GPUKIT_ERROR_NOT_FOUND, "this version of gpukit has no backend {}", backend);
  return found;
}

Device& preferred_device(Device& device) {
  // No driver need start for a device that is no card.
  if (device.info().uuid.empty() && device.info().pci_address.empty()) return device;
  for (backend::Platform* platform : backend::platforms_by_preference()) {
    if (platform->id() == device.backend()) break;
    for (Device* other : devices_if_any(*platform)) {
      if (same_card(other->info(), device.info())) return *other;
    }
  }
  return device;
}

Device& current_device() {
  std::vector<Device*> devices = list_devices(GPUKIT_BACKEND_CUDA);
  if (devices.empty()) devices = list_devices(GPUKIT_BACKEND_HIP);
  if (devices.empty()) devices_of(*backend::platforms().front());  // throws why
  const auto current =
      std::ranges::find_if(devices, [](Device* device) { return device->native().is_current(); });
  return current != devices.end() ? **current : *devices.front();
}

compile::Compiler& compiler_for(std::string_view target) {
  for (backend::Platform* platform : backend::platforms()) {
    if (compile::Compiler* compiler = platform->compiler(target)) return *compiler;
  }
  fail(
      GPUKIT_ERROR_INVALID_ARGUMENT,
      R"(unknown target "{}"; give an architecture such as "sm_90" or "gfx942", or a device's target)",
      target);
}

}  // namespace gpukit::core
