// What is destroyed goes back, however busy the context is.
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <future>
#include <random>

#include "fixtures.hpp"

using namespace gpukit;
using test::all;
using test::Gate;
using test::kernels;
using test::n;

namespace {

constexpr std::uint64_t kibibyte = 1 << 10;

struct OwnContext {
  const Context context{test::device(), GPUKIT_CONTEXT_PRIVATE};
  const test::Kernels own{context};
  const Stream stream{context};

  [[nodiscard]] std::uint64_t unreleased() const {
    const gpukit_memory_info info = context.memory_info();
    return info.reserved_bytes - info.used_bytes;
  }
};

void skip_under_ubsan() {
  if (test::variable("GPUKIT_TEST_SANITIZERS").find("undefined") != std::string::npos)
    SKIP("UBSan's own checks fail with no free descriptor");
}

void leave_descriptors(rlim_t count) {
  const int first_free = dup(0);
  close(first_free);
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = static_cast<rlim_t>(first_free) + count;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

TEST_CASE_METHOD(OwnContext,
                 "a loop that destroys unpooled memory stays within the backlog's budget") {
  const bool synchronises = GENERATE(true, false);
  const bool varies = GENERATE(true, false);
  CAPTURE(synchronises, varies);
  // The CPU device has no backlog: there, memory goes back as its work ends.
  if (!synchronises && !test::is_gpu()) return;
  const std::uint64_t size = 64 * kibibyte;
  std::uint64_t most = 0;
  for (int round = 0; round < 1000; ++round) {
    const Buffer<int> x{context, size / 8 + (varies ? round : 0), {GPUKIT_MEMORY_UNPOOLED}};
    most = std::max(most, unreleased());
    stream.launch(own.set, test::one, x, 1, 1);
    if (synchronises) stream.synchronize();
  }
  CHECK(most <= 128 * size);
}

TEST_CASE_METHOD(OwnContext, "the backlog's budget can be set, and the next allocation pays it") {
  CHECK(context.limit(GPUKIT_LIMIT_BACKLOG_BYTES) == 256 << 20);
  CHECK(context.limit(GPUKIT_LIMIT_BACKLOG_COUNT) == 128);
  if (!test::is_gpu()) return;
  const bool by_count = GENERATE(true, false);
  context.set_limit(by_count ? GPUKIT_LIMIT_BACKLOG_COUNT : GPUKIT_LIMIT_BACKLOG_BYTES,
                    by_count ? 4 : 4 * kibibyte);
  const auto unpooled = [&](std::uint64_t size) {
    return Buffer<std::byte>{context, size, {GPUKIT_MEMORY_UNPOOLED}};
  };
  const Gate gate{stream, own.hold};
  for (int i = 0; i < 4; ++i) stream.fill(unpooled(kibibyte), std::byte{1});
  CHECK(unreleased() == 4 * kibibyte);

  auto paying = std::async(std::launch::async, [&] { return unpooled(3 * kibibyte); });
  CHECK(test::is_blocked(paying));
  gate.open();
  const auto kept = paying.get();
  CHECK(unreleased() <= 2 * kibibyte);
}

TEST_CASE_METHOD(OwnContext, "pinned memory stays within twice its peak use plus the idle limit") {
  const std::uint64_t idle = 256 * kibibyte;
  context.set_limit(GPUKIT_LIMIT_IDLE_MEMORY_BYTES, idle);
  const bool in_flight = GENERATE(false, true);
  std::mt19937 random{1};
  std::vector<Buffer<std::byte>> live(32);
  std::uint64_t used = 0;
  std::uint64_t peak = 0;
  std::uint64_t most_pinned = 0;
  for (int round = 0; round < 2000; ++round) {
    auto& buffer = live[random() % live.size()];
    if (buffer) used -= buffer.size();
    if (buffer && in_flight) stream.fill(buffer, std::byte{1});
    buffer.reset();
    const double power = std::uniform_real_distribution{10.0, 20.0}(random);
    buffer = Buffer<std::byte>::pinned(context, static_cast<std::uint64_t>(std::exp2(power)));
    peak = std::max(peak, used += buffer.size());
    most_pinned = std::max(most_pinned, context.memory_info().pinned_reserved_bytes);
  }
  CHECK(most_pinned <= 2 * peak + idle);
}

TEST_CASE_METHOD(OwnContext, "a new graph does not inherit destroyed buffers from an older one") {
  Graph graph;
  for (int round = 0; round < 20; ++round) {
    const Buffer<int> x{context, n};
    const test::Box box{x.address(), round, n};
    graph = stream.capture([&] {
      stream.launch(own.set, threads(n), x, 0, n);
      stream.launch(own.set_boxed, threads(n), box);
    });
    stream.launch(graph);
    CHECK(x.read() == all(n, round));
  }
  CHECK(context.memory_info().used_bytes == n * sizeof(int));
  graph.reset();
  CHECK(context.memory_info().used_bytes == 0);
}

TEST_CASE("a node's new buffer does not wait for earlier replays, and its old one does") {
  const Stream stream{test::context()};
  const Buffer<int> old{test::context(), all(n, 0)};
  const Buffer<int> next{test::context(), all(n, 0)};
  Node node;
  const Graph graph =
      stream.capture([&] { node = stream.launch_node(kernels().set, threads(n), old, 1, n); });
  const Gate gate{stream, kernels().hold};
  stream.launch(graph);
  node.update(threads(n), next, 2, n);
  CHECK(next.read() == all(n, 0));
  CHECK_FALSE(gate.is_open());

  stream.launch(graph);
  const Buffer<int>& awaited = GENERATE(true, false) ? old : next;
  auto reading = std::async(std::launch::async, [&] { return awaited.read(); });
  CHECK(test::is_blocked(reading));
  gate.open();
  CHECK(reading.get() == all(n, &awaited == &old ? 1 : 2));
}

TEST_CASE("the host and a stream can wait for a buffer's uses, and for no other work") {
  const Stream stream{test::context()};
  const Stream other{test::context()};
  const Buffer<int> x{test::context(), n};
  const Buffer<int> idle{test::context(), n};
  const Gate gate{stream, kernels().hold};
  stream.launch(kernels().set, threads(n), x, 1, n);
  other.wait(idle);
  CHECK(other.synchronize_for(std::chrono::seconds(20)));
  other.wait(x);
  CHECK(idle.synchronize_for(std::chrono::seconds(0)));
  CHECK_FALSE(x.synchronize_for(std::chrono::milliseconds(20)));
  CHECK_FALSE(other.done());
  gate.open();
  CHECK(x.synchronize_for(std::chrono::seconds(20)));
  other.synchronize();
}

TEST_CASE("reading a global waits for the replays of its module's kernels") {
  const test::Kernels own{test::context()};
  const Stream stream{test::context()};
  const Graph graph = stream.capture([&] { stream.launch(own.module.kernel("bump"), test::one); });
  const Gate gate{stream, own.hold};
  const Stream other{test::context()};
  other.wait(stream.record());
  other.launch(graph);
  const Buffer<int> counter = own.module.global<int>("counter");
  auto reading = std::async(std::launch::async, [&] { return counter.read().front(); });
  CHECK(test::is_blocked(reading));
  gate.open();
  CHECK(reading.get() == 1);
}

TEST_CASE("modules that are loaded and destroyed in a loop do not use up the descriptors") {
  if (test::on_hsa_stand_in()) SKIP("the stand-in's own modules hold descriptors");
  skip_under_ubsan();
  test::in_child({}, [] {
    const Image image = kernels().module.image();
    const Stream stream{test::context()};
    const Buffer<int> x{test::context(), all(1, 0)};
    const Buffer<int> ones{test::context(), all(1, 1)};
    leave_descriptors(8);
    for (int i = 0; i < 300; ++i) {
      stream.launch(Module::load(test::context(), image).kernel("add"), test::one, x, ones, 1);
      if (i % 10 == 0) close(stream.open_fd());
    }
    CHECK(x.read().front() == 300);
  });
}

TEST_CASE("a compile that finds no descriptor waits for the modules that were destroyed") {
  if (test::is_gpu()) SKIP("only the CPU device's modules hold descriptors");
  skip_under_ubsan();
  test::in_child({}, [] {
    const test::TempFolder folder;
    const std::string path = folder.write("k.cu", "__global__ void k() {}");
    const Stream stream{test::context()};
    const Gate gate{stream, kernels().hold};
    for (int i = 0; i < 16; ++i) {
      stream.launch(Module::load(test::context(), kernels().module.image()).kernel("bump"),
                    test::one);
    }
    leave_descriptors(0);
    auto compiling =
        std::async(std::launch::async, [&] { return Module::compile_file(test::context(), path); });
    CHECK(test::is_blocked(compiling));
    gate.open();
    CHECK(compiling.get().kernel("k").name() == "k");
  });
}

// Go's runtime checks what looks like a pointer.
TEST_CASE("no handle looks like an address") {
  const Stream stream{test::context()};
  for (const void* handle : std::initializer_list<const void*>{
           test::device().handle(), test::context().handle(), stream.handle(),
           kernels().module.handle(), kernels().set.handle()}) {
    const auto top_byte = reinterpret_cast<std::uintptr_t>(handle) >> 56;
    CHECK((top_byte > 1 && top_byte < 0xff));
  }
}
