// What an engine needs of graphs: memory reuse, updates, nesting, timing and conditions.
#include "fixtures.hpp"

using namespace gpukit;
using test::all;
using test::kernels;
using test::n;

namespace {

struct Engine {
  [[nodiscard]] Buffer<int> temporary(int count = n) const {
    return Buffer<int>::on_stream(context, count, stream);
  }

  // In buffers of `n`, beyond the fixture's own.
  [[nodiscard]] std::uint64_t used() const {
    return (context.memory_info().used_bytes - used_at_first) / (n * sizeof(int));
  }

  // Adds that value to the sum, through a temporary.
  void add_value(int value) const {
    const Buffer<int> values = temporary();
    stream.fill(values, value);
    stream.launch(add, threads(n), sum, values, n);
  }

  int replay(const Graph& graph) const {
    sum.fill(0);
    stream.launch(graph);
    const std::vector<int> values = sum.read();
    CHECK(values == all(n, values.front()));
    return values.front();
  }

  const Context& context = test::context();
  const Kernel& add = kernels().add;
  Stream stream{context};
  Buffer<int> sum{context, all(n, 0)};
  Buffer<int> ones{context, all(n, 1)};
  Buffer<int> minus_ones{context, all(n, -1)};
  std::uint64_t used_at_first = context.memory_info().used_bytes;
};

}  // namespace

TEST_CASE_METHOD(Engine, "a capture reuses stream-ordered memory") {
  const auto chain = [&] {
    Buffer<int> last = temporary();
    stream.fill(last, 0);
    for (int i = 0; i < 64; ++i) {
      Buffer<int> next = temporary();
      stream.copy(next, last);
      stream.launch(add, threads(n), next, ones, n);
      last = std::move(next);
    }
    stream.copy(sum, last);
  };
  Graph graph = stream.capture(chain);
  CHECK(used() == 2);
  CHECK(replay(graph) == 64);

  graph = stream.capture_with({"", GPUKIT_CAPTURE_NO_REUSE}, chain);
  CHECK(used() == 65);
  graph.reset();
  CHECK(used() == 0);

  gpukit_capture_options of_first_release{};
  of_first_release.struct_size = 16;
  REQUIRE_OK(gpukit_stream_begin_capture(stream.handle(), &of_first_release));
  chain();
  graph = stream.end_capture();
  CHECK(used() == 65);

  const auto used_after = [&](gpukit_status begun) {
    REQUIRE_OK(begun);
    chain();
    graph = stream.end_capture();
    return used();
  };
  const auto symbol_of_first_release = &gpukit_stream_begin_capture;
  CHECK(used_after(symbol_of_first_release(stream.handle(), nullptr)) == 65);
  CHECK(used_after(gpukit_stream_begin_capture(stream.handle(), nullptr)) == 2);
}

TEST_CASE_METHOD(Engine, "a temporary is reused once the forks that may use it are joined") {
  const Stream side{context};
  const bool by_address = GENERATE(true, false);
  const Graph graph = stream.capture([&] {
    for (int i = 0; i < 16; ++i) {
      const Buffer<int> values = temporary();
      side.wait(stream.record());
      if (by_address) {
        side.launch(kernels().set_boxed, threads(n), test::Box{values.address(), i, n});
      } else {
        side.fill(values, i);
      }
      stream.wait(side.record());
      stream.launch(add, threads(n), sum, values, n);
    }
  });
  CHECK(used() == 1);
  CHECK(replay(graph) == 120);
}

TEST_CASE_METHOD(Engine, "a copy of a graph keeps to the memory that the graph shares") {
  const Graph first = stream.capture([&] { add_value(1); });
  const Graph second = stream.capture_with({"", 0, first}, [&] {
    const Buffer<int> values = temporary();
    stream.fill(values, 10);
    CHECK_FAILS(stream.launch(first), GPUKIT_ERROR_INVALID_STATE, "would overwrite");
    stream.launch(add, threads(n), sum, values, n);
  });
  const Graph outer = stream.capture([&] { stream.launch(first); });
  const Stream other{context};
  const test::Gate gate{stream, kernels().hold};
  stream.launch(second);
  other.launch(outer);
  test::let_background_run();
  CHECK_FALSE(other.done());
  gate.open();
  CHECK(sum.read() == all(n, 11));
}

TEST_CASE_METHOD(Engine, "a copy of a graph holds the buffers that it reaches by address") {
  Buffer<int> hidden{context, n};
  Graph inner = stream.capture(
      [&] { stream.launch(kernels().set_boxed, threads(n), test::Box{hidden.address(), 1, n}); });
  Graph outer =
      stream.capture_with({"", GPUKIT_CAPTURE_HOLD_ONLY_USED}, [&] { stream.launch(inner); });
  inner.reset();
  hidden.reset();
  CHECK(used() == 1);
  outer.reset();
  CHECK(used() == 0);
}

TEST_CASE_METHOD(Engine, "a wait across the edge of an if is refused") {
  if (test::is_hip()) SKIP("HIP's graphs have no if or while");
  const Stream side{context};
  const Event outside = side.record();
  const Graph graph = stream.capture([&] {
    const Event before = stream.record();
    side.wait(before);
    stream.run_if(ones, [&] {
      CHECK_FAILS(stream.wait(outside), GPUKIT_ERROR_INVALID_STATE, "wait");
      CHECK_FAILS(stream.wait(before), GPUKIT_ERROR_INVALID_STATE, "wait");
      add_value(1);
      CHECK_FAILS(side.wait(stream.record()), GPUKIT_ERROR_INVALID_STATE, "wait");
    });
    stream.wait(side.record());
  });
  CHECK(replay(graph) == 1);
}

TEST_CASE_METHOD(Engine,
                 "what the host writes to a temporary in a capture is there at each replay") {
  const Graph graph = stream.capture([&] {
    add_value(1);
    Buffer<int> tens = temporary();
    tens.write(all(n, 10));
    stream.launch(add, threads(n), sum, tens, n);
    tens.reset();
    add_value(100);
    CHECK_FAILS(temporary().view(0, 1).fill(0), GPUKIT_ERROR_INVALID_STATE, "with no stream");
  });
  CHECK(replay(graph) == 111);
  CHECK(replay(graph) == 111);
}

TEST_CASE_METHOD(Engine, "a temporary that a fork or a view may still use is not reused") {
  const Stream side{context};
  const int kind = GENERATE(0, 1, 2);
  const Graph graph = stream.capture([&] {
    Buffer<int> first = temporary();
    stream.fill(first, 1);
    const Buffer<int> view = kind == 2 ? first.view(0, n) : Buffer<int>{};
    if (kind != 2) side.wait(stream.record());
    if (kind == 0) side.fill(first, 2);
    if (kind == 1) side.launch(kernels().set_boxed, threads(n), test::Box{first.address(), 2, n});
    first.reset();
    add_value(5);
    if (kind != 2) stream.wait(side.record());
  });
  CHECK(used() == 2);
  CHECK(replay(graph) == 5);
}

TEST_CASE_METHOD(Engine, "graphs share memory, and then run one after another") {
  Graph first = stream.capture([&] { add_value(1); });
  const Graph second = stream.capture_with({"", 0, first}, [&] {
    add_value(10);
    CHECK_FAILS(Stream{context}.begin_capture_with({"", 0, first}), GPUKIT_ERROR_INVALID_STATE,
                "in progress");
  });
  CHECK(used() == 1);

  const Stream other{context};
  const test::Gate gate{stream, kernels().hold};
  stream.launch(first);
  other.launch(second);
  test::let_background_run();
  CHECK_FALSE(other.done());
  first.reset();
  gate.open();
  CHECK(sum.read() == all(n, 11));
  CHECK(used() == 1);
}

TEST_CASE_METHOD(Engine, "a capture can hold only what was launched or marked") {
  std::vector<Buffer<int>> buffers(3);
  for (auto& buffer : buffers) (void)(buffer = Buffer<int>{context, n}).address();
  const Graph graph = stream.capture_with({"", GPUKIT_CAPTURE_HOLD_ONLY_USED}, [&] {
    stream.fill(buffers[0], 0);
    buffers[1].mark_used(stream);
  });
  buffers.clear();
  CHECK(used() == 2);
}

TEST_CASE_METHOD(Engine, "a graph is updated by capturing again") {
  Node node;
  const Graph graph = stream.capture([&] {
    add_value(1);
    node = stream.launch_node(add, threads(n), sum, Buffer<int>{context, all(n, 1)}, n);
  });
  const auto same_structure = [&] {
    add_value(10);
    stream.launch(add, grid(2).block(32), sum, minus_ones, n);
  };

  SECTION("in place, while its earlier replays are queued") {
    const test::Gate gate{stream, kernels().hold};
    stream.launch(graph);
    CHECK(stream.recapture(graph, same_structure));
    stream.launch(graph);
    gate.open();
    CHECK(sum.read() == all(n, 2 + 9));
    CHECK_FAILS(node.set_arg(1, ones), GPUKIT_ERROR_INVALID_STATE, "captured again");
    node.reset();
    for (int i = 0; i < 3; ++i) CHECK(stream.recapture(graph, same_structure));
    CHECK(replay(graph) == 9);
    CHECK(used() == 1);
  }
  SECTION("or anew, if its structure differs") {
    CHECK_THAT(graph.dot(), test::Contains("fill"));
    CHECK_FALSE(
        stream.recapture(graph, [&] { node = stream.launch_node(add, threads(n), sum, ones, n); }));
    CHECK(graph.dot().find("fill") == std::string::npos);
    node.set_arg(1, minus_ones);
    CHECK(replay(graph) == -1);
    CHECK(used() == 0);
  }
  SECTION("also if a node was skipped") {
    node.update(threads(0), sum, ones, 0);
    stream.recapture(graph, same_structure);
    CHECK(replay(graph) == 9);
  }
  SECTION("and stays as it was if that throws") {
    CHECK_FAILS(stream.recapture(graph, [&] { stream.synchronize(); }), GPUKIT_ERROR_INVALID_STATE,
                "captured");
    CHECK(replay(graph) == 2);
    stream.begin_capture();
    gpukit_bool updated = 0;
    CHECK_FAILS(gpukit_stream_end_recapture(stream.handle(), &updated), GPUKIT_ERROR_INVALID_STATE,
                "no recapture");
    (void)stream.end_capture();
  }
}

TEST_CASE_METHOD(Engine, "one argument of a node can be changed") {
  Node node;
  const Graph graph = stream.capture(
      [&] { node = stream.launch_node(add, threads(n), sum, Buffer<int>{context, all(n, 7)}, 0); });
  node.set_arg(2, n);
  CHECK(replay(graph) == 7);
  node.set_arg(1, ones);
  CHECK(used() == 0);
  CHECK_FAILS(node.set_arg(2, 1.0F), GPUKIT_ERROR_INVALID_ARGUMENT, "argument 3 of 3 is a float");
  CHECK_FAILS(node.set_arg(3, 1), GPUKIT_ERROR_INVALID_ARGUMENT, "index 3", "takes 3");
  CHECK(replay(graph) == 1);
}

TEST_CASE_METHOD(Engine, "launching a graph in a capture adds a copy of it as it is") {
  Node changed;
  Node skipped;
  Graph inner = stream.capture([&] {
    add_value(1);
    skipped = stream.launch_node(add, threads(n), sum, minus_ones, n);
    changed = stream.launch_node(add, threads(n), sum, ones, n);
  });
  changed.set_arg(1, Buffer<int>{context, all(n, 10)});
  skipped.update(threads(0), sum, ones, 0);
  const Graph outer = stream.capture([&] {
    stream.fill(sum, 100);
    stream.launch(inner);
    stream.launch(inner);
  });
  changed.set_arg(1, ones);
  CHECK(replay(inner) == 2);
  inner.reset();
  changed.reset();
  skipped.reset();
  context.trim();
  CHECK(used() == 2);
  CHECK(replay(outer) == 122);
}

TEST_CASE_METHOD(Engine, "events in a graph time each replay, and can be waited for") {
  const Event start{context, GPUKIT_EVENT_IN_GRAPH};
  Event end{context, GPUKIT_EVENT_IN_GRAPH};
  const auto open = Buffer<int>::pinned(context, 1);
  const Graph graph = stream.capture([&] {
    stream.record(start);
    CHECK_FAILS(Stream{context}.wait(start), GPUKIT_ERROR_INVALID_STATE, "fork");
    stream.launch(kernels().hold, test::one, open);
    stream.record(end);
    add_value(1);
  });
  CHECK_FAILS(end.since(start), GPUKIT_ERROR_INVALID_STATE, "until that graph is launched");
  for (int round = 0; round < 2; ++round) {
    std::atomic_ref{open.host()[0]} = 0;
    stream.launch(graph);
    start.synchronize();
    const auto held = std::chrono::steady_clock::now();
    CHECK_FALSE(end.synchronize_for(std::chrono::milliseconds(5)));
    const auto least = std::chrono::steady_clock::now() - held;
    std::atomic_ref{open.host()[0]} = 1;
    CHECK(end.since(start) >= least * 0.9);
  }
  end.reset();
  CHECK(replay(graph) == 1);
}

TEST_CASE_METHOD(Engine, "if and while follow what kernels have set") {
  if (test::is_hip()) SKIP("HIP's graphs have no if or while");
  const Buffer<int> rounds{context, {0}};
  const Buffer<int> flags{context, {0, 0}};
  Node node;
  const Graph graph = stream.capture([&] {
    Buffer<int> before_loop = temporary();
    stream.fill(before_loop, 1);
    stream.run_while(rounds, [&] {
      stream.launch(add, threads(n), sum, before_loop, n);
      before_loop.reset();
      stream.run_if(flags.view(1, 1), [&] { add_value(100); });
      stream.fill(flags, 0);
      stream.launch(add, test::one, rounds, minus_ones, 1);
    });
    stream.run_if(rounds, [&] { add_value(-1000); });
    stream.launch(kernels().set, test::one, flags, 1, 2);
    stream.run_if(flags, [&] {
      const Stream side{context};
      side.wait(stream.record());
      side.launch(add, threads(n), sum, Buffer<int>{context, all(n, 10)}, n);
      stream.wait(side.record());
      node = stream.launch_node(add, threads(n), sum, ones, 0);
    });
    stream.run_if(flags, [] {});
  });
  CHECK_THAT(graph.dot(), test::Contains("conditional"));
  CHECK(used() == 3);
  CHECK(replay(graph) == 10);
  rounds.fill(3);
  CHECK(replay(graph) == 3 + 100 + 10);
  node.set_arg(2, n);
  CHECK(replay(graph) == 11);
  CHECK_FAILS(stream.capture([&] { stream.launch(graph); }), GPUKIT_ERROR_UNSUPPORTED,
              "if or a while");
}

TEST_CASE_METHOD(Engine, "a misused if is refused, and leaves the stream usable") {
  if (test::is_hip()) SKIP("HIP's graphs have no if or while");
  constexpr auto invalid_state = GPUKIT_ERROR_INVALID_STATE;
  CHECK_FAILS(stream.run_if(ones, [] {}), invalid_state, "an if needs a capture");
  CHECK_FAILS(gpukit_stream_end_conditional(stream.handle()), invalid_state, "no if or while");
  stream.begin_capture();
  const auto begin_if = [&](std::uint64_t offset) {
    return gpukit_stream_begin_if(stream.handle(), ones.handle(), offset);
  };
  CHECK_FAILS(begin_if(2), GPUKIT_ERROR_INVALID_ARGUMENT, "aligned");
  CHECK_FAILS(begin_if(n * sizeof(int)), GPUKIT_ERROR_INVALID_ARGUMENT, "past the end");
  REQUIRE_OK(begin_if(4));
  add_value(1);
  CHECK_FAILS(stream.record(Event{context, GPUKIT_EVENT_IN_GRAPH}), invalid_state, "inside an if");
  SECTION("when it is not ended") {
    CHECK_FAILS(stream.end_capture(), invalid_state, "not ended");
  }
  SECTION("when its stream is destroyed") {
    stream = Stream{context};
  }
  SECTION("when a fork in it is not joined") {
    const Stream side{context};
    side.wait(stream.record());
    side.fill(sum, 1);
    CHECK_FAILS(gpukit_stream_end_conditional(stream.handle()), invalid_state, "join");
    CHECK_FAILS(stream.end_capture(), invalid_state, "failed");
  }
  add_value(2);
  CHECK(sum.read() == all(n, 2));
  CHECK(used() == 0);
}
