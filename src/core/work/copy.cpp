#include "core/work/copy.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "support/error.hpp"

namespace gpukit::core {
namespace {

using support::fail;

constexpr std::size_t largest_pattern = 1024;
constexpr std::uint64_t bounce_bytes = 64ULL << 20;

// a * b + c, or the largest size, which no buffer has.
std::uint64_t multiply_add(std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  std::uint64_t result = 0;
  const bool overflow =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflow ? UINT64_MAX : result;
}

bool is_empty(const Transfer& transfer) {
  return transfer.width == 0 || transfer.height == 0 || transfer.depth == 0;
}

// From the first byte copied to the last.
std::uint64_t span_of(const backend::Place& place, const Transfer& transfer) {
  if (is_empty(transfer)) return 0;
  const std::uint64_t slice = multiply_add(place.row_pitch, transfer.height - 1, transfer.width);
  return multiply_add(place.slice_pitch, transfer.depth - 1, slice);
}

void check_pitch(const char* which, std::uint64_t pitch, std::uint64_t least, const char* role) {
  if (pitch < least) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the {}'s {} pitch of {} is less than the {} bytes of a {}",
         role, which, pitch, least, which);
  }
}

backend::Place place_of(const Side& side, const Transfer& transfer, bool is_source) {
  const char* role = is_source ? "source" : "destination";
  backend::Place place{.memory = side.buffer != nullptr ? side.buffer->memory() : nullptr,
                       .host = side.host,
                       .offset = side.offset};
  place.row_pitch = side.row_pitch != 0 ? side.row_pitch : transfer.width;
  const std::uint64_t slice = multiply_add(place.row_pitch, transfer.height, 0);
  place.slice_pitch =
      side.slice_pitch != 0 && (transfer.depth > 1 || place.is_array()) ? side.slice_pitch : slice;
  check_pitch("row", place.row_pitch, transfer.width, role);
  check_pitch("slice", place.slice_pitch, slice, role);

  const std::uint64_t span = span_of(place, transfer);
  if (side.buffer != nullptr) {
    side.buffer->check_range(is_source ? "read" : "write", side.offset, span);
    if (!is_source && span != 0) side.buffer->check_writable("write");
    place.offset += side.buffer->offset();
  } else if (span != 0 && side.host == nullptr) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the {} of the copy is null", role);
  } else if (multiply_add(1, span, side.offset) > UINT64_MAX / 2) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "the {}'s offset and pitches overflow", role);
  }
  return place;
}

// Checks the transfer, and makes it linear if it is dense.
backend::Copy plan_copy(const Transfer& transfer) {
  backend::Copy copy{place_of(transfer.to, transfer, false),
                     place_of(transfer.from, transfer, true), transfer.width, transfer.height,
                     transfer.depth};
  if (transfer.to.buffer == nullptr && transfer.from.buffer == nullptr) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "one side of a copy at least must be a buffer");
  }
  const std::uint64_t bytes = copy.width * copy.height * copy.depth;
  if (!copy.has_array() && span_of(copy.to, transfer) == bytes &&
      span_of(copy.from, transfer) == bytes) {
    copy.width = bytes;
    copy.height = copy.depth = 1;
  }
  const auto [low, high] = std::minmax(copy.to.offset, copy.from.offset);
  if (copy.linear() && copy.to.memory == copy.from.memory && high - low < bytes) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "the source and the destination overlap by {}; copy through another buffer",
         support::count_of(bytes - (high - low), "byte"));
  }
  return copy;
}

bool is_on_host(const Buffer* buffer) {
  return buffer == nullptr || buffer->kind() == GPUKIT_MEMORY_PINNED ||
         buffer->kind() == GPUKIT_MEMORY_REGISTERED;
}

const char* route_of(const Transfer& transfer) {
  const bool to_host = is_on_host(transfer.to.buffer);
  if (is_on_host(transfer.from.buffer)) return to_host ? "host to host" : "host to device";
  return to_host ? "device to host" : "device to device";
}

// For contexts that cannot see each other.
void copy_through_host(Context& to, Context& from, const backend::Copy& copy) {
  const auto bounce = [&](backend::Copy part) {
    std::vector<std::byte> bytes(part.width * part.height * part.depth);
    const backend::Place host{
        .host = bytes.data(), .row_pitch = part.width, .slice_pitch = part.width * part.height};
    const backend::Place destination = std::exchange(part.to, host);
    from.run_now([&](backend::Queue& queue) { queue.copy(part); });
    part.from = std::exchange(part.to, destination);
    to.run_now([&](backend::Queue& queue) { queue.copy(part); });
  };
  const std::uint64_t step = copy.linear() ? bounce_bytes : copy.width;
  for (std::uint64_t done = 0; done < copy.width; done += step) {
    backend::Copy part = copy;
    part.to.offset += done;
    part.from.offset += done;
    part.width = std::min(step, copy.width - done);
    bounce(part);
  }
}

void check_stream_can_copy(const Stream& stream, const Transfer& transfer) {
  const Context& context = stream.context();
  const Buffer* first = transfer.to.buffer != nullptr ? transfer.to.buffer : transfer.from.buffer;
  const Buffer* second = transfer.from.buffer != nullptr ? transfer.from.buffer : first;
  if (&first->context() != &context) std::swap(first, second);
  context.require_same(first->context(), "the buffer", "the stream");
  if (&second->context() == &context) return;
  stream.refuse_capture("copy between contexts on");
  if (!context.native().reaches(second->context().native())) {
    fail(GPUKIT_ERROR_UNSUPPORTED,
         "a stream on {} cannot copy the memory of another context on {}; the blocking copy can",
         context.device().label(), second->context().device().label());
  }
}

void check_filling(const Filling& filling) {
  const std::size_t size = filling.pattern.size();
  if (size == 0 || size > largest_pattern || filling.pattern.data() == nullptr) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "a fill pattern has 1 to {} bytes, but this one {}",
         largest_pattern,
         filling.pattern.data() == nullptr ? "is null" : "has " + std::to_string(size));
  }
  filling.buffer.check_range("fill", filling.offset, filling.size);
  filling.buffer.check_writable("fill");
  if (filling.size % size != 0) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "cannot fill {} with whole patterns of {} bytes",
         support::count_of(filling.size, "byte"), size);
  }
}

// Devices fill with 1, 2 or 4 aligned bytes. A longer pattern is written once, piece by piece, and
// then doubled by copies, all of which a graph can capture.
void enqueue_fill(backend::Commands& queue, const Filling& filling) {
  const backend::Memory* memory = filling.buffer.memory();
  const std::uint64_t start = filling.buffer.offset() + filling.offset;
  const auto pattern = filling.pattern;
  const auto put = [&](std::uint64_t at, std::uint32_t size, std::uint64_t count) {
    std::uint32_t value = 0;
    std::memcpy(&value, &pattern[at], size);
    queue.fill({memory, start + at, count, size, value});
  };

  // The widest, so that a batch's sequence does not depend on the value.
  std::uint32_t piece = 4;
  while (pattern.size() % piece != 0 || (memory->address + start) % piece != 0) piece /= 2;
  if (std::equal(pattern.begin() + piece, pattern.end(), pattern.begin())) {
    return put(0, piece, filling.size / piece);
  }
  for (std::uint64_t at = 0; at < pattern.size(); at += piece) put(at, piece, 1);
  for (std::uint64_t done = pattern.size(); done < filling.size; done *= 2) {
    queue.copy({.to = {.memory = memory, .offset = start + done},
                .from = {.memory = memory, .offset = start},
                .width = std::min(done, filling.size - done)});
  }
}

template <class Function>
void run_blocking(const Context& context, const Work& work, const Function& run) {
  context.observe(
      [&](Observer& observer, const auto& next) { observer.around_blocking(work, next); },
      std::cref(run));
}

template <class Function>
void submit_for(Stream& stream, Buffer& buffer, Work work, const Function& enqueue) {
  const std::array<Resource*, 1> owner{&buffer.owner()};
  work.resources = owner;
  stream.submit(work, enqueue);
}

}  // namespace

Transfer texture_transfer(const Texture& texture, const gpukit_texel_box& box, const Side& other,
                          bool to_texture) {
  if (other.buffer != nullptr)
    texture.context().require_same(other.buffer->context(), "the buffer", "the texture");
  const backend::Texels& texels = texture.texels();
  auto extent = texels.extent();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::uint64_t end = extent.at(axis);
    const std::uint64_t origin = box.origin[axis];
    if (origin >= end || box.extent[axis] > end - origin) {
      fail(GPUKIT_ERROR_INVALID_ARGUMENT,
           "a box of {} from {} on is past the end of the texture, which has {} along {}",
           support::count_of(box.extent[axis], "texel"), origin, end, "xyz"[axis]);
    }
    extent.at(axis) = box.extent[axis] != 0 ? box.extent[axis] : end - origin;
  }
  const Side own{.buffer = texture.buffer().get(),
                 .offset = box.origin[0] * texels.bytes + box.origin[1] * texels.row_pitch +
                           box.origin[2] * texels.slice_pitch(),
                 .row_pitch = texels.row_pitch,
                 .slice_pitch = texels.slice_pitch()};
  return {to_texture ? own : other, to_texture ? other : own, extent[0] * texels.bytes, extent[1],
          extent[2]};
}

void copy_now(const Transfer& transfer) {
  for (Buffer* buffer : {transfer.to.buffer, transfer.from.buffer}) {
    if (buffer != nullptr) buffer->prepare_blocking_access();
  }
  const backend::Copy copy = plan_copy(transfer);
  if (is_empty(transfer)) return;
  Buffer* const to = transfer.to.buffer;
  Buffer* const from = transfer.from.buffer;
  if (to != nullptr) to->wait_for_uses("write a buffer");
  if (from != nullptr) from->wait_for_uses("read a buffer");

  Context& context = (to != nullptr ? to : from)->context();
  const Work work{
      Work::Kind::copy, "copy", {}, copy.width * copy.height * copy.depth, route_of(transfer)};
  run_blocking(context, work, [&] {
    if (from != nullptr && !context.native().reaches(from->context().native())) {
      copy_through_host(context, from->context(), copy);
    } else {
      context.run_now([&](backend::Queue& queue) { queue.copy(copy); }, to == nullptr);
    }
  });
}

void copy_on(Stream& stream, const Transfer& transfer) {
  const backend::Copy copy = plan_copy(transfer);
  check_stream_can_copy(stream, transfer);
  if (is_empty(transfer)) return;

  std::array<Resource*, 2> owners{};
  std::size_t count = 0;
  for (Buffer* buffer : {transfer.to.buffer, transfer.from.buffer}) {
    if (buffer != nullptr) owners.at(count++) = &buffer->owner();
  }
  if (count == 1) stream.refuse_capture("copy ordinary host memory (a pinned buffer works) on");
  const char* name = transfer.from.buffer == nullptr ? "write" : count == 1 ? "read" : "copy";
  const Work work{Work::Kind::copy,
                  name,
                  {owners.data(), count},
                  copy.width * copy.height * copy.depth,
                  route_of(transfer)};
  if (count == 2 && copy.linear() &&
      &transfer.to.buffer->context() == &transfer.from.buffer->context()) {
    return stream.submit(work, [&](backend::Commands& to) { to.copy(copy); });
  }
  stream.submit(work, [&](backend::Queue& queue) { queue.copy(copy); });
  if (transfer.to.buffer == nullptr) stream.context().waited();  // for its ordinary memory
}

void fill_now(const Filling& filling) {
  check_filling(filling);
  if (filling.size == 0) return;
  filling.buffer.prepare_blocking_access();
  filling.buffer.wait_for_uses("fill a buffer");
  Context& context = filling.buffer.context();
  run_blocking(context, {Work::Kind::fill, "fill", {}, filling.size}, [&] {
    context.run_now([&](backend::Queue& queue) { enqueue_fill(queue, filling); });
  });
}

void fill_on(Stream& stream, const Filling& filling) {
  stream.context().require_same(filling.buffer.context(), "the buffer", "the stream");
  check_filling(filling);
  if (filling.size == 0) return;
  submit_for(stream, filling.buffer, {Work::Kind::fill, "fill", {}, filling.size},
             [&](backend::Commands& to) { enqueue_fill(to, filling); });
}

void prefetch_on(Stream& stream, Buffer& buffer, bool to_host) {
  if (!stream.context().has_peer_access(buffer.context())) {
    stream.context().require_same(buffer.context(), "the buffer", "the stream");
  }
  if (buffer.kind() != GPUKIT_MEMORY_MANAGED) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "cannot prefetch {} that is not managed", buffer.label());
  }
  stream.refuse_capture("prefetch on");
  if (buffer.size() == 0) return;
  submit_for(stream, buffer, {Work::Kind::prefetch, "prefetch", {}, buffer.size()},
             [&](backend::Queue& queue) {
               queue.prefetch(*buffer.memory(), buffer.offset(), buffer.size(), to_host);
             });
}

void mark_used(Stream& stream, Buffer& buffer) {
  submit_for(stream, buffer, {Work::Kind::foreign, "work of another library", {}},
             [](backend::Commands& /*queued already*/) {});
}

void export_buffer(Buffer& buffer, Stream* consumer) {
  if (consumer != nullptr) {
    buffer.context().require_same(consumer->context(), "the stream", "the buffer");
  }
  if (consumer == nullptr) buffer.prepare_blocking_access();
  buffer.wait_for_uses("export a buffer", consumer);
  buffer.note_address_taken(true);
  for (const auto& observer : buffer.context().observers()) observer->exported(buffer.owner());
}

}  // namespace gpukit::core
