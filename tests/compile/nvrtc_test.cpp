#include "backend/cuda/compiler/nvrtc.hpp"

#include <array>
#include <filesystem>
#include <thread>

#include "backend/cuda/compiler/target.hpp"
#include "backend/cuda/compiler/toolkit.hpp"
#include "backend/cuda/image/inspect.hpp"
#include "jobs.hpp"

namespace {

namespace cuda = gpukit::backend::cuda;
namespace compile = gpukit::compile;
namespace fs = std::filesystem;
using test::build;
using test::Contains;
using test::job_for;
using test::kernel_of;

const std::string fill = "__global__ void fill(float* x) { *x = 1; }";

bool is_loaded(const std::string& library) {
  return test::read_file("/proc/self/maps").find(library) != std::string::npos;
}

compile::Image link(const std::vector<compile::Image>& inputs) {
  compile::LinkJob job;
  job.target = "sm_90";
  for (const auto& input : inputs) job.inputs.push_back(std::make_shared<compile::Image>(input));
  return cuda::compiler_for(job.target)->link(job);
}

}  // namespace

TEST_CASE("each format is made with no device") {
  auto job = job_for(fill, "sm_90a");
  const auto cubin = build(job);
  CHECK(cubin.format == GPUKIT_FORMAT_CUBIN);
  CHECK(compile::inspect(cubin.bytes).target == "sm_90a");
  job.format = GPUKIT_FORMAT_PTX;
  CHECK_THAT(build(job).bytes, Contains(".target sm_90a", ".entry _Z4fillPf"));
  job.format = GPUKIT_FORMAT_LTOIR;
  CHECK(compile::guess_format(build(job).bytes) == GPUKIT_FORMAT_LTOIR);
  job.format = GPUKIT_FORMAT_FATBIN;
  CHECK_FAILS(build(job), GPUKIT_ERROR_UNSUPPORTED, "PTX, a cubin or LTO IR");
  for (const char* other : {"cpu", "sm_", "sm_90x", "sm_-90", "sm_99999999999"}) {
    CHECK(cuda::compiler_for(other) == nullptr);
  }
}

TEST_CASE("a GPU newer than NVRTC gets PTX, and an older one gets advice") {
  const auto image = build(job_for(fill, "sm_990a"));
  CHECK(image.format == GPUKIT_FORMAT_PTX);
  CHECK(image.target == "sm_" + std::to_string(cuda::nvrtc_facts().architectures.back()));

  const auto choose = [](const char* target, gpukit_format format) {
    return cuda::choose_output(*cuda::parse_target(target), format, std::array{75, 90, 120},
                               "13.0");
  };
  CHECK(choose("sm_103a", GPUKIT_FORMAT_DEFAULT).target.name() == "compute_90");
  CHECK_FAILS(choose("sm_130", GPUKIT_FORMAT_CUBIN), GPUKIT_ERROR_UNSUPPORTED, "newer CUDA");
  CHECK_FAILS(choose("sm_70", 0), GPUKIT_ERROR_UNSUPPORTED, "sm_70", "13.0", "sm_75", "CUDA 12");
  CHECK_FAILS(choose("sm_75a", 0), GPUKIT_ERROR_UNSUPPORTED, "no architecture sm_75a");
  CHECK_FAILS(choose("compute_90", GPUKIT_FORMAT_CUBIN), GPUKIT_ERROR_UNSUPPORTED, "sm_90");
}

TEST_CASE("diagnostics keep the user's names and lines") {
  const test::TempFolder folder;
  folder.write("d\xc3\xa9j\xc3\xa0 vu/bad.h", "\xef\xbb\xbf\r\n\r\nint f() { return oops; }\r\n");
  auto job = job_for("#include \"bad.h\"\nextern \"C\" __global__ void k() { uint32_t x = nope; }");
  job.include_paths = {folder / "d\xc3\xa9j\xc3\xa0 vu"};
  CHECK_FAILS(build(job), GPUKIT_ERROR_COMPILE, "bad.h(3)", folder.path(), "kernel.cu(2)", "nope");

  const auto unclosed =
      test::outcome_of([] { return build(job_for("extern \"C\" __global__ void k() {")); });
  CHECK_THAT(unclosed.message, Contains("kernel.cu(1)") && !Contains("probe"));
  CHECK_THAT(build(job_for("\n__global__ void k() { int idle; }")).log,
             Contains("kernel.cu(2)", "idle"));
}

TEST_CASE("options reach the compiler") {
  const test::TempFolder folder;
  folder.write("raw/raw.h", "#define RAW 4");
  auto job = job_for(R"(#include "lib/a.h"
    #include <raw.h>
    static_assert(A + B + FLAG + RAW + FIRST + MORE == 21 && __LINE__ == 3 && __cplusplus > 201703L, "");)");
  job.headers = {{"lib/a.h", "#include \"../b.h\""}, {"b.h", "#define B 2"}};
  job.defines = {"A=3", "FLAG"};
  job.raw_options = {"-std=c++20", "-I", folder / "raw", "-DMORE=6",
                     "--pre-include=" + folder.write("first.h", "#define FIRST 5")};
  CHECK(build(job).log.empty());
  CHECK(build(job).from_cache);
  folder.write("first.h", "#define FIRST 6");
  CHECK_FAILS(build(job), GPUKIT_ERROR_COMPILE, "static assertion");

  job.raw_options = {"--no-such-option"};
  CHECK_FAILS(build(job), GPUKIT_ERROR_COMPILE, "--no-such-option");
  job.raw_options = {"-arch=sm_80"};
  CHECK_FAILS(build(job), GPUKIT_ERROR_INVALID_ARGUMENT, "target");
  job.defines = {"-DA"};
  CHECK_FAILS(build(job), GPUKIT_ERROR_INVALID_ARGUMENT, "NAME=VALUE");
}

TEST_CASE("the stand-in headers hold what kernels use") {
  std::string text;
  for (const char* name : {"stdint.h", "cstdint", "cstddef", "limits.h", "cfloat", "cmath",
                           "math.h", "cassert", "stdio.h", "cstdlib", "string.h", "limits",
                           "type_traits", "utility", "algorithm", "ctime", "cuda.h"}) {
    text += std::string{"#include <"} + name + ">\n";
  }
  auto job = job_for(text + R"(
    #define HOLDS(...) static_assert(__VA_ARGS__, #__VA_ARGS__)
    using namespace std;
    struct Pair { char a; double b; };
    enum class Small : uint8_t {};
    HOLDS(sizeof(int_fast64_t) == 8 && UINT32_MAX == 0xffffffffU && INT64_MIN < 0 && SIZE_MAX + 1 == 0);
    HOLDS(is_same<std::clock_t, decltype(std::clock())>::value);
    HOLDS(offsetof(Pair, b) == 8 && FLT_MAX < INFINITY && M_PI > 3.14 && 1 + FLT_EPSILON > 1);
    HOLDS(numeric_limits<int>::min() == INT_MIN && numeric_limits<uint64_t>::max() == UINT64_MAX);
    HOLDS(numeric_limits<int>::digits10 == 9 && numeric_limits<bool>::max());
    HOLDS(numeric_limits<const float>::lowest() == -FLT_MAX && numeric_limits<double>::infinity() > DBL_MAX);
    HOLDS(is_integral<const long>::value && !is_integral<float>::value && is_unsigned<uint>::value);
    HOLDS(is_same<decay_t<const int (&)[3]>, const int*>::value && is_pointer<int* const>::value);
    HOLDS(is_same<make_unsigned_t<const int>, const unsigned>::value && is_convertible<int, float>::value);
    HOLDS(is_same<common_type_t<char, int, float>, float>::value && is_trivially_copyable<Pair>::value);
    HOLDS(is_same<underlying_type_t<Small>, unsigned char>::value && !is_signed<Pair>::value);
    HOLDS(is_same<make_index_sequence<3>, index_sequence<0, 1, 2>>::value && clamp(5, 0, 3) == 3);
    __global__ void k(float* x, int n, CUdeviceptr) {
      assert(n > 0);
      std::swap(x[0], x[1]);
      x[2] = std::isnan(x[0]) ? NAN : std::sqrt(std::max(x[1], 0.0f)) + min(n, 2) + max(x[0], x[1]);
      std::printf("%d", std::abs(std::move(n)));
    })");
  job.raw_options = {GENERATE("-std=c++11", "-std=c++20")};
  CHECK(build(job).log == "");
}

TEST_CASE("names that nvcc knows unasked are supplied, unless the source has its own") {
  CHECK(build(job_for("__global__ void k(uint32_t* x, uint n) { *x = INT_MAX + M_PI + FLT_MAX * n "
                      "< INFINITY; }"))
            .kernels.size() == 1);
  CHECK(build(job_for("typedef unsigned long uint64_t;\nconst float M_PI = 3;\n"
                      "__global__ void k(uint64_t* x) { *x = M_PI; }"))
            .log.empty());
}

TEST_CASE("the user's headers outrank the stand-ins") {
  const test::TempFolder folder;
  folder.write("include/stdint.h", "#include_next <stdint.h>\n#define WRAPPED 1");
  folder.write("math.h", "#define BESIDE 1");
  auto job = job_for(R"(#include <stdint.h>
    #define OWN "math.h"
    #include OWN
    #include <math.h>
    #include <stdio.h>
    static_assert(WRAPPED && BESIDE && MEMORY && M_PI > 3 && sizeof(int8_t) == 1, "");)");
  job.folder = folder.path();
  job.include_paths = {folder / "include"};
  job.headers = {{"stdio.h", "#define MEMORY 1"}};
  CHECK(build(job).log.empty());

  // Also behind an #include that cannot be followed.
  folder.write("include/float.h", "#define OWN_FLOAT 1");
  job.text = R"(#define ANGLED(...) <__VA_ARGS__.h>
    #include ANGLED(float)
    #include ANGLED(limits)
    static_assert(OWN_FLOAT && CHAR_BIT == 8, "");)";
  CHECK_THAT(build(job).log, Contains("not cached", "ANGLED") && !Contains("warning"));
}

TEST_CASE("the toolkit's headers are found, mix with the stand-ins, and are cached") {
  const auto job = job_for(R"(#include <cstdint>
    #include <cmath>
    #include <limits>
    #include <type_traits>
    #include <utility>
    #include <cuda_runtime.h>
    #include <cuda_fp16.h>
    #include <cooperative_groups.h>
    #include <cuda/std/limits>
    #include <cub/cub.cuh>
    #include <cfloat>
    __global__ void sum(const __half* x, int64_t* total) {
      using Reduce = cub::BlockReduce<float, 128>;
      __shared__ typename Reduce::TempStorage storage;
      *total = Reduce(storage).Sum(__half2float(x[cooperative_groups::this_grid().thread_rank()]));
    })");
  const auto image = build(job);
  CHECK(image.log == "");
  CHECK(kernel_of(image, "sum").parameters.at(0).type == GPUKIT_TYPE_F16);
  CHECK(build(job).from_cache);
}

TEST_CASE("headers in any encoding give the same code") {
  const auto wide = [](std::string_view text) {
    std::string bytes = "\xff\xfe";
    for (const char c : text) (bytes += c) += '\0';
    return bytes;
  };
  const test::TempFolder folder;
  folder.write("a/top.h", "#include \"same.h\"\n#include \"../b/top.h\"\n#include \"../b/same.h\"");
  folder.write("a/same.h", wide("#pragma once\r\nconstexpr int a = 1;\r\n"));
  folder.write("b/top.h", "#define NAME \"named.h\"\n#include NAME\n#include \"same.h\"");
  folder.write("b/same.h", "\xef\xbb\xbf#pragma once\n#include \"clean.h\"\nconstexpr int b = 2;");
  folder.write("b/clean.h", "constexpr int c = 3;\n#if 0\n#include \"binary.h\"\n#endif");
  folder.write("b/named.h", wide("constexpr int d = 4;"));
  folder.write("b/binary.h", std::string{"\x7f\x01\x02\0\x03", 5});
  auto job =
      job_for(wide("#include \"a/top.h\"\r\nstatic_assert(a + b + c + d == 10, \"\");\r\n" + fill));
  job.folder = folder.path();
  CHECK(test::kernel_names(build(job)) == "fill");
  job.text = "#include \"b/binary.h\"";
  CHECK_FAILS(build(job), GPUKIT_ERROR_COMPILE, "binary.h", "not source text");
}

TEST_CASE("source from a string does not see the working folder") {
  const test::TempFolder folder;
  folder.write("here.h", "");
  const auto before = fs::current_path();
  fs::current_path(folder.path());
  const gpukit::support::Finally restore{[&] { fs::current_path(before); }};
  auto job = job_for("#include \"here.h\"\n" + fill);
  CHECK_FAILS(build(job), GPUKIT_ERROR_COMPILE, "here.h");
  CHECK(build(job_for("#if __has_include(\"later.h\")\n#error found\n#endif")).log.empty());
  folder.write("later.h", "");
  // NVRTC itself answers this from the working folder, so the cache must follow suit.
  CHECK_FAILS(build(job_for("#if __has_include(\"later.h\")\n#error found\n#endif")),
              GPUKIT_ERROR_COMPILE, "found");
  job.include_paths = {"."};
  CHECK(build(job).kernels.size() == 1);
}

TEST_CASE("includes past the depth limit are refused") {
  const test::TempFolder folder;
  for (int i = 1; i <= 201; ++i) {
    folder.write(std::to_string(i), i < 201 ? "#include \"" + std::to_string(i + 1) + '"' : fill);
  }
  auto job = job_for("#include \"2\"");
  job.folder = folder.path();
  CHECK(build(job).kernels.size() == 1);
  job.text = "#include \"1\"";
  CHECK_FAILS(build(job), GPUKIT_ERROR_COMPILE, "limit of 200");
}

TEST_CASE("extern C kernels have exact types, from the cache too") {
  const auto job = job_for(R"(
    #define KERNEL extern "C" __global__
    enum Mode { fast };
    struct Wrap { float* p; };
    struct Big { double x[4]; };
    KERNEL void __launch_bounds__(64) k(const float* __restrict__ x, long n, Mode, Wrap, Big, int&) {}
    #if 0
    KERNEL void absent(int) {}
    #endif
    #define MAKE(name) KERNEL void made_##name(double, int*) {}
    MAKE(one))",
                           "sm_90");
  for (const bool cached : {false, true}) {
    const auto image = build(job);
    CHECK(image.from_cache == cached);
    CHECK(image.bytes.find("gpukit_probe") == std::string::npos);
    const auto parameters = kernel_of(image, "k").parameters;
    REQUIRE(parameters.size() == 6);
    CHECK(parameters[0].kind == GPUKIT_PARAMETER_POINTER);
    CHECK(parameters[0].type == GPUKIT_TYPE_F32);
    CHECK(parameters[0].type_name == "float const*");
    CHECK(parameters[1].type == GPUKIT_TYPE_I64);
    CHECK(parameters[2].kind == GPUKIT_PARAMETER_INTEGER);
    CHECK(parameters[3].kind == GPUKIT_PARAMETER_STRUCT);
    CHECK(parameters[4].kind == GPUKIT_PARAMETER_STRUCT);
    CHECK(parameters[4].size == 32);
    CHECK(parameters[5].kind == GPUKIT_PARAMETER_INTEGER_OR_POINTER);
    CHECK(kernel_of(image, "made_one").parameters.at(0).type == GPUKIT_TYPE_F64);
  }
  const auto overloaded =
      build(job_for("extern \"C\" __global__ void k(int) {} __global__ void k(float) {}"));
  CHECK(kernel_of(overloaded, "k").parameters.at(0).kind == GPUKIT_PARAMETER_INTEGER);
}

TEST_CASE("templates are found by name, from the cache too") {
  auto job = job_for(R"(typedef float real;
    namespace ns { template <class T, int N> __global__ void scale(T* x) { *x *= N; } }
    template <class T> __global__ void unused(T) {}
    namespace ns { __device__ int counter; })");
  job.kernel_names = {"ns::scale<real, 2 + 2>"};
  for (const bool cached : {false, true}) {
    const auto image = build(job);
    CHECK(image.from_cache == cached);
    CHECK(kernel_of(image, "ns::scale<real, 2 + 2>").name == "ns::scale<float, 4>");
    CHECK(kernel_of(image, "ns::scale<float,4>").parameters.size() == 1);
    CHECK_FAILS(kernel_of(image, "unused<int>"), GPUKIT_ERROR_NOT_FOUND, "template",
                "kernel_names");
    CHECK(compile::find_global(image.globals, "ns::counter") != nullptr);
  }
  job.kernel_names = {"ns::scael<float, 4>"};
  CHECK_FAILS(build(job), GPUKIT_ERROR_COMPILE, "ns::scael<float, 4>", "kernel names");
}

TEST_CASE("sources link, with and without link-time optimisation") {
  auto caller = job_for(R"(__device__ float twice(float);
    extern "C" __global__ void call(float* x) { *x = twice(*x); }
    template <class T> __global__ void named(T) {})",
                        "sm_90");
  auto callee = job_for("__device__ float twice(float x) { return 2 * x; }", "sm_90");
  caller.kernel_names = {"named<decltype(1)>"};
  caller.flags = callee.flags = GPUKIT_COMPILE_RELOCATABLE;
  caller.format = callee.format =
      GENERATE(GPUKIT_FORMAT_LTOIR, GPUKIT_FORMAT_CUBIN, GPUKIT_FORMAT_PTX);
  CAPTURE(caller.format);
  for (const bool cached : {false, true}) {
    const auto image = link({build(caller), build(callee)});
    CHECK(image.from_cache == cached);
    CHECK(kernel_of(image, "call").parameters.at(0).type_name == "float*");
    CHECK(kernel_of(image, "named<decltype(1)>").name == "named<int>");
    const bool inlined = image.bytes.find("twice") == std::string::npos;
    CHECK(inlined == (caller.format == GPUKIT_FORMAT_LTOIR));
  }
  const auto failure = test::outcome_of([&] { return link({build(caller)}); });
  const bool logs_no_cause =
      failure.message.starts_with("nvJitLink 12.4") && caller.format != GPUKIT_FORMAT_LTOIR;
  CHECK_THAT(failure,
             test::FailsWith(GPUKIT_ERROR_COMPILE, logs_no_cause ? "standard error" : "twice"));
}

TEST_CASE("threads compile different programs at once") {
  std::array<std::string, 4> names;
  {
    std::vector<std::jthread> threads;
    threads.reserve(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      threads.emplace_back([&, i] {
        names.at(i) =
            test::kernel_names(build(job_for("__global__ void k" + std::to_string(i) + "() {}")));
      });
    }
  }
  CHECK(names == std::array<std::string, 4>{"k0", "k1", "k2", "k3"});
}

TEST_CASE("a cache hit does not load NVRTC") {
  const test::TempFolder cache;
  for (const char* expected : {"miss", "hit"}) {
    test::in_child({{"GPUKIT_CACHE_DIR", cache.path()}, {"EXPECTED", expected}}, [] {
      const bool hit = test::variable("EXPECTED") == "hit";
      CHECK(build(job_for(fill, "sm_90")).from_cache == hit);
      CHECK(is_loaded("libnvrtc") != hit);
    });
  }
}

TEST_CASE("a compile does not start the driver, nor does a link after CUDA 12.5") {
  const auto child = test::run_child({{"LD_DEBUG", "files"}, {"GPUKIT_CACHE_SIZE", "0"}}, [] {
    auto job = job_for(fill, "sm_90");
    job.flags = GPUKIT_COMPILE_RELOCATABLE;
    const auto part = build(job);
    if (cuda::nvrtc_facts().is_at_least(12, 6)) link({part});
  });
  CHECK(child.exit_code == 0);
  CHECK(Contains("libnvrtc").match(child.err));
  CHECK_FALSE(Contains("libcuda.so").match(child.err));
}

TEST_CASE("NVRTC is found in each layout, with the headers that belong to it") {
  const auto [library, headers] = GENERATE(table<std::string, std::string>(
      {{"lib64/libnvrtc.so.13", "include"},
       {"nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cu13/include"},
       {"nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "nvidia/cuda_runtime/include"}}));
  const test::TempFolder root;
  const std::string path = fs::canonical(root.write(library, "not a library"));
  root.write(headers + "/cuda_runtime.h", "");
  const test::Setting only{"GPUKIT_CUDA_PATH", "/nowhere:" + root.path()};
  const cuda::ToolkitPart part{"NVRTC", "libnvrtc", "cuda_nvrtc"};
  CHECK(cuda::find_toolkit_library(part) == path);
  CHECK(cuda::toolkit_include_folders(path) ==
        std::vector<std::string>{fs::canonical(root / headers)});
  CHECK_FAILS(cuda::open_toolkit_library(part, path), GPUKIT_ERROR_UNAVAILABLE, path,
              "does not load");
}

TEST_CASE("NVRTC works off the loader's path, and its absence names the places tried") {
  const test::TempFolder folder;
  test::in_child({{"GPUKIT_CUDA_PATH", folder.path()}}, [] {
    CHECK_FAILS(build(job_for(fill)), GPUKIT_ERROR_UNAVAILABLE, "libnvrtc.so.13",
                test::variable("GPUKIT_CUDA_PATH"), "GPUKIT_CUDA_PATH");
    CHECK(compile::inspect(".version 8.0\n.entry k() {}").kernels.size() == 1);
  });

  const fs::path real = cuda::nvrtc_files().path;
  const std::string major = std::to_string(cuda::nvrtc_facts().major);
  const std::string builtins = "libnvrtc-builtins.so." + cuda::nvrtc_facts().version;
  fs::copy_file(real, folder / ("libnvrtc.so." + major));
  fs::copy_file(real.parent_path() / builtins, folder / builtins);
  test::in_child({{"GPUKIT_CUDA_PATH", std::nullopt}, {"CUDA_HOME", folder.path()}}, [] {
    CHECK(build(job_for(fill, "sm_90")).kernels.size() == 1);
    CHECK(is_loaded(test::variable("CUDA_HOME") + "/libnvrtc-builtins"));
    CHECK_FAILS(build(job_for("#include <cuda_fp16.h>")), GPUKIT_ERROR_COMPILE, "no CUDA headers");
  });

  folder.write("include/cuda_runtime.h", "");
  folder.write("include/cuda_fp16.h", "#include <nv/target>");
  folder.write("include/mma.h", "#include \"crt/mma.h\"");
  test::in_child({{"GPUKIT_CUDA_PATH", folder.path()}}, [] {
    CHECK_FAILS(build(job_for("#include <cuda_fp16.h>\n__global__ void k(__half) {}")),
                GPUKIT_ERROR_COMPILE, "nvidia-cuda-cccl");
    CHECK_FAILS(build(job_for("#include <cub/cub.cuh>\n__global__ void k(cub::NullType) {}")),
                GPUKIT_ERROR_COMPILE, "nvidia-cuda-cccl");
    CHECK_FAILS(build(job_for("#include <mma.h>\n__global__ void k(nvcuda::wmma::layout_t) {}")),
                GPUKIT_ERROR_COMPILE, "nvidia-cuda-crt", "nvidia-cuda-nvcc-cu12");
  });
}
