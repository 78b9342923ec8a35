// Finding OpenCL devices, and compiling and loading for them.
#include <dlfcn.h>
#include <unistd.h>

#include "bare_binary.hpp"
#include "basic_kernels.hpp"

using gpukit::Buffer;
using gpukit::Device;
using gpukit::Module;
using gpukit::Stream;
using test::context;

namespace {

bool loader_is_open() {
  return dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

int answer_of(const Module& code) {
  const Buffer<int> out{context(), 1};
  Stream{context()}.launch(code.kernel("answer"), gpukit::grid(1).block(1), out);
  return out.read()[0];
}

}  // namespace

TEST_CASE("a program that uses CUDA or the CPU never loads OpenCL") {
  test::in_child({}, [] {
    const gpukit::Context chosen{Device::find("auto")};
    CHECK(chosen.device().supports(GPUKIT_FEATURE_CUDA_SOURCE));
    CHECK(chosen.device().preferred() == chosen.device());
    const Buffer values{chosen, test::sequence(4)};
    Stream{chosen}.launch(Module::compile(chosen, test::portable_source).kernel("add"),
                          gpukit::threads(4), values, 1, 4);
    CHECK(values.read() == test::sequence(4, 1));
    CHECK_FAILS(gpukit::Image::compile("abacus", GPUKIT_FORMAT_DEFAULT, ""), test::invalid);
    CHECK_FALSE(loader_is_open());
    Device::find("opencl");
    CHECK(loader_is_open());
  });
}

TEST_CASE("with no driver there is no device, and a reason") {
  const test::TempFolder empty;
  test::in_child({{"OCL_ICD_VENDORS", empty.path()}, {"OCL_ICD_FILENAMES", std::nullopt}}, [] {
    CHECK(Device::count(GPUKIT_BACKEND_OPENCL) == 0);
    CHECK_FAILS(Device::find("opencl"), GPUKIT_ERROR_UNAVAILABLE, "no OpenCL driver");
  });
}

TEST_CASE("a card that CUDA sees too is recognised") {
  for (const Device device : Device::all(GPUKIT_BACKEND_OPENCL)) {
    const auto info = device.info();
    INFO(info.name << ", UUID " << info.uuid << ", at " << info.pci_address);
    CHECK(device.target() == device.id());
    CHECK(device.attribute(CL_DEVICE_MAX_COMPUTE_UNITS) == info.multiprocessors);
    if (!std::string(info.vendor).starts_with("NVIDIA")) {
      CHECK(device.preferred() == device);
      continue;
    }
    const auto twin = device.preferred().info();
    CHECK(twin.backend == GPUKIT_BACKEND_CUDA);
    CHECK(std::string(twin.uuid) == info.uuid);
    CHECK(std::string(twin.pci_address) == info.pci_address);
  }
  CHECK_FAILS(gpukit::Image::compile("opencl:99", GPUKIT_FORMAT_DEFAULT, ""),
              GPUKIT_ERROR_NOT_FOUND, "opencl:99", "opencl:0");
}

TEST_CASE("includes and defines work with any path, and an edit takes effect") {
  const test::TempFolder folder;
  const auto file = folder.write("déjà vu/answer.cl", R"(#include "near.h"
__kernel void answer(__global int* out) { *out = NEAR + FAR + SUM + RAW; })");
  folder.write("déjà vu/near.h", "#include <far.h>\n#define NEAR 1000\n");
  gpukit::CompileOptions options;
  options.include_paths = {folder / "far \"away"};
  options.defines = {"SUM=(10 + 20)"};
  options.raw_options = {"-D", "RAW=4", "-cl-mad-enable"};
  for (const int far : {100, 200}) {
    folder.write("far \"away/far.h", "#define FAR " + std::to_string(far) + '\n');
    for (const bool cached : {false, true}) {
      const Module code = Module::compile_file(context(), file, options);
      CHECK(code.from_cache() == cached);
      CHECK(answer_of(code) == 1034 + far);
    }
  }
}

TEST_CASE("the working folder is searched only if it is an include path") {
  test::in_child({}, [] {
    const test::TempFolder folder;
    folder.write("include/outer.h", "#include <inner.h>\n#include <memory.h>\n");
    folder.write("include/inner.h", "#define INNER 1");
    folder.write("include/astray.h", "#include <here.h>");
    for (const char* name : {"outer.h", "inner.h", "memory.h"}) folder.write(name, "#error decoy");
    REQUIRE(chdir(folder.path().c_str()) == 0);
    const auto compile = [](const std::string& header, const gpukit::CompileOptions& options) {
      return Module::compile(context(), "#include " + header + R"(
        __kernel void answer(__global int* out) { *out = INNER + MEMORY; })",
                             options);
    };
    const gpukit::CompileOptions options{.include_paths = {"include"},
                                         .headers = {{"memory.h", "#define MEMORY 20"}}};
    CHECK(answer_of(compile("<outer.h>", options)) == 21);
    for (const int value : {1, 2}) {
      folder.write("here.h", "#define MEMORY 0\n#define INNER " + std::to_string(value));
      CHECK(answer_of(compile("<here.h>", {.include_paths = {"."}})) == value);
    }
    for (const char* header : {"<here.h>", "\"here.h\"", "<astray.h>"}) {
      CHECK_FAILS(compile(header, options), GPUKIT_ERROR_COMPILE, "here.h", "working folder");
    }
  });
}

TEST_CASE("what OpenCL's compiler cannot do is refused") {
  const auto unsupported = GPUKIT_ERROR_UNSUPPORTED;
  const char* const source = test::portable_source;
  CHECK(test::refuses_cuda_source());
  CHECK_FAILS(gpukit::Image::compile("opencl:0", GPUKIT_FORMAT_CUBIN, source), unsupported,
              "sm_90");
  CHECK_FAILS(Module::compile(context(), source, {GPUKIT_COMPILE_RELOCATABLE}), unsupported);
  CHECK_FAILS(Module::compile(context(), source, {.raw_options = {"-nonesuch"}}),
              GPUKIT_ERROR_COMPILE, "-nonesuch");
  CHECK_FAILS(Module::compile(context(), source, {.raw_options = {"-cl-mad-enable -I unseen"}}),
              test::invalid, "several");
  const auto for_cpu = gpukit::Image::compile("cpu", GPUKIT_FORMAT_DEFAULT, source);
  CHECK_FAILS(Module::load(context(), for_cpu), GPUKIT_ERROR_INVALID_IMAGE, "another backend");
}

TEST_CASE("an image keeps its argument info, and a bare binary loads too") {
  const Module code = Module::compile(context(), test::portable_source);
  const std::string bytes = code.image().bytes();
  const Stream stream{context()};
  const Buffer values{context(), test::sequence(4)};
  CHECK_FAILS(stream.launch(Module::load(context(), bytes).kernel("add"), gpukit::threads(4),
                            values, 1.0F, 4),
              test::invalid, "argument 2 of 3", "float", "int");
  CHECK_FAILS(Module::load(context(), bytes.substr(0, bytes.size() - 1)),
              GPUKIT_ERROR_INVALID_IMAGE, "truncated");

  const auto add = Module::load(context(), test::bare_binary(code)).kernel("add");
  CHECK_FAILS(stream.launch(add, gpukit::threads(4), values, 1), test::invalid, "2 arguments", "3");
  stream.launch(add, gpukit::threads(4), values, 1, 4);
  CHECK(values.read() == test::sequence(4, 1));
}
