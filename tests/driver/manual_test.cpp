// Cases that cuda.h describes and that no GPU at hand shows.
#include "basic_kernels.hpp"
#include "control.hpp"

using gpukit::Buffer;
using gpukit::Image;
using gpukit::Module;
using gpukit::Stream;
using test::context;
using test::driver::control;

TEST_CASE("every result that ends a process's use of CUDA is a lasting fault") {
  for (const char* result : {"226", "700", "702", "710", "714", "715", "716", "717", "718", "719",
                             "721", "810", "911"}) {
    CAPTURE(result);
    test::in_child({{"RESULT", result}}, [] {
      const Stream stream{context()};
      control().fault(nullptr, static_cast<CUresult>(std::stoi(test::variable("RESULT"))));
      CHECK_FAILS(stream.synchronize(), GPUKIT_ERROR_DEVICE_FAULT, "restart");
    });
  }
}

TEST_CASE("a prefetch does nothing on a device that cannot move managed memory on request") {
  test::in_child({}, [] {
    control().settings().concurrent_managed = false;
    const Stream stream{context()};
    const auto values = Buffer<int>::managed(context(), 4);
    stream.fill(values, 7);
    stream.prefetch(values);
    CHECK(stream.read(values) == std::vector(4, 7));
  });
}

TEST_CASE("a cubin of a newer CUDA than the driver's blames the driver") {
  if (std::stoi(gpukit::dependency("nvrtc").version) < 13) SKIP("NVRTC is of CUDA 12");
  test::in_child({}, [] {
    control().settings().version = 12080;
    for (const CUresult result : {CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_NO_BINARY_FOR_GPU}) {
      for (const gpukit_format format : {GPUKIT_FORMAT_CUBIN, GPUKIT_FORMAT_FATBIN}) {
        const auto image = Image::compile("sm_90", format, "__global__ void k() {}");
        control().fail("cuModuleLoadDataEx", result);
        const auto outcome = test::outcome_of([&] { return Module::load(context(), image); });
        CHECK_THAT(outcome, test::FailsWith(GPUKIT_ERROR_INVALID_IMAGE, "CUDA 13", "CUDA 12.8",
                                            "update the driver"));
        CHECK_THAT(outcome.message, !test::Contains("sm_90"));
      }
    }
  });
}
