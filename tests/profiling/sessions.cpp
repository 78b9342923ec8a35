// Sessions of counters on the test driver and the test CUPTI.
#include <cupti_result.h>

#include <gpukit/gpukit.hpp>

#include <algorithm>
#include <future>

#include "driver/control.hpp"
#include "test.hpp"
#include "test_cupti.hpp"

using namespace gpukit;

namespace {

constexpr auto wrong_state = GPUKIT_ERROR_INVALID_STATE;

struct Gpu {
  explicit Gpu(const char* id = "cuda:0") : context(Device::find(id)) {}

  void launch() const { stream.launch(kernel, grid(1).block(1)); }

  Context context;
  Stream stream{context};
  Kernel kernel = Module::load(context,
                               ".version 7.0\n.target sm_52\n.address_size 64\n"
                               ".visible .entry nothing() { ret; }")
                      .kernel("nothing");
};

// Each test case must leave CUPTI detached, and launches working.
struct Rig : Gpu {
  Rig() {
    (void)metric(chip(context.device()), "duration");
    cupti = {.log = {}, .failing = {}, .hosts = cupti.hosts};
  }

  ~Rig() {
    CHECK(cupti.attached == 0);
    CHECK(cupti.hosts == 1);  // the chip's list of metrics
    CHECK(cupti.misuses == 0);
    CHECK_NOTHROW((launch(), stream.synchronize()));
    CHECK(test::driver::control().misuses().empty());
  }

  void fail(const std::string& function, CUptiResult result, int after = 0) const {
    cupti.failing = function;
    cupti.failure = result;
    cupti.failing_after = after;
  }

  [[nodiscard]] double measure() const {
    const Counters counters{context, {"three_passes"}};
    counters.collect("all", [this] { launch(); });
    return counters.read("all", "three_passes");
  }

  test::CuptiState& cupti = *reinterpret_cast<test::CuptiState* (*)()>(
      dlsym(dlopen(dependency("cupti").path, RTLD_NOW), "test_cupti_state"))();
};

void mark(const Counters& counters, const std::string& name) {
  counters.begin_range(name);
  counters.end_range();
}

}  // namespace

TEST_CASE_METHOD(Rig, "each range and metric has its own value, whatever their names") {
  const Counters counters{context, {"inst_executed", "duration", "smsp__inst_executed.sum"}};
  const std::vector<std::string> names{"a/b", "", std::string(1000, '7')};
  counters.collect([&] {
    for (const auto& name : names) mark(counters, name);
  });
  CHECK(cupti.attached == 0);
  CHECK(counters.ranges() == names);
  CHECK(counters.read("a/b", "inst_executed") == 1000);
  CHECK(counters.read("", "duration") == 1011);
  CHECK(counters.read(names[2], "smsp__inst_executed.sum") == 1020);
  CHECK_FAILS(counters.read("b", "duration"), GPUKIT_ERROR_NOT_FOUND, "range \"b\"", "a/b");
  CHECK_FAILS(counters.read("", "occupancy"), GPUKIT_ERROR_NOT_FOUND, "inst_executed, duration");
  CHECK_FAILS(counters.begin_pass(), wrong_state, "complete");
}

TEST_CASE_METHOD(Rig, "the work runs once in each pass, and no more") {
  const Counters counters{context, {"three_passes"}};
  CHECK(counters.info().pass_count == 3);
  counters.begin_pass();
  mark(counters, "all");
  counters.end_pass();
  CHECK_FAILS(counters.read("all", "three_passes"), wrong_state, "1 of 3 passes");
  test::driver::control().start_log();
  counters.collect("all", [this] { launch(); });
  CHECK(test::driver::control().count("cuLaunchKernel") == 2);
  test::driver::control().stop();
  CHECK(counters.info().passes_done == 3);
}

TEST_CASE_METHOD(Rig, "a device is counted and read while another's session waits for its kernel") {
  const Gpu other{"cuda:1"};
  const Counters slow{context, {"inst_executed"}};
  const Counters quick{other.context, {"inst_executed"}};
  for (const Counters* counters : {&slow, &quick}) {
    counters->begin_pass();
    counters->begin_range("all");
  }
  auto& driver = test::driver::control();
  driver.hold(stream.native());
  driver.start_log();
  launch();
  other.launch();
  for (const auto& call : driver.log()) CHECK(call.find("Synchronize") == std::string::npos);
  driver.stop();

  auto waiting = std::async(std::launch::async, [&] { slow.end_range(); });
  CHECK(waiting.wait_for(std::chrono::milliseconds{50}) == std::future_status::timeout);
  quick.end_range();
  quick.end_pass();
  CHECK(quick.read("all", "inst_executed") == 2000);
  CHECK_FALSE(stream.done());

  driver.release();
  waiting.get();
  slow.end_pass();
  CHECK(slow.read("all", "inst_executed") == 1000);
}

TEST_CASE_METHOD(Rig, "missing permission and another profiler each have their own remedy") {
  const std::string function = GENERATE("cuptiProfilerGetCounterAvailability",
                                        "cuptiRangeProfilerEnable", "cuptiRangeProfilerStart");
  fail(function, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
  CHECK_FAILS(measure(), GPUKIT_ERROR_PERMISSION, "NVreg_RestrictProfilingToAdminUsers", function);
  CHECK(gpukit_last_error_native_code() == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
  fail(function, CUPTI_ERROR_HARDWARE_BUSY);
  CHECK_FAILS(measure(), GPUKIT_ERROR_BUSY, "another profiler", "Nsight", function);
  CHECK(measure() > 0);
}

TEST_CASE_METHOD(Rig, "a device has one session at a time") {
  Counters first{context, {"duration"}};
  CHECK_FAILS(measure(), GPUKIT_ERROR_BUSY, "another session", "cuda:0");
  gpukit_counters stale = first.handle();
  first.reset();
  CHECK_FAILS(gpukit_counters_begin_pass(stale), GPUKIT_ERROR_INVALID_HANDLE, "counters", "stale");
  CHECK(measure() == 2000);
}

TEST_CASE("without CUPTI, counters say so and launches work") {
  const test::TempFolder empty;
  test::in_child({{"GPUKIT_CUDA_PATH", empty.path()}}, [] {
    const Gpu gpu;
    CHECK_FAILS(Counters(gpu.context, {"duration"}), GPUKIT_ERROR_UNAVAILABLE, "libcupti",
                "GPUKIT_CUDA_PATH");
    CHECK_FALSE(dependency("cupti").available);
    gpu.launch();
    gpu.stream.synchronize();
  });
}

TEST_CASE_METHOD(Rig, "a session detaches whichever call of CUPTI fails") {
  (void)measure();
  const std::vector<std::string> calls = cupti.log;
  for (auto call = calls.begin(); call != calls.end(); ++call) {
    INFO(*call);
    fail(*call, CUPTI_ERROR_UNKNOWN, static_cast<int>(std::count(calls.begin(), call, *call)));
    if (call->ends_with("Availability") || call->ends_with("Disable") ||
        call->ends_with("Deinitialize")) {
      CHECK(measure() > 0);
    } else {
      CHECK_FAILS(measure(), GPUKIT_ERROR_DRIVER, *call, "999");
    }
    CHECK(cupti.attached == 0);
  }
}

TEST_CASE_METHOD(Rig, "a session detaches when it is destroyed midway, or its work throws") {
  for (int steps = 0; steps < 3; ++steps) {
    const Counters counters{context, {"three_passes"}};
    if (steps > 0) counters.begin_pass();
    if (steps > 1) counters.begin_range("open");
    CHECK(cupti.attached == 1);
  }
  const Counters counters{context, {"three_passes"}};
  CHECK_THROWS_AS(counters.collect("all", [] { throw std::range_error{"mine"}; }),
                  std::range_error);
  CHECK(cupti.attached == 0);
  CHECK_FAILS(counters.read("all", "three_passes"), wrong_state, "failed");
}

TEST_CASE("a session detaches when its device faults") {
  test::in_child({}, [] {
    static const auto* const rig = new Rig;  // not destroyed, since launches are over
    const Counters counters{rig->context, {"duration"}};
    counters.begin_pass();
    counters.begin_range("all");
    test::driver::control().fault();
    CHECK_FAILS(counters.end_range(), GPUKIT_ERROR_DEVICE_FAULT);
    CHECK(rig->cupti.attached == 0);
  });
}

TEST_CASE_METHOD(Rig, "a dropped range is an error, not a zero") {
  cupti.dropped_ranges = 1;
  CHECK_FAILS(measure(), GPUKIT_ERROR_DRIVER, "0 of the 1 ranges", "dropped 1");
}

TEST_CASE_METHOD(Rig, "calls out of order are refused, and the session goes on") {
  constexpr auto invalid = GPUKIT_ERROR_INVALID_ARGUMENT;
  CHECK_FAILS(Counters(context, std::vector<std::string>{}), invalid, "needs a metric");
  CHECK_FAILS(Counters(context, {"duration"}, {5000}), invalid, "5000", "4096");
  CHECK_FAILS(Counters(context, {"duraton"}), GPUKIT_ERROR_NOT_FOUND, "nearest are: duration");
  const Counters counters{context, {"three_passes"}, {2}};
  CHECK_FAILS(counters.begin_range("a"), wrong_state, "no pass has begun");
  stream.begin_capture();
  CHECK_FAILS(counters.begin_pass(), wrong_state, "captured");
  (void)stream.end_capture();
  counters.begin_pass();
  CHECK_FAILS(counters.end_pass(), wrong_state, "0 ranges");
  counters.begin_range("a");
  CHECK_FAILS(counters.begin_range("b"), wrong_state, "do not nest");
  counters.end_range();
  CHECK_FAILS(counters.begin_range("a"), invalid, "already");
  mark(counters, "b");
  CHECK_FAILS(counters.begin_range("c"), invalid, "max_ranges");
  counters.end_pass();
  counters.begin_pass();
  CHECK_FAILS(counters.begin_range("b"), invalid, "pass 2", "\"a\"");
  mark(counters, "a");
  CHECK_FAILS(counters.end_pass(), wrong_state, "1 range", "needs 2");
  mark(counters, "b");
  counters.end_pass();
  CHECK(counters.info().passes_done == 2);
}

TEST_CASE_METHOD(Rig,
                 "a trace does not wait for a held stream, and keeps only so much of its work") {
  const test::TempFolder folder;
  start_trace(folder / "trace.json");
  test::driver::control().hold(stream.native());
  for (int i = 0; i < 33000; ++i) launch();
  test::driver::control().release();
  stop_trace();
  const std::string trace = test::read_file(folder / "trace.json");
  CHECK_THAT(trace.substr(trace.size() - 200), test::Contains("\"left out\":232}"));
}

TEST_CASE_METHOD(Rig, "a trace holds nothing of a borrowed context once that is given back") {
  auto& driver = test::driver::control();
  const test::TempFolder folder;
  start_trace(folder / "trace.json");
  CUcontext native = nullptr;
  REQUIRE(driver.cu<CUresult (*)(CUcontext*, unsigned, CUdevice)>("cuCtxCreate")(&native, 0, 0) ==
          CUDA_SUCCESS);
  {
    const Context borrowed = Context::borrow(context.device(), native);
    Stream{borrowed}.fill(Buffer<int>{borrowed, 16}, 1);
  }
  REQUIRE(driver.cu<CUresult (*)(CUcontext)>("cuCtxDestroy")(native) == CUDA_SUCCESS);
  stop_trace();
  CHECK_THAT(test::read_file(folder / "trace.json"), test::Contains(R"("cat":"fill")"));
}

TEST_CASE("ranges reach a tool that listens to NVTX") {
#if !__has_include(<nvtx3/nvToolsExt.h>)
  SKIP("the toolkit has no NVTX");
#endif
  test::in_child({{"NVTX_INJECTION64_PATH", dependency("cupti").path}}, [] {
    const Rig rig;
    {
      const Range outer{"outer"};
      const Range inner{"inner"};
    }
    CHECK(rig.cupti.log == std::vector<std::string>{"push outer", "push inner", "pop", "pop"});
  });
}
