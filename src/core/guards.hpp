#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "backend/context.hpp"

namespace gpukit::core {

class Context;
class Resource;

// Debug mode's guard bytes around buffers. The device reports no write just outside an allocation.
class Guards {
 public:
  // On each side. It keeps the buffer aligned.
  static constexpr std::uint64_t size = 4096;

  // Poisons the buffer's bytes, which lie `size` into `memory`, and writes the guards.
  void add(Resource& buffer, const backend::Memory& memory, std::uint64_t buffer_size,
           std::string label);
  void remove(const Resource& buffer);

  // Kernels can reach this buffer without it being their argument.
  void watch_always(const Resource& buffer);

  // Throws "overrun", naming `work`, if it damaged a guard, and mends the guard.
  void check(Context& context, std::string_view work, std::span<Resource* const> used);

 private:
  struct Guarded {
    const backend::Memory* memory;
    std::uint64_t size;
    std::string label;
    bool always = false;
  };

  static std::string find_damage(Context& context, const Guarded& buffer);

  std::mutex mutex_;
  std::map<const Resource*, Guarded> buffers_;
};

}  // namespace gpukit::core
