// Anything can be destroyed at any time. Each test holds a stream, so "in flight" is certain.
#include <array>
#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "fixtures.hpp"

using namespace gpukit;
using namespace std::chrono_literals;
using test::all;
using test::Gate;
using test::kernels;
using test::n;
using test::one;

namespace {

// Whether a new buffer of that kind lands on the address, among many that are held at once.
bool is_handed_out(std::uint64_t address, const BufferOptions& options = {}) {
  std::vector<Buffer<int>> held;
  for (int i = 0; i < 16; ++i) {
    if (held.emplace_back(test::context(), n, options).untracked_address() == address) return true;
  }
  return false;
}

}  // namespace

TEST_CASE("a buffer that a stream still uses is destroyed at once, and not handed out early") {
  const gpukit_memory_kind memory = GENERATE(GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_UNPOOLED,
                                             GPUKIT_MEMORY_PINNED, GPUKIT_MEMORY_MANAGED);
  const bool through_view = GENERATE(false, true);
  CAPTURE(memory, through_view);
  const Context& context = test::context();
  const Stream stream{context};
  Buffer<int> source{context, all(n, 5), {memory}};
  const Buffer<int> sum{context, all(n, 1)};
  const std::uint64_t address = source.untracked_address();
  if (through_view) source = source.view(0, n);

  const Gate gate{stream, kernels().hold};
  stream.launch(kernels().add, threads(n), sum, source, n);
  source.reset();
  test::let_background_run();
  CHECK_FALSE(gate.is_open());
  // Allocating managed memory may wait for the device.
  if (memory != GPUKIT_MEMORY_MANAGED) CHECK_FALSE(is_handed_out(address, {memory}));
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(sum.read() == all(n, 6));
  context.trim();
}

TEST_CASE("later work on the stream does not delay the reuse of deferred memory") {
  const Context& context = test::context();
  context.trim();
  const Stream stream{context};
  Buffer<int> x{context, n};
  const std::uint64_t address = x.untracked_address();
  const Gate gate{stream, kernels().hold};
  stream.launch(kernels().set, threads(n), x, 1, n);
  const Event end = stream.record();
  x.reset();
  test::let_background_run();
  // Asking only from now on would fence behind this.
  const Gate later{stream, kernels().hold};
  gate.open();
  end.synchronize();
  test::let_background_run();
  CHECK(Buffer<int>(context, n).untracked_address() == address);
  CHECK_FALSE(later.is_open());
}

TEST_CASE("a buffer waits for every stream that used it") {
  const Context& context = test::context();
  const Stream first{context};
  const Stream second{context};
  Buffer<int> source{context, all(n, 2)};
  const Buffer<int> a{context, all(n, 0)};
  const Buffer<int> b{context, all(n, 0)};
  const std::uint64_t address = source.untracked_address();

  const Gate gate{first, kernels().hold};
  first.launch(kernels().add, threads(n), a, source, n);
  second.launch(kernels().add, threads(n), b, source, n);
  source.reset();
  CHECK(b.read() == all(n, 2));
  CHECK_FALSE(is_handed_out(address));
  CHECK_FALSE(is_handed_out(address, {GPUKIT_MEMORY_DEVICE, second}));
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(a.read() == all(n, 2));
}

TEST_CASE("a stream-ordered buffer reuses memory on its own stream only") {
  const Context& context = test::context();
  const Stream stream{context};
  const Stream other{context};
  auto x = Buffer<int>::on_stream(context, n, stream);
  const std::uint64_t address = x.untracked_address();

  const Gate gate{stream, kernels().hold};
  stream.launch(kernels().set, threads(n), x, 1, n);
  x.reset();
  CHECK_FALSE(is_handed_out(address, {GPUKIT_MEMORY_DEVICE, other}));
  const auto y = Buffer<int>::on_stream(context, n, stream);
  CHECK(y.untracked_address() == address);

  // A blocking write knows that the memory's earlier owner is not done.
  auto written = std::async(std::launch::async, [&] { y.write(all(n, 2)); });
  CHECK(test::is_blocked(written));
  gate.open();
  written.get();
  stream.synchronize();
  CHECK(y.read() == all(n, 2));
}

TEST_CASE("a blocking read waits for the streams that used the buffer, and for no other") {
  const Context& context = test::context();
  const Stream held{context};
  const Stream free{context};
  const Buffer<int> x{context, all(n, 0)};
  const Buffer<int> y{context, all(n, 0)};
  const Gate gate{held, kernels().hold};
  held.launch(kernels().set, threads(n), x, 1, n);
  free.launch(kernels().set, threads(n), y, 2, n);

  CHECK(y.read() == all(n, 2));
  auto reading = std::async(std::launch::async, [&] { return x.read(); });
  CHECK(test::is_blocked(reading));
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(reading.get() == all(n, 1));
}

TEST_CASE("a use through a handed-out or marked address keeps the memory") {
  const bool tracked = GENERATE(true, false);
  const Context& context = test::context();
  const Stream stream{context};
  Buffer<int> x{context, all(n, 0)};
  const std::uint64_t address = tracked ? x.address() : x.untracked_address();
  const Gate gate{stream, kernels().hold};
  stream.launch(kernels().set_boxed, threads(n), test::Box{address, 3, n});
  if (!tracked) x.mark_used(stream);

  SECTION("from being handed out") {
    x.reset();
    test::let_background_run();
    CHECK_FALSE(is_handed_out(address));
  }
  SECTION("from being read early") {
    auto reading = std::async(std::launch::async, [&] { return x.read(); });
    CHECK(test::is_blocked(reading));
    gate.open();
    CHECK(reading.get() == all(n, 3));
  }
}

TEST_CASE("the caller's own memory is released once, after its last use") {
  const bool registered = GENERATE(true, false);
  const Context& context = test::context();
  const Stream stream{context};
  std::vector<int> host = all(n, 0);
  const Buffer<int> lender{context, all(n, 0)};
  const auto wrap = [&](const ReleaseCallback& release) {
    return registered ? Buffer<int>::registered(context, host, release)
                      : Buffer<int>::borrow(context, lender.untracked_address(), n, release);
  };
  const auto contents = [&] { return registered ? host : lender.read(); };

  SECTION("by its callback") {
    std::atomic<int> releases{0};
    auto x = wrap([&] { ++releases; });
    const Gate gate{stream, kernels().hold};
    stream.launch(kernels().set, threads(n), x, 4, n);
    x.reset();
    test::let_background_run();
    CHECK(releases == 0);
    CHECK_FALSE(gate.is_open());
    gate.open();
    REQUIRE(test::eventually([&] { return releases > 0; }));
    CHECK(contents() == all(n, 4));
    test::let_background_run();
    CHECK(releases == 1);
  }
  SECTION("or else by a destroy that waits") {
    auto x = wrap({});
    const Gate gate{stream, kernels().hold};
    stream.launch(kernels().set, threads(n), x, 4, n);
    auto destroyed = std::async(std::launch::async, [&] { x.reset(); });
    CHECK(test::is_blocked(destroyed));
    gate.open();
    destroyed.get();
    CHECK(contents() == all(n, 4));
  }
}

TEST_CASE("a copy is finished with host memory when it returns") {
  const Context& context = test::context();
  const Stream stream{context};
  const Buffer<int> x{context, n};
  const auto pinned = Buffer<int>::pinned(context, n);
  std::vector<int> ordinary(n);
  const Span<int> source = GENERATE(true, false) ? pinned.host() : Span<int>{ordinary};
  std::ranges::fill(source, 8);

  const Gate gate{stream, kernels().hold};
  auto written = std::async(std::launch::async, [&] {
    stream.write(x, source);
    std::ranges::fill(source, -1);
  });
  test::let_background_run();
  gate.open();
  written.get();
  CHECK(x.read() == all(n, 8));
}

TEST_CASE("copies and fills of buffers do not wait for the stream") {
  const gpukit_memory_kind from = GENERATE(GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_PINNED);
  const gpukit_memory_kind to = GENERATE(GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_PINNED);
  CAPTURE(from, to);
  if (from == GPUKIT_MEMORY_PINNED && to == from) return;  // the documented exception
  const Stream stream{test::context()};
  const Buffer<int> source{test::context(), n, {from}};
  const Buffer<int> destination{test::context(), n, {to}};
  const bool fills_on_host = test::is_hip() && from == GPUKIT_MEMORY_PINNED;  // as is documented
  if (fills_on_host) source.fill(0x01020304);
  const Gate gate{stream, kernels().hold};
  if (!fills_on_host) stream.fill(source, 0x01020304);
  CHECK_FALSE(gate.is_open());
  stream.copy(destination, source);
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(destination.read() == all(n, 0x01020304));
}

TEST_CASE("a module and a stream are destroyed at once, and their work still runs") {
  const Context& context = test::context();
  auto own = std::make_unique<test::Kernels>(context);
  const Buffer<int> counter = own->module.global<int>("counter");
  auto doomed = std::make_unique<test::Kernels>(context);
  const Buffer<int> x{context, all(n, 0)};
  Stream stream{context};
  std::atomic<bool> called{false};

  const Gate gate{stream, kernels().hold};
  stream.launch(doomed->set, threads(n), x, 7, n);
  stream.launch(own->bump, grid(1).block(1));
  stream.add_callback([&](const Error* error) { called = error == nullptr; });
  own.reset();
  doomed.reset();
  stream.reset();
  test::let_background_run();
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(counter.read().front() == 1);
  CHECK(x.read() == all(n, 7));
  CHECK(test::eventually([&] { return called.load(); }));
}

TEST_CASE("a release that would block waits for idleness, and holds nothing up") {
  const Context& context = test::context();
  const Stream held{context};
  const Stream free{context};
  const Buffer<int> x{context, n};
  context.trim();
  const std::uint64_t before = context.memory_info().reserved_bytes;
  Buffer<int> unpooled{context, n, {GPUKIT_MEMORY_UNPOOLED}};

  const Gate gate{held, kernels().hold};
  unpooled.reset();
  test::let_background_run();
  free.launch(kernels().set, threads(n), x, 1, n);
  CHECK(x.read() == all(n, 1));
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(test::eventually([&] { return context.memory_info().reserved_bytes <= before; }));
}

TEST_CASE("parents can be destroyed before their children, with work in flight") {
  Context context{test::device(), GPUKIT_CONTEXT_PRIVATE};
  auto own = std::make_unique<test::Kernels>(context);
  Stream stream{context};
  Buffer<int> whole{context, all(2 * n, 0)};
  const Buffer<int> half = whole.view(n, n);
  const Kernel set = std::move(own->set);
  const Gate gate{stream, own->hold};

  context.reset();
  own.reset();
  whole.reset();
  stream.launch(set, threads(n), half, 6, n);
  stream.reset();
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(half.read() == all(n, 6));
}

TEST_CASE("the last destroy of a context does not wait for its work") {
  const Buffer<int> flag{test::context(), {0}, {GPUKIT_MEMORY_PINNED}};
  std::atomic<bool> called{false};
  auto destroyed = std::async(std::launch::async, [&] {
    const Context context{test::device(), GPUKIT_CONTEXT_PRIVATE};
    const test::Kernels own{context};
    const Stream stream{context};
    stream.launch(own.hold, grid(1).block(1), device_pointer<int>(flag.untracked_address()));
    stream.add_callback([&](const Error* error) { called = error == nullptr; });
  });
  CHECK(destroyed.wait_for(20s) == std::future_status::ready);
  test::let_background_run();
  CHECK_FALSE(called);
  std::atomic_ref{flag.host()[0]} = 1;
  CHECK(test::eventually([&] { return called.load(); }));
}

TEST_CASE("a destroy that races a use gives a result or a status") {
  const Context& context = test::context();
  const Buffer<int> sum{context, all(1, 0)};
  const Stream stream{context};
  int launched = 0;
  std::set<gpukit_status> statuses;
  for (int round = 0; round < 150; ++round) {
    Buffer<int> source{context, all(1, 1)};
    Kernel add = kernels().module.kernel("add");
    const std::array args{gpukit_arg_buffer(sum.handle()), gpukit_arg_buffer(source.handle()),
                          gpukit_arg_i32(1)};
    gpukit_kernel kernel = add.handle();
    std::atomic<bool> started{false};
    const std::jthread destroyer{[&] {
      started.wait(false);
      round % 2 == 0 ? source.reset() : add.reset();
      (void)Buffer<int>(context, all(1, 1000));  // would land on the memory, if that were free
    }};
    gpukit_status status = GPUKIT_OK;
    for (int i = 0; i < 200 && status == GPUKIT_OK; ++i) {
      status = gpukit_launch(stream.handle(), kernel, &one.config(), args.data(), args.size());
      launched += status == GPUKIT_OK ? 1 : 0;
      started = true;
      started.notify_one();
    }
    statuses.insert(status);
  }
  statuses.erase(GPUKIT_OK);
  CHECK(statuses == std::set<gpukit_status>{GPUKIT_ERROR_INVALID_HANDLE});
  CHECK(sum.read().front() == launched);
}

TEST_CASE("a callback may use gpukit, and destroy its own stream") {
  const Context& context = test::context();
  const Buffer<int> x{context, all(n, 0)};
  Stream stream{context};
  std::promise<std::vector<int>> seen;
  {
    const Gate gate{stream, kernels().hold};
    stream.add_callback([&](const Error* /*error*/) {
      stream.launch(kernels().set, threads(n), x, 5, n);
      stream.synchronize();
      stream.reset();
      seen.set_value(x.read());
    });
  }
  auto result = seen.get_future();
  REQUIRE(result.wait_for(20s) == std::future_status::ready);
  CHECK(result.get() == all(n, 5));
}
