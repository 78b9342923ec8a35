#include "backend/opencl/copy.hpp"

#include "backend/opencl/memory.hpp"

namespace gpukit::backend::opencl {
namespace {

using Triple = std::array<std::size_t, 3>;

// One side of a copy: a buffer, or else pinned or ordinary host memory.
struct Side {
  cl_mem buffer = nullptr;
  std::byte* host = nullptr;
  cl_bool blocks = CL_FALSE;
  std::size_t offset = 0;
  std::size_t row = 0;
  std::size_t slice = 0;

  [[nodiscard]] std::byte* start() const { return host + offset; }
  [[nodiscard]] Triple origin() const {
    if (slice == 0) return {offset % row, offset / row, 0};
    return {offset % row, offset % slice / row, offset / slice};
  }
  [[nodiscard]] Side only_slice(std::size_t index) const {
    return {buffer, host, blocks, offset + index * slice, row, 0};
  }
};

Side side_of(const Place& place) {
  Side side{nullptr, place.host, CL_TRUE, place.offset, place.row_pitch, place.slice_pitch};
  if (place.memory == nullptr) return side;
  side.blocks = CL_FALSE;
  side.host = place.memory->host;
  if (side.host == nullptr) side.buffer = memory_of(*place.memory).handle();
  return side;
}

cl_int move_bytes(cl_command_queue queue, const Side& to, const Side& from, std::size_t size) {
  if (to.buffer == nullptr) {
    return cl().EnqueueReadBuffer(queue, from.buffer, to.blocks, from.offset, size, to.start(), 0,
                                  nullptr, nullptr);
  }
  if (from.buffer == nullptr) {
    return cl().EnqueueWriteBuffer(queue, to.buffer, from.blocks, to.offset, size, from.start(), 0,
                                   nullptr, nullptr);
  }
  return cl().EnqueueCopyBuffer(queue, from.buffer, to.buffer, from.offset, to.offset, size, 0,
                                nullptr, nullptr);
}

cl_int move_box(cl_command_queue queue, const Side& to, const Side& from, const Triple& box) {
  constexpr Triple zero{};
  if (to.buffer == nullptr) {
    return cl().EnqueueReadBufferRect(queue, from.buffer, to.blocks, from.origin().data(),
                                      zero.data(), box.data(), from.row, from.slice, to.row,
                                      to.slice, to.start(), 0, nullptr, nullptr);
  }
  if (from.buffer == nullptr) {
    return cl().EnqueueWriteBufferRect(queue, to.buffer, from.blocks, to.origin().data(),
                                       zero.data(), box.data(), to.row, to.slice, from.row,
                                       from.slice, from.start(), 0, nullptr, nullptr);
  }
  return cl().EnqueueCopyBufferRect(queue, from.buffer, to.buffer, from.origin().data(),
                                    to.origin().data(), box.data(), from.row, from.slice, to.row,
                                    to.slice, 0, nullptr, nullptr);
}

// At least one side is a buffer.
void transfer(cl_command_queue queue, const Side& to, const Side& from, const Triple& box) {
  const auto [width, height, depth] = box;
  if (height == 1 && depth == 1) return check(move_bytes(queue, to, from, width), "copy");
  // OpenCL's slices are whole rows.
  if (to.slice % to.row == 0 && from.slice % from.row == 0) {
    return check(move_box(queue, to, from, box), "copy");
  }
  for (std::size_t z = 0; z < depth; ++z) {
    check(move_box(queue, to.only_slice(z), from.only_slice(z), {width, height, 1}), "copy");
  }
}

}  // namespace

// The driver keeps a released buffer until the work on it has ended.
void enqueue_copy(const Session& session, cl_command_queue queue, const Copy& copy) {
  const Side to = side_of(copy.to);
  const Side from = side_of(copy.from);
  const Triple box{copy.width, copy.height, copy.depth};
  if (to.buffer != from.buffer || (to.buffer != nullptr && copy.linear())) {
    return transfer(queue, to, from, box);
  }
  // OpenCL has no copy within the host, nor one within a buffer between different pitches.
  const BufferRef buffer = create_buffer(session, copy.width * copy.height * copy.depth);
  const Side between{.buffer = buffer.get(), .row = copy.width, .slice = copy.width * copy.height};
  transfer(queue, between, from, box);
  transfer(queue, to, between, box);
}

void enqueue_fill(const Session& session, cl_command_queue queue, const Fill& fill) {
  const std::size_t size = fill.count * fill.element_size;
  const auto put = [&](cl_mem buffer, std::size_t offset) {
    check(cl().EnqueueFillBuffer(queue, buffer, &fill.value, fill.element_size, offset, size, 0,
                                 nullptr, nullptr),
          "fill");
  };
  const Side to = side_of({.memory = fill.memory, .offset = fill.offset});
  if (to.buffer != nullptr) return put(to.buffer, to.offset);
  const BufferRef buffer = create_buffer(session, size);
  put(buffer.get(), 0);
  check(move_bytes(queue, to, {.buffer = buffer.get()}, size), "fill");
}

}  // namespace gpukit::backend::opencl
