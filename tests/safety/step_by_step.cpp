// Races and waits that the test driver can stop at the very step that matters.
#include <cudaTypedefs.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "basic_kernels.hpp"
#include "driver/control.hpp"

using namespace gpukit;
using test::driver::control;

namespace {

constexpr int n = 256;

const Image& image() {
  static const Image compiled =
      Image::compile("sm_90", GPUKIT_FORMAT_PTX, "__global__ void add(int* x, int n) { ++x[n]; }");
  return compiled;
}

struct Steps {
  Steps() = default;
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;
  ~Steps() {
    control().release();
    control().stop();
    CHECK(control().misuses() == std::vector<std::string>{});
  }

  [[nodiscard]] Buffer<int> unpooled(int size = n) const {
    return {context, size, {GPUKIT_MEMORY_UNPOOLED}};
  }

  [[nodiscard]] std::uint64_t used() const { return context.memory_info().used_bytes; }

  // A stream of another library.
  [[nodiscard]] CUstream foreign_stream() const {
    const ContextScope current{context};
    CUstream native = nullptr;
    control().cu<PFN_cuStreamCreateWithPriority_v5050>("cuStreamCreateWithPriority")(
        &native, CU_STREAM_NON_BLOCKING, 0);
    return native;
  }

  // Returns once the background has looked at the context's garbage that many times.
  void let_rounds_pass(int rounds) const {
    const Stream idle{context};
    for (int round = 0; round < rounds; ++round) {
      const auto released = std::make_shared<std::promise<void>>();
      Buffer<int>::registered(context, static_cast<int*>(nullptr), 0, [released] {
        released->set_value();
      }).mark_used(idle);
      released->get_future().wait();
    }
  }

  const Context context{Device::find("cuda"), GPUKIT_CONTEXT_PRIVATE};
  const Kernel add = Module::load(context, image()).kernel("add");
  const Stream stream{context};
};

}  // namespace

TEST_CASE_METHOD(Steps, "a launch that races a capture is held by its graph") {
  const int kind = GENERATE(0, 1, 2);
  const bool ends_first = GENERATE(false, true);
  CAPTURE(kind, ends_first);
  if (kind == 1) (void)stream.native();
  const Stream borrowed = kind == 2 ? Stream::borrow(context, foreign_stream()) : Stream{};
  const Stream& on = kind == 2 ? borrowed : stream;
  Buffer<int> x = unpooled();
  on.launch(add, threads(n), x, 0);

  Graph graph;
  const auto elsewhere = [](const auto& step) { std::async(std::launch::async, step).get(); };
  control().before(ends_first ? "cuLaunchKernelEx" : "cuLaunchKernel", [&] {
    elsewhere([&] { on.begin_capture(); });
    if (!ends_first) return;
    // The capture then ends before the launch can ask about it.
    control().before("cuCtxPopCurrent", [&] { elsewhere([&] { graph = on.end_capture(); }); });
  });
  // A launch with attributes pops its context afterwards, which is the step needed above.
  on.launch(add, ends_first ? threads(n).cluster(1) : threads(n), x, 0);
  if (!ends_first) graph = on.end_capture();
  REQUIRE_THAT(graph.dot(), test::Contains("add"));

  x.reset();
  context.trim();
  CHECK(used() == n * sizeof(int));
  on.launch(graph);
  on.synchronize();
  graph.reset();
  CHECK(used() == 0);
}

TEST_CASE_METHOD(Steps, "a release that blocks does not begin beside a launch that is on its way") {
  std::vector<int> host(n);
  std::atomic<bool> released{false};
  auto registered = Buffer<int>::registered(context, host, [&] { released = true; });
  const Buffer<int> x{context, n};
  control().start_log();
  control().before("cuLaunchKernel", [&] {
    registered.reset();
    // The launch is stalled for far longer than the context must be quiet.
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1200);
    CHECK(test::eventually([&] {
      return control().count("cuMemHostUnregister") > 0 || std::chrono::steady_clock::now() > end;
    }));
    CHECK(control().count("cuMemHostUnregister") == 0);
  });
  stream.launch(add, threads(n), x, 0);
  CHECK(test::eventually([&] { return released.load(); }));
}

TEST_CASE_METHOD(Steps, "beside another library's kernel, a destroy under budget blocks nothing") {
  control().hold(foreign_stream());
  control().start_log();
  for (int round = 0; round < 20; ++round) {
    stream.launch(add, threads(n), unpooled(), 0);
    stream.synchronize();
    let_rounds_pass(2);
    REQUIRE(control().waiting() == 0);
  }
  CHECK(control().count("cuMemAlloc") == 1);
  CHECK(control().count("cuMemFree") == 0);
  control().release();
  CHECK(test::eventually([&] { return context.memory_info().reserved_bytes == 0; }));
}

TEST_CASE_METHOD(Steps, "threads do not pile up behind a release that blocks") {
  const auto threads_now = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  };
  (void)Buffer<int>{context, n};
  std::vector<int> host(n);
  control().hold(foreign_stream());
  (void)Buffer<int>::registered(context, host, [] {});
  REQUIRE(test::eventually([] { return control().waiting() == 1; }));
  const auto before = threads_now();
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  while (std::chrono::steady_clock::now() < end) (void)Buffer<int>{context, n};
  CHECK(threads_now() <= before + 2);
  control().release();
  context.trim();
}

TEST_CASE_METHOD(Steps, "the backlog keeps its budget in a context that is never idle") {
  const int kind = GENERATE(0, 1, 2, 3);
  CAPTURE(kind);
  std::vector<int> host(1000 * n);
  // A new kernel is always running: each ends only when something waits for it.
  control().hold_kernels();
  const std::jthread device{[](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (control().waiting() == 0) continue;
      control().release();
      control().hold_kernels();
    }
  }};
  const Buffer<int> x{context, n};
  const auto objects = [] { return control().live()["memory"] + control().live()["module"]; };
  const int before = objects();
  int most = 0;
  for (int round = 0; round < 400; ++round) {
    if (kind == 0) stream.launch(add, threads(n), unpooled(n + round), 0);
    if (kind == 1)
      stream.launch(add, threads(n), Buffer<int>{context, n + round, {GPUKIT_MEMORY_MANAGED}}, 0);
    if (kind == 2) {
      const Span<int> part{&host[static_cast<std::size_t>(round) * n], n};
      stream.launch(add, threads(n), Buffer<int>::registered(context, part, [] {}), 0);
    }
    if (kind == 3) stream.launch(Module::load(context, image()).kernel("add"), threads(n), x, 0);
    most = std::max(most, objects() - before);
  }
  CHECK(most <= 128);
  context.trim();
}

TEST_CASE_METHOD(Steps, "every call that runs out of memory reclaims, and tries again") {
  std::vector<int> host(n);
  const Buffer<int> x{context, n};
  const auto capture = [&] {
    return stream.capture([&] { stream.launch(add, threads(n), x, 0); });
  };
  const Graph graph = capture();
  const std::map<std::string, std::function<void()>> calls{
      {"cuModuleLoadDataEx", [&] { (void)Module::load(context, image()); }},
      {"cuStreamCreateWithPriority", [&] { (void)Stream{context}; }},
      {"cuEventCreate", [&] { (void)Event{context}; }},
      {"cuMemHostRegister", [&] { (void)Buffer<int>::registered(context, host); }},
      {"cuLaunchKernel", [&] { stream.launch(add, threads(n), x, 0); }},
      {"cuGraphInstantiateWithFlags", [&] { (void)capture(); }},
      {"cuGraphLaunch", [&] { stream.launch(graph); }},
      {"cuMemcpyAsync", [&] { x.write(host); }},
      {"cuCtxSetLimit", [&] { context.set_limit(GPUKIT_LIMIT_STACK_BYTES, 2048); }},
      {"cuCtxCreate", [&] { (void)Context(context.device(), GPUKIT_CONTEXT_PRIVATE); }},
  };
  for (const auto& [function, call] : calls) {
    CAPTURE(function);
    (void)unpooled();
    control().start_log();
    control().fail(function, CUDA_ERROR_OUT_OF_MEMORY);
    CHECK_THAT(test::outcome_of(call), test::FailsWith(GPUKIT_OK));
    CHECK(control().failed() == function);
    CHECK(control().count("cuMemFree") == 1);
  }
}

TEST_CASE_METHOD(Steps, "idle streams add no driver call to a read or a destroy") {
  std::vector<Stream> idle(100);
  for (Stream& each : idle) {
    each = Stream{context};
    each.fill(Buffer<int>{context, 1}, 0);
    each.synchronize();
  }
  Buffer<int> x{context, n};
  (void)x.address();
  control().start_log();
  (void)x.read();
  x.reset();
  context.trim();
  CHECK(control().count("cuEventRecord") == 0);
}

TEST_CASE_METHOD(Steps, "event callbacks make no stream, and shared events reuse theirs") {
  const bool shared = GENERATE(false, true);
  const Event event{context};
  if (shared) (void)event.native();
  control().start_log();
  for (int round = 0; round < 50; ++round) {
    std::promise<void> called;
    control().hold_kernels();
    stream.launch(add, threads(n), nullptr, 0);
    stream.record(event);
    event.add_callback([&](const Error* /*error*/) { called.set_value(); });
    control().release();
    called.get_future().wait();
  }
  CHECK(control().count("cuStreamCreateWithPriority") <= (shared ? 1 : 0));
}

TEST_CASE_METHOD(Steps, "a batch on a borrowed stream is one driver launch") {
  CUstream native = foreign_stream();
  const Stream borrowed = Stream::borrow(context, native);
  const Buffer<int> x{context, n};
  const auto launches = [&](int last) {
    for (int i = 0; i < 50; ++i) borrowed.launch(add, threads(n), x, i == 49 ? last : 0);
  };
  for (int i = 0; i < 2; ++i) borrowed.batch([&] { launches(0); });
  control().start_log();
  borrowed.batch([&] { launches(1); });
  CHECK(control().count("cuLaunchKernel") == 0);
  CHECK(control().count("cuGraphExecKernelNodeSetParams") == 1);
  CHECK(control().count("cuGraphLaunch") == 1);
  CHECK(control().count("cuStreamGetCaptureInfo") < 10);

  const ContextScope current{context};
  const bool flushes = GENERATE(true, false);
  const test::Outcome outcome = test::outcome_of([&] {
    borrowed.batch([&] {
      launches(0);
      if (flushes) borrowed.flush();
      control().cu<PFN_cuStreamBeginCapture_v10010>("cuStreamBeginCapture")(
          native, CU_STREAM_CAPTURE_MODE_GLOBAL);
      launches(0);
    });
  });
  CUgraph graph = nullptr;
  control().cu<PFN_cuStreamEndCapture_v10000>("cuStreamEndCapture")(native, &graph);
  control().cu<PFN_cuGraphDestroy_v10000>("cuGraphDestroy")(graph);
  CHECK(control().count("cuLaunchKernel") == (flushes ? 50 : 0));
  CHECK_THAT(outcome, flushes
                          ? test::FailsWith(GPUKIT_OK)
                          : test::FailsWith(GPUKIT_ERROR_INVALID_STATE, "100 operations", "flush"));
}

TEST_CASE_METHOD(Steps, "the device patches a batch in which many launches keep changing") {
  const Buffer<int> x{context, n};
  int round = 0;
  const auto host_patches = [&](int changing, int block) {
    control().start_log();
    ++round;
    stream.batch([&] {
      for (int i = 0; i < 50; ++i)
        stream.launch(add, grid(1).block(block), x, i < changing ? round : 0);
    });
    return control().count("cuGraphExecKernelNodeSetParams");
  };
  for (int i = 0; i < 8; ++i) CHECK(host_patches(15, 32) == (i < 2 ? 0 : 15));
  for (int i = 0; i < 4; ++i) CHECK(host_patches(50, 32) == (i < 1 ? 50 : i == 1 ? 0 : 1));
  CHECK(control().count("cuLaunchKernel") == 0);

  // It cannot change a block, and is given the next try only after a longer time.
  CHECK(host_patches(50, 64) == 0);
  for (int i = 0; i < 34; ++i) CHECK(host_patches(50, 64) == (i < 31 ? 50 : i == 31 ? 0 : 1));
}

TEST_CASE_METHOD(Steps, "work through a second handle of a stream does not overtake a batch") {
  const Buffer<int> x{context, {0}};
  const Buffer<int> copies{context, {0, 0}};
  void* const native = stream.native();
  stream.batch([&] {
    stream.fill(x, 1);
    const Stream twin = Stream::borrow(context, native);
    twin.copy(copies, x);
    stream.fill(x, 2);
    twin.copy(copies, x, at(1));
  });
  CHECK(copies.read() == std::vector{1, 2});
}

TEST_CASE_METHOD(Steps, "a read that sends a batch retries it for lack of memory") {
  const Buffer<int> x{context, {0}};
  stream.batch([&] {
    stream.fill(x, 42);
    control().fail("cuMemsetD32Async", CUDA_ERROR_OUT_OF_MEMORY, 1);
    CHECK(x.read().front() == 42);
  });
  CHECK(control().failed() == "cuMemsetD32Async");
}

TEST_CASE_METHOD(Steps, "a graph that cannot be built is not tried again at once") {
  control().fail("cuGraphInstantiateWithFlags", CUDA_ERROR_UNKNOWN, 1);
  for (int round = 1; round <= 70; ++round) {
    stream.batch([&] {
      for (int i = 0; i < 2; ++i) stream.launch(add, threads(n), nullptr, 0);
    });
    CHECK(stream.batch_info().built == (round < 66 ? 0 : 1));
  }
}

TEST_CASE_METHOD(Steps, "graphs that share memory on two streams pile up no fences") {
  const Buffer<int> x{context, n};
  const Stream other{context};
  const Graph first = stream.capture([&] { stream.fill(x, 1); });
  const Graph second = stream.capture_with({"", 0, first}, [&] { stream.fill(x, 2); });
  for (int round = 0; round < 500; ++round) {
    stream.launch(first);
    other.launch(second);
  }
  CHECK(control().live()["event"] < 100);
}

TEST_CASE_METHOD(Steps, "a batch retries for lack of memory, and names a launch that is refused") {
  const Buffer<int> x{context, n};
  const bool no_memory = GENERATE(true, false);
  control().start_log();
  control().fail("cuLaunchKernel",
                 no_memory ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 2);
  const test::Outcome outcome = test::outcome_of([&] {
    stream.batch([&] {
      for (int i = 0; i < 3; ++i) stream.launch(add, threads(n), x, 0);
      if (!no_memory) stream.synchronize();
    });
  });
  CHECK(control().count("cuLaunchKernel") == (no_memory ? 4 : 3));
  CHECK((outcome.status == GPUKIT_OK) == no_memory);
  if (!no_memory) CHECK_THAT(outcome.message, test::Contains("add: ", "701"));
  stream.flush();
}

TEST_CASE_METHOD(Steps, "memory comes back in a program that is always in a batch") {
  const Buffer<int> x{context, n};
  std::atomic<bool> released{false};
  stream.batch([&] {
    stream.launch(add, threads(n), x, 0);
    Buffer<int>::registered(context, static_cast<int*>(nullptr), 0, [&] {
      released = true;
    }).mark_used(stream);
    let_rounds_pass(2);
    CHECK_FALSE(released);
    stream.flush();
    stream.launch(add, threads(n), x, 0);
    CHECK(test::eventually([&] { return released.load(); }));
  });
}

TEST_CASE_METHOD(Steps, "another library's work beside the body of an if is refused") {
  const Buffer<int> x{context, n};
  const Stream borrowed = Stream::borrow(context, stream.native());
  const auto stray = [&] { stream.run_if(x, [&] { borrowed.launch(add, threads(n), x, 0); }); };
  CHECK_FAILS(stream.capture(stray), GPUKIT_ERROR_INVALID_STATE, "gpukit_stream_get_native");
}

TEST_CASE_METHOD(Steps, "a launch on a borrowed stream records no event") {
  const Stream borrowed = Stream::borrow(context, foreign_stream());
  const Buffer<int> x{context, n};
  control().start_log();
  for (int i = 0; i < 100; ++i) borrowed.launch(add, threads(n), x, 0);
  CHECK(control().count("cuEventRecord") < 10);  // earlier tests' contexts may still be closing
}

TEST_CASE_METHOD(Steps, "work from before another library's capture can still be waited for") {
  const bool closes = GENERATE(false, true);
  const ContextScope current{context};
  CUstream native = foreign_stream();
  Stream borrowed = Stream::borrow(context, native);
  const Buffer<int> x{context, std::vector<int>(n, 0)};
  control().hold(native);
  borrowed.fill(x, 7);
  control().cu<PFN_cuStreamBeginCapture_v10010>("cuStreamBeginCapture")(
      native, CU_STREAM_CAPTURE_MODE_GLOBAL);
  if (closes) borrowed.reset();

  auto reading = std::async(std::launch::async, [&] { return x.read(); });
  CHECK(test::eventually([&] { return control().waiting() == (closes ? 2 : 1); }));
  control().release();
  CHECK(reading.get() == std::vector<int>(n, 7));
  CUgraph graph = nullptr;
  CHECK(control().cu<PFN_cuStreamEndCapture_v10000>("cuStreamEndCapture")(native, &graph) ==
        CUDA_SUCCESS);
}
