/**
 * @file
 * The shape of a launch: `threads(n)`, or `grid(x, y).block(16, 16).shared(bytes)`.
 */
#ifndef GPUKIT_SHAPE_HPP
#define GPUKIT_SHAPE_HPP

#include <gpukit/launch.h>
#include <gpukit/handle.hpp>
#include <gpukit/types.hpp>

namespace gpukit {

/** A gpukit_launch_config. Each call returns a changed copy. */
class Shape {
 public:
  /** From the C struct. threads() and grid() are the usual ways to begin. */
  constexpr explicit Shape(const gpukit_launch_config& config) noexcept : config_(config) {}

  /** The threads of a block. */
  [[nodiscard]] constexpr Shape block(Count x, Count y = 1, Count z = 1, Where where = {}) const {
    Shape shape = *this;
    set_axes(shape.config_.block, "Shape::block", x, y, z, where);
    return shape;
  }

  /** The blocks of a cluster. */
  [[nodiscard]] constexpr Shape cluster(Count x, Count y = 1, Count z = 1, Where where = {}) const {
    Shape shape = *this;
    set_axes(shape.config_.cluster, "Shape::cluster", x, y, z, where);
    return shape;
  }

  /** The dynamic shared memory of a block. */
  [[nodiscard]] constexpr Shape shared(Count bytes, Where where = {}) const {
    Shape shape = *this;
    shape.config_.shared_bytes = bytes.narrow("Shape::shared", "the size in bytes", where);
    return shape;
  }

  /** As GPUKIT_LAUNCH_COOPERATIVE. */
  [[nodiscard]] constexpr Shape cooperative() const { return with(GPUKIT_LAUNCH_COOPERATIVE); }

  /** As GPUKIT_LAUNCH_DEPENDENT. */
  [[nodiscard]] constexpr Shape dependent() const { return with(GPUKIT_LAUNCH_DEPENDENT); }

  /** More `CUlaunchAttribute`s, which must outlive the shape. */
  [[nodiscard]] constexpr Shape native_attributes(const void* attributes, std::size_t count) const {
    Shape shape = *this;
    shape.config_.native_attributes = attributes;
    shape.config_.native_attribute_count = count;
    return shape;
  }

  /** For C calls. */
  [[nodiscard]] constexpr const gpukit_launch_config& config() const noexcept { return config_; }

 private:
  // C reads an axis of 0 as left out. Here it was given, and is a mistake.
  static constexpr void set_axes(std::uint32_t (&axes)[3], const char* operation, Count x, Count y,
                                 Count z, Where where) {
    axes[0] = x.narrow(operation, "x", where);
    axes[1] = y.narrow(operation, "y", where);
    axes[2] = z.narrow(operation, "z", where);
    if (axes[0] == 0 || axes[1] == 0 || axes[2] == 0) refuse_zero(axes, operation, where);
  }

  [[noreturn]] static void refuse_zero(const std::uint32_t* axes, const char* operation,
                                       Where where) {
    const std::string axis = axes[0] == 0 ? "x" : axes[1] == 0 ? "y" : "z";
    detail::refuse(operation, axis + " is 0, but must be at least 1", where);
  }

  [[nodiscard]] constexpr Shape with(std::uint32_t flag) const {
    Shape shape = *this;
    shape.config_.flags |= flag;
    return shape;
  }

  gpukit_launch_config config_;
};

/** At least `count` threads along x. gpukit chooses the block, unless Shape::block() does. */
[[nodiscard]] constexpr Shape threads(Count count, Where where = {}) {
  auto config = detail::sized<gpukit_launch_config>();
  config.threads = count.at_most(UINT64_MAX, "threads", "the thread count", where);
  return Shape(config);
}

/** A grid of blocks, whose size Shape::block() gives. If any axis is 0, nothing is launched. */
[[nodiscard]] constexpr Shape grid(Count x, Count y = 1, Count z = 1, Where where = {}) {
  auto config = detail::sized<gpukit_launch_config>();
  config.grid[0] = x.narrow("grid", "x", where);
  config.grid[1] = y.narrow("grid", "y", where);
  config.grid[2] = z.narrow("grid", "z", where);
  if (config.grid[1] == 0 || config.grid[2] == 0) config.grid[0] = 0;
  return Shape(config);
}

}  // namespace gpukit

#endif
