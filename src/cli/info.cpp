// The commands that report: info and cache.
#include <algorithm>
#include <gpukit/gpukit.hpp>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "commands.hpp"

namespace cli {
namespace {

using Json = nlohmann::ordered_json;

struct Missing {
  std::string backend;
  std::string problem;
};

struct Report {
  std::vector<gpukit_device_info> devices;
  std::vector<Missing> missing;
  std::vector<gpukit_dependency_info> libraries;
  gpukit_cache_info cache = gpukit::cache_info();
};

template <class Info>
Info blank() {
  Info info{};
  info.struct_size = sizeof info;
  return info;
}

Report gather() {
  Report report;
  std::uint32_t count = 0;
  gpukit_device device = nullptr;
  gpukit::check(gpukit_device_count(GPUKIT_BACKEND_ALL, &count), "counting devices");
  for (std::uint32_t i = 0; i < count; ++i) {
    auto& info = report.devices.emplace_back(blank<gpukit_device_info>());
    gpukit::check(gpukit_device_get(GPUKIT_BACKEND_ALL, i, &device), "listing devices");
    gpukit::check(gpukit_device_get_info(device, &info), "describing a device");
  }
  for (const char* backend : {"cuda", "cpu", "opencl", "hip"}) {
    const gpukit_status status = gpukit_device_find(backend, &device);
    if (status != GPUKIT_OK) report.missing.push_back({backend, gpukit_last_error_message()});
  }
  gpukit::check(gpukit_dependency_count(&count), "counting libraries");
  for (std::uint32_t i = 0; i < count; ++i) {
    auto& info = report.libraries.emplace_back(blank<gpukit_dependency_info>());
    gpukit::check(gpukit_dependency_get_info(i, &info), "describing a library");
  }
  return report;
}

std::string size_text(std::uint64_t bytes) {
  const bool large = bytes >= 1U << 30U;
  std::ostringstream text;
  text << std::fixed << std::setprecision(1)
       << static_cast<double>(bytes) / (large ? 1U << 30U : 1U << 20U) << (large ? " GiB" : " MiB");
  return text.str();
}

std::string cache_text(const gpukit_cache_info& cache) {
  if (cache.usable == 0) return std::string{"not used: "} + cache.problem;
  return cache.folder + (": " + std::to_string(cache.entry_count)) +
         (cache.entry_count == 1 ? " entry, " : " entries, ") + size_text(cache.bytes) + " of " +
         size_text(cache.max_bytes);
}

std::ostream& row(std::string_view label) {
  return std::cout << "  " << std::left << std::setw(13) << label;
}

void print_text(const Report& report) {
  std::cout << "gpukit " << gpukit_version_string() << "\n\nDevices\n";
  for (const auto& device : report.devices) {
    row(device.id) << device.name << ", " << size_text(device.memory_bytes) << ", "
                   << device.multiprocessors << " multiprocessors, target " << device.target
                   << '\n';
  }
  for (const auto& [backend, problem] : report.missing) row(backend) << problem << '\n';
  std::cout << "\nLibraries\n";
  for (const auto& library : report.libraries) {
    if (library.available != 0) {
      row(library.name) << library.version << "  " << library.path << '\n';
    } else {
      row(library.name) << "missing: " << library.problem << '\n';
    }
  }
  std::cout << "\nCache\n  " << cache_text(report.cache) << '\n';
}

Json to_json(const gpukit_device_info& device) {
  return {{"id", device.id},
          {"name", device.name},
          {"vendor", device.vendor},
          {"uuid", device.uuid},
          {"pci_address", device.pci_address},
          {"driver_version", device.driver_version},
          {"target", device.target},
          {"memory_bytes", device.memory_bytes},
          {"multiprocessors", device.multiprocessors},
          {"compute_major", device.compute_major},
          {"compute_minor", device.compute_minor}};
}

Json to_json(const Missing& missing) {
  return {{"backend", missing.backend}, {"problem", missing.problem}};
}

Json to_json(const gpukit_dependency_info& library) {
  return {{"name", library.name},
          {"available", library.available != 0},
          {"version", library.version},
          {"path", library.path},
          {"problem", library.problem}};
}

Json to_json(const gpukit_cache_info& cache) {
  return {{"usable", cache.usable != 0},  {"folder", cache.folder}, {"problem", cache.problem},
          {"entries", cache.entry_count}, {"bytes", cache.bytes},   {"max_bytes", cache.max_bytes}};
}

template <class Item>
Json to_json(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(to_json(item));
  return list;
}

// Each record stays on one line, where scripts can grep for it.
std::string lay_out(const Json& value, const std::string& indent = "\n") {
  if (!value.is_structured() || value.empty()) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  const bool is_record = std::ranges::none_of(value, &Json::is_structured);
  const std::string inner = is_record ? "" : indent + "  ";
  std::string text;
  for (const auto& item : value.items()) {
    if (!text.empty()) text += is_record ? ", " : ",";
    text += inner + (value.is_object() ? lay_out(item.key()) + ": " : "") +
            lay_out(item.value(), inner);
  }
  if (!is_record) text += indent;
  return value.is_object() ? '{' + text + '}' : '[' + text + ']';
}

void print_json(const Report& report) {
  std::cout << lay_out({{"version", gpukit_version_string()},
                        {"devices", to_json(report.devices)},
                        {"missing_backends", to_json(report.missing)},
                        {"libraries", to_json(report.libraries)},
                        {"cache", to_json(report.cache)}})
            << '\n';
}

}  // namespace

void info(Words words) {
  bool json = false;
  const Option option{"--json", false, [&](auto&) { json = true; }};
  if (const auto rest = parse_options("info", words, {&option, 1}); !rest.empty()) {
    throw UsageError("info takes only \"--json\", not \"" + rest.back() + '"');
  }
  (json ? print_json : print_text)(gather());
}

void cache(Words words) {
  if (words.size() > 1 || (words.size() == 1 && words.front() != "clear")) {
    throw UsageError("cache takes only \"clear\", not \"" + words.back() + '"');
  }
  if (!words.empty()) gpukit::clear_cache();
  std::cout << cache_text(gpukit::cache_info()) << '\n';
}

}  // namespace cli
