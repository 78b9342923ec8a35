// Launches, failures and native objects, where OpenCL differs.
#include <array>
#include <atomic>
#include <thread>

#include "basic_kernels.hpp"
#include "raw_opencl.hpp"

using gpukit::Buffer;
using gpukit::Stream;
using gpukit::threads;
using test::basic;
using test::context;
using test::invalid;
using test::sequence;

TEST_CASE("OpenCL's own kinds of parameter are checked and passed") {
  struct Pair {
    int a, b;
  };
  const auto kernel = gpukit::Module::compile(context(), R"(
typedef struct { int a, b; } Pair;
__kernel __attribute__((reqd_work_group_size(2, 1, 1)))
void mux(__global int* out, __constant int* in, __global int* none, Pair pair, int4 lanes,
         uchar small, __local int* first, __local int* second) {
  const int t = get_local_id(0);
  first[t] = in[t] + pair.b;
  second[t] = lanes.w + small + (none == 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[t] = first[1 - t] + second[1 - t];
})")
                          .kernel("mux");
  const Stream stream{context()};
  const Buffer<int> out{context(), 2};
  const Buffer in{context(), {10000, 20000}};
  const std::array lanes{0, 0, 0, 300};
  const auto array = gpukit::shared<int>(2);
  gpukit::Arguments good;
  good.add(out, in, nullptr, Pair{0, 4000}, gpukit_arg_bytes(lanes.data(), sizeof lanes),
           std::uint8_t{20}, array, array);
  const auto shape = gpukit::grid(1).block(2);
  stream.launch(kernel, shape, good);
  CHECK(out.read() == std::vector{24321, 14321});

  const auto launch_with = [&](std::size_t index, const auto& argument) {
    gpukit::Arguments list = good;
    stream.launch(kernel, shape, list.set(index, argument));
  };
  CHECK_FAILS(launch_with(0, out.as<float>()), invalid, "argument 1", "float", "int*");
  CHECK_FAILS(launch_with(0, array), invalid, "argument 1", "__local");
  CHECK_FAILS(launch_with(0, Pair{1, 2}), invalid, "argument 1", "buffer");
  CHECK_FAILS(launch_with(0, gpukit_arg_bytes("12345678", 8)), invalid, "argument 1", "buffer");
  CHECK_FAILS(launch_with(3, in), invalid, "argument 4", "Pair");
  CHECK_FAILS(launch_with(4, 1), invalid, "argument 5", "int4");
  CHECK_FAILS(launch_with(5, 1), invalid, "argument 6", "uchar");
  CHECK_FAILS(launch_with(6, in), invalid, "argument 7", "shared array");
  CHECK_FAILS(stream.launch(kernel, gpukit::grid(1).block(1), good), invalid, "1x1x1", "2x1x1");
  const auto [blocks, block] = kernel.suggest_shape();
  CHECK(block == 2);
  out.fill(0);
  stream.launch(kernel, threads(2), good);
  CHECK(out.read() == std::vector{24321, 14321});
}

TEST_CASE("typedefs and structs are checked for what they are") {
  struct Table {
    std::array<int, 500> values;
  };
  const auto kernel = gpukit::Module::compile(context(), R"(
typedef float real;
typedef uint index;
typedef struct Hidden Hidden;
struct Table { int values[500]; };
__kernel void step(__global real* out, real a, index i, struct Table table, __global Hidden* none) {
  *out = a + table.values[i];
}
#define real int)")
                          .kernel("step");
  const Stream stream{context()};
  const Buffer<float> out{context(), 1};
  Table table{};
  table.values.back() = 40;
  const auto launch = [&](const auto&... arguments) {
    stream.launch(kernel, gpukit::grid(1).block(1), arguments..., nullptr);
  };
  launch(out, 2.0F, 499, table);
  CHECK(out.read() == std::vector{42.0F});
  CHECK_FAILS(launch(out.as<int>(), 2.0F, 0, table), invalid, "argument 1");
  CHECK_FAILS(launch(out, 2.0, 0, table), invalid, "argument 2", "double");
  CHECK_FAILS(launch(out, 2, 0, table), invalid, "argument 2", "int");
  CHECK_FAILS(launch(out, 2.0F, 0.0F, table), invalid, "argument 3", "float");
  CHECK_FAILS(launch(out, 2.0F, 0, 0), invalid, "argument 4", "2000 bytes");
}

TEST_CASE("images and samplers are unsupported") {
  const auto code = gpukit::Module::compile(context(), R"(
__kernel void reads(__read_only image2d_t image) {}
__kernel void samples(sampler_t sampler) {})");
  const Stream stream{context()};
  const auto unsupported = GPUKIT_ERROR_UNSUPPORTED;
  CHECK_FAILS(stream.launch(code.kernel("reads"), threads(1), Buffer<int>{context(), 4}),
              unsupported, "argument 1", "image2d_t", "native handle");
  CHECK_FAILS(stream.launch(code.kernel("samples"), threads(1), std::uint64_t{1}), unsupported,
              "sampler_t");
}

TEST_CASE("a buffer that starts where the device cannot is refused") {
  const Buffer values{context(), sequence(8)};
  const auto alignment = test::device().attribute(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  CHECK_FAILS(Stream{context()}.launch(basic().add, threads(1), values.from(1), 1, 1), invalid,
              "add: argument 1 of 3", "byte 4", "multiple of " + std::to_string(alignment));
  CHECK(values.read() == sequence(8));
}

TEST_CASE("threads launch one kernel with different arguments") {
  constexpr int rounds = 300;
  const gpukit::Kernel& add = basic().add;
  std::vector<std::future<std::vector<int>>> results;
  for (const int amount : {1, 2, 3, 4}) {
    results.push_back(std::async(std::launch::async, [&add, amount] {
      const Stream stream{context()};
      const Buffer values{context(), sequence(amount)};
      for (int i = 0; i < rounds; ++i) stream.launch(add, threads(4), values, amount, amount);
      return values.read();
    }));
  }
  for (int amount = 1; amount <= 4; ++amount) {
    CHECK(results[amount - 1].get() == sequence(amount, rounds * amount));
  }
}

TEST_CASE("arguments are set again for new memory, and after another library set them") {
  const auto add = test::load_basic_kernels(context()).add;
  const Stream stream{context()};
  for (int round = 0; round < 4; ++round) {
    const Buffer values{context(), sequence(4), {GPUKIT_MEMORY_UNPOOLED}};
    if (round == 3) {
      const int other = 99;
      auto* const native = static_cast<cl_kernel>(add.native());
      REQUIRE(RAW_CL(clSetKernelArg)(native, 1, sizeof other, &other) == CL_SUCCESS);
    }
    stream.launch(add, threads(4), values, 1, 4);
    CHECK(values.read() == sequence(4, 1));
    context().trim();
  }
}

TEST_CASE("a pitched copy within one buffer may change the pitch") {
  const Buffer values{context(), sequence(12)};
  gpukit::copy(gpukit::pitched(values, {2, 0, 8}), gpukit::pitched(values, {4}), {2, 2});
  CHECK(values.view(8, 4).read() == std::vector{0, 1, 4, 5});
}

TEST_CASE("debug mode finds a write past the end") {
  const gpukit::Context own{test::device(), GPUKIT_CONTEXT_PRIVATE | GPUKIT_CONTEXT_DEBUG};
  const auto add = test::load_basic_kernels(own).add;
  const Buffer values{own, sequence(4), {.name = "short"}};
  const Stream stream{own};
  stream.launch(add, threads(4), values, 1, 4);
  CHECK(values.read() == sequence(4, 1));
  const auto outcome = test::outcome_of([&] { stream.launch(add, threads(5), values, 1, 5); });
  CHECK_THAT(outcome.message, test::Contains("add", "short"));
}

TEST_CASE("another library's context, queue and buffer can be borrowed") {
  auto* const device = reinterpret_cast<cl_device_id>(test::device().native());
  cl_context raw = RAW_CL(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = RAW_CL(clCreateCommandQueue)(raw, device, 0, nullptr);
  std::vector<int> host = sequence(4);
  cl_mem memory = RAW_CL(clCreateBuffer)(raw, CL_MEM_COPY_HOST_PTR, 16, host.data(), nullptr);
  const auto number = reinterpret_cast<std::uintptr_t>(memory);
  {
    const auto borrowed = gpukit::Context::borrow(test::device(), raw);
    const auto stream = Stream::borrow(borrowed, queue);
    const auto values = Buffer<int>::borrow(borrowed, number, 4);
    stream.launch(test::load_basic_kernels(borrowed).add, threads(4), values, 1, 4);
    CHECK(test::eventually([&] { return stream.done(); }));
    CHECK_FAILS(stream.record().since(stream.record()), GPUKIT_ERROR_UNSUPPORTED, "PROFILING");
    CHECK_FAILS(Buffer<int>::borrow(borrowed, number, 5), invalid, "20 bytes", "16 bytes");
    CHECK_FAILS(Buffer<int>::borrow(context(), number, 4), invalid, "context");
    CHECK_FAILS(Stream::borrow(context(), queue), invalid, "context");
    const gpukit::Event fresh{borrowed};
    CHECK_FAILS(fresh.native(), GPUKIT_ERROR_INVALID_STATE, "record");
  }
  RAW_CL(clEnqueueReadBuffer)(queue, memory, CL_TRUE, 0, 16, host.data(), 0, nullptr, nullptr);
  CHECK(host == sequence(4, 1));
  CHECK(RAW_CL(clReleaseMemObject)(memory) == CL_SUCCESS);
  CHECK(RAW_CL(clReleaseCommandQueue)(queue) == CL_SUCCESS);
  CHECK(RAW_CL(clReleaseContext)(raw) == CL_SUCCESS);
}

// In a child, since a driver may be of no more use afterwards.
TEST_CASE("a callback runs after failed work, and hears of it") {
  test::in_child({}, [] {
    const gpukit::Context own{test::device(), GPUKIT_CONTEXT_PRIVATE};
    const Stream stream{own};
    cl_event doomed = RAW_CL(clCreateUserEvent)(static_cast<cl_context>(own.native()), nullptr);
    stream.wait(gpukit::Event::borrow(own, doomed));
    static std::atomic<gpukit_status> heard = -1;
    stream.add_callback(
        [](const gpukit::Error* error) { heard = error != nullptr ? error->status() : GPUKIT_OK; });
    REQUIRE(RAW_CL(clSetUserEventStatus)(doomed, CL_OUT_OF_RESOURCES) == CL_SUCCESS);
    REQUIRE(test::eventually([] { return heard != -1; }));
    CHECK(heard == GPUKIT_ERROR_DEVICE_FAULT);
    CHECK_FAILS(stream.synchronize(), GPUKIT_ERROR_DEVICE_FAULT);
  });
}
