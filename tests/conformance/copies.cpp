// Copies and fills, each both blocking and in a stream.
#include <algorithm>
#include <array>

#include "basic_kernels.hpp"

using gpukit::Buffer;
using gpukit::pitched;
using gpukit::Stream;
using test::context;
using test::sequence;

namespace {

using test::invalid;

struct Place {
  int row_pitch;
  int slice_pitch;
  int offset;

  [[nodiscard]] gpukit::Layout layout() const { return {row_pitch, slice_pitch, offset}; }
  [[nodiscard]] int at(int x, int y, int z) const {
    return offset + z * slice_pitch + y * row_pitch + x;
  }
};

void check_copies_between(const gpukit::Context& other) {
  const Buffer here{context(), sequence(1000)};
  const Buffer there{other, std::vector(1000, 0)};
  there.copy_from(here);
  CHECK(there.read() == sequence(1000));
  gpukit::copy(pitched(here, {10}), pitched(there, {100, 0, 7}), {2, 2});
  CHECK(here.read(12) == std::vector{7, 8, 2, 3, 4, 5, 6, 7, 8, 9, 107, 108});

  const Stream ours{context()};
  const Stream theirs{other};
  theirs.fill(there, 5);
  if (test::device().backend() == GPUKIT_BACKEND_OPENCL) {
    CHECK_FAILS(ours.wait(theirs.record()), GPUKIT_ERROR_UNSUPPORTED, "another context");
    CHECK_FAILS(ours.copy(here, there), GPUKIT_ERROR_UNSUPPORTED, "the blocking copy can");
    return;
  }
  ours.wait(theirs.record());
  ours.copy(here, there);
  ours.launch(test::basic().add, gpukit::threads(1000), here, 1, 1000);
  ours.copy(there, here);
  CHECK(there.read() == std::vector(1000, 6));
}

}  // namespace

TEST_CASE("copies go between all kinds of memory") {
  std::vector<gpukit_memory_kind> kinds{GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_UNPOOLED,
                                        GPUKIT_MEMORY_PINNED};
  if (test::supports(GPUKIT_FEATURE_MANAGED_MEMORY)) kinds.push_back(GPUKIT_MEMORY_MANAGED);
  const Stream stream{context()};
  for (const gpukit_memory_kind from : kinds) {
    for (const gpukit_memory_kind to : kinds) {
      INFO("from kind " << from << " to kind " << to);
      const Buffer source{context(), sequence(4, 1), {from}};
      const Buffer destination{context(), std::vector(8, 0), {to}};
      destination.copy_from(source.view(2, 2), gpukit::at(1));
      stream.write(source, std::vector{9}, gpukit::at(3));
      stream.copy(destination, source, gpukit::at(4));
      CHECK(stream.read(destination) == std::vector{0, 3, 4, 0, 1, 2, 3, 9});
    }
  }
}

TEST_CASE("a large copy of ordinary memory arrives whole") {
  const auto values = sequence((5 << 20) + 3);
  const Buffer buffer{context(), values};
  CHECK((Stream{context()}.read(buffer) == values));
}

TEST_CASE("copies go between contexts") {
  check_copies_between(gpukit::Context{test::device(), GPUKIT_CONTEXT_PRIVATE});
}

TEST_CASE("copies go between devices") {
  check_copies_between(gpukit::Context{test::second_device()});
}

TEST_CASE("a blocking copy goes between backends") {
  const Buffer on_cpu{gpukit::Context{gpukit::Device::find("cpu:1")}, sequence(100)};
  const Buffer<int> here{context(), 100};
  here.copy_from(on_cpu);
  on_cpu.copy_from(here.view(50, 50));
  CHECK(on_cpu.read(50) == sequence(50, 50));
}

TEST_CASE("a stream is finished with ordinary memory when the call returns") {
  const Stream stream{context()};
  const Buffer<int> buffer{context(), 10000};
  std::vector<int> values = sequence(10000);
  stream.write(buffer, values);
  std::fill(values.begin(), values.end(), 0);
  stream.read_into(buffer, values);
  CHECK((values == sequence(10000)));
}

TEST_CASE("a copy of pinned memory waits its turn, and the host does not") {
  const Stream stream{context()};
  const Buffer values{context(), sequence(100, 1)};
  const Buffer pinned{context(), std::vector(100, 0), {GPUKIT_MEMORY_PINNED}};
  const test::Gate gate{stream};
  stream.copy(pinned, values);
  CHECK_FALSE(gate.is_open());
  CHECK(pinned.host()[99] == 0);
  gate.open();
  stream.synchronize();
  CHECK(pinned.host()[99] == 100);
}

TEST_CASE("a blocking read waits for the streams that used the buffer, and no others") {
  const Stream stream{context()};
  const Buffer used{context(), sequence(100)};
  const Buffer unused{context(), sequence(100)};
  const test::Gate gate{stream};
  stream.launch(test::basic().add, gpukit::threads(100), used, 1, 100);
  CHECK(unused.read() == sequence(100));
  CHECK_FALSE(gate.is_open());
  auto reading = std::async(std::launch::async, [&] { return used.read(); });
  CHECK(reading.wait_for(std::chrono::milliseconds(30)) == std::future_status::timeout);
  gate.open();
  CHECK(reading.get() == sequence(100, 1));
}

TEST_CASE("pitched copies move a box and nothing else") {
  const bool queued = GENERATE(false, true);
  const int depth = GENERATE(1, 3);
  // The second has slices that are not whole rows, which a driver's 3D copy cannot express.
  const Place to = GENERATE(Place{7, 42, 9}, Place{6, 31, 2});
  const Place from{11, 55, 13};
  INFO("queued " << queued << ", depth " << depth << ", row pitch " << to.row_pitch);

  const auto source = sequence(200);
  std::vector expected(150, -1);
  for (int z = 0; z < depth; ++z) {
    for (int y = 0; y < 4; ++y) {
      for (int x = 0; x < 5; ++x) expected.at(to.at(x, y, z)) = source.at(from.at(x, y, z));
    }
  }
  const Stream stream{context()};
  const auto copy = [&](auto& destination, const auto& origin) {
    const gpukit::Extent box{5, 4, depth};
    const auto first = pitched(destination, to.layout());
    const auto second = pitched(origin, from.layout());
    queued ? stream.copy(first, second, box) : gpukit::copy(first, second, box);
  };

  const Buffer device_source{context(), source};
  const Buffer uploaded{context(), std::vector(150, -1)};
  copy(uploaded, source);
  CHECK(uploaded.read() == expected);
  for (const gpukit_memory_kind kind : {GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_PINNED}) {
    const Buffer copied{context(), std::vector(150, -1), {kind}};
    copy(copied, device_source);
    CHECK(copied.read() == expected);
  }
  std::vector downloaded(150, -1);
  copy(downloaded, device_source);
  CHECK(downloaded == expected);
}

TEST_CASE("a pitched copy that does not fit is refused") {
  const Buffer buffer{context(), sequence(20)};
  std::vector host(20, -1);
  CHECK_FAILS(copy(pitched(host), pitched(buffer, {10}), {4, 3}), invalid, "past the end");
  CHECK_FAILS(copy(pitched(host, {10}), pitched(buffer), {4, 3}), invalid, "24", "20");
  CHECK_FAILS(copy(pitched(host), pitched(buffer, {3}), {4, 2}), invalid, "pitch");
  CHECK_FAILS(copy(pitched(host), pitched(buffer, {4, 4}), {4, 2, 2}), invalid, "pitch");
  CHECK_FAILS(copy(pitched(host), pitched(buffer, {1ULL << 61}), {1, 3}), invalid);
  CHECK_FAILS(copy(pitched(host, {1ULL << 61}), pitched(buffer), {1, 3}), invalid);
  CHECK_FAILS(copy(pitched(host), pitched(buffer), {1, -1}), invalid, "height", "-1");
  CHECK_FAILS(copy(pitched(host), pitched(sequence(4)), {4}), invalid, "buffer");
  CHECK(host == std::vector(20, -1));
}

TEST_CASE("a fill repeats a pattern of any size at any offset") {
  const Stream stream{context()};
  for (const gpukit_memory_kind kind : {GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_PINNED}) {
    for (const std::size_t size : {1, 2, 3, 4, 7, 8, 12, 1024}) {
      for (const std::size_t offset : {0, 1, 6}) {
        INFO("kind " << kind << ", a pattern of " << size << " at " << offset);
        std::vector<std::uint8_t> pattern(size);
        for (std::size_t i = 0; i < size; ++i) pattern[i] = static_cast<std::uint8_t>(1 + i % 251);
        std::vector<std::uint8_t> expected(size * 11 + 16);
        const Buffer blocking{context(), expected, {kind}};
        const Buffer queued{context(), expected, {kind}};
        for (std::size_t i = 0; i < size * 11; ++i) expected[offset + i] = pattern[i % size];

        REQUIRE_OK(gpukit_buffer_fill(blocking.handle(), offset, size * 11, pattern.data(), size));
        REQUIRE_OK(gpukit_stream_fill(stream.handle(), queued.handle(), offset, size * 11,
                                      pattern.data(), size));
        std::fill(pattern.begin(), pattern.end(), 0);
        CHECK((blocking.read() == expected));
        CHECK((queued.read() == expected));
      }
    }
  }
}

TEST_CASE("a typed fill takes an element") {
  const Buffer<double> numbers{context(), 5};
  numbers.fill(0.1);
  Stream{context()}.fill(numbers.view(1, 2), -2.5);
  CHECK(numbers.read() == std::vector{0.1, -2.5, -2.5, 0.1, 0.1});
}

TEST_CASE("zero elements are copied, filled and launched over") {
  const Stream stream{context()};
  const Buffer nothing{context(), std::vector<int>()};
  const Buffer values{context(), sequence(3)};
  nothing.fill(1);
  stream.fill(nothing, 1);
  nothing.overwrite(std::vector<int>());
  values.write(std::vector<int>(), gpukit::at(3));
  values.copy_from(nothing, gpukit::at(3));
  stream.copy(values, nothing);
  stream.copy(pitched(values), pitched(sequence(3, 7)), {3, 0});
  stream.launch(test::basic().add, gpukit::threads(0), nothing, 1, 0);
  stream.launch(test::basic().add, gpukit::grid(0).block(32), values, 1, 3);
  stream.launch(test::basic().add, gpukit::grid(1, 0).block(32), values, 1, 3);
  CHECK(stream.read(nothing).empty());
  CHECK(stream.read(values) == sequence(3));
}

TEST_CASE("a range past the end, or one that overflows, is refused and nothing is touched") {
  const Stream stream{context()};
  const Buffer values{context(), sequence(4), {.name = "four"}};
  const Buffer other{context(), sequence(64, 100)};
  const auto s = stream.handle();
  const auto b = values.handle();
  std::vector host(64, -1);
  using Range = std::array<std::uint64_t, 2>;
  for (const Range range : {Range{0, 17}, {16, 1}, {17, 0}, {8, UINT64_MAX - 7}, {UINT64_MAX, 2}}) {
    const std::uint64_t offset = range[0];
    const std::uint64_t size = range[1];
    INFO(size << " bytes at " << offset);
    gpukit_buffer view = b;
    CHECK_FAILS(gpukit_buffer_write(b, offset, host.data(), size), invalid, "four", "16 bytes");
    CHECK_FAILS(gpukit_buffer_read(b, offset, host.data(), size), invalid);
    CHECK_FAILS(gpukit_stream_write(s, b, offset, host.data(), size), invalid, "four");
    CHECK_FAILS(gpukit_stream_read(s, b, offset, host.data(), size), invalid);
    CHECK_FAILS(gpukit_buffer_copy(b, offset, other.handle(), 0, size), invalid, "four");
    CHECK_FAILS(gpukit_stream_copy(s, other.handle(), 0, b, offset, size), invalid);
    CHECK_FAILS(gpukit_buffer_fill(b, offset, size, host.data(), 1), invalid, "four");
    CHECK_FAILS(gpukit_stream_fill(s, b, offset, size, host.data(), 1), invalid, "four");
    CHECK_FAILS(gpukit_buffer_create_view(b, offset, size, &view), invalid, "four");
    CHECK(view == nullptr);
  }
  CHECK_FAILS(values.read(5), invalid, "5", "4");
  CHECK_FAILS(values.write(sequence(1), gpukit::at(1ULL << 62)), invalid, "offset");
  CHECK_FAILS(values.copy_from(values.view(0, 3), gpukit::at(1)), invalid, "overlap");
  CHECK_FAILS(gpukit_buffer_write(b, 0, nullptr, 4), invalid, "null");
  CHECK_FAILS(gpukit_buffer_fill(b, 0, 16, host.data(), 3), invalid, "16", "3");
  CHECK_FAILS(gpukit_buffer_fill(b, 0, 16, host.data(), 0), invalid, "1024");
  CHECK(host == std::vector(64, -1));
  CHECK(values.read() == sequence(4));
  CHECK(other.read() == sequence(64, 100));
}
