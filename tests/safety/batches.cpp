// Batches give the results of the same calls without one, and reuse graphs to get there.
#include <poll.h>
#include <unistd.h>

#include <array>
#include <future>
#include <set>

#include "fixtures.hpp"

using namespace gpukit;
using test::all;
using test::kernels;
using test::n;

namespace {

struct Batching {
  using Counts = std::array<std::uint64_t, 4>;

  // Plain, built, patched and replayed.
  [[nodiscard]] Counts counts() const {
    const gpukit_batch_info info = stream.batch_info();
    return {info.plain, info.built, info.patched, info.replayed};
  }

  void add_ones(int times) const {
    for (int i = 0; i < times; ++i) stream.launch(add, threads(n), sum, ones, n);
  }

  const Context& context = test::context();
  const Kernel& add = kernels().add;
  const Kernel& set = kernels().set;
  Stream stream{context};
  Buffer<int> sum{context, all(n, 0)};
  Buffer<int> ones{context, all(n, 1)};
};

}  // namespace

TEST_CASE_METHOD(Batching, "a batch is sent plainly, then built, then replayed or patched") {
  for (int i = 0; i < 4; ++i) stream.batch([&] { add_ones(3); });
  CHECK(counts() == Counts{1, 1, 0, 2});
  CHECK(sum.read() == all(n, 12));

  const Buffer<int> tens{context, all(n, 10)};
  const test::Gate gate{stream, kernels().hold};
  stream.batch([&] {
    add_ones(2);
    stream.launch(add, grid(1).block(32), sum, tens, n);
  });
  stream.batch([&] { add_ones(3); });
  gate.open();
  CHECK(counts() == Counts{1, 1, 2, 2});
  CHECK(sum.read() == all(n, 27));
  CHECK(stream.batch_info().graphs == 1);
}

TEST_CASE_METHOD(Batching,
                 "fills, copies and structs are patched too, also once their memory is gone") {
  const gpukit_memory_kind memory =
      GENERATE(range<gpukit_memory_kind>(0, GPUKIT_MEMORY_MANAGED + 1));
  CAPTURE(memory);
  for (int round = 1; round <= 6; ++round) {
    const int count = round % 2 == 0 ? n : 100 * round;
    const Buffer<int> from{context, count, {memory}};
    const Buffer<int> to{context, all(count + 2, -1), {memory}};
    const Buffer<std::int64_t> wide{context, 4};
    stream.batch([&] {
      stream.fill(from, round);
      stream.copy(to, from, at(2));
      stream.launch(kernels().set_boxed, test::one, test::Box{to.address(), round, 2});
      stream.fill(wide, round);
    });
    CHECK(to.read() == all(count + 2, round));
    CHECK(wide.read() == std::vector<std::int64_t>(4, round));
    context.trim();
  }
  CHECK(counts() == Counts{1, 1, 4, 0});
}

TEST_CASE_METHOD(Batching, "patches add up, whether all launches change, a few or none") {
  constexpr int launches = 200;
  const Buffer<int> addends{context, test::sequence(n + 8)};
  std::vector<int> shifts(launches);
  std::vector<int> expected(n);
  const auto run = [&](int changing) {
    for (int i = 0; i < changing; ++i) shifts[i] = (shifts[i] + 1 + i % 3) % 8;
    stream.batch([&] {
      for (const int shift : shifts) {
        stream.launch(add, threads(n), sum, addends.from(shift), n);
        for (int k = 0; k < n; ++k) expected[k] += k + shift;
      }
    });
  };
  run(0);
  const test::Gate gate{stream, kernels().hold};
  if (GENERATE(false, true)) gate.open();
  for (const int changing : {0, 200, 200, 200, 20, 200, 0, 1, 0, 0, 60, 3, 150, 0}) run(changing);
  gate.open();
  CHECK(sum.read() == expected);
}

TEST_CASE_METHOD(Batching, "many launches that change are patched, also behind running work") {
  const int launches = GENERATE(16, 60, 140, 280, 1200);
  const Buffer<int> addends{context, test::sequence(n + 8)};
  const Buffer<int> marks{context, all(16, -1)};
  std::vector<int> expected(n);
  // The device cannot patch a block or a fill.
  const auto run = [&](int round, int block, int mark) {
    stream.batch([&] {
      stream.fill(marks.view(mark, 1), mark);
      for (int i = 0; i < launches; ++i) {
        const int shift = (round + i) % 8;
        const int count = 1 + (7 * round + i) % n;
        stream.launch(add, threads(count).block(block), sum, addends.from(shift), count);
        for (int k = 0; k < count; ++k) expected[k] += k + shift;
      }
    });
  };
  run(0, 32, 0);
  const test::Gate gate{stream, kernels().hold};
  const bool fills_queue = launches > 1000;  // where the driver makes the host wait
  if (fills_queue) gate.open();
  for (int round = 1; round < 8; ++round) run(round, 32, 0);
  SECTION("when a block changes") {
    run(8, 64, 0);
  }
  SECTION("when a fill changes") {
    run(8, 32, 1);
  }
  run(9, 32, 0);
  CHECK(counts() == Counts{1, 1, 8, 0});
  stream.reset();
  CHECK(gate.is_open() == fills_queue);
  gate.open();
  CHECK(sum.read() == expected);
}

TEST_CASE_METHOD(Batching, "a batch keeps the flags and clusters of its launches") {
  if (!test::is_cuda() || !test::device().supports(GPUKIT_FEATURE_CLUSTER_LAUNCH))
    SKIP("it needs clusters");
  const auto probe = Module::compile(context, R"(__global__ void probe(int* x) {
    asm volatile("griddepcontrol.wait;" ::: "memory");
    int blocks;
    asm("mov.u32 %0, %cluster_nctarank;" : "=r"(blocks));
    if (blockIdx.x == 0) *x += blocks;
  })")
                         .kernel("probe");
  for (int round = 1; round <= 4; ++round) {
    stream.batch([&] {
      stream.fill(sum, 0);
      stream.launch(probe, grid(4).block(1).dependent(), sum);
      stream.launch(probe, grid(4 * round).block(1).cluster(4).dependent(), sum);
      stream.launch(probe, grid(round).block(1).cooperative(), sum);
    });
    if (!test::on_test_driver()) CHECK(sum.read().front() == 6);
  }
  CHECK(counts() == Counts{1, 1, 2, 0});
}

TEST_CASE_METHOD(Batching, "whatever needs the recorded work sends it, from any thread") {
  const auto seen = Buffer<int>::pinned(context, n);
  seen.fill(0);
  const Stream other{context};
  const std::vector<std::function<void()>> needs{
      [&] { (void)seen.read(); },
      [&] { (void)stream.read(ones); },
      [&] { stream.synchronize(); },
      [&] { CHECK(stream.synchronize_for(std::chrono::seconds(20))); },
      [&] { CHECK(test::eventually([&] { return stream.done(); })); },
      [&] { context.synchronize(); },
      [&] { stream.record().synchronize(); },
      [&] {
        other.wait(stream.record());
        other.synchronize();
      },
      [&] {
        std::promise<void> called;
        stream.add_callback([&](const Error* /*error*/) { called.set_value(); });
        called.get_future().wait();
      },
      [&] {
        pollfd ready{stream.open_fd(), POLLIN, 0};
        REQUIRE(poll(&ready, 1, 20'000) == 1);
        CHECK(
            test::eventually([&] { return stream.done(); }));  // for TSan, a descriptor is no order
        close(ready.fd);
      },
      [&] {
        std::vector<int> host(n);
        stream.copy(Buffer<int>::registered(context, host), sum);  // whose destroy waits
        CHECK(host == sum.read());
      }};
  const auto policy = GENERATE(std::launch::deferred, std::launch::async);
  int expected = 0;
  stream.batch([&] {
    for (const auto& need : needs) {
      add_ones(2);
      stream.copy(seen, sum);
      test::let_background_run();
      CHECK(seen.host()[0] == expected);
      std::async(policy, need).get();
      CHECK(seen.host()[0] == (expected += 2));
    }
  });
}

TEST_CASE_METHOD(Batching, "a flush, a capture and the stream's end send the batch") {
  stream.flush();
  REQUIRE_OK(gpukit_stream_begin_batch(stream.handle()));
  add_ones(2);
  CHECK(counts() == Counts{0, 0, 0, 0});
  stream.flush();
  CHECK(counts() == Counts{1, 0, 0, 0});
  add_ones(1);
  const Graph graph = stream.capture([&] { stream.batch([&] { add_ones(10); }); });
  CHECK(sum.read() == all(n, 3));
  add_ones(1);
  stream.launch(graph);
  add_ones(1);
  stream.reset();
  CHECK(sum.read() == all(n, 15));
}

TEST_CASE_METHOD(Batching, "batches nest, check at the call, and run what came before a throw") {
  CHECK_FAILS(gpukit_stream_end_batch(stream.handle()), GPUKIT_ERROR_INVALID_STATE, "no batch");
  const auto body = [&] {
    add_ones(1);
    stream.batch([&] { add_ones(2); });
    CHECK(counts() == Counts{0, 0, 0, 0});
    stream.batch([&] { stream.launch(add, threads(n), sum, ones, 1.0F); });
  };
  CHECK_FAILS(stream.batch(body), GPUKIT_ERROR_INVALID_ARGUMENT, "add: argument 3 of 3");
  CHECK(counts() == Counts{1, 0, 0, 0});
  CHECK(sum.read() == all(n, 3));
  CHECK_FAILS(gpukit_stream_end_batch(stream.handle()), GPUKIT_ERROR_INVALID_STATE, "no batch");
}

TEST_CASE("a batch reuses its temporaries, stays whole beside destroys, and keeps nothing alive") {
  const Context context{test::device(), GPUKIT_CONTEXT_PRIVATE};
  const Stream stream{context};
  const Buffer<int> sum{context, all(n, 0)};
  const test::Kernels own{context};
  for (int round = 0; round < 5; ++round) {
    stream.batch([&] {
      std::set<std::uint64_t> addresses;
      for (int i = 0; i < 16; ++i) {
        const auto temporary = Buffer<int>::on_stream(context, n, stream);
        stream.fill(temporary, i);
        stream.launch(own.add, threads(n), sum, temporary, n);
        addresses.insert(temporary.untracked_address());
      }
      CHECK(addresses.size() == 1);
      stream.launch(own.add, threads(n), sum, Buffer<int>{context, all(n, 1)}, n);
      test::let_background_run();
    });
  }
  CHECK(sum.read() == all(n, 5 * 121));
  CHECK(stream.batch_info().plain == 1);
  CHECK(context.memory_info().used_bytes == n * sizeof(int));
}

TEST_CASE_METHOD(Batching,
                 "a kernel that is loaded again does not find the graph of its old self") {
  for (int round = 0; round < 3; ++round) {
    const test::Kernels own{context};
    for (int i = 0; i < 3; ++i) {
      stream.batch([&] {
        stream.launch(own.module.kernel("bump"), test::one);
        stream.launch(own.module.kernel("bump"), test::one);
      });
    }
    CHECK(own.module.global<int>("counter").read().front() == 6);
    context.trim();
  }
  CHECK(counts() == Counts{3, 3, 0, 3});
}

TEST_CASE_METHOD(Batching, "remembered graphs are bounded, and too many sequences do not thrash") {
  const Buffer<int> x{context, 1};
  const auto cycle = [&](int first, int count) {
    for (int bits = first; bits < first + count; ++bits) {
      stream.batch([&] {
        for (int i = 0; i < 8; ++i)
          stream.launch((bits >> i & 1) != 0 ? set : kernels().poke, test::one, x, 0, 0);
      });
    }
  };
  for (int round = 0; round < 4; ++round) cycle(0, 80);
  CHECK(stream.batch_info().graphs == 64);
  CHECK(counts() == Counts{80 + 3 * 16, 64, 0, 2 * 64});

  for (int round = 0; round < 3; ++round) cycle(100, 8);
  CHECK(stream.batch_info().graphs == 64);
  CHECK(counts() == Counts{80 + 3 * 16 + 8, 64 + 8, 0, 2 * 64 + 8});
}

TEST_CASE_METHOD(Batching, "a long batch is sent in pieces") {
  stream.batch([&] {
    for (int i = 0; i < 3 * 4096 + 5; ++i) stream.launch(add, test::one, sum, ones, 1);
    CHECK(counts() == Counts{1, 1, 0, 1});
  });
  CHECK(sum.read().front() == 3 * 4096 + 5);
}

TEST_CASE_METHOD(Batching, "threads share a stream's batch") {
  std::vector<std::future<void>> threads(4);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int i = 0; i < 100; ++i) {
        stream.batch([&] { stream.launch(add, test::one, sum, ones, 1); });
        stream.launch(add, test::one, sum, ones, 1);
        if (i % 10 == 0) (void)sum.read();
      }
    });
  }
  for (auto& thread : threads) thread.get();
  CHECK(sum.read().front() == 800);
}

TEST_CASE("in debug mode a batch blames the launch that overran") {
  const Context context{test::device(), GPUKIT_CONTEXT_PRIVATE | GPUKIT_CONTEXT_DEBUG};
  const test::Kernels own{context};
  const Stream stream{context};
  const Buffer<int> x{context, n};
  stream.batch([&] {
    stream.launch(own.set, test::one, x, 1, n);
    CHECK_FAILS(stream.launch(own.poke, test::one, x, n, 1), GPUKIT_ERROR_OVERRUN, "poke");
  });
  CHECK(stream.batch_info().plain == 1);
}

TEST_CASE("a fault in a replayed batch names its kernels") {
  if (test::on_test_driver()) SKIP("the test driver has no assert");
  (void)test::device();
  test::in_child({}, [] {
    const Stream stream{test::context()};
    const auto run = [&](int truth) {
      stream.batch([&] {
        stream.launch(kernels().bump, test::one);
        stream.launch(kernels().insist, test::one, truth);
      });
      stream.synchronize();
    };
    for (int i = 0; i < 3; ++i) run(1);
    CHECK_FAILS(run(0), GPUKIT_ERROR_DEVICE_FAULT, "bump, insist");
    CHECK(stream.batch_info().patched == 1);
  });
}
