// Capture, replay and node updates, and what a graph keeps alive.
#include <thread>

#include "fixtures.hpp"

using namespace gpukit;
using test::all;
using test::kernels;
using test::n;

namespace {

constexpr auto invalid_state = GPUKIT_ERROR_INVALID_STATE;

struct Scene {
  const Context& context = test::context();
  const Kernel& add = kernels().add;
  const Kernel& set = kernels().set;
  Stream stream{context};
  Buffer<int> sum{context, all(n, 0)};
  Buffer<int> ones{context, all(n, 1)};
};

}  // namespace

TEST_CASE_METHOD(Scene, "a graph runs at each replay, and not at its capture") {
  const auto pinned = Buffer<int>::pinned(context, n);
  const Buffer<std::int64_t> wide{context, 37};
  const Graph graph = stream.capture([&] {
    CHECK(stream.is_capturing());
    stream.launch(add, threads(n), sum, ones, n);
    stream.copy(pinned, sum);
    stream.fill(wide, 0x0102030405060708);
  });
  CHECK_FALSE(stream.is_capturing());
  CHECK(sum.read() == all(n, 0));

  const Stream other{context};
  for (int i = 0; i < 6; ++i) (i % 2 == 0 ? stream : other).launch(graph);
  CHECK(pinned.read() == all(n, 6));
  CHECK(wide.read() == std::vector<std::int64_t>(37, 0x0102030405060708));
}

TEST_CASE_METHOD(Scene, "streams fork and join through events, and DOT shows the shape") {
  Stream side{context};
  const Buffer<int> twos{context, n};
  const Graph graph = stream.capture(
      [&] {
        stream.fill(sum, 10);
        side.wait(stream.record());
        CHECK(side.is_capturing());
        side.launch(set, threads(n), twos, 2, n);
        stream.launch(add, threads(n), sum, ones, n);
        stream.wait(side.record());
        stream.launch(add, threads(n), sum, twos, n);
      },
      "say \"hi\" \\ &\n}");
  CHECK_FALSE(side.is_capturing());
  side.launch(graph);
  CHECK(sum.read() == all(n, 13));

  const std::string dot = graph.dot();
  CHECK_THAT(dot, test::Contains("digraph {", R"(label="say \"hi\" \\ &amp;\n}";)", "\"set\\n",
                                 "\"add\\n", "\"fill"));
  CHECK(std::ranges::count(dot, '>') == 4);
}

TEST_CASE_METHOD(Scene, "a fork that is not joined fails the capture, and frees both streams") {
  const Stream side{context};
  stream.begin_capture();
  side.wait(stream.record());
  side.launch(add, threads(n), sum, ones, n);
  CHECK_FAILS(side.end_capture(), invalid_state, "stream that began it");
  CHECK_FAILS(stream.end_capture(), invalid_state, "join");
  CHECK_FALSE(stream.is_capturing());
  side.launch(add, threads(n), sum, ones, n);
  CHECK(sum.read() == all(n, 1));
}

TEST_CASE_METHOD(Scene, "waiting or reading in a capture is refused, and the capture survives") {
  const Buffer<int> unrelated{context, all(n, 9)};
  std::vector<int> host(n);
  stream.begin_capture();
  stream.launch(add, threads(n), sum, ones, n);
  const Event event = stream.record();

  CHECK_FAILS(stream.synchronize(), invalid_state, "captured");
  CHECK_FAILS(stream.done(), invalid_state, "captured");
  CHECK_FAILS(context.synchronize(), invalid_state, "captured");
  CHECK_FAILS(event.synchronize(), invalid_state, "capture");
  CHECK_FAILS(event.done(), invalid_state, "capture");
  CHECK_FAILS(sum.read(), invalid_state, "capture");
  CHECK_FAILS(sum.fill(0), invalid_state, "capture");
  CHECK_FAILS(stream.read(unrelated), invalid_state, "pinned");
  CHECK_FAILS(stream.write(unrelated, host), invalid_state, "pinned");
  CHECK_FAILS(stream.add_callback([](const Error*) {}), invalid_state, "captured");
  CHECK_FAILS(stream.begin_capture(), invalid_state, "captured");
  CHECK(unrelated.read() == all(n, 9));

  stream.launch(stream.end_capture());
  CHECK(sum.read() == all(n, 1));
}

TEST_CASE_METHOD(Scene, "the legacy default stream cannot be captured") {
  if (test::is_gpu()) {
    CHECK_FAILS(Stream::borrow(context, nullptr).begin_capture(), invalid_state, "legacy");
  } else {
    CHECK_FAILS(Stream::borrow(context, nullptr), GPUKIT_ERROR_UNSUPPORTED);
  }
}

TEST_CASE_METHOD(Scene, "objects are created and destroyed on any thread during a capture") {
  const auto make_victims = [&] {
    std::vector<Buffer<int>> buffers;
    for (gpukit_memory_kind memory = 0; memory <= GPUKIT_MEMORY_MANAGED; ++memory) {
      stream.launch(set, threads(n), buffers.emplace_back(context, n, BufferOptions{memory}), 1, n);
    }
    return std::tuple{std::move(buffers), test::Kernels{context}, Stream{context}, Event{context}};
  };
  auto here = std::make_optional(make_victims());
  auto there = std::make_optional(make_victims());
  Stream side{context};

  stream.begin_capture();
  side.wait(stream.record());
  side.launch(std::get<1>(*here).add, threads(n), sum, ones, n);
  stream.wait(side.record());
  side.reset();
  here.reset();
  std::jthread{[&] { there.reset(); }}.join();
  stream.launch(add, threads(n), sum, Buffer<int>{context, all(n, 10)}, n);
  test::let_background_run();
  context.trim();
  Graph graph;
  std::jthread{[&] { graph = stream.end_capture(); }}.join();

  stream.launch(graph);
  CHECK(sum.read() == all(n, 11));
}

TEST_CASE_METHOD(Scene, "destroying a stream discards its capture") {
  stream.begin_capture();
  stream.launch(add, threads(n), sum, ones, n);
  stream.reset();
  context.synchronize();
  CHECK(sum.read() == all(n, 0));
}

TEST_CASE_METHOD(Scene, "a graph keeps its buffers and module, until its last replay has run") {
  const std::uint64_t used_before = context.memory_info().used_bytes;
  Graph graph;
  {
    const test::Kernels own{context};
    const Buffer<int> fives{context, all(n, 5)};
    graph = stream.capture([&] { stream.launch(own.add, threads(n), sum, fives, n); });
  }
  context.trim();
  const auto trample = [&] {
    std::vector<Buffer<int>> buffers(8);
    for (auto& buffer : buffers) buffer = Buffer<int>{context, all(n, -1)};
  };
  trample();
  const test::Gate gate{stream, kernels().hold};
  stream.launch(graph);
  graph.reset();
  test::let_background_run();
  trample();
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(sum.read() == all(n, 5));
  CHECK(context.memory_info().used_bytes == used_before);
}

TEST_CASE_METHOD(Scene, "a graph keeps the buffers whose address was handed out") {
  Buffer<int> before{context, n};
  const std::uint64_t address = before.address();
  const Graph graph = stream.capture([&] {
    const Buffer<int> during{context, n};
    stream.launch(kernels().set_boxed, threads(n), test::Box{address, 666, n});
    stream.launch(kernels().set_boxed, threads(n), test::Box{during.address(), 666, n});
    before.reset();
  });
  context.synchronize();
  std::vector<Buffer<int>> later(8);
  for (auto& buffer : later) buffer = Buffer<int>{context, all(n, 0)};
  stream.launch(graph);
  stream.synchronize();
  for (const auto& buffer : later) CHECK(buffer.read() == all(n, 0));
}

TEST_CASE_METHOD(Scene, "a node takes new arguments and a new grid between replays") {
  Node node;
  const Graph graph = stream.capture([&] {
    node = stream.launch_node(add, grid(1).block(32), sum, ones, n);
    CHECK_FAILS(node.update(threads(n), sum, ones, n), invalid_state, "capture has ended");
    stream.launch(kernels().poke, grid(1).block(1), sum, 0, 0);
  });
  const auto expected = [](int value) {
    std::vector<int> values = all(n, value);
    values.front() = 0;
    return values;
  };

  SECTION("and queued replays keep the old ones") {
    const test::Gate gate{stream, kernels().hold};
    stream.launch(graph);
    ones.reset();
    node.update(threads(n), sum, Buffer<int>{context, all(n, 10)}, n);
    const Buffer<int> trampler{context, all(n, -1)};
    stream.launch(graph);
    gate.open();
    CHECK(sum.read() == expected(11));
  }
  SECTION("with the checks of a launch") {
    CHECK_FAILS(node.update(threads(n), sum, ones, 1.0F), GPUKIT_ERROR_INVALID_ARGUMENT, "3 of 3");
    CHECK_FAILS(node.update(grid(1, 65536).block(1), sum, ones, n), GPUKIT_ERROR_INVALID_ARGUMENT,
                "grid y of 65536");
    stream.launch(graph);
    CHECK(sum.read() == expected(1));
  }
  SECTION("and an empty grid skips it") {
    node.update(threads(0), sum, ones, 0);
    stream.launch(graph);
    CHECK(sum.read() == expected(0));
    node.update(threads(n), sum, ones, n);
    stream.launch(graph);
    CHECK(sum.read() == expected(1));
  }
  SECTION("and the graph lets go of the buffers that were replaced") {
    const std::uint64_t used = context.memory_info().used_bytes;
    ones.reset();
    CHECK(context.memory_info().used_bytes == used);
    node.update(threads(n), sum, sum, n);
    CHECK(context.memory_info().used_bytes == used - n * sizeof(int));
  }
}

TEST_CASE_METHOD(Scene, "launches and captures work while another context is current") {
  if (!test::is_gpu()) SKIP("only a GPU has a current context");
  const ContextScope other{Context{test::device(), GPUKIT_CONTEXT_PRIVATE}};
  stream.launch(add, threads(n), sum, ones, n);
  const Stream borrowed = Stream::borrow(context, stream.native());
  borrowed.launch(borrowed.capture([&] { borrowed.launch(add, threads(n), sum, ones, n); }));
  CHECK(sum.read() == all(n, 2));
}

TEST_CASE_METHOD(Scene, "a node needs a capture") {
  CHECK_FAILS(stream.launch_node(add, threads(n), sum, ones, n), invalid_state, "capture");
  CHECK_FAILS(stream.end_capture(), invalid_state, "no capture");
}
