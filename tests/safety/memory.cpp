// The allocator's policies, and large copies.
#include <numeric>
#include <thread>

#include "fixtures.hpp"

using namespace gpukit;
using namespace std::chrono_literals;

namespace {

using Memory = Buffer<std::byte>;
constexpr std::uint64_t mebibyte = 1 << 20;
constexpr auto out_of_memory = GPUKIT_ERROR_OUT_OF_MEMORY;

Context fresh_context() {
  return Context{test::device(), GPUKIT_CONTEXT_PRIVATE};
}

}  // namespace

TEST_CASE("used and reserved bytes follow buffers, the cache and trim") {
  const Context context = fresh_context();
  Memory device{context, 8 * mebibyte};
  Memory pinned = Memory::pinned(context, 2 * mebibyte);
  const std::uint64_t address = device.untracked_address();
  const void* host = pinned.host().data();
  CHECK(context.memory_info().used_bytes == 8 * mebibyte);
  CHECK(context.memory_info().pinned_used_bytes == 2 * mebibyte);

  device.reset();
  pinned.reset();
  const gpukit_memory_info cached = context.memory_info();
  CHECK(cached.used_bytes == 0);
  CHECK(cached.pinned_used_bytes == 0);
  CHECK(cached.reserved_bytes >= 8 * mebibyte);
  CHECK(cached.pinned_reserved_bytes == 2 * mebibyte);
  CHECK(Memory(context, 8 * mebibyte - 100).untracked_address() == address);
  CHECK(Memory::pinned(context, 2 * mebibyte).info().host_pointer == host);

  context.trim();
  CHECK(context.memory_info().reserved_bytes == 0);
  CHECK(context.memory_info().pinned_reserved_bytes == 0);
}

TEST_CASE("a cap is kept, by finishing pending frees and trimming first") {
  const Context context = fresh_context();
  const test::Kernels kernels{context};
  const Stream stream{context};
  context.set_limit(GPUKIT_LIMIT_MEMORY_CAP_BYTES, 64 * mebibyte);
  const Memory kept{context, 16 * mebibyte};
  CHECK_FAILS(Memory(context, 56 * mebibyte), out_of_memory, "58720256 bytes", "free", "total",
              "cap of 67108864 bytes");

  const test::Gate gate{stream, kernels.hold};
  stream.fill(Memory{context, 32 * mebibyte}, std::byte{1});
  const std::jthread opener{[&] {
    test::let_background_run();
    gate.open();
  }};
  const Memory big{context, 48 * mebibyte};
  CHECK(gate.is_open());
  CHECK(context.memory_info().used_bytes == 64 * mebibyte);
}

TEST_CASE("a device that was filled and freed gives one big block") {
  const Context context = fresh_context();
  // The CPU device's memory is the host's, so a cap stands in for its end.
  if (!test::is_gpu()) context.set_limit(GPUKIT_LIMIT_MEMORY_CAP_BYTES, 256 * mebibyte);
  const std::uint64_t room = test::is_gpu() ? context.memory_info().free_bytes : 256 * mebibyte;
  const Stream stream{context};
  std::vector<Memory> pieces;
  const auto fill_up = [&] {
    while (true) stream.fill(pieces.emplace_back(context, room / 50).view(0, 1024), std::byte{1});
  };
  CHECK_FAILS(fill_up(), out_of_memory, "cannot allocate", "free of", "in total");
  const std::uint64_t filled = pieces.size() * (room / 50);
  CHECK(filled > room / 2);

  pieces.clear();
  const gpukit_memory_kind memory = GENERATE(GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_UNPOOLED);
  const Memory big{context, filled / 10 * 9, {memory}};
  big.view(big.size() - 4, 4).fill(std::byte{2});
  CHECK(big.view(big.size() - 1, 1).read().front() == std::byte{2});
}

TEST_CASE("idle memory falls to its limit within seconds, while a loop keeps what it reuses") {
  const Context context = fresh_context();
  CHECK(context.limit(GPUKIT_LIMIT_IDLE_MEMORY_BYTES) == 256 * mebibyte);
  const std::uint64_t size = (test::is_cuda() ? 2048 : test::is_hip() ? 1024 : 16) * mebibyte;
  if (!test::is_gpu()) context.set_limit(GPUKIT_LIMIT_IDLE_MEMORY_BYTES, 2 * mebibyte);
  const std::uint64_t limit = context.limit(GPUKIT_LIMIT_IDLE_MEMORY_BYTES);
  const auto reserved = [&] { return context.memory_info().reserved_bytes; };
  (void)Memory(context, 2 * size);
  (void)Memory::pinned(context, limit + mebibyte);

  std::uint64_t least = UINT64_MAX;
  const auto only_the_loop_is_kept = [&] {
    (void)Memory(context, size);
    least = std::min(least, reserved());
    return reserved() <= size + limit && context.memory_info().pinned_reserved_bytes <= limit;
  };
  CHECK(test::eventually(only_the_loop_is_kept, 6s));
  CHECK(least >= size);
  CHECK(test::eventually([&] { return reserved() <= limit; }, 6s));
}

TEST_CASE("large copies of ordinary memory arrive whole, with any number of threads") {
  const Context context = fresh_context();
  if (test::is_gpu()) {
    const int threads = GENERATE(0, 1, 3, 16);
    context.set_limit(GPUKIT_LIMIT_COPY_THREADS, threads);
    CHECK(context.limit(GPUKIT_LIMIT_COPY_THREADS) <= static_cast<std::uint64_t>(threads));
  }
  const std::size_t size = (test::is_gpu() ? 70 : 3) * mebibyte + 12345;
  std::vector<std::uint32_t> words(size / 4 + 2);
  std::iota(words.begin(), words.end(), 0x01020304);
  const Span<const std::byte> source{reinterpret_cast<const std::byte*>(words.data()) + 1, size};

  const auto round_trip = [&](bool on_stream) {
    const Stream stream{context};
    const Memory buffer{context, size + 8};
    stream.fill(buffer, std::byte{0xee});
    on_stream ? stream.write(buffer, source, gpukit::at(3)) : buffer.write(source, gpukit::at(3));
    const std::vector<std::byte> back = on_stream ? stream.read(buffer) : buffer.read();
    return std::equal(source.begin(), source.end(), back.begin() + 3) &&
           back[2] == std::byte{0xee} && back[size + 3] == std::byte{0xee};
  };
  bool other = false;
  std::jthread beside{[&] { other = round_trip(true); }};
  CHECK(round_trip(false));
  beside.join();
  CHECK(other);
}
