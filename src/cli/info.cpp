// The commands that report: info and cache.
#include <gpukit/gpukit.hpp>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <vector>

#include "../support/json.hpp"
#include "commands.hpp"

namespace cli {
namespace {

using gpukit::support::json_string;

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
  for (const char* backend : {"cuda", "cpu", "opencl"}) {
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

// A JSON object on one line.
class Object {
 public:
  Object& text(const char* key, std::string_view value) { return add(key, json_string(value)); }
  Object& number(const char* key, std::uint64_t value) { return add(key, std::to_string(value)); }
  Object& flag(const char* key, gpukit_bool value) {
    return add(key, value != 0 ? "true" : "false");
  }
  [[nodiscard]] std::string done() const { return '{' + members_ + '}'; }

 private:
  Object& add(const char* key, const std::string& value) {
    members_ += (members_.empty() ? "" : ", ") + json_string(key) + ": " + value;
    return *this;
  }

  std::string members_;
};

std::string to_json(const gpukit_device_info& device) {
  Object object;
  object.text("id", device.id).text("name", device.name).text("vendor", device.vendor);
  object.text("uuid", device.uuid).text("pci_address", device.pci_address);
  object.text("driver_version", device.driver_version).text("target", device.target);
  object.number("memory_bytes", device.memory_bytes);
  object.number("multiprocessors", device.multiprocessors);
  object.number("compute_major", device.compute_major);
  return object.number("compute_minor", device.compute_minor).done();
}

std::string to_json(const Missing& missing) {
  return Object{}.text("backend", missing.backend).text("problem", missing.problem).done();
}

std::string to_json(const gpukit_dependency_info& library) {
  Object object;
  object.text("name", library.name).flag("available", library.available);
  object.text("version", library.version).text("path", library.path);
  return object.text("problem", library.problem).done();
}

std::string to_json(const gpukit_cache_info& cache) {
  Object object;
  object.flag("usable", cache.usable).text("folder", cache.folder).text("problem", cache.problem);
  object.number("entries", cache.entry_count).number("bytes", cache.bytes);
  return object.number("max_bytes", cache.max_bytes).done();
}

template <class Item>
std::string to_json(const std::vector<Item>& items) {
  std::string list;
  for (const Item& item : items) list += (list.empty() ? "\n    " : ",\n    ") + to_json(item);
  return '[' + list + (list.empty() ? "]" : "\n  ]");
}

void print_json(const Report& report) {
  std::cout << "{\n  \"version\": " << json_string(gpukit_version_string())
            << ",\n  \"devices\": " << to_json(report.devices)
            << ",\n  \"missing_backends\": " << to_json(report.missing)
            << ",\n  \"libraries\": " << to_json(report.libraries)
            << ",\n  \"cache\": " << to_json(report.cache) << "\n}\n";
}

// Whether the one word that a command takes is there.
bool has_word(Words words, const std::string& command, const std::string& word) {
  if (words.empty()) return false;
  if (words.size() == 1 && words.front() == word) return true;
  throw UsageError(command + " takes only \"" + word + "\", not \"" + words.back() + '"');
}

}  // namespace

void info(Words words) {
  const bool json = has_word(words, "info", "--json");
  (json ? print_json : print_text)(gather());
}

void cache(Words words) {
  if (has_word(words, "cache", "clear")) gpukit::clear_cache();
  std::cout << cache_text(gpukit::cache_info()) << '\n';
}

}  // namespace cli
