// A backend's loaded code.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/context.hpp"
#include "image/image.hpp"
#include "support/basics.hpp"

namespace gpukit::backend {

struct FunctionInfo {
  std::vector<compile::Parameter> parameters;  // all of them, however little is known of each
  std::uint32_t max_threads_per_block = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t max_dynamic_shared_bytes = 0;
  std::uint32_t registers = 0;
  std::array<std::uint32_t, 3> required_block{};    // all zero if any will do, or it is not known
  std::array<std::uint32_t, 3> required_cluster{};  // likewise
  compile::GridUnit grid_unit = compile::GridUnit::unknown;
};

struct Shape {
  std::uint32_t block_threads = 0;
  std::uint32_t blocks = 0;
};

// Destroyed before its module, after its last launch has run.
class Function : support::Immovable {
 public:
  virtual ~Function() = default;

  [[nodiscard]] virtual const FunctionInfo& info() const = 0;
  virtual Shape suggest_shape(std::uint32_t shared_bytes) = 0;

  virtual std::uint32_t occupancy(std::uint32_t block_threads, std::uint32_t shared_bytes);
  // The largest cooperative grid; 0, by default, if the occupancy decides it.
  virtual std::uint64_t cooperative_blocks(std::uint32_t block_threads);
  virtual std::int64_t attribute(std::int32_t attribute);
  virtual void set_attribute(std::int32_t attribute, std::int64_t value);
  [[nodiscard]] virtual void* native() const;

  // Where an argument lies in the block that a launch passes.
  struct Slot {
    std::uint32_t offset;
    std::uint32_t size;
  };

  const std::uint64_t id = support::unique_id();
  std::vector<Slot> slots;           // the core sets them, unless the backend has
  std::uint32_t argument_bytes = 0;  // where the last one ends
  std::string name;                  // for messages; the core sets it
};

class Module : support::Immovable {
 public:
  virtual ~Module() = default;

  [[nodiscard]] virtual std::span<const compile::Kernel> kernels() const = 0;
  // Called at most once for each index into kernels(), unless it throws.
  virtual std::unique_ptr<Function> function(std::size_t index) = 0;

  // Memory that the module owns, by its symbol; null if there is none.
  virtual std::unique_ptr<Memory> global(const std::string& symbol);
  [[nodiscard]] virtual void* native() const;

  bool release_blocks = true;  // whether the destructor can wait for unrelated work
};

}  // namespace gpukit::backend
