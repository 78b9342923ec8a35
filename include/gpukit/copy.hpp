/**
 * @file
 * Pitched 2D and 3D copies. Everything counts elements.
 */
#ifndef GPUKIT_COPY_HPP
#define GPUKIT_COPY_HPP

#include <gpukit/copy.h>
#include <gpukit/buffer.hpp>

namespace gpukit {

/** The box that a pitched copy moves. */
struct Extent {
  Count width = 0;   ///< Elements in a row.
  Count height = 1;  ///< Rows in a slice.
  Count depth = 1;   ///< Slices.
};

/** Where the box lies in a buffer or a host range. A pitch of 0 means that there are no gaps. */
struct Layout {
  Count row_pitch = 0;    ///< From one row to the next.
  Count slice_pitch = 0;  ///< From one slice to the next.
  Count offset = 0;       ///< Of the box's first element.
};

/** One side of a pitched copy, made by pitched(). It does not own the memory. */
template <class T>
struct Pitched {
  gpukit_buffer buffer;  ///< Null for a host range.
  Span<T> host;          ///< Empty for a buffer.
  Layout layout;         ///< Where the box lies in it.
};

/** A buffer as one side of a pitched copy. */
template <class T>
Pitched<T> pitched(const Buffer<T>& buffer, const Layout& layout = {}) {
  return {buffer.handle(), {nullptr, 0}, layout};
}

/** A contiguous host range as one side of a pitched copy. */
template <class Range>
Pitched<detail::Element<Range>> pitched(Range&& host, const Layout& layout = {}) {
  return {nullptr, host, layout};
}

namespace detail {

// The arguments of the C call. That call cannot know where a host range ends, so this checks it.
class PitchedCopy {
 public:
  template <class T, class U>
  PitchedCopy(const Pitched<T>& to, const Pitched<U>& from, const Extent& extent, Where where)
      : width(extent.width.bytes_of<T>(operation, "the width", where)),
        height(extent.height.at_most(UINT64_MAX, operation, "the height", where)),
        depth(extent.depth.at_most(UINT64_MAX, operation, "the depth", where)),
        destination(side(to, where)),
        source(side(from, where)) {
    static_assert(std::is_same_v<T, std::remove_const_t<U>>,
                  "both sides need one element type, and the destination cannot be const");
  }

  std::uint64_t width;
  std::uint64_t height;
  std::uint64_t depth;
  gpukit_pitched destination;
  gpukit_pitched source;

 private:
  static constexpr const char* operation = "pitched copy";

  // start + count * step, or UINT64_MAX if that is more.
  static std::uint64_t advance(std::uint64_t start, std::uint64_t count, std::uint64_t step) {
    return step != 0 && count > (UINT64_MAX - start) / step ? UINT64_MAX : start + count * step;
  }

  [[nodiscard]] std::uint64_t end_of(const gpukit_pitched& box) const {
    if (width == 0 || height == 0 || depth == 0) return 0;
    const std::uint64_t row = box.row_pitch != 0 ? box.row_pitch : width;
    const std::uint64_t slice = box.slice_pitch != 0 ? box.slice_pitch : advance(0, height, row);
    return advance(advance(advance(box.offset, depth - 1, slice), height - 1, row), 1, width);
  }

  template <class T>
  [[nodiscard]] gpukit_pitched side(const Pitched<T>& memory, Where where) const {
    const Layout& layout = memory.layout;
    auto box = sized<gpukit_pitched>();
    box.buffer = memory.buffer;
    box.host = const_cast<std::remove_const_t<T>*>(memory.host.data());
    box.offset = layout.offset.bytes_of<T>(operation, "the offset", where);
    box.row_pitch = layout.row_pitch.bytes_of<T>(operation, "the row pitch", where);
    box.slice_pitch = layout.slice_pitch.bytes_of<T>(operation, "the slice pitch", where);
    if (box.host != nullptr && end_of(box) > memory.host.size_bytes()) {
      refuse(operation,
             "the box ends at element " + std::to_string(end_of(box) / sizeof(T)) +
                 ", but the host range has " + std::to_string(memory.host.size()),
             where);
    }
    return box;
  }
};

}  // namespace detail

/** As gpukit_buffer_copy_pitched(): `copy(pitched(image, {640}), pitched(tile), {16, 16})`. */
template <class T, class U>
void copy(const Pitched<T>& destination, const Pitched<U>& source, const Extent& extent,
          Where where = {}) {
  const detail::PitchedCopy box(destination, source, extent, where);
  GPUKIT_TRY(gpukit_buffer_copy_pitched, &box.destination, &box.source, box.width, box.height,
             box.depth);
}

}  // namespace gpukit

#endif
