#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "backend/device.hpp"
#include "support/basics.hpp"

namespace gpukit::compile {
class Compiler;
}

namespace gpukit::core {

// Lives as long as the process.
class Device : support::Immovable {
 public:
  Device(backend::Platform& platform, backend::Device& native, std::uint32_t index);

  [[nodiscard]] backend::Device& native() const { return native_; }
  [[nodiscard]] const backend::DeviceInfo& info() const { return info_; }
  [[nodiscard]] gpukit_backend backend() const { return backend_; }
  [[nodiscard]] std::uint32_t index() const { return index_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  // For messages: "cuda:0 (NVIDIA H100)".
  [[nodiscard]] std::string label() const;

  [[nodiscard]] bool supports(gpukit_feature feature) const;
  // These throw "unsupported" if the device lacks it.
  void require(gpukit_feature feature) const;
  [[nodiscard]] auto& graphs() const { return *with(GPUKIT_FEATURE_GRAPHS).graphs(); }
  [[nodiscard]] auto& virtual_memory() const {
    return *with(GPUKIT_FEATURE_GROWABLE_MEMORY).virtual_memory();
  }
  [[nodiscard]] auto& sharing() const { return *with(GPUKIT_FEATURE_SHARING).sharing(); }
  [[nodiscard]] auto& textures() const { return *with(GPUKIT_FEATURE_TEXTURES).textures(); }
  [[nodiscard]] auto& tensor_maps() const {
    return *with(GPUKIT_FEATURE_TENSOR_MAPS).tensor_maps();
  }
  [[nodiscard]] auto& collectives() const {
    return *with(GPUKIT_FEATURE_COLLECTIVES).collectives();
  }

 private:
  [[nodiscard]] backend::Device& with(gpukit_feature feature) const {
    require(feature);
    return native_;
  }

  backend::Device& native_;
  const backend::DeviceInfo& info_;
  gpukit_backend backend_;
  std::uint32_t index_;
  std::string id_;
};

// Starts the platform's driver the first time. Throws why there is no device.
std::span<Device* const> devices_of(backend::Platform& platform);

// The devices of one backend, or of all; none where there is no driver.
std::vector<Device*> list_devices(gpukit_backend backend);

// The same card as an earlier platform sees it, else the device itself.
Device& preferred_device(Device& device);

// The device of the thread's current context, else the first that could have one.
Device& current_device();

struct Choice {
  Device* device;
  std::string reason;
};

// As gpukit_device_find describes it.
Choice find_device(const char* query);

compile::Compiler& compiler_for(std::string_view target);

}  // namespace gpukit::core
