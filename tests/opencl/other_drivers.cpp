// What other drivers do and the one at hand may not. This program holds the whole library, so that
// it can replace entries in the table of OpenCL's functions.
#include <gpukit/gpukit.hpp>

#include <atomic>
#include <thread>

#include "backend/opencl/api.hpp"
#include "bare_binary.hpp"

using gpukit::Buffer;
using gpukit::Module;
using gpukit::backend::opencl::Api;

namespace {

constexpr auto source = R"(
__kernel void add(__global int* x, int amount, __local int* scratch) {
  *scratch = amount;
  *x += *scratch;
})";

constexpr auto one = gpukit::grid(1).block(1);

gpukit::Context open_context() {
  if (gpukit::Device::count(GPUKIT_BACKEND_OPENCL) == 0) SKIP("there is no OpenCL device");
  return gpukit::Context{gpukit::Device::find("opencl")};
}

Api& table() {
  return const_cast<Api&>(gpukit::backend::opencl::cl());  // NOLINT(*-const-cast)
}

// Counts what a driver that waits for a flush would be holding back.
struct LazyDriver {
  static inline Api real;
  static inline std::atomic<int> held = 0;
  static inline std::atomic<int> flushes = 0;

  static void install() {
    real = table();
    table().EnqueueNDRangeKernel = [](auto... arguments) {
      ++held;
      return real.EnqueueNDRangeKernel(arguments...);
    };
    table().Flush = [](cl_command_queue queue) {
      held = 0;
      ++flushes;
      return real.Flush(queue);
    };
  }
};

}  // namespace

TEST_CASE("views that do not overlap become sub-buffers that do not") {
  test::in_child({}, [] {
    const gpukit::Context context = open_context();
    static const Api real = table();
    static std::vector<std::pair<std::size_t, std::size_t>> regions;
    table().CreateSubBuffer = [](cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type,
                                 const void* info, cl_int* code) {
      const auto& region = *static_cast<const cl_buffer_region*>(info);
      regions.emplace_back(region.origin, region.size);
      return real.CreateSubBuffer(whole, flags, type, info, code);
    };
    const auto add = Module::compile(context, source).kernel("add");
    const Buffer values{context, std::vector(3000, 0)};
    const gpukit::Stream stream{context};
    for (const std::size_t first : {0, 1024})
      stream.launch(add, one, values.view(first, 1024), 1, gpukit::shared<int>(1));
    stream.launch(add, one, values, 1, gpukit::shared<int>(1));
    CHECK(regions == decltype(regions){{0, 4096}, {4096, 4096}});
    CHECK(values.read()[0] == 2);
    CHECK(values.read()[1024] == 1);
  });
}

TEST_CASE("launches share flushes, and each starts with no further call") {
  test::in_child({}, [] {
    const gpukit::Context context = open_context();
    LazyDriver::install();
    const auto add = Module::compile(context, source).kernel("add");
    const Buffer<int> sum{context, {0}};
    const gpukit::Stream stream{context};
    int launches = 0;
    const auto launch = [&] {
      stream.launch(add, one, sum, 1, gpukit::shared<int>(1));
      ++launches;
    };

    // The thread that flushes is first started, then still there, then woken.
    for (const int pause_ms : {0, 0, 100}) {
      std::this_thread::sleep_for(std::chrono::milliseconds{pause_ms});
      launch();
      CHECK(LazyDriver::held == 0);
      while (LazyDriver::held == 0 && launches < 10'000) launch();
      CHECK(test::eventually([] { return LazyDriver::held == 0; }));
      launch();
      launch();
      stream.synchronize();
      CHECK(LazyDriver::held == 0);
    }

    for (int i = 0; i < 10; ++i) {
      CHECK(stream.read(sum).front() == launches);
      launch();
      CHECK(LazyDriver::held == 0);
    }

    LazyDriver::flushes = 0;
    for (int i = 0; i < 1000; ++i) launch();
    CHECK(LazyDriver::flushes < 500);
    CHECK(sum.read().front() == launches);
  });
}

TEST_CASE("an exit waits for a first launch, before any exit handler runs") {
  const auto child = test::run_child({}, [] {
    static const Api real = (open_context(), table());
    static cl_event launch = nullptr;
    table().SetEventCallback = [](cl_event event, auto... others) {
      real.RetainEvent(launch = event);
      return real.SetEventCallback(event, others...);
    };
    const gpukit::Context context = open_context();
    const auto add = Module::compile(context, source).kernel("add");
    gpukit::Stream{context}.launch(add, one, Buffer<int>{context, {0}}, 1, gpukit::shared<int>(1));

    // It stands for the destructor of a static that the driver's compiler has only just made.
    static const auto start = std::chrono::steady_clock::now();
    std::atexit([] {
      cl_int status = CL_QUEUED;
      real.GetEventInfo(launch, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
      const bool gave_up = std::chrono::steady_clock::now() - start >= std::chrono::seconds{2};
      _exit(status == CL_COMPLETE || gave_up ? 7 : 1);
    });
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  });
  INFO(child.out << child.err);
  CHECK(child.exit_code == 7);
}

TEST_CASE("a binary that the driver does not describe gets a count check") {
  test::in_child({}, [] {
    const gpukit::Context context = open_context();
    const std::string binary = test::bare_binary(Module::compile(context, source));
    table().GetKernelArgInfo = [](auto...) -> cl_int { return CL_KERNEL_ARG_INFO_NOT_AVAILABLE; };
    const auto add = Module::load(context, binary).kernel("add");
    REQUIRE(add.parameters().size() == 3);
    for (const auto& parameter : add.parameters()) {
      CHECK(parameter.kind == GPUKIT_PARAMETER_UNKNOWN);
    }

    const gpukit::Stream stream{context};
    const Buffer<int> sum{context, {40}};
    CHECK_FAILS(stream.launch(add, one, sum, 2), GPUKIT_ERROR_INVALID_ARGUMENT, "2 arguments",
                "takes 3: anything, anything, anything");
    stream.launch(add, one, sum, 2, gpukit::shared<int>(1));
    CHECK(sum.read().front() == 42);
  });
}
