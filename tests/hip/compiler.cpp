// ROCm's real compiler, which needs no GPU.
#include <filesystem>

#include "hip.hpp"
#include "manual.hpp"

namespace {

using gpukit::Image;
using test::hip::compile;
using test::hip::path_of;
using test::hip::require_hiprtc;

constexpr auto one_kernel = "__global__ void k(int* x) { *x = 1; }";

void compile_conformance_kernels(const std::string& target) {
  require_hiprtc();
  std::vector<std::filesystem::path> files{path_of("tests/hip/kernels/dialect.hip")};
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator{path_of("tests/conformance/kernels")}) {
    if (entry.path().extension() == ".cu" || entry.path().extension() == ".cl")
      files.push_back(entry.path());
  }
  REQUIRE(files.size() > 20);
  for (const auto& file : files) {
    CAPTURE(file.string());
    gpukit::CompileOptions options = test::hip::for_checks();
    if (file.stem() == "dialect") options.defines = {"GPUKIT_WARP_SIZE=any"};
    if (file.stem() == "matmul") options.kernel_names = {"matmul<float, 16>"};
    const Image image = Image::compile_file(target, GPUKIT_FORMAT_DEFAULT, file, options);
    CHECK(image.format() == GPUKIT_FORMAT_HIP);
    CHECK(image.target() == target);
    CHECK_FALSE(image.kernels().empty());
  }
}

// All that a launch is checked against.
std::string describe(const std::vector<gpukit::Parameter>& parameters) {
  std::ostringstream text;
  for (const auto& each : parameters) {
    text << each.offset << ' ' << each.element << ' ' << each.kind << ' ' << each.type << ' '
         << each.size << ' ' << each.type_name << " {" << describe(each.fields) << "}\n";
  }
  return text.str();
}

}  // namespace

TEST_CASE("every conformance kernel compiles for CDNA 2, CDNA 3 and RDNA 3") {
  compile_conformance_kernels(GENERATE("gfx90a", "gfx942", "gfx1100"));
}

TEST_CASE("parameters have the types that NVRTC gives them, also in a stored image") {
  require_hiprtc();
  const std::string source = R"(
#include <cuda_bf16.h>
#include <cuda_fp16.h>
struct Box { const float* x; short n[3]; double y; };
struct Wrapped { int* x; };
extern "C" __global__ void a(const float* x, unsigned char y, long long z, bool b, Box box) {}
__global__ void b(float4 v, const int2* w, __half h, __nv_bfloat16* x, Wrapped wrapped) {}
template <class T, int n> __global__ void c(T* x, T y) {}
)";
  const gpukit::CompileOptions options{.kernel_names = {"c<double, 3>"}};
  const auto by_name = [](const Image& image) {
    std::map<std::string, std::string> all;
    for (const auto& kernel : image.kernels()) all[kernel.name] = describe(kernel.parameters);
    return all;
  };
  const auto expected = by_name(compile("sm_90", source, options));
  const Image image = compile("gfx942", source, options);
  const auto found = by_name(image);
  REQUIRE(found.size() == 3);
  for (const auto& [name, parameters] : expected) CHECK(found.at(name) == parameters);
  CHECK(by_name(Image{image.bytes()}) == found);
}

TEST_CASE("the cache keeps code for each target, until a header changes") {
  require_hiprtc();
  const test::TempFolder folder;
  const std::string header = folder.write("value.h", "#define VALUE 1");
  const std::string file =
      folder.write("a.cu", "#include \"value.h\"\n__global__ void k(int* x) { *x = VALUE; }");
  const auto build = [&](const char* target) {
    return Image::compile_file(target, GPUKIT_FORMAT_HIP, file);
  };
  const Image first = build("gfx90a");
  CHECK(first.headers().paths == std::vector{header});
  CHECK(first.headers().complete);
  const Image again = build("gfx90a");
  CHECK((again.from_cache() && again.bytes() == first.bytes()));
  CHECK_FALSE(build("gfx90a:xnack+").from_cache());
  folder.write("value.h", "#define VALUE 22");
  const Image changed = build("gfx90a");
  CHECK((!changed.from_cache() && changed.bytes() != first.bytes()));
}

TEST_CASE("a whole CUDA program compiles as it is") {
  require_hiprtc();
  const Image image = compile("gfx90a", R"(
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <limits>
#include <type_traits>
#include <vector>
__global__ void declared_first(int* x);
template <int n> __global__ void unknown() {}
static_assert(std::is_same<decltype(min(1, 1U)), unsigned>::value, "");
static_assert(std::is_same<decltype(max(1UL, 1L)), unsigned long>::value, "");
static_assert(std::is_same<decltype(__popc(1) + __ffsll(1)), int>::value, "");
template <class T> __global__ void __launch_bounds__(256, 2) scale(T* x, std::int64_t n) {
  static_assert(std::is_floating_point<T>::value, "");
  if (threadIdx.x < n) x[threadIdx.x] = std::sqrt(x[threadIdx.x]) / std::numeric_limits<T>::max();
}
__global__ void declared_first(int* x) {
  int* const own = new int[umin(*x, 4)];
  *x = *new (own) int{std::max(*x, 2)} + atomicInc_system((unsigned*)x, 3);
  delete[] own;
}
#ifdef CUBLAS_API_H_
const char* text_of(cublasStatus_t);
#endif
int main() {
  [](auto size) { unknown<size.value><<<1, 1>>>(); }(std::true_type{});
  std::vector<float> host(8);
  float* x;
  cudaMalloc(&x, 32);
  scale<float><<<1, 8>>>(x, 8);
  std::cout << host[0];
})",
                              {.kernel_names = {"scale<float>"}});
  std::map<std::string, gpukit_type> last_types;
  for (const auto& kernel : image.kernels())
    last_types[kernel.name] = kernel.parameters.back().type;
  CHECK(last_types == decltype(last_types){{"declared_first", GPUKIT_TYPE_I32},
                                           {"scale<float>", GPUKIT_TYPE_I64}});
}

TEST_CASE("CUDA source has CUDA's vector types") {
  require_hiprtc();
  const std::string source = R"(
#include <cuComplex.h>
#include <math_constants.h>
static_assert(alignof(float3) == 4 && alignof(float4) == 16 && sizeof(longlong3) == 24, "");
struct Mixed { char tag; double4 wide; longlong4 more; int3 odd; };
static_assert(sizeof(Mixed) == 96 && alignof(ulong4) == 16 && __is_aggregate(float4), "");
constexpr float4 first{1};
static_assert(first.x == 1 && first.y == 0, "");
__device__ float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, 0}; }
__device__ void operator+=(float2& a, float2 b) { a.x += b.x; }
__device__ unsigned sum(uint3 v, dim3 blockDim) { return v.x + blockDim.y; }
__device__ cuComplex turn(cuComplex z) { return cuCmulf(z, make_cuComplex(0, CUDART_PI_F)); }
__constant__ int3 steps[] = {1, 2, 3, 4, 5, 6};
__global__ void k(float2* x, Mixed mixed) {
  __shared__ union { float4 v; int i; } shared;
  shared.v = {.x = 1, .w = 2};
  uint3 u = blockIdx;
  dim3 d = blockDim, e(threadIdx);
  u = d, d = gridDim;
  const auto [a, b] = *x;
  *x += turn(*x) * make_float2(a + b + sum(threadIdx, gridDim), u.x + d.x + e.x + steps[1].x);
})";
  CHECK_NOTHROW(compile("gfx942", source));
}

TEST_CASE("what AMD's GPUs lack is refused, with the way out") {
  require_hiprtc();
  CHECK_FAILS(compile("gfx90a", "#include <mma.h>\n" + std::string{one_kernel} +
                                    "__global__ void m() { nvcuda::wmma::fill_fragment(); }"),
              GPUKIT_ERROR_COMPILE, "only for NVIDIA's GPUs", "#ifndef __HIP__");
  CHECK_FAILS(compile("gfx90a",
                      R"(__global__ void k(int* x) { asm("mov.u32 %0, %%laneid;" : "=r"(*x)); })"),
              GPUKIT_ERROR_COMPILE, "inline PTX");
  CHECK_FAILS(compile("gfx90a",
                      "__global__ void k(cudaTextureObject_t) {}\n"
                      "__global__ void m() { m<<<1, 1>>>(); }",
                      {.kernel_names = {"absent<1>"}}),
              GPUKIT_ERROR_COMPILE, "no textures", "cannot launch another",
              "the kernel name absent<1>: error");
  CHECK_FAILS(Image::compile("gfx90a", GPUKIT_FORMAT_PTX, one_kernel), GPUKIT_ERROR_UNSUPPORTED,
              "code object");
  CHECK_FAILS(compile("gfx90a", one_kernel, {.flags = GPUKIT_COMPILE_RELOCATABLE}),
              GPUKIT_ERROR_UNSUPPORTED, "compile the sources as one");
  CHECK_FAILS(compile("gfx90a", one_kernel, {.raw_options = {"--offload-arch=gfx942"}}),
              GPUKIT_ERROR_INVALID_ARGUMENT, "--offload-arch");
}

TEST_CASE("an unknown target gets a message, and no crash") {
  require_hiprtc();
  for (const char* target : {"gfx999", "gfx", "gfx803", "gfx11-generic", "gfx90a:", "gfx90a:a+"}) {
    CAPTURE(target);
    const auto refusal = test::outcome_of([&] { compile(target, one_kernel); });
    CHECK(refusal.status != GPUKIT_OK);
    CHECK_THAT(refusal.message, test::Contains(target));
  }
  CHECK_FAILS(compile("gfx999", one_kernel), GPUKIT_ERROR_UNSUPPORTED, "one of", "gfx942");
  CHECK_FAILS(compile("gfx1100:xnack+", one_kernel), GPUKIT_ERROR_UNSUPPORTED, "no such feature");
}

TEST_CASE("a truncated code object is refused") {
  const std::string whole = test::read_file(path_of("tests/fuzz/seeds/code_object/gfx90a"));
  CHECK(Image{whole}.target() == "gfx90a");
  for (std::size_t size = 20; size < whole.size(); size += 97)
    CHECK_FAILS(Image{whole.substr(0, size)}, GPUKIT_ERROR_INVALID_IMAGE);
}

TEST_CASE("a fatbin holds code for both vendors, and other devices refuse AMD's") {
  require_hiprtc();
  const Image both{compile("sm_90,gfx90a,gfx1100", one_kernel).bytes()};
  CHECK(both.format() == GPUKIT_FORMAT_FATBIN);
  CHECK_THAT(both.target(), test::Contains("sm_90", "gfx90a", "gfx1100"));
  CHECK(both.kernels().size() == 1);
  for (const char* target : {"gfx90a", "gfx90a,gfx1100"}) {
    const Image amd = compile(target, one_kernel);
    CHECK_FAILS(Image::link("sm_90", {amd}), GPUKIT_ERROR_UNSUPPORTED, "gfx90a");
    CHECK_FAILS(gpukit::Module::load(gpukit::Context{gpukit::Device::find("cpu")}, amd.bytes()),
                GPUKIT_ERROR_UNSUPPORTED, "code for a GPU");
  }
}

TEST_CASE("the manual's commands compile for a named target") {
  require_hiprtc();
  const test::TempFolder folder;
  folder.write("kernels.cu", one_kernel);
  std::filesystem::create_symlink(test::variable("GPUKIT_TEST_COMMAND"), folder / "gpukit");
  std::string script = "cd \"$0\"; PATH=$PWD:$PATH\n";
  for (const test::Block& block : test::blocks_of(path_of("docs/hip.md"))) {
    if (block.note == "run by tests/hip/compiler.cpp") script += block.text;
  }
  const auto done = test::run({"bash", "-euc", script, folder.path()});
  CHECK(done.out + done.err == "k(int*)\nk(int*)\n");
  CHECK(Image{test::read_file(folder / "kernels.hsaco")}.target() == "gfx942");
  CHECK_THAT(Image{test::read_file(folder / "kernels.fatbin")}.target(),
             test::Contains("sm_90", "gfx90a", "gfx1100"));
}
