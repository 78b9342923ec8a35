// Code for 32 lanes, on a GPU with 64, is right or is refused.
#include "hip.hpp"

namespace {

using test::hip::compile;

constexpr auto as_hip = "#include <hip/hip_runtime.h>\n";

std::string kernel_of(const std::string& body) {
  return "__global__ void k(int* x) {\nint v = x[threadIdx.x];\n" + body +
         "\nx[threadIdx.x] = v;\n}";
}

gpukit::Context on_cpu() {
  return gpukit::Context{gpukit::Device::find("cpu")};
}

}  // namespace

TEST_CASE("each half of a wavefront does what a warp does, and the whole what one of 64 would") {
  test::hip::run_checks(on_cpu(), "wavefront.cu",
                        {"__GPUKIT_WAVEFRONT__=64", "__GPUKIT_LANES_STATED__=0",
                         GENERATE("__GPUKIT_WARP__=32", "__GPUKIT_WARP__=64")});
}

TEST_CASE("the arithmetic that AMD's GPUs get rounds as CUDA's does") {
  test::hip::run_checks(on_cpu(), "rounding.cu");
}

TEST_CASE("the CPU device takes HIP source, with 32 lanes") {
  test::hip::run_checks(on_cpu(), "dialect.hip");
  CHECK_FAILS(compile("cpu", as_hip + kernel_of(""), {.defines = {"GPUKIT_WARP_SIZE=64"}}),
              GPUKIT_ERROR_UNSUPPORTED, "64 lanes");
}

TEST_CASE("a warp has 32 lanes in CUDA source, and the GPU's in HIP source, unless it is stated") {
  test::hip::require_hiprtc();
  const auto [target, start, define, lanes] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"gfx90a", "", "A", "32"},
          {"gfx90a", "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n", "A", "64"},
          {"gfx90a", "#if 0\n#include <hip/hip_runtime.h>\n#endif\n", "A", "32"},
          {"gfx90a", as_hip, "GPUKIT_WARP_SIZE=32", "32"},
          {"gfx90a", "", "GPUKIT_WARP_SIZE=64", "64"},
          {"gfx1100", as_hip, "A", "32"},
      }));
  CAPTURE(target, start, define);
  CHECK_NOTHROW(compile(target, start + kernel_of("static_assert(warpSize == " + lanes + ");"),
                        {.defines = {define}}));
}

TEST_CASE("HIP source that counts on 32 lanes is refused where there are 64") {
  test::hip::require_hiprtc();
  const std::string body = GENERATE(
      "for (int by = 16; by > 0; by /= 2) v += __shfl_down(v, by);",
      "v += __shfl_xor(v, 16) + warpSize;",
      "if (threadIdx.x % 32 == 0) v = __shfl(v, warpSize - 1);",
      "constexpr int lanes = 32; v = __shfl(v, threadIdx.x & (lanes - 1)) * warpSize;",
      "v = __any(v) ? x[threadIdx.x >> 5] : warpSize;",
      "unsigned votes = __ballot(v); v = votes * warpSize;", "v = __popc(__ballot(v)) * warpSize;",
      "v = __all(v);", "for (int by = 1; by <= 16; by *= 2) v += __shfl_xor(v, by) + 64;",
      "enum { lanes = 32 }; for (int i = v % warpSize; i < 99; i += lanes) v += x[i];",
      "v = __shfl_sync(0xffffffffULL, v, warpSize - 1);");
  CAPTURE(body);
  CHECK_FAILS(compile("gfx90a", as_hip + kernel_of(body), {.name = "a.hip"}), GPUKIT_ERROR_COMPILE,
              "a.hip:4: error", "64 lanes", "GPUKIT_WARP_SIZE=32");
}

TEST_CASE("it is taken where there are 32, or once it is stated") {
  test::hip::require_hiprtc();
  const std::string source =
      as_hip + kernel_of("for (int by = 16; by > 0; by /= 2) v += __shfl_down(v, by);");
  CHECK_NOTHROW(compile("gfx1100", source));
  CHECK_NOTHROW(compile("gfx90a", source, {.defines = {"GPUKIT_WARP_SIZE=32"}}));
  CHECK_NOTHROW(compile("gfx90a", as_hip + kernel_of("v += __shfl_xor(v, 16, 32) + v % 32;")));
  CHECK_FAILS(compile("gfx1100", source, {.defines = {"GPUKIT_WARP_SIZE=64"}}),
              GPUKIT_ERROR_INVALID_ARGUMENT, "gfx1100 has warps of 32");
  CHECK_FAILS(compile("gfx90a", "#define GPUKIT_WARP_SIZE 32\n" + source),
              GPUKIT_ERROR_INVALID_ARGUMENT, "too late");
}

TEST_CASE("a mask or an intrinsic of the other width is refused") {
  test::hip::require_hiprtc();
  CHECK_FAILS(compile("gfx90a", as_hip + kernel_of("v = __shfl_sync(~0U, v, warpSize - 1);")),
              GPUKIT_ERROR_COMPILE, "this mask has 32 bits");
  CHECK_FAILS(compile("gfx90a", kernel_of("v = __shfl_down(v, 1);")), GPUKIT_ERROR_COMPILE,
              "it is not known whether this is meant for 32 lanes");
  CHECK_FAILS(compile("gfx90a", kernel_of("v = __shfl_down_sync(~0ULL, v, 32);")),
              GPUKIT_ERROR_COMPILE, "this mask has 64 bits");
  CHECK_FAILS(compile("gfx90a", kernel_of("v %= __AMDGCN_WAVEFRONT_SIZE;")), GPUKIT_ERROR_COMPILE,
              "it is not known");
}
