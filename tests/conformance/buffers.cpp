// Buffers of every kind, and views.
#include <array>
#include <atomic>
#include <span>

#include "basic_kernels.hpp"

using gpukit::Buffer;
using gpukit::Stream;
using test::context;
using test::sequence;

namespace {

using test::invalid;

void add(const Buffer<int>& values, int amount) {
  const Stream stream{context()};
  const int count = static_cast<int>(values.size());
  stream.launch(test::basic().add, gpukit::threads(count), values, amount, count);
  stream.synchronize();
}

std::vector<int> on_host(const Buffer<int>& values) {
  return {values.host().begin(), values.host().end()};
}

}  // namespace

TEST_CASE("every kind of buffer holds what kernels and copies put there") {
  const auto kind = GENERATE(GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_UNPOOLED, GPUKIT_MEMORY_PINNED,
                             GPUKIT_MEMORY_MANAGED);
  INFO("kind " << kind);
  if (kind == GPUKIT_MEMORY_MANAGED && !test::supports(GPUKIT_FEATURE_MANAGED_MEMORY)) {
    CHECK_FAILS(Buffer<int>::managed(context(), 1), GPUKIT_ERROR_UNSUPPORTED, "managed");
    return;
  }
  const Buffer values{context(), sequence(1000), {kind}};
  CHECK(values.size() == 1000);
  CHECK(values.size_bytes() == 4000);
  CHECK(values.info().memory == kind);
  CHECK(values.context().device() == test::device());
  if (test::supports(GPUKIT_FEATURE_ADDRESSES)) CHECK(values.untracked_address() % 256 == 0);
  if (kind == GPUKIT_MEMORY_PINNED && !test::supports(GPUKIT_FEATURE_PINNED_ARGUMENTS)) {
    CHECK_FAILS(add(values, 7), GPUKIT_ERROR_UNSUPPORTED, "argument 1 of 3", "pinned");
    values.write(sequence(1000, 7));
  } else {
    add(values, 7);
  }
  CHECK(values.read() == sequence(1000, 7));

  if (kind == GPUKIT_MEMORY_PINNED || kind == GPUKIT_MEMORY_MANAGED) {
    CHECK(on_host(values) == sequence(1000, 7));
    values.host()[999] = -1;
    CHECK(values.read().back() == -1);
  } else {
    CHECK_FAILS(values.host(), invalid, "pinned");
  }

  const Buffer<int> nothing{context(), 0, {kind}};
  CHECK(nothing.read().empty());
  CHECK(nothing.host().size() == 0);
}

TEST_CASE("a buffer takes its type and values from any contiguous range") {
  const double plain[] = {1, 2, 3};
  const std::vector<double> expected{1, 2, 3};
  CHECK(Buffer(context(), plain).read() == expected);
  CHECK(Buffer(context(), std::array<double, 3>{1, 2, 3}).read() == expected);
  CHECK(Buffer(context(), std::span(expected)).read() == expected);
  CHECK(Buffer(context(), gpukit::Span<const double>(plain, 3)).read() == expected);
  CHECK(Buffer(context(), {1.0, 2.0, 3.0}).read() == expected);
  CHECK(Buffer(context(), std::string("ab")).read() == std::vector{'a', 'b'});
  CHECK(Buffer(context(), {true, false}).read() == std::vector{true, false});
}

TEST_CASE("reads and writes take a prefix or an offset, and overwrite takes the whole") {
  const Buffer values{context(), sequence(5)};
  values.write(std::vector{9, 8});
  values.write(std::array{7}, gpukit::at(4));
  CHECK(values.read() == std::vector{9, 8, 2, 3, 7});
  CHECK(values.read(3) == std::vector{9, 8, 2});
  std::array<int, 2> middle{};
  values.read_into(middle, gpukit::at(2));
  CHECK(middle == std::array{2, 3});

  CHECK_FAILS(values.overwrite(sequence(4)), invalid, "4 elements", "has 5");
  CHECK_FAILS(values.overwrite(sequence(6)), invalid, "6 elements", "has 5");
  CHECK(values.read(1) == std::vector{9});
  values.overwrite(sequence(5, 10));
  CHECK(values.read() == sequence(5, 10));
}

TEST_CASE("a view shares a range, and keeps it alive") {
  const int step = test::view_step();
  const int at = 2 * step;
  const int size = 8 * step;
  Buffer whole{context(), sequence(size)};
  const Buffer<int> inner = whole.view(step, 4 * step).view(step, 3);
  add(inner, 1064 - at);
  CHECK(whole.view(at - 1, 5).read() == std::vector{at - 1, 1064, 1065, 1066, at + 3});
  CHECK(whole.view(size, 0).size() == 0);
  CHECK_FAILS(whole.view(size - 1, 2), invalid, std::to_string(4 * size) + " bytes");
  CHECK_FAILS(whole.view(size + 1, 0), invalid);
  CHECK_FAILS(inner.write(sequence(4)), invalid, "12 bytes");
  CHECK(inner.as<std::uint16_t>().read() == std::vector<std::uint16_t>{1064, 0, 1065, 0, 1066, 0});
  CHECK_FAILS(inner.as<double>(), invalid, "12 bytes");

  whole.reset();
  const Buffer successor{context(), std::vector(size, -1)};
  CHECK(inner.read() == sequence(3, 1064));
}

TEST_CASE("a view of host memory starts at its offset") {
  const Buffer pinned{context(), sequence(8), {GPUKIT_MEMORY_PINNED}};
  CHECK(on_host(pinned.view(5, 2)) == sequence(2, 5));
}

TEST_CASE("managed memory is prefetched both ways, and nothing else is") {
  const Stream stream{context()};
  CHECK_FAILS(stream.prefetch(Buffer<int>{context(), 4}), invalid, "managed");
  if (!test::supports(GPUKIT_FEATURE_MANAGED_MEMORY)) return;
  const Buffer values{context(), sequence(5000), {GPUKIT_MEMORY_MANAGED}};
  stream.prefetch(values);
  stream.launch(test::basic().add, gpukit::threads(5000), values, 1, 5000);
  stream.prefetch(values.view(1024, 2048), GPUKIT_PREFETCH_TO_HOST);
  stream.synchronize();
  CHECK((on_host(values) == sequence(5000, 1)));
  CHECK_FAILS(stream.prefetch(values, 9), invalid, "9");
}

TEST_CASE("registered memory is the caller's own") {
  std::vector<int> memory = sequence(3000);
  if (!test::supports(GPUKIT_FEATURE_REGISTERED_MEMORY)) {
    CHECK_FAILS(Buffer<int>::registered(context(), memory), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  {
    const auto values = Buffer<int>::registered(context(), memory);
    CHECK(values.info().memory == GPUKIT_MEMORY_REGISTERED);
    CHECK(values.host().data() == memory.data());
    CHECK_FAILS(Buffer<int>::registered(context(), memory), invalid, "already");
    Stream{context()}.launch(test::basic().add, gpukit::threads(3000), values, 1, 3000);
  }
  CHECK((memory == sequence(3000, 1)));  // the destroy waited

  const auto releases = std::make_shared<std::atomic<int>>(0);
  add(Buffer<int>::registered(context(), memory, [releases] { ++*releases; }), 1);
  REQUIRE(test::eventually([&] { return releases.use_count() == 1; }));
  CHECK(*releases == 1);
  CHECK((memory == sequence(3000, 2)));

  CHECK_FAILS(Buffer<int>::registered(context(), nullptr, 4, [releases] { ++*releases; }), invalid);
  CHECK(releases.use_count() == 1);
  CHECK(*releases == 1);
}

TEST_CASE("an address serves as a pointer, and can be borrowed") {
  const Buffer values{context(), sequence(8)};
  if (!test::supports(GPUKIT_FEATURE_ADDRESSES)) {
    CHECK_FAILS(values.address(), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  CHECK(values.view(2, 1).address() == values.address() + 8);
  CHECK(values.native().memory + values.native().offset == values.address());
  const Stream stream{context()};
  const auto& kernel = test::basic().add;
  stream.launch(kernel, gpukit::threads(1), gpukit::device_pointer(values.device_data() + 1), 10,
                1);
  stream.launch(kernel, gpukit::threads(1), gpukit::device_pointer(values.address() + 8), 20, 1);
  const auto tail = Buffer<int>::borrow(context(), values.address() + 16, 4);
  CHECK(tail.info().memory == GPUKIT_MEMORY_BORROWED);
  add(tail, 100);
  CHECK(values.read() == std::vector{0, 11, 22, 3, 104, 105, 106, 107});
}

TEST_CASE("a buffer made on a stream is valid in its order") {
  const Stream stream{context()};
  for (int round = 0; round < 3; ++round) {
    const auto scratch = Buffer<int>::on_stream(context(), 500, stream);
    const Buffer values{context(), sequence(500, round), {.stream = stream}};
    stream.launch(test::basic().add, gpukit::threads(500), values, 1, 500);
    stream.copy(scratch, values);
    CHECK(stream.read(scratch) == sequence(500, round + 1));
  }
}

TEST_CASE("an allocation that cannot be is refused, and the next one works") {
  CHECK_FAILS(Buffer<char>(context(), 1ULL << 40), GPUKIT_ERROR_OUT_OF_MEMORY, "1 TiB", "free");
  CHECK_FAILS(Buffer<char>(context(), UINT64_MAX), GPUKIT_ERROR_OUT_OF_MEMORY);
  CHECK_FAILS(Buffer<int>(context(), (1ULL << 62) + 1), invalid, "4611686018427387905");
  CHECK_FAILS(Buffer<char>(context(), -1), invalid, "-1");
  CHECK_FAILS(Buffer<char>(context(), 1, {GPUKIT_MEMORY_GLOBAL}), invalid, "kind");
  CHECK(Buffer(context(), sequence(3)).read() == sequence(3));
}
