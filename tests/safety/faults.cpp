// Faults, and debug mode. A fault ends a GPU for its process, so each happens in a child.
#include <atomic>
#include <cmath>
#include <mutex>

#include <thread>

#include "fixtures.hpp"

using namespace gpukit;
using test::all;
using test::one;

namespace {

constexpr auto fault = GPUKIT_ERROR_DEVICE_FAULT;

const char* way_out() {
  return test::is_gpu() ? "the process must restart" : "create another";
}

struct Debugged {
  Context context{test::device(), GPUKIT_CONTEXT_PRIVATE | GPUKIT_CONTEXT_DEBUG};
  test::Kernels kernels{context};
  Stream stream{context};
};

}  // namespace

TEST_CASE("a fault names the kernels since the last good synchronisation, and stays") {
  test::in_child({}, [] {
    const Context& context = test::context();
    const test::Kernels& kernels = test::kernels();
    Stream stream{context};
    Buffer<int> x{context, 8};
    stream.launch(kernels.bump, one);
    stream.synchronize();
    {
      const test::Gate gate{stream};
      stream.launch(kernels.set, one, x, 1, 8);
      stream.launch(kernels.insist, one, 0);
    }
    const std::string first = test::outcome_of([&] { stream.synchronize(); }).message;
    CHECK_THAT(first, test::Contains("assert", "synchronisation: hold, set, insist", way_out()));
    CHECK(first.find("bump") == std::string::npos);

    const char* suspects = "hold, set, insist";
    CHECK_FAILS(stream.launch(kernels.bump, one), fault, suspects);
    CHECK_FAILS(x.read(), fault, suspects);
    CHECK_FAILS(Buffer<int>(context, 8), fault, suspects);
    CHECK_FAILS(context.synchronize(), fault, suspects);
    CHECK(gpukit_buffer_destroy(x.release()) == GPUKIT_OK);
    CHECK(gpukit_stream_destroy(stream.release()) == GPUKIT_OK);
    if (test::is_gpu()) {
      CHECK_FAILS(Context{test::device()}, fault, suspects);
    } else {
      CHECK(Buffer<int>(Context{test::device()}, all(2, 3)).read() == all(2, 3));
    }
  });
}

TEST_CASE("a fault reaches a blocking read, and everything is destroyed quietly") {
  const auto child = test::run_child({{"GPUKIT_LOG", "1"}}, [] {
    {
      const Context context{test::device()};
      const test::Kernels kernels{context};
      const Stream stream{context};
      const Buffer<int> x{context, 8};
      const auto pinned = Buffer<int>::pinned(context, 8);
      {
        const test::Gate gate{stream, kernels.hold};
        if (test::is_cuda()) {
          stream.launch(kernels.poke, one, device_pointer<int>(4096), 0, 1);
        } else {
          stream.launch(kernels.insist, one, 0);  // a bad address would crash the process
        }
        stream.copy(pinned, x);
      }
      CHECK_FAILS(pinned.read(), fault, test::is_cuda() ? "illegal memory access" : "assert",
                  test::is_cuda() ? "poke" : "insist");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(30));  // a faulted device takes no call
  });
  INFO(child.out << child.err);
  CHECK(child.exit_code == 0);
  CHECK(child.err.find("gpukit: warning") == std::string::npos);
}

TEST_CASE("callbacks behind a faulting kernel run once each, in order, with the error") {
  test::in_child({}, [] {
    const Stream stream{test::context()};
    const Event event{test::context()};
    const Kernel& insist = test::kernels().insist;  // loading it would wait at the gate
    std::mutex mutex;
    std::vector<std::string> calls;
    const auto note = [&](const std::string& name) {
      return [&, name](const Error* error) {
        const bool named = error != nullptr && error->status() == fault &&
                           std::string{error->message()}.find("insist") != std::string::npos;
        const std::scoped_lock lock{mutex};
        calls.push_back(name + (named ? " failed" : " passed"));
      };
    };
    {
      const test::Gate gate{stream};
      stream.launch(insist, one, 0);
      stream.record(event);
      stream.add_callback(note("first"));
      stream.add_callback(note("second"));
    }
    CHECK_FAILS(stream.synchronize(), fault);
    stream.add_callback(note("late"));
    event.add_callback(note("event"));
    const auto count = [&] {
      const std::scoped_lock lock{mutex};
      return calls.size();
    };
    REQUIRE(test::eventually([&] { return count() >= 4; }));
    std::this_thread::sleep_for(std::chrono::milliseconds(30));  // for a call too many
    const std::scoped_lock lock{mutex};
    CHECK(std::erase(calls, "event failed") == 1);
    CHECK(calls == std::vector<std::string>{"first failed", "second failed", "late failed"});
  });
}

TEST_CASE("with GPUKIT_DEBUG the failing launch itself reports") {
  test::in_child({{"GPUKIT_DEBUG", "1"}}, [] {
    const Stream stream{test::context()};
    stream.launch(test::kernels().bump, one);
    CHECK_FAILS(stream.launch(test::kernels().insist, one, 0), fault, "synchronisation: insist;");
  });
}

TEST_CASE("debug mode poisons new buffers, reused ones too") {
  const Debugged debugged;
  for (const gpukit_memory_kind memory :
       {GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_PINNED}) {
    const Buffer<float> x{debugged.context, 100, {memory}};
    CHECK(std::ranges::all_of(x.read(), [](float value) { return std::isnan(value); }));
    CHECK(x.untracked_address() % 256 == 0);
    x.fill(1);
  }
}

TEST_CASE("debug mode catches a write past either end, and names kernel, buffer and offset") {
  const Debugged debugged;
  const auto& [context, kernels, stream] = debugged;
  const gpukit_memory_kind memory = GENERATE(GPUKIT_MEMORY_DEVICE, GPUKIT_MEMORY_PINNED);
  const Buffer<int> x{context, 10, {memory, {}, "weights"}};

  stream.launch(kernels.poke, one, x, 9, 1);
  CHECK_FAILS(stream.launch(kernels.poke, one, x, 10, 1), GPUKIT_ERROR_OVERRUN,
              "poke: wrote past the end of buffer \"weights\" of 40 bytes, at byte offset 40");
  CHECK_FAILS(stream.launch(kernels.poke, one, x.view(2, 2), -4, 1), GPUKIT_ERROR_OVERRUN, "poke",
              "before the start", "weights", "offset -8");
  const Graph graph =
      stream.capture([&] { debugged.stream.launch(debugged.kernels.poke, one, x, 12, 1); }, "step");
  CHECK_FAILS(stream.launch(graph), GPUKIT_ERROR_OVERRUN, "step", "offset 48");
  CHECK_FAILS(stream.launch(kernels.set_boxed, one, test::Box{x.address(), 0, 11}),
              GPUKIT_ERROR_OVERRUN, "set_boxed", "offset 40");
  // The device is unharmed, so work goes on.
  stream.launch(kernels.set, one, x, 2, 10);
  CHECK(x.read() == all(10, 2));
}

TEST_CASE("debug mode checks raw pointers") {
  const Debugged debugged;
  const Buffer<int> x{debugged.context, 4};
  const auto set = [&](std::uint64_t address) {
    debugged.stream.launch(debugged.kernels.set, one, device_pointer<int>(address), 3, 4);
  };
  set(x.address());
  CHECK(x.read() == all(4, 3));
  CHECK_FAILS(set(4096), GPUKIT_ERROR_INVALID_ARGUMENT, "argument 1 of 3 is the address 0x1000");
}
