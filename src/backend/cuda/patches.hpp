// Patches a graph's launches from the device. One launch carries the new arguments of hundreds of
// nodes, where the driver's own patch costs the host and the device half a microsecond for each.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "backend/cuda/context.hpp"
#include "backend/queue.hpp"

namespace gpukit::backend::cuda {

class Patches {
 public:
  // A patch kernel takes a count, and bytes: that many of these, and then the arguments.
  struct Entry {
    CUgraphDeviceNode node;
    std::uint32_t grid_x;  // 0 if the grid stays
    std::uint16_t grid_y;
    std::uint16_t grid_z;
    std::uint32_t start;  // of its arguments
    std::uint32_t size;
  };

  // A launch costs more the more bytes it takes, so there is a kernel for each of these.
  static constexpr std::array<std::size_t, 5> capacities{1024, 4000, 8192, 16384, 32000};
  // One thread copies a node's arguments.
  static constexpr std::size_t most_argument_bytes = 512;

  using Kernels = std::array<CUfunction, capacities.size()>;
  // Blocks as a module's load does, the first time.
  static Kernels load(CudaContext& context);

  explicit Patches(const Kernels& kernels) : kernels_(kernels), bytes_(capacities.back()) {}

  // Both can queue a kernel. A null `grid` stays as it is.
  void add(CUstream stream, CUgraphDeviceNode node, std::span<const std::byte> arguments,
           const Extent* grid);
  // A few patches are applied by the graph's own first node, which saves a launch. This gives that
  // node's launch, until the next call, and queues the patches that are too many for it.
  CUDA_KERNEL_NODE_PARAMS finish(CUstream stream);
  // Of the patches in that launch.
  [[nodiscard]] unsigned count() const { return count_; }

 private:
  static constexpr std::size_t in_graph = 1;  // of the capacities

  [[nodiscard]] std::size_t size() const { return entries_.size() * sizeof(Entry) + used_; }
  void pack();
  void send(CUstream stream);

  Kernels kernels_;
  std::vector<Entry> entries_;
  std::vector<std::byte> bytes_;  // the arguments, until they are packed
  std::size_t used_ = 0;
  unsigned count_ = 0;  // of those packed
  std::array<void*, 2> values_{};
};

}  // namespace gpukit::backend::cuda
