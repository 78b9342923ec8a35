// Platforms and their devices. With context.hpp, queue.hpp and module.hpp, this is all that the
// core knows of a backend.
//
// The core checks arguments, ranges, features and lifetimes first, and passes on no empty work.
// Any method can be called on any thread, and reports failure with a support::Error. A method that
// is not pure belongs to a feature, and answers "unsupported" by default.
#pragma once

#include <gpukit/device.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "image/image.hpp"
#include "support/basics.hpp"

namespace gpukit::compile {
class Compiler;
}

namespace gpukit::backend {

class Collectives;
class Context;
class Counters;
class Graphs;
class Sharing;
class TensorMaps;
class Textures;
class VirtualMemory;

using Extent = std::array<std::uint32_t, 3>;

// As gpukit_device_info documents them.
struct DeviceInfo {
  std::string name;
  std::string vendor;
  std::string uuid;  // lower case
  std::string pci_address;
  std::string driver_version;
  std::string target;
  std::uint64_t memory_bytes = 0;
  std::uint32_t multiprocessors = 0;
  std::uint32_t compute_major = 0;
  std::uint32_t compute_minor = 0;
  std::uint32_t warp_size = 0;
  std::uint32_t max_threads_per_block = 0;
  Extent max_block{};
  Extent max_grid{};
  std::uint32_t max_shared_bytes = 0;
  bool fault_needs_restart = false;  // otherwise a fault ends only its context
};

// Lives as long as the process.
class Device : support::Immovable {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  // Not asked about the features that have an interface of their own, below.
  [[nodiscard]] virtual bool supports(gpukit_feature feature) const = 0;

  // Null, by default, if the device lacks the feature.
  [[nodiscard]] virtual Graphs* graphs() const;
  [[nodiscard]] virtual Counters* counters() const;
  [[nodiscard]] virtual VirtualMemory* virtual_memory() const;
  [[nodiscard]] virtual Sharing* sharing() const;
  [[nodiscard]] virtual Textures* textures() const;
  [[nodiscard]] virtual TensorMaps* tensor_maps() const;
  [[nodiscard]] virtual Collectives* collectives() const;

  // The context that is shared with other libraries. The core opens one at a time, but an earlier
  // one may still be closing.
  virtual std::shared_ptr<Context> open_primary();
  virtual std::shared_ptr<Context> create_context() = 0;
  virtual std::shared_ptr<Context> create_checking_context(bool same_value);
  virtual std::shared_ptr<Context> borrow_context(void* native);
  [[nodiscard]] virtual bool is_primary(void* native) const;

  // Checks bytes that came from the user, and says what they hold.
  [[nodiscard]] virtual compile::Image read_image(std::string bytes) const = 0;

  [[nodiscard]] virtual bool can_access(const Device& peer) const;
  [[nodiscard]] virtual std::int64_t attribute(std::int32_t attribute) const;
  [[nodiscard]] virtual std::uint64_t native() const;
  [[nodiscard]] virtual void* driver_function(const std::string& name, std::uint32_t version) const;
  // Whether the thread's current context is on this device.
  [[nodiscard]] virtual bool is_current() const;
};

// A library or tool that is opened on first use.
struct Dependency {
  struct Found {
    std::string version;
    std::string path;
  };

  const char* name;
  std::function<Found()> open;  // throws why it is unavailable, and what to do
};

// Lives as long as the process. Only devices() and Dependency::open start a driver.
class Platform : support::Immovable {
 public:
  virtual ~Platform() = default;

  [[nodiscard]] virtual gpukit_backend id() const = 0;
  [[nodiscard]] virtual std::string_view name() const = 0;  // "cuda"

  // Never empty: it throws why there is none ("unavailable" or "not found"). Called once.
  virtual std::vector<Device*> devices() = 0;

  // Null if the target is another platform's.
  virtual compile::Compiler* compiler(std::string_view target) = 0;

  virtual std::vector<Dependency> dependencies() = 0;
};

// In the order of their ids, which is that of every list that programs see.
std::span<Platform* const> platforms();
// For a card that several of them drive.
std::span<Platform* const> platforms_by_preference();

[[noreturn]] void unsupported(std::string_view what);

}  // namespace gpukit::backend
