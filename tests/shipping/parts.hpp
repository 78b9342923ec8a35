// Inputs for links.
#pragma once

#include <gpukit/gpukit.hpp>

#include "test.hpp"

namespace test {

constexpr auto caller_source = R"(__device__ float twice(float);
  extern "C" __global__ void call(float* x) { x[threadIdx.x] = twice(x[threadIdx.x]); })";
constexpr auto callee_source = "__device__ float twice(float x) { return 2 * x; }";
constexpr auto parent_source = R"(
  __global__ void child(float* x) { x[threadIdx.x] *= 2; }
  __global__ void parent(float* x) { child<<<1, 4>>>(x); })";

inline gpukit::Image relocatable(const std::string& target, const char* source,
                                 gpukit_format format = GPUKIT_FORMAT_DEFAULT) {
  return gpukit::Image::compile(target, format, source, {.flags = GPUKIT_COMPILE_RELOCATABLE});
}

inline bool linker_is_oldest() {
  return gpukit::dependency("nvjitlink").version == std::string{"12.4"};
}

// Skips if the toolkit has no device runtime to add.
inline gpukit::Image link_with_runtime(const std::string& target, const gpukit::Image& input) {
  try {
    return gpukit::Image::link(target, {input});
  } catch (const gpukit::Error& error) {
    if (!Contains("libcudadevrt.a, which is not there").match(error.what())) throw;
  }
  SKIP("the toolkit has no libcudadevrt.a");
}

// The "callee.o" or "libcallee.a" of callee_source. The archive also has a member with no device
// code. The object is from nvcc, or else has the two sections that nvJitLink reads.
inline gpukit::Image host_file(const std::string& name, const std::string& target, bool by_nvcc) {
  const std::string nvcc = variable("GPUKIT_TEST_TOOLKIT") + "/bin/nvcc";
  if (by_nvcc && run({"env", nvcc, "--version"}).exit_code != 0) SKIP("the toolkit has no nvcc");
  const TempFolder folder;
  folder.write("callee.cu", callee_source);
  folder.write("callee.fatbin", relocatable(target, callee_source, GPUKIT_FORMAT_FATBIN).bytes());
  folder.write("callee.s", R"(.section __nv_relfatbin, "a"
    .balign 8
    code: .incbin "callee.fatbin"
    .section .nvFatBinSegment, "aw"
    .long 0x466243b1, 1
    .quad code, 0
)");
  folder.write("a_member_with_a_long_name.c", "int host;");
  const std::string script = (by_nvcc ? "\"$0\" -dc callee.cu -arch " + target : "cc -c callee.s") +
                             "; cc -c a_member*.c; ar rcs libcallee.a a_member*.o callee.o";
  const auto made = run({"env", "-C", folder.path(), "sh", "-ec", script, nvcc});
  INFO(made.err);
  REQUIRE(made.exit_code == 0);
  return gpukit::Image{read_file(folder / name)};
}

}  // namespace test
