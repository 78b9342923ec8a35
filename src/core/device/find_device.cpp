// From what a user types to one device.
#include <cctype>
#include <optional>
#include <vector>

#include "core/device/device.hpp"
#include "core/device/device_names.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

namespace gpukit::core {
namespace {

using support::Error;
using support::fail;
using support::format;

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string describe(std::span<Device* const> devices) {
  std::vector<std::string> labels;
  for (const Device* device : devices) {
    const std::string& address = device->info().pci_address;
    labels.push_back(device->label() + (address.empty() ? "" : " at " + address));
  }
  return support::join(labels);
}

Device* find_by_index(std::string_view query) {
  const auto colon = query.find(':');
  for (backend::Platform* platform : backend::platforms()) {
    if (query.substr(0, colon) != platform->name()) continue;
    const auto index =
        colon == std::string_view::npos ? 0 : parse_number(query.substr(colon + 1), 10);
    if (!index) return nullptr;
    const auto devices = devices_of(*platform);
    if (*index < devices.size()) return devices[*index];
    fail(GPUKIT_ERROR_NOT_FOUND, "no device \"{}\"; there is: {}", query, describe(devices));
  }
  return nullptr;
}

// The first platform with a match wins, so that the later ones are not even loaded.
template <class Predicate>
Device& find_unique(std::string_view query, Predicate matches) {
  std::vector<Device*> seen;
  for (const backend::Platform* platform : backend::platforms_by_preference()) {
    std::vector<Device*> found;
    for (Device* device : list_devices(platform->id())) {
      seen.push_back(device);
      if (matches(device->info())) found.push_back(device);
    }
    if (found.size() == 1) return *found.front();
    if (found.size() > 1) {
      fail(GPUKIT_ERROR_INVALID_ARGUMENT,
           "device \"{}\" is ambiguous: it matches {}; give the full PCI address or UUID", query,
           describe(found));
    }
  }
  fail(GPUKIT_ERROR_NOT_FOUND, "no device \"{}\"; there is: {}", query, describe(seen));
}

Device& find_named(std::string_view query) {
  const std::string lower = lower_case(query);
  if (Device* device = find_by_index(lower)) return *device;
  if (const auto address = parse_pci_address(lower)) {
    return find_unique(query,
                       [&](const auto& info) { return info.pci_address.ends_with(*address); });
  }
  if (const auto uuid = parse_uuid(lower)) {
    return find_unique(query, [&](const auto& info) { return info.uuid.starts_with(*uuid); });
  }
  fail(GPUKIT_ERROR_INVALID_ARGUMENT,
       "\"{}\" names no device; give auto, cuda, cuda:1, hip, cpu, opencl:0, a UUID or a PCI "
       "address",
       query);
}

Choice first_gpu(bool or_cpu) {
  try {
    return {&find_named("cuda"), "it is the first CUDA GPU"};
  } catch (const Error& error) {
    if (const auto others = list_devices(GPUKIT_BACKEND_HIP); !others.empty())
      return {others.front(), "it is the first HIP GPU, and there is no CUDA GPU"};
    if (!or_cpu) throw;
    return {&find_named("cpu"), format("there is no HIP GPU, and no CUDA GPU: {}", error.what())};
  }
}

Choice from_environment(const std::string& value) {
  if (lower_case(value) == "auto") return first_gpu(true);
  try {
    return {&find_named(value), format("GPUKIT_DEVICE is {}", value)};
  } catch (const Error& error) {
    throw Error{error.status(), format("GPUKIT_DEVICE is \"{}\": {}", value, error.what()),
                error.native_code()};
  }
}

}  // namespace

Choice find_device(const char* query) {
  if (query != nullptr && lower_case(query) != "auto") {
    return {&find_named(query), "it was asked for by name"};
  }
  const auto value = support::environment("GPUKIT_DEVICE");
  if (value && !value->empty()) return from_environment(*value);
  return first_gpu(query != nullptr);
}

}  // namespace gpukit::core
