// Drivers that are missing, old or odd, and code of another version. Each needs its own process.
#include <unistd.h>

#include "basic_kernels.hpp"
#include "control.hpp"

using gpukit::Buffer;
using gpukit::Context;
using gpukit::Device;
using gpukit::Image;
using gpukit::Module;
using gpukit::Stream;
using test::context;
using test::sequence;
using test::driver::control;

namespace {

// With no usable CUDA: the cause is named wherever a user may look, and the CPU device works.
void check_no_gpu(gpukit_status status, const std::string& cause) {
  CHECK_FAILS(Device::find(), status, cause);
  CHECK_FAILS(Device::find("cuda:0"), status, cause);
  CHECK_FAILS(Device::current(), status, cause);
  CHECK(Device::count(GPUKIT_BACKEND_CUDA) == 0);
  CHECK_THAT(Device::explain("auto"), test::Contains(cause));
  const auto driver = gpukit::dependency("cuda-driver");
  CHECK((driver.available == 0) == (status == GPUKIT_ERROR_UNAVAILABLE));
  if (driver.available == 0) CHECK_THAT(driver.problem, test::Contains(cause));
  const Context cpu{Device::find("auto")};
  CHECK(cpu.device().id() == "cpu:0");
  CHECK(Buffer(cpu, sequence(3)).read() == sequence(3));
}

void check_main_job() {
  const Buffer values{context(), sequence(100)};
  const Stream stream{context()};
  const gpukit::Kernel& add = test::basic().add;
  control().start_log();
  stream.launch(add, gpukit::threads(100), values, 1, 100);
  CHECK(control().count("cuLaunchKernel") == 1);
  CHECK_FAILS(stream.launch(add, gpukit::threads(100), values, 1), GPUKIT_ERROR_INVALID_ARGUMENT);
  CHECK(stream.read(values) == sequence(100));
  CHECK(control().misuses() == std::vector<std::string>{});
}

std::string ptx(const std::string& version, const std::string& target) {
  return ".version " + version + "\n.target " + target +
         "\n.address_size 64\n.visible .entry k() { ret; }\n";
}

}  // namespace

TEST_CASE("with no driver, the message names the library") {
  const test::TempFolder folder;
  test::in_child({{"LD_LIBRARY_PATH", folder.path()}}, [] {
    if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) return;  // installed: see below
    check_no_gpu(GPUKIT_ERROR_UNAVAILABLE, "libcuda.so.1");
  });
  // A file that does not load also hides a real driver.
  folder.write("libcuda.so.1", "not a library");
  test::in_child({{"LD_LIBRARY_PATH", folder.path()}},
                 [] { check_no_gpu(GPUKIT_ERROR_UNAVAILABLE, "libcuda.so.1"); });
}

TEST_CASE("the stub is named as such") {
  test::in_child({}, [] {
    control().settings().stub = true;
    check_no_gpu(GPUKIT_ERROR_UNAVAILABLE, "stub");
  });
  const std::string stub = test::variable("GPUKIT_TEST_TOOLKIT") + "/lib64/stubs/libcuda.so";
  if (access(stub.c_str(), R_OK) != 0) return;  // NVIDIA's wheels have none
  const test::TempFolder folder;
  REQUIRE(symlink(stub.c_str(), (folder / "libcuda.so.1").c_str()) == 0);
  test::in_child({{"LD_LIBRARY_PATH", folder.path()}},
                 [] { check_no_gpu(GPUKIT_ERROR_UNAVAILABLE, "stub"); });
}

TEST_CASE("a driver that does not start gives its reason and its code") {
  test::in_child({}, [] {
    control().fail("cuInit", CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    CHECK_FAILS(Device::find(), GPUKIT_ERROR_UNAVAILABLE);
    CHECK(gpukit_last_error_native_code() == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    check_no_gpu(GPUKIT_ERROR_UNAVAILABLE, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH");
  });
}

TEST_CASE("a driver that lacks an essential function is unavailable") {
  test::in_child({}, [] {
    control().settings().missing = {"cuInit"};
    check_no_gpu(GPUKIT_ERROR_UNAVAILABLE, "cuInit");
  });
}

TEST_CASE("an empty CUDA_VISIBLE_DEVICES is mentioned") {
  test::in_child({{"CUDA_VISIBLE_DEVICES", ""}},
                 [] { check_no_gpu(GPUKIT_ERROR_NOT_FOUND, "CUDA_VISIBLE_DEVICES"); });
  test::in_child({{"CUDA_VISIBLE_DEVICES", std::nullopt}}, [] {
    control().settings().devices = 0;
    check_no_gpu(GPUKIT_ERROR_NOT_FOUND, "no GPU");
  });
}

TEST_CASE("a missing function costs only its feature") {
  test::in_child({}, [] {
    control().settings().missing = {
        "cuMemAllocManaged", "cuLaunchKernelEx",   "cuStreamBeginCapture", "cuMemHostRegister",
        "cuDeviceGetUuid",   "cuFuncGetParamInfo", "cuMemPoolCreate",      "cuEventElapsedTime"};
    check_main_job();
    const Stream stream{context()};
    const auto lost = GPUKIT_ERROR_UNAVAILABLE;
    std::vector<int> memory(4);
    CHECK_FAILS(Buffer<int>::managed(context(), 1), lost, "cuMemAllocManaged", "update");
    CHECK_FAILS(Buffer<int>::registered(context(), memory), lost, "cuMemHostRegister");
    CHECK_FAILS(stream.launch(test::basic().add, gpukit::threads(1).cluster(2), nullptr, 0, 0),
                lost, "cuLaunchKernelEx");
    CHECK_FAILS(stream.begin_capture(), lost, "cuStreamBeginCapture");
    CHECK_FAILS(stream.record().since(stream.record()), lost, "cuEventElapsedTime");
    check_main_job();
  });
}

TEST_CASE("a device without pools works") {
  test::in_child({}, [] {
    control().settings().pools = false;
    check_main_job();
    CHECK_FALSE(control().live().contains("pool"));
  });
}

TEST_CASE("a driver older than NVRTC gets a cubin, and refuses newer PTX with both versions") {
  test::in_child({}, [] {
    control().settings().version = 12040;
    CHECK(std::string(test::device().info().driver_version) == "12.4");
    CHECK(Module::compile(context(), test::basic_source).image().format() == GPUKIT_FORMAT_CUBIN);
    check_main_job();
    CHECK(Module::load(context(), ptx("8.4", "sm_90")).kernel_names().size() == 1);
    CHECK_FAILS(Module::load(context(), ptx("8.8", "sm_90")), GPUKIT_ERROR_INVALID_IMAGE, "PTX 8.8",
                "CUDA 12.4", "ptxas fatal");
  });
}

TEST_CASE("a driver older than 12.4 does the main job") {
  test::in_child({}, [] {
    control().settings().version = 12020;
    check_main_job();
  });
}

TEST_CASE("an image for another GPU is refused with both architectures") {
  const auto cubin = Image::compile("sm_80", GPUKIT_FORMAT_CUBIN, test::basic_source);
  CHECK_FAILS(Module::load(context(), cubin), GPUKIT_ERROR_INVALID_IMAGE, "sm_80", "sm_90");
  CHECK_FAILS(Module::load(context(), ptx("8.6", "sm_100")), GPUKIT_ERROR_INVALID_IMAGE, "sm_100",
              "sm_90", "ptxas fatal");
  CHECK(gpukit_last_error_native_code() == CUDA_ERROR_INVALID_PTX);
}

TEST_CASE("a GPU newer than NVRTC loads PTX") {
  test::in_child({}, [] {
    control().settings().compute_major = 25;
    CHECK(Module::compile(context(), test::basic_source).image().format() == GPUKIT_FORMAT_PTX);
    check_main_job();
  });
}

TEST_CASE("a GPU older than NVRTC supports is told which toolkit it needs") {
  test::in_child({}, [] {
    control().settings().compute_major = 3;
    control().settings().compute_minor = 5;
    CHECK_FAILS(Module::compile(context(), test::basic_source), GPUKIT_ERROR_UNSUPPORTED, "sm_35",
                "CUDA 11");
    CHECK_FALSE(test::supports(GPUKIT_FEATURE_CLUSTER_LAUNCH));
    CHECK(Module::load(context(), ptx("7.0", "sm_35")).kernel_names().size() == 1);
  });
}

TEST_CASE("images load where there is no NVRTC") {
  test::in_child({{"GPUKIT_CUDA_PATH", "/no/toolkit/here"}}, [] {
    CHECK_FAILS(Module::compile(context(), "// not in the cache"), GPUKIT_ERROR_UNAVAILABLE,
                "/no/toolkit/here");
    const auto kernel = Module::load(context(), ptx("8.0", "sm_80")).kernel("k");
    control().start_log();
    Stream{context()}.launch(kernel, gpukit::threads(1));
    CHECK(control().count("cuLaunchKernel") == 1);
  });
}

TEST_CASE("the driver is left alone until CUDA is asked for, and listing starts no context") {
  test::in_child({}, [] {
    control().start_log();
    CHECK(Buffer(Context{Device::find("cpu")}, sequence(3)).read() == sequence(3));
    CHECK(control().log().empty());
    CHECK(Device::all(GPUKIT_BACKEND_CUDA).size() == 3);
    CHECK(control().count("cuInit") == 1);
    CHECK(control().live().empty());
  });
}
