// Compiling for the CPU device, and its images.
#include <csignal>
#include <cstdlib>

#include "cpu.hpp"

namespace {

using gpukit::Module;

constexpr auto seven = "__global__ void k(int* out) { *out = 7; }";

bool is_installed(const std::string& program) {
  return test::run({"sh", "-c", "command -v \"$0\"", program}).exit_code == 0;
}

constexpr auto declarations = R"(
#include <math.h>
#include <stdlib.h>
#include <type_traits>
namespace { __global__ void hidden(int* out) { *out = 1; } }
static __global__ void local(int* out, int = 0);
static __global__ void local(int* out, int value) { *out = value; }
void __global__ __launch_bounds__(32) late(int* out) { *out = 2; }
namespace ns { __global__ void outside(int* out); }
__global__ void ns::outside(int* out) { *out = 3; }
extern "C" { __global__ void plain(int* out) { asm volatile("" ::: "memory"); *out = 4; } }
template <class T, int N = (1 > 0)> __global__ void generic(T* out) { *out = N; }
template __global__ void generic<int, 5>(int*);
template <> __global__ void generic<int, 6>(int* out) { *out = sqrt(36.0f) + isnan(1.0f); }
template <class T> __global__ void unnamed(T) {}
struct Pair { int a; __device__ Pair() {} __device__ bool operator<(Pair) const { return true; } };
__device__ inline void unused() { asm("exit;"); }
static __constant__ int tuned = 0;
__device__ const int fixed[2] = {1, 2};
__device__ int twice(int x) { return 2 * x; }
__device__ int (*const chosen)(int) = twice;
__global__ void k(int* out) {
  __shared__ alignas(16) Pair pair;
  static __shared__ int one;
  const int2 narrowed = {threadIdx.x, blockIdx.x};
  pair.a = [] __device__ (int x) { return x; }(tuned), one = narrowed.x + 1;
  *out = chosen(pair.a) + one;
}
)";

void check_declarations() {
  const Cpu cpu;
  for (const auto flags : {0U, unsigned{GPUKIT_COMPILE_DEBUG}}) {
    const auto module = cpu.compile(declarations, {.flags = flags});
    CHECK(module.log().empty());
    CHECK(module.kernel_names().size() == 8);
    CHECK(cpu.result_of(module, module.kernel_names().front()) == 1);
    CHECK(cpu.result_of(module, "late") == 2);
    CHECK(module.kernel("late").info().max_threads_per_block == 32);
    CHECK(cpu.result_of(module, "ns::outside") == 3);
    CHECK(cpu.result_of(module, "plain") == 4);
    CHECK(cpu.result_of(module, "generic<int, 5>") == 5);
    CHECK(cpu.result_of(module, "generic<int, 6>") == 6);
    CHECK_FAILS(module.kernel("unnamed<int>"), GPUKIT_ERROR_NOT_FOUND, "template");
    module.global<int>("tuned").fill(20);
    CHECK(cpu.result_of(module) == 41);
    module.global<int>("fixed").fill(3);
    CHECK(module.global<int>("fixed").read() == std::vector{3, 3});
  }
}

}  // namespace

TEST_CASE("kernels and globals are found however they are declared") {
  check_declarations();
}

TEST_CASE("Clang serves as well") {
  for (const char* name : {"clang++-19", "clang++-18", "clang++-17", "clang++-16"}) {
    if (is_installed(name))
      return test::in_child({{"GPUKIT_CXX", name}}, [] { check_declarations(); });
  }
  SKIP("no Clang of version 16 to 19 is installed");
}

TEST_CASE_METHOD(Cpu, "every compile option has its effect") {
  const test::TempFolder folder;
  folder.write("a b; $(é)/disk.h", "\xef\xbb\xbf#define DISK 1\r\n");
  folder.write("raw/raw.h", "#define RAW 20\n");
  const auto module = compile(
      R"(#include <disk.h>
         #include "raw.h"
         #include "../../up/memory.h"
         using Number = int;
         template <class T> __device__ T base = 50000;
         template <class T> requires true __global__ void k(T* out) {
           *out = DISK + RAW + MEMORY + DEFINED + sizeof(TEXT) + base<T>;
         })",
      {.include_paths = {folder / "a b; $(é)"},
       .headers = {{"../../up/memory.h", "#define MEMORY 300"}},
       .defines = {"DEFINED=4000"},
       .kernel_names = {"k<Number>", "&base<Number>"},
       .raw_options = {"--use_fast_math", "--std=c++20", "-I", folder / "raw", "--maxrregcount=32",
                       "--define-macro=TEXT=\"a; b\"", "-Wall"}});
  CHECK(result_of(module, "k<Number>") == 54326);
  CHECK(module.global<int>("base<int>").read() == std::vector{50000});
  CHECK(module.log().empty());
}

TEST_CASE_METHOD(Cpu, "diagnostics name the user's file and line") {
  CHECK_FAILS(compile("\n\n__global__ void k() { oops; }", {.name = "mine.cu"}),
              GPUKIT_ERROR_COMPILE, "mine.cu:3:", "oops");
  CHECK_FAILS(compile(seven, {.kernel_names = {"absent<int>"}}), GPUKIT_ERROR_COMPILE,
              "absent<int>");
  CHECK_FAILS(compile("__device__ int f(); __global__ void k(int* x) { *x = f(); }"),
              GPUKIT_ERROR_COMPILE, "f()");
  CHECK_FAILS(compile("__global__ void k( { asm ( __shared__ <"), GPUKIT_ERROR_COMPILE, "error");
  CHECK_THAT(compile("#warning look\n", {.name = "mine.cu"}).log(),
             test::Contains("mine.cu:1", "look"));
}

TEST_CASE_METHOD(Cpu, "what only a GPU can do is unsupported, with the reason") {
  const auto refused = GPUKIT_ERROR_UNSUPPORTED;
  CHECK_FAILS(
      compile("__global__ void k(int* x) {\n asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(*x)); }",
              {.name = "mine.cu"}),
      refused, "inline PTX", "mine.cu:2");
  CHECK_FAILS(compile("#include <cub/cub.cuh>\n__device__ cub::BlockRadixSort<int, 32, 1>* sort;"),
              refused, "this part of CUB");
  CHECK_FAILS(compile("__global__ void c() {} __global__ void k() { c<<<1, 1>>>(); }"), refused,
              "launches from device code");
  CHECK_FAILS(compile("__global__ void __cluster_dims__(2, 1, 1) k() {}"), refused, "clusters");
  CHECK_FAILS(compile(seven, {.flags = GPUKIT_COMPILE_RELOCATABLE}), refused, "relocatable");
  CHECK_FAILS(gpukit::Image::compile("cpu", GPUKIT_FORMAT_PTX, seven), refused, "sm_90");
  const std::string ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }\n";
  CHECK_FAILS(Module::load(context, ptx), refused, "PTX", "source");
  CHECK_FAILS(Module::load(context, gpukit::Image{ptx}), refused, "PTX", "source");
}

TEST_CASE_METHOD(Cpu, "a kernel that an H100 could not take does not compile") {
  CHECK_FAILS(
      compile("__device__ __noinline__ char* half() { __shared__ char a[30000]; return a; }\n"
              "__global__ void k(char** x) { __shared__ char b[30000]; *x = b; x[1] = half(); }"),
      GPUKIT_ERROR_COMPILE, "60000", "49152");
  CHECK_FAILS(compile("struct Big { char a[32768]; }; __global__ void k(Big) {}"),
              GPUKIT_ERROR_COMPILE, "32768", "32764");
}

TEST_CASE_METHOD(Cpu, "an image loads from its bytes alone, and damaged bytes are refused") {
  const auto bytes = gpukit::Image::compile("cpu", GPUKIT_FORMAT_DEFAULT, seven).bytes();
  const auto module = Module::load(context, bytes);
  CHECK(result_of(module) == 7);
  CHECK(module.kernel("k").parameters().at(0).type_name == "int*");

  for (std::size_t at = 1; at < bytes.size(); at += 1 + at / 4) {
    INFO(at);
    auto changed = bytes;
    changed[at] ^= 1;
    CHECK_FAILS(Module::load(context, changed), GPUKIT_ERROR_INVALID_IMAGE);
    CHECK_FAILS(Module::load(context, bytes.substr(0, at)), GPUKIT_ERROR_INVALID_IMAGE);
  }
}

TEST_CASE_METHOD(Cpu, "the cache notices an edited header, and a new one in front of it") {
  const test::TempFolder folder;
  const auto path = folder.write("k.cu", "#include \"v.h\"\n__global__ void k(int* x) { *x = V; }");
  const auto check = [&](int value, bool cached) {
    const auto module = Module::compile_file(context, path, {.include_paths = {folder / "far"}});
    CHECK(result_of(module) == value);
    CHECK(module.from_cache() == cached);
  };
  folder.write("far/v.h", "#define V 1");
  check(1, false);
  check(1, true);
  folder.write("far/v.h", "#define V 2");
  check(2, false);
  folder.write("v.h", "#define V 3");
  check(3, false);
}

TEST_CASE_METHOD(Cpu, "headers that raw options lead to are never stale") {
  const test::TempFolder folder;
  folder.write("far/first.h", "#include <v.h>");
  folder.write("far/v.h", "#define V 1");
  const auto check = [&](const std::string& search, int value, bool cached) {
    const auto module = compile("__global__ void k(int* x) { *x = V + 10 * __LINE__; }",
                                {.raw_options = {"--pre-include=first.h", search, folder / "near",
                                                 search, folder / "far"}});
    CHECK(result_of(module) == 10 + value);
    CHECK(module.from_cache() == cached);
  };
  check("-I", 1, false);
  check("-I", 1, true);
  check("-isystem", 1, false);
  check("-isystem", 1, false);
  folder.write("near/v.h", "#define V 2");
  check("-I", 2, false);
  check("-isystem", 2, false);
}

TEST_CASE("the headers of NVIDIA's wheels are found in each layout, ahead of any others") {
  const auto [runtime, cccl] = GENERATE(
      table<std::string, std::string>({{"nvidia/cu13/", "nvidia/cu13/include/cccl/"},
                                       {"nvidia/cuda_runtime/", "nvidia/cuda_cccl/include/"}}));
  const test::TempFolder environment;
  const std::string packages = "lib/python3.11/site-packages/";
  environment.write(packages + runtime + "lib/libcudart.so.12", "");
  environment.write(packages + runtime + "include/cuda_runtime.h", "");
  environment.write(packages + runtime + "include/cuComplex.h",
                    "#include <nv/of_the_test>\n#ifdef MORE\n#include <crt/of_the_test>\n#endif");
  environment.write(packages + cccl + "nv/of_the_test", "#define ANSWER 42");
  test::in_child({{"VIRTUAL_ENV", environment.path()},
                  {"GPUKIT_CUDA_PATH", std::nullopt},
                  {"CUDA_HOME", std::nullopt},
                  {"CUDA_PATH", std::nullopt},
                  {"LD_LIBRARY_PATH", std::nullopt}},
                 [] {
                   const Cpu cpu;
                   const auto source =
                       "#include <cuComplex.h>\n__global__ void k(int* out) { *out = ANSWER; }";
                   CHECK(cpu.result_of(cpu.compile(source)) == 42);
                   CHECK_FAILS(cpu.compile(source, {.defines = {"MORE"}}), GPUKIT_ERROR_UNSUPPORTED,
                               "nvidia-cuda-crt", "nvidia-cuda-nvcc-cu12");
                 });
}

TEST_CASE("a missing compiler is named, and images still load") {
  const test::TempFolder folder;
  const auto image = gpukit::Image::compile("cpu", GPUKIT_FORMAT_DEFAULT, seven).bytes();
  test::in_child({{"GPUKIT_CXX", "no-such-c++"}, {"IMAGE", folder.write("k.image", image)}}, [] {
    const Cpu cpu;
    CHECK_FAILS(cpu.compile(seven), GPUKIT_ERROR_UNAVAILABLE, "GPUKIT_CXX", "no-such-c++");
    CHECK(cpu.result_of(Module::load_file(cpu.context, test::variable("IMAGE"))) == 7);
  });
  test::in_child({{"GPUKIT_CXX", std::nullopt}, {"PATH", folder.path()}}, [] {
    CHECK_FAILS(Cpu{}.compile(seven), GPUKIT_ERROR_UNAVAILABLE, "g++", "clang++", "GPUKIT_CXX");
  });
}

TEST_CASE("a compile leaves no files, even in a program that ignores its children") {
  const test::TempFolder folder;
  test::in_child({{"SCRATCH", folder.path()}}, [] {
    setenv("TMPDIR", test::variable("SCRATCH").c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
    REQUIRE(std::signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    const Cpu cpu;
    CHECK(cpu.result_of(cpu.compile(seven, {.flags = GPUKIT_COMPILE_NO_CACHE})) == 7);
    CHECK_FAILS(cpu.compile("oops"), GPUKIT_ERROR_COMPILE, "oops");
    CHECK_FAILS(cpu.compile("__device__ int f(); __global__ void k(int* x) { *x = f(); }"),
                GPUKIT_ERROR_COMPILE, "undefined");
    const auto warned = cpu.compile("#warning max_error\n" + std::string{seven});
    CHECK_THAT(warned.log(), test::Contains("max_error"));
  });
  CHECK(test::run({"ls", "-A", folder.path()}).out.empty());
}

TEST_CASE("gdb steps through a kernel in the user's file, from the cache too") {
  const test::TempFolder folder;
  const auto debuggee = [] {
    const Cpu cpu;
    const auto module = Module::compile_file(cpu.context, test::variable("KERNEL_FILE"),
                                             {.flags = GPUKIT_COMPILE_DEBUG});
    CHECK(module.from_cache() == (test::variable("CACHED") == "yes"));
    const gpukit::Buffer<int> out{cpu.context, 8};
    cpu.stream.launch(module.kernel("k"), gpukit::grid(1).block(8), out);
    CHECK(out.read()[5] == 20);
  };
  if (!is_installed("gdb")) SKIP("gdb is not installed");
  const auto path = folder.write("my kernel.cu", R"(__global__ void k(int* out) {
  __shared__ int tile[8];
  int mine = threadIdx.x * 10;
  tile[threadIdx.x] = mine;
  __syncthreads();
  out[threadIdx.x] = tile[7 - threadIdx.x];
})");
  const auto script = folder.write("script",
                                   "set breakpoint pending on\n"
                                   "break 'my kernel.cu':4 if threadIdx.x == 5\n"
                                   "run\nprint mine\nnext\nnext\nprint threadIdx\nprint tile\n"
                                   "continue\n");
  for (const char* cached : {"no", "yes"}) {
    const auto session = test::run_child(
        {{"KERNEL_FILE", path}, {"CACHED", cached}, {"LSAN_OPTIONS", "detect_leaks=0"}}, +debuggee,
        {"gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-x", script, "--args"});
    INFO(session.err);
    if (session.err.find("ptrace") != std::string::npos) SKIP("gdb may not trace processes here");
    CHECK_THAT(session.out, test::Contains("my kernel.cu:4", "$1 = 50",
                                           "6\t  out[threadIdx.x] = tile[7 - threadIdx.x];",
                                           "{x = 5, y = 0, z = 0}",
                                           "{0, 10, 20, 30, 40, 50, 60, 70}", "exited normally"));
  }
}
