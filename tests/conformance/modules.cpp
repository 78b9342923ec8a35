// Modules, their kernels and their globals.
#include <cuda.h>
#include <unistd.h>

#include <algorithm>

#include "basic_kernels.hpp"

using gpukit::Buffer;
using gpukit::Image;
using gpukit::Module;

namespace {

void check_adds(const Module& code) {
  const Buffer values{test::context(), test::sequence(100)};
  gpukit::Stream{test::context()}.launch(code.kernel("add"), gpukit::threads(100), values, 26, 100);
  CHECK(values.read() == test::sequence(100, 26));
  auto names = code.kernel_names();
  std::sort(names.begin(), names.end());
  CHECK(names == std::vector<std::string>{"add", "hold", "place", "reverse"});
}

// From memory and from a file, wherever NVIDIA's images load.
void check_cuda_image(const std::string& bytes) {
  const test::TempFolder folder;
  const std::string path = folder.write("an image é", bytes);
  if (!test::supports(GPUKIT_FEATURE_CUDA_IMAGES)) {
    CHECK_FAILS(Module::load(test::context(), bytes), GPUKIT_ERROR_UNSUPPORTED);
    CHECK_FAILS(Module::load_file(test::context(), path), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  check_adds(Module::load(test::context(), std::vector<char>(bytes.begin(), bytes.end())));
  check_adds(Module::load_file(test::context(), path));
}

std::string cuda_target() {
  return test::is_cuda() ? test::device().target() : "sm_90";
}

}  // namespace

TEST_CASE("a module compiles from a string and from a file") {
  check_adds(Module::compile(test::context(), test::basic_source_for()));
  const test::TempFolder folder;
  const Module code =
      Module::compile_file(test::context(), folder.write("basic.cu", test::basic_source_for()));
  check_adds(code);
  CHECK_THAT(code.name(), test::Contains("basic.cu"));
}

TEST_CASE("PTX loads, without a terminator") {
  check_cuda_image(Image::compile(cuda_target(), GPUKIT_FORMAT_PTX, test::basic_source).bytes());
}

TEST_CASE("a cubin loads") {
  check_cuda_image(Image::compile(cuda_target(), GPUKIT_FORMAT_CUBIN, test::basic_source).bytes());
}

TEST_CASE("a fatbin loads") {
  const std::string nvcc = test::variable("GPUKIT_TEST_TOOLKIT", "/usr/local/cuda") + "/bin/nvcc";
  if (access(nvcc.c_str(), X_OK) != 0) SKIP("needs nvcc to make a fatbin");
  const test::TempFolder folder;
  const auto made = test::run({nvcc, "--fatbin", "-arch=" + cuda_target(), "-o", folder / "out",
                               folder.write("basic.cu", test::basic_source)});
  INFO(made.err);
  REQUIRE(made.exit_code == 0);
  check_cuda_image(test::read_file(folder / "out"));
}

TEST_CASE("a module's image loads again, as an object and as bytes") {
  const Image image = Module::compile(test::context(), test::basic_source_for()).image();
  CHECK(image.kernels().size() == 4);
  check_adds(Module::load(test::context(), image));
  const Module named = Module::load(test::context(), image.bytes(), {"stored"});
  check_adds(named);
  CHECK(named.name() == "stored");
}

TEST_CASE("a compile takes options, and gives its log") {
  gpukit::CompileOptions options;
  options.name = "options.cu";
  options.defines = {"FIRST=40"};
  options.headers = {{"second.h", "#define SECOND 2\n"}};
  const Module code = Module::compile(test::context(), R"(#include "second.h"
#include <gpukit/portable.h>
#warning mind the gap
GPUKIT_KERNEL void answer(GPUKIT_GLOBAL int* out) { *out = FIRST + SECOND; })",
                                      options);
  CHECK_THAT(code.log(), test::Contains("options.cu", "mind the gap"));
  const Buffer<int> out{test::context(), 1};
  gpukit::Stream{test::context()}.launch(code.kernel("answer"), gpukit::grid(1).block(1), out);
  CHECK(out.read()[0] == 42);
}

TEST_CASE("a compile error gives its file and line") {
  const std::string place = test::is_cuda() ? "broken.cu(3)" : "broken.cu:3";
  CHECK_FAILS(Module::compile(test::context(),
                              "#include <gpukit/portable.h>\n"
                              "GPUKIT_KERNEL void k(GPUKIT_GLOBAL int* x) {\n*x = nonesuch;\n}",
                              {.name = "broken.cu"}),
              GPUKIT_ERROR_COMPILE, place, "nonesuch");
}

TEST_CASE("a missing file, kernel or image is named") {
  const test::TempFolder folder;
  const auto& context = test::context();
  CHECK_FAILS(Module::compile_file(context, folder / "no.cu"), GPUKIT_ERROR_NOT_FOUND, "no.cu");
  CHECK_FAILS(Module::load_file(context, folder / "no.ptx"), GPUKIT_ERROR_NOT_FOUND, "no.ptx");
  CHECK_FAILS(Module::compile(context, test::basic_source_for()).kernel("ad"),
              GPUKIT_ERROR_NOT_FOUND, "\"ad\"", "add", "reverse");
  CHECK_FAILS(Module::load(context, std::string()), GPUKIT_ERROR_INVALID_IMAGE);
  CHECK_FAILS(Module::load(context, std::string("GIF89a, not code")), GPUKIT_ERROR_INVALID_IMAGE);
}

TEST_CASE("kernels are found by their C++ names") {
  if (test::refuses_cuda_source()) return;
  const std::string instance = gpukit::template_name<unsigned long>("ns::put", 7, true);
  const Module code = Module::compile(test::context(), R"(
namespace ns {
__global__ void plain(unsigned long* out) { out[0] = 1; }
template <class T, int N, bool Twice> __global__ void put(T* out) { out[1] = Twice ? 2 * N : N; }
}
extern "C" __global__ void unmangled(unsigned long* out) { out[2] = 3; })",
                                      {.kernel_names = {instance}});
  const Buffer<unsigned long> out{test::context(), 3};
  for (const std::string& name : {std::string("ns::plain"), instance, std::string("unmangled")}) {
    const gpukit::Kernel kernel = code.kernel(name);
    CHECK(code.kernel(kernel.info().symbol).name() == kernel.name());
    gpukit::Stream{test::context()}.launch(kernel, gpukit::grid(1).block(1), out);
  }
  CHECK(out.read() == std::vector<unsigned long>{1, 14, 3});
}

TEST_CASE("globals are read and written") {
  if (!test::supports(GPUKIT_FEATURE_GLOBALS)) {
    CHECK_FAILS(Module::compile(test::context(), test::basic_source_for()).global("any"),
                GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  Module code = Module::compile(test::context(), R"(
__constant__ int weights[3] = {1, 2, 3};
__device__ int total = 100;
__global__ void sum() { total += weights[0] + weights[1] + weights[2]; })");
  const auto weights = code.global<int>("weights");
  const auto total = code.global<int>("total");
  const auto sum = code.kernel("sum");
  CHECK_FAILS(code.global("totl"), GPUKIT_ERROR_NOT_FOUND, "totl", "total");
  CHECK_FAILS(code.global<double>("weights"), GPUKIT_ERROR_INVALID_ARGUMENT, "12 bytes");
  code.reset();

  CHECK(total.info().memory == GPUKIT_MEMORY_GLOBAL);
  CHECK(weights.read() == std::vector{1, 2, 3});
  weights.overwrite(std::vector{10, 20, 30});
  gpukit::Stream{test::context()}.launch(sum, gpukit::grid(1).block(1));
  CHECK(total.read() == std::vector{160});
}

TEST_CASE("a kernel describes itself and its parameters") {
  const gpukit::Kernel& add = test::basic().add;
  CHECK(add.name() == "add");
  // NVIDIA's OpenCL counts a few bytes of its own.
  CHECK(add.info().static_shared_bytes <= (test::supports(GPUKIT_FEATURE_CUDA_SOURCE) ? 0 : 16));
  CHECK(add.info().max_threads_per_block >= 256);
  CHECK(add.info().max_dynamic_shared_bytes <= test::device().info().max_shared_bytes);
  const auto parameters = add.parameters();
  REQUIRE(parameters.size() == 3);
  CHECK(parameters[0].kind == GPUKIT_PARAMETER_POINTER);
  CHECK(parameters[0].type == GPUKIT_TYPE_I32);
  CHECK(parameters[0].type_name == "int*");
  CHECK(parameters[1].kind == GPUKIT_PARAMETER_INTEGER);
  CHECK(parameters[1].size == 4);
}

TEST_CASE("kernel attributes are read and set") {
  const auto kernel = Module::compile(test::context(), test::basic_source_for()).kernel("reverse");
  if (!test::supports(GPUKIT_FEATURE_NATIVE_ATTRIBUTES)) {
    CHECK_FAILS(kernel.attribute(0), GPUKIT_ERROR_UNSUPPORTED);
    CHECK_FAILS(kernel.set_attribute(0, 0), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  CHECK_FAILS(kernel.attribute(987654), GPUKIT_ERROR_INVALID_ARGUMENT, "987654");
  if (!test::is_cuda()) return;
  CHECK(kernel.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS) == kernel.info().registers);
  kernel.set_attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 50);
  CHECK(kernel.attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) == 50);
  CHECK_FAILS(kernel.set_attribute(CU_FUNC_ATTRIBUTE_NUM_REGS, 1), GPUKIT_ERROR_INVALID_ARGUMENT);
}

TEST_CASE("occupancy falls as blocks grow") {
  const auto kernel = Module::compile(test::context(), test::basic_source_for()).kernel("reverse");
  if (!test::supports(GPUKIT_FEATURE_OCCUPANCY)) {
    CHECK_FAILS(kernel.occupancy(128), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  CHECK(kernel.occupancy(1024) >= 1);
  CHECK(kernel.occupancy(128) >= kernel.occupancy(1024));
  // Also for a size that a launch would have to opt in to.
  CHECK(kernel.occupancy(128, kernel.info().max_dynamic_shared_bytes) == 1);
  CHECK_FAILS(kernel.occupancy(-128), GPUKIT_ERROR_INVALID_ARGUMENT, "-128");
}

TEST_CASE("the suggested shape can be launched") {
  const auto [blocks, block] = test::basic().add.suggest_shape();
  CHECK(block <= test::basic().add.info().max_threads_per_block);
  CHECK(blocks >= test::device().info().multiprocessors);
  const int count = static_cast<int>(block * blocks);
  const Buffer values{test::context(), test::sequence(count)};
  gpukit::Stream{test::context()}.launch(test::basic().add, gpukit::grid(blocks).block(block),
                                         values, 1, count);
  CHECK((values.read() == test::sequence(count, 1)));
}
