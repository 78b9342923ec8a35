// What an image demands of a load and of a launch. All of it runs on the test driver too.
#include <gpukit/gpukit.hpp>

#include "device.hpp"
#include "parts.hpp"

namespace {

constexpr auto wrong_shape = GPUKIT_ERROR_INVALID_ARGUMENT;

// It stores blockDim.x and gridDim.x, as Triton would write it.
gpukit::Image demanding(const std::string& directive, gpukit_format format) {
  test::require(GPUKIT_FEATURE_CLUSTER_LAUNCH);
  const std::string ptx =
      ".version 8.0\n.target sm_90\n.address_size 64\n"
      ".visible .entry shape(.param .u64 out)\n" +
      directive + R"(
{
  .reg .u32 %r<2>;
  .reg .u64 %rd<1>;
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, %ntid.x;
  mov.u32 %r1, %nctaid.x;
  st.u32 [%rd0], %r0;
  st.u32 [%rd0+4], %r1;
  ret;
})";
  return gpukit::Image::compile("sm_90", format, ptx);
}

struct Demanding {
  explicit Demanding(const gpukit::Image& image)
      : kernel(gpukit::Module::load(test::context(), image).kernel("shape")) {}

  void launch(const gpukit::Shape& shape) const { stream.launch(kernel, shape, out); }

  // The test driver runs no kernel.
  void check_ran_as(int block, int grid) const {
    const std::vector<int> seen = out.read();
    if (test::variable("GPUKIT_TEST_DRIVER").empty()) CHECK(seen == std::vector{block, grid});
  }

  gpukit::Kernel kernel;
  gpukit::Stream stream{test::context()};
  gpukit::Buffer<int> out{test::context(), 2};
};

}  // namespace

TEST_CASE("a count of threads gets the block that the kernel requires") {
  const gpukit_format format =
      GENERATE(GPUKIT_FORMAT_PTX, GPUKIT_FORMAT_CUBIN, GPUKIT_FORMAT_FATBIN);
  if (format != GPUKIT_FORMAT_PTX && test::device().info().compute_major != 9) return;
  // That one wants functions that the test driver does not export.
  if (format != GPUKIT_FORMAT_PTX && test::linker_is_oldest() &&
      !test::variable("GPUKIT_TEST_DRIVER").empty())
    return;
  for (const bool cached : {false, true}) {
    CAPTURE(format, cached);
    const Demanding rig{demanding(".reqntid 96", format)};
    rig.launch(gpukit::threads(200));
    rig.check_ran_as(96, 3);
    rig.launch(gpukit::grid(2).block(96));
    rig.check_ran_as(96, 2);
    CHECK(rig.kernel.suggest_shape().block_threads == 96);
    CHECK_FAILS(rig.launch(gpukit::grid(1).block(64)), wrong_shape, "64x1x1", "96x1x1");
    CHECK_FAILS(rig.launch(gpukit::grid(1).block(48, 2)), wrong_shape, "48x2x1", "96x1x1");
  }
}

TEST_CASE("a count of threads is rounded up to the cluster that the kernel requires") {
  const int width = GENERATE(4, 16);
  const Demanding rig{demanding(".reqnctapercluster " + std::to_string(width), GPUKIT_FORMAT_PTX)};
  rig.launch(gpukit::threads(300));
  rig.check_ran_as(256, width);
  for (int round = 0; round < 4; ++round) {
    rig.stream.batch([&] {
      for (int i = 0; i < 8; ++i) rig.launch(gpukit::threads(width * 32 + 1).block(32));
    });
    rig.check_ran_as(32, 2 * width);
  }
  CHECK_FAILS(rig.launch(gpukit::grid(3).block(32)), wrong_shape, "grid x of 3", "multiple");
  CHECK_FAILS(rig.launch(gpukit::grid(16).block(32).cluster(2)), wrong_shape, "2x1x1", "requires");
}

TEST_CASE("the grid of a kernel with __block_size__ counts clusters, and its block may be 1") {
  test::require(GPUKIT_FEATURE_CLUSTER_LAUNCH);
  if (std::stoi(gpukit::dependency("nvrtc").version) < 13) SKIP("NVRTC is of CUDA 12");
  const auto image = gpukit::Image::compile(test::device().target(),
                                            GENERATE(GPUKIT_FORMAT_PTX, GPUKIT_FORMAT_CUBIN), R"(
    __global__ void __block_size__((128, 1, 1), (2, 1, 1)) shape(int* out) {
      out[0] = blockDim.x, out[1] = gridDim.x;
    })");
  const Demanding rig{image};
  for (const int block : {1, 128}) {
    rig.launch(gpukit::grid(3).block(block));
    rig.check_ran_as(128, 6);
    rig.launch(gpukit::threads(600).block(block));
    rig.check_ran_as(128, 6);
  }
  CHECK_FAILS(rig.launch(gpukit::grid(1).block(64)), wrong_shape, "64x1x1", "128x1x1");
}

TEST_CASE("code that must still be linked says so when it is loaded") {
  test::require(GPUKIT_FEATURE_CUDA_IMAGES);
  const std::string target = test::device().target();
  const auto load = [](const gpukit::Image& image) {
    return gpukit::Module::load(test::context(), image).kernel("call");
  };
  for (const gpukit_format format : {GPUKIT_FORMAT_CUBIN, GPUKIT_FORMAT_FATBIN}) {
    CHECK_FAILS(load(test::relocatable(target, test::caller_source, format)),
                GPUKIT_ERROR_INVALID_IMAGE, "twice(float)", "link it");
  }

  const std::string nvcc = test::variable("GPUKIT_TEST_TOOLKIT") + "/bin/nvcc";
  if (test::run({"env", nvcc, "--version"}).exit_code != 0) SKIP("the toolkit has no nvcc");
  const test::TempFolder folder;
  const auto made = test::run({nvcc, "-fatbin", "-rdc=true", "-gencode=arch=compute_80,code=lto_80",
                               folder.write("call.cu", test::caller_source), "-o", folder / "lto"});
  REQUIRE(made.exit_code == 0);
  CHECK_FAILS(load(gpukit::Image{test::read_file(folder / "lto")}), GPUKIT_ERROR_INVALID_IMAGE,
              "LTO IR", "link it");
}

TEST_CASE("a variable with internal linkage is found by its name") {
  test::require(GPUKIT_FEATURE_CUDA_SOURCE);
  constexpr auto source = R"(
    static __constant__ int table[2];
    namespace { __device__ int hidden; }
    namespace ns { static __constant__ int inner; }
    static __global__ void sum(int* out) { *out = table[1] + hidden + ns::inner; }
    __global__ void exported(int* out) { *out = hidden++; })";
  const std::uint32_t flags = GENERATE(as<std::uint32_t>{}, 0, GPUKIT_COMPILE_DEBUG);
  CAPTURE(flags);
  const auto code = gpukit::Module::compile(test::context(), source, {.flags = flags});
  code.global<int>("table").fill(1);
  code.global<int>("hidden").fill(20);
  code.global<int>("ns::inner").fill(300);
  const gpukit::Buffer<int> out{test::context(), 1};
  gpukit::Stream{test::context()}.launch(code.kernel("sum"), gpukit::threads(1), out);
  if (test::variable("GPUKIT_TEST_DRIVER").empty()) CHECK(out.read()[0] == 321);
}
