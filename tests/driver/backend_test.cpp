// What the CUDA backend asks of the driver: devices, the current context, and limits.
#include <cudaTypedefs.h>
#include <gpukit/future.hpp>

#include "basic_kernels.hpp"
#include "control.hpp"

using gpukit::Buffer;
using gpukit::Context;
using gpukit::Device;
using gpukit::Stream;
using test::context;
using test::sequence;
using test::driver::control;

namespace {

struct NoMisuse {
  NoMisuse() { control().start_log(); }
  ~NoMisuse() {
    control().stop();
    CHECK(control().misuses() == std::vector<std::string>{});
  }
};

void* current_context() {
  CUcontext current = nullptr;
  control().cu<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent")(&current);
  return current;
}

// Every kind of object and of work, with `between` after each step.
void do_everything(const Device& device, std::uint32_t flags,
                   const std::function<void()>& between) {
  const Context own{device, flags};
  between();
  const Stream stream{own};
  const auto kernels = test::load_basic_kernels(own);
  between();
  const Buffer values{own, sequence(100)};
  const auto pinned = Buffer<int>::pinned(own, 100);
  const auto managed = Buffer<int>::managed(own, 100);
  between();
  const gpukit::Event start = stream.record();
  stream.launch(kernels.add, gpukit::threads(100), values, 1, 100);
  between();
  stream.launch(stream.capture([&] { stream.copy(pinned, values); }));
  between();
  stream.fill(managed, 3);
  stream.prefetch(managed);
  CHECK(stream.record().since(start).count() >= 0);
  CHECK(pinned.read() == sequence(100));
  CHECK_FAILS(Buffer<char>(own, 1ULL << 40), GPUKIT_ERROR_OUT_OF_MEMORY);
  between();
  own.synchronize();
  own.trim();
  between();
}

}  // namespace

TEST_CASE_METHOD(NoMisuse, "two cards with one name and bus number are told apart") {
  const Device first = Device::find("cuda:0");
  const Device second = Device::find("cuda:1");
  REQUIRE(first.name() == second.name());
  CHECK(first != second);
  CHECK(Device::find("0000:3b:00.0") == first);
  CHECK(Device::find("00000001:3B:00.0") == second);  // as nvidia-smi prints it
  CHECK(Device::find("82:00.0").id() == "cuda:2");
  CHECK(Device::find("a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae00") == first);
  CHECK(Device::find("GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae01") == second);
  CHECK_FAILS(Device::find("3b:00.0"), GPUKIT_ERROR_INVALID_ARGUMENT, "ambiguous", "0000:3b:00.0",
              "0001:3b:00.0");
  CHECK_FAILS(Device::find("GPU-a0a1"), GPUKIT_ERROR_INVALID_ARGUMENT, "ambiguous");
  CHECK_FAILS(Device::find("GPU-ffff"), GPUKIT_ERROR_NOT_FOUND, "GPU-ffff");
}

TEST_CASE_METHOD(NoMisuse, "no call leaves a context current, and no object outlives its handles") {
  test::in_child({}, [] {
    for (const std::uint32_t flags : {0U, std::uint32_t{GPUKIT_CONTEXT_PRIVATE}}) {
      do_everything(Device::find("cuda:1"), flags, [] { CHECK(current_context() == nullptr); });
      CHECK(current_context() == nullptr);
      CHECK(test::eventually([] { return control().live().empty(); }));
    }
    CHECK(control().misuses() == std::vector<std::string>{});
  });
}

TEST_CASE_METHOD(NoMisuse, "another library may switch the current context at any time") {
  const auto set_current = control().cu<PFN_cuCtxSetCurrent_v4000>("cuCtxSetCurrent");
  const Context others[] = {Context{Device::find("cuda:2")}, Context{Device::find("cuda:0")},
                            Context{Device::find("cuda:0"), GPUKIT_CONTEXT_PRIVATE}};
  void* theirs = nullptr;
  std::size_t turn = 0;
  do_everything(Device::find("cuda:0"), 0, [&] {
    CHECK(current_context() == theirs);
    theirs = others[turn++ % 3].native();
    REQUIRE(set_current(static_cast<CUcontext>(theirs)) == CUDA_SUCCESS);
  });
  CHECK(current_context() == theirs);
  set_current(nullptr);
}

TEST_CASE_METHOD(NoMisuse, "push, pop and set change the driver's current context") {
  const Context own{Device::find("cuda:2"), GPUKIT_CONTEXT_PRIVATE};
  CHECK(Device::current().id() == "cuda:0");
  {
    const gpukit::ContextScope outer{own};
    {
      const gpukit::ContextScope inner{context()};
      CHECK(current_context() == context().native());
    }
    CHECK(current_context() == own.native());
    CHECK(Device::current() == own.device());
  }
  CHECK(current_context() == nullptr);
  const Device second = Device::find("cuda:1");
  void* made_current = std::async(std::launch::async, [&] {
                         second.make_current();
                         return current_context();
                       }).get();
  CHECK(made_current == Context{second}.native());
}

TEST_CASE_METHOD(NoMisuse, "two devices share only copies and events, until peer access is on") {
  const Context own{Device::find("cuda:0"), GPUKIT_CONTEXT_PRIVATE};
  const Context twin{Device::find("cuda:1")};
  const Stream stream{own};
  const auto add = test::load_basic_kernels(own).add;
  const Buffer<int> ours{own, 8};
  const Buffer theirs{twin, sequence(8)};
  stream.wait(Stream{twin}.record());
  stream.copy(ours, theirs);
  CHECK(ours.read() == sequence(8));
  CHECK_FAILS(stream.launch(add, gpukit::threads(8), theirs, 1, 8), GPUKIT_ERROR_INVALID_ARGUMENT,
              "cuda:0", "cuda:1");

  own.enable_peer_access(twin);
  stream.launch(add, gpukit::threads(8), theirs, 1, 8);
  stream.launch(add, gpukit::threads(8), Buffer<int>{twin, 8, {GPUKIT_MEMORY_UNPOOLED}}, 1, 8);
  CHECK(control().count("cuLaunchKernel") == 2);
  CHECK_FAILS(own.enable_peer_access(Context{Device::find("cuda:2")}), GPUKIT_ERROR_UNSUPPORTED,
              "cuda:0", "cuda:2");
}

TEST_CASE_METHOD(NoMisuse, "large shared memory is opted in to once, and only when needed") {
  const auto reverse = test::load_basic_kernels(context()).reverse;
  const Stream stream{context()};
  const auto launch = [&](int bytes) {
    stream.launch(reverse, gpukit::threads(1), nullptr, gpukit::shared(bytes), 0);
  };
  launch(48 << 10);
  CHECK(control().count("cuFuncSetAttribute") == 0);
  launch(100 << 10);
  launch(227 << 10);
  CHECK_FAILS(launch(228 << 10), GPUKIT_ERROR_INVALID_ARGUMENT, "228 KiB", "227 KiB");
  CHECK(control().count("cuFuncSetAttribute") == 1);
  CHECK(control().count("cuLaunchKernel") == 3);
}

TEST_CASE_METHOD(NoMisuse, "empty and refused work never reaches the driver") {
  const Stream stream{context()};
  const Buffer values{context(), sequence(4)};
  const gpukit::Kernel& add = test::basic().add;
  control().start_log();
  const Buffer<int> nothing{context(), 0};
  stream.fill(nothing, 1);
  stream.copy(values, nothing);
  stream.launch(add, gpukit::threads(0), nothing, 1, 0);
  CHECK_FAILS(stream.launch(add, gpukit::grid(1, 65536).block(1), values, 1, 4),
              GPUKIT_ERROR_INVALID_ARGUMENT, "grid y", "65536", "65535");
  CHECK_FAILS(values.write(sequence(5)), GPUKIT_ERROR_INVALID_ARGUMENT);
  for (const char* function :
       {"cuMemAllocFromPoolAsync", "cuMemsetD32Async", "cuMemcpyAsync", "cuLaunchKernel"}) {
    CHECK(control().count(function) == 0);
  }
}

TEST_CASE_METHOD(NoMisuse, "the driver's errors become statuses, with their codes") {
  const Device device = test::device();
  control().fail("cuCtxCreate", CUDA_ERROR_DEVICE_UNAVAILABLE);
  CHECK_FAILS(Context(device, GPUKIT_CONTEXT_PRIVATE), GPUKIT_ERROR_BUSY, "DEVICE_UNAVAILABLE");
  const Context own{device, GPUKIT_CONTEXT_PRIVATE};
  control().fail("cuCtxSynchronize", CUDA_ERROR_UNKNOWN);
  CHECK_FAILS(own.synchronize(), GPUKIT_ERROR_DRIVER, "cuCtxSynchronize", "CUDA_ERROR_UNKNOWN");
  CHECK(gpukit_last_error_native_code() == CUDA_ERROR_UNKNOWN);
  CHECK_NOTHROW(own.synchronize());
}

TEST_CASE("a fault reaches a callback and a future") {
  test::in_child({}, [] {
    const Stream stream{context()};
    const gpukit::Kernel& add = test::basic().add;
    control().hold_kernels();
    stream.launch(add, gpukit::threads(1), nullptr, 1, 1);
    auto future = gpukit::future_of(stream);
    CHECK_FALSE(stream.done());
    control().fault();
    CHECK_FAILS(future.get(), GPUKIT_ERROR_DEVICE_FAULT, "add", "ILLEGAL_ADDRESS", __FILE__);
  });
}
