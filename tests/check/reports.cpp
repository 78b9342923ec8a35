// Turning the checker on, and how its findings arrive.
#include <future>

#include "checking.hpp"

TEST_CASE_METHOD(Simple, "a finding gives both sides, and the context goes on") {
  const auto data = zeros(4, "data");
  launch(stream, "all_put", 2, data.from(2), 1);
  CHECK_FAILS(stream.synchronize(), GPUKIT_ERROR_CHECK,
              "all_put: thread (1, 0, 0) of block (0, 0, 0) writes offset 8 of buffer \"data\" "
              "(argument 1) at mine.cu:4, which thread (0, 0, 0) wrote at mine.cu:4");
  const auto found = gpukit::findings(context);
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == GPUKIT_FINDING_RACE);
  CHECK(found[0].memory == "buffer \"data\" (argument 1)");
  CHECK(found[0].offset == 8);
  REQUIRE(found[0].sides.size() == 2);
  for (std::uint32_t thread = 1; const auto& side : found[0].sides) {
    CHECK(side.access == GPUKIT_ACCESS_WRITE);
    CHECK(side.work == "all_put");
    CHECK(side.file == "mine.cu");
    CHECK(side.line == 4);
    CHECK(side.thread[0] == thread--);
  }
  launch(stream, "put", 4, data, 9);
  CHECK(data.read() == std::vector<int>(4, 9));
}

TEST_CASE_METHOD(Simple, "repeats are one finding, but each wait after one fails") {
  const auto data = zeros(1, "data");
  for (int i = 0; i < 3; ++i) launch(stream, "all_put", 256, data, 1);
  const auto outcome = test::outcome_of([&] { return data.read(); });
  CHECK(outcome.status == GPUKIT_ERROR_CHECK);
  CHECK(outcome.message.find("all_put") == outcome.message.rfind("all_put"));
  stream.synchronize();

  launch(stream, "all_put", 256, data, 1);
  CHECK_FAILS(stream.record().synchronize(), GPUKIT_ERROR_CHECK, "all_put");
  REQUIRE(gpukit::findings(context).size() == 1);
  CHECK(gpukit::findings(context)[0].count == 4);
}

TEST_CASE_METHOD(Simple, "a callback gets the findings before it") {
  launch(stream, "all_put", 2, zeros(1, "data"), 1);
  std::promise<gpukit_status> status;
  REQUIRE_OK(gpukit_stream_add_callback(
      stream.handle(),
      [](gpukit_status given, void* promise) {
        static_cast<std::promise<gpukit_status>*>(promise)->set_value(given);
      },
      &status));
  CHECK(status.get_future().get() == GPUKIT_ERROR_CHECK);
}

TEST_CASE_METHOD(Simple, "findings can be read after a fault") {
  launch(stream, "racy_then_traps", 2, zeros(1, "data"));
  CHECK_FAILS(stream.synchronize(), GPUKIT_ERROR_DEVICE_FAULT, "__trap");
  CHECK(gpukit::findings(context).size() == 1);
}

TEST_CASE("writes of the same value count only on demand") {
  for (const auto flag : {GPUKIT_CONTEXT_CHECK, GPUKIT_CONTEXT_CHECK_SAME_VALUE}) {
    const Simple simple{flag};
    simple.launch(simple.stream, "all_put", 64, simple.zeros(1, "data"), 0);
    const auto found = simple.take_findings();
    REQUIRE(found.size() == (flag == GPUKIT_CONTEXT_CHECK ? 0 : 1));
    for (const auto& finding : found) CHECK(finding.kind == GPUKIT_FINDING_SAME_VALUE);
  }
}

TEST_CASE_METHOD(Simple, "calls about findings refuse what is not there") {
  gpukit_finding_info info{};
  info.struct_size = sizeof info;
  CHECK_FAILS(gpukit_context_get_finding(context.handle(), 0, &info), GPUKIT_ERROR_NOT_FOUND,
              "finding");
  const gpukit::Context plain{context.device(), GPUKIT_CONTEXT_PRIVATE};
  CHECK_FAILS(gpukit::findings(plain), GPUKIT_ERROR_INVALID_STATE, "GPUKIT_CHECK=1");
}

TEST_CASE("GPUKIT_CHECK checks a program as it is, its images too") {
  test::in_child({{"GPUKIT_CHECK", "1"}}, [] {
    const gpukit::Context context{gpukit::Device::find("cpu")};
    const gpukit::Stream stream{context};
    const auto image = gpukit::Image::compile("cpu", GPUKIT_FORMAT_DEFAULT, Simple::source);
    const gpukit::Buffer<int> data{context, 1};
    stream.launch(gpukit::Module::load(context, image).kernel("all_put"), gpukit::threads(2), data,
                  1);
    CHECK_FAILS(data.read(), GPUKIT_ERROR_CHECK, "all_put");
  });
  test::in_child({{"GPUKIT_CHECK", "yes"}}, [] {
    CHECK_FAILS(gpukit::Context{gpukit::Device::find("cpu")}, GPUKIT_ERROR_INVALID_ARGUMENT,
                "GPUKIT_CHECK is \"yes\"", "1, all or 0");
  });
}

TEST_CASE("GPUKIT_CHECK prints findings, and names the kernels that are not checked") {
  const auto child = test::run_child({{"GPUKIT_CHECK", std::nullopt}}, [] {
    const auto plain = gpukit::Image::compile("cpu", GPUKIT_FORMAT_DEFAULT, Simple::source);
    setenv("GPUKIT_CHECK", "1", 1);  // NOLINT(concurrency-mt-unsafe)
    const Simple simple;
    const gpukit::Buffer<int> data{simple.context, 2};
    simple.stream.launch(gpukit::Module::load(simple.context, plain).kernel("put"),
                         gpukit::grid(1).block(2), data, -1);
    simple.launch(simple.stream, "get", 2, simple.zeros(2, "out"), data);
    CHECK(simple.take_messages() == "");
    simple.launch(simple.stream, "all_put", 2, data, 1);
    CHECK(simple.take_messages() != "");
  });
  CHECK(child.exit_code == 0);
  CHECK_THAT(child.err, test::Contains("not checked", "GPUKIT_COMPILE_CHECK", "all_put: thread"));
}

TEST_CASE("a kernel is named if another gave it the pointer to its fence, mask or swap") {
  const auto child = test::run_child({{"GPUKIT_CHECK", "1"}}, [] {
    const Checking checking;
    const auto module =
        gpukit::Module::compile(checking.context, R"(
      __device__ void fence(int*) { __threadfence(); }
      __device__ void mask(int*) { __syncwarp(1); }
      __device__ void swap(int* at) { atomicCAS(at, *at, 1); }
      __device__ void plain(int* at) { *at = 1; }
      __device__ void (*chosen)(int*);
      __device__ int word;
      __global__ void choose(int i) {
        chosen = i == 0 ? fence : i == 1 ? mask : i == 2 ? swap : plain;
        chosen(&word);
      }
      template <int> __global__ void call() { chosen(&word); })",
                                {.kernel_names = {"call<0>", "call<1>", "call<2>", "call<3>"}});
    for (int i = 0; i < 4; ++i) {
      const auto one = gpukit::grid(1).block(1);
      checking.stream.launch(module.kernel("choose"), one, i);
      checking.stream.launch(module.kernel("call<" + std::to_string(i) + '>'), one);
    }
    CHECK(checking.take_messages() == "");
  });
  CHECK(child.exit_code == 0);
  CHECK_THAT(child.err, test::Contains("call<0> could be missed", "call<1> could be missed",
                                       "call<2> could be missed", "pointer from another kernel"));
  CHECK_THAT(child.err, !test::Contains("call<3>"));
  CHECK_THAT(child.err, !test::Contains("choose"));
}

TEST_CASE_METHOD(Simple, "checked code runs in any context") {
  const gpukit::Context plain{context.device(), GPUKIT_CONTEXT_PRIVATE};
  const gpukit::Buffer<int> counter{plain, std::vector{0}};
  gpukit::Stream{plain}.launch(gpukit::Module::load(plain, module.image()).kernel("count"),
                               gpukit::grid(3).block(50), counter);
  CHECK(counter.read() == std::vector{150});
}

TEST_CASE("checking needs the CPU device") {
  CHECK_FAILS(gpukit::Image::compile("sm_90", GPUKIT_FORMAT_CUBIN, Simple::source,
                                     {.flags = GPUKIT_COMPILE_CHECK}),
              GPUKIT_ERROR_UNSUPPORTED, "checking needs the CPU device");
}
