// Source that was written for nvcc. Each text compiles for sm_90, and runs on the device under
// test.
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "device.hpp"

namespace programs {
namespace {

using gpukit::CompileOptions;
using test::Contains;
using Names = std::set<std::string>;

gpukit::Image image_of(const std::string& target, const std::string& source,
                       CompileOptions options = {}) {
  options.name = "program.cu";
  return gpukit::Image::compile(target, GPUKIT_FORMAT_DEFAULT, source, options);
}

Names kernels_of(const gpukit::Image& image) {
  Names names;
  for (const auto& kernel : image.kernels()) names.insert(kernel.name);
  return names;
}

struct Program {
  Program(const std::string& source, const Names& kernels, const CompileOptions& options = {}) {
    test::require(GPUKIT_FEATURE_CUDA_SOURCE);
    const auto for_gpu = image_of("sm_90", source, options);
    CHECK(kernels_of(for_gpu) == kernels);
    CHECK_THAT(for_gpu.log(), !Contains("warning"));
    log = for_gpu.log();
    const auto image = image_of(test::device().target(), source, options);
    CHECK(kernels_of(image) == kernels);
    code = gpukit::Module::load(test::context(), image);
  }

  // What one thread writes to its first argument.
  template <class... More>
  [[nodiscard]] int result_of(const std::string& kernel, const More&... more) const {
    gpukit::Stream stream{test::context()};
    gpukit::Buffer out{test::context(), std::vector{0}};
    stream.launch(code.kernel(kernel), gpukit::grid(1).block(1), out, more...);
    return out.read().at(0);
  }

  gpukit::Module code;
  std::string log;
};

// For a cubin, for PTX, and for the device under test.
template <class... Parts>
void check_refused(const std::string& source, const Parts&... parts) {
  test::require(GPUKIT_FEATURE_CUDA_SOURCE);
  for (const std::string& target : Names{"sm_90", "compute_90", test::device().target()}) {
    CAPTURE(target, source);
    CHECK_FAILS(image_of(target, source), GPUKIT_ERROR_COMPILE, parts...);
  }
}

const std::string host_main = "\nint main() { k<<<1, 1>>>(nullptr); }";

}  // namespace

TEST_CASE("a whole program runs without its host code") {
  const Program program{R"cu(#include <unistd.h>
    #include <sys/time.h>
    #include <iostream>
    #include <vector>
    #include <cublas_v2.h>
    #include <cuda_runtime_api.h>
    #include <thrust/device_vector.h>
    using namespace std;
    using namespace std::chrono;
    using std::vector;
    #define CHECK(call) do { if (call) throw runtime_error(#call); } while (0)
    #define min(a, b) ((a) < (b) ? (a) : (b))
    static vector<float> out(1 << 20);
    float table[1 << 28];
    const char* text = R"x( } " /* )x";
    class Timer { timeval start_; public: Timer() : start_{} { gettimeofday(&start_, 0); } } timer;
    typedef int (*Operation)(int);
    enum { first = 3, second };
    const double half_turn = 2.5, turn = 2 * half_turn;
    constexpr int square(int x) { return x * x; }
    __host__ __device__ int twice(int x) {
    #ifdef __CUDA_ARCH__
      return 2 * x;
    #else
      return out.size();
    #endif
    }
    __global__ void k(int* out) {
      int table = min(second, 9);
      const Operation operation = twice;
      *out = operation(table) + square(turn) + 100 * __LINE__;
    }
    #if defined(__NVCC__) && defined(__linux__) && __GNUC__ >= 5
    __global__ void under_nvcc(int*) {}
    #endif
    #if CUDART_VERSION >= 9000
    int main(int argc, char**) try {
    #else
    int main() {
    #endif
    #pragma omp parallel for
      for (int i = 0; i < argc; ++i) k << <1, 1 >> > (nullptr);
      CHECK(cudaDeviceSynchronize()
    #ifdef ABSENT
            + 1
    #endif
      );
    } catch (...) { cerr << '}'; })cu",
                        {"k", "under_nvcc"}};
  CHECK(program.result_of("k") == 8 + 25 + 3100);
  CHECK_THAT(program.log, Contains("uses them: main", "table", "iostream", "cublas_v2.h"));
  CHECK_FAILS(program.code.global<float>("table"), GPUKIT_ERROR_NOT_FOUND);
}

TEST_CASE("a class keeps its layout, and loses its members for the host") {
  const Program program{R"(#include <iostream>
    #include <string>
    struct Span {
      Span(int size);
      __host__ Span(const Span& other) : size(-1) {}
      ~Span() { cudaFreeHost(nullptr); }
      __host__ void upload(const std::string& path) { std::cout << path; }
      int get(const std::string& key) const { return key.size(); }
      __host__ __device__ void show() const { std::cout << size; }
      __device__ int get(int i) const;
      friend std::ostream& operator<<(std::ostream& out, const Span& span) { return out; }
      typedef std::string Name;
      static std::string name;
      union { int size; float unused; };
      int step;
    };
    Span::Span(int size) : size{size} { cudaMallocHost(nullptr, size); }
    std::string Span::name = "span";
    __device__ int Span::get(int i) const { return size + i * step; }
    __global__ void k(int* out, Span span) { *out = span.get(2) + 1000 * sizeof span; })",
                        {"k"}};
  const struct {
    int size = 5;
    int step = 10;
  } span;
  CHECK(program.result_of("k", span) == 8025);
}

TEST_CASE("a macro may give both a kernel and its launcher, in a header of the user's") {
  const test::TempFolder folder;
  const auto write_header = [&](const std::string& bonus) {
    folder.write("ops.h", R"(#pragma once
      #include <stdexcept>
      #define HOST __host__
      #define OPERATION(name, sign, ...) \
        __global__ void name##_kernel(int* out) { *out = 7 sign -2 __VA_OPT__(+) __VA_ARGS__; } \
        HOST void name(int* out) { name##_kernel<<<1, 1>>>(out); throw std::runtime_error(#name); }
      OPERATION(add, +)
      OPERATION(subtract,
                -, )" + bonus +
                              ")");
  };
  for (const int bonus : {100, 200}) {
    write_header(std::to_string(bonus));
    for (const bool cached : {false, true}) {
      const Program program{"#include <ops.h>\n#include \"ops.h\"",
                            {"add_kernel", "subtract_kernel"},
                            {.include_paths = {folder.path()}}};
      CHECK(program.code.from_cache() == cached);
      CHECK(program.result_of("add_kernel") == 5);
      CHECK(program.result_of("subtract_kernel") == 9 + bonus);
    }
  }
}

TEST_CASE("templates are instantiated as launches name them") {
  const Program program{R"(#include <cstdio>
    #define LAUNCH(n) case n: ns::put<int, n><<<1, 1>>>(out); break;
    typedef int Number;
    namespace ns {
    template <class T, int N> __global__ void put(T* out) { static_assert(N != 13); *out = N; }
    constexpr int inner = 4;
    void local(int* out) {
      const unsigned tile = 2, area = tile * tile * inner;
      using Value = Number;
      put<Value, area><<<1, 1>>>(out);
    }
    }
    template <class T> __global__ void deduced(T* out) {}
    template <int N, class T> __global__ void partly(T* out) {}
    template <int N, class T = int> void run(T* out) { ns::put<T, (N > 1 ? N + 1 : 0)><<<1, 1>>>(out); }
    template <int N> void outer() { run<2 * N>((int*)0); }
    int main(int argc, char**) {
      int* out;
      switch (argc) { LAUNCH(1) LAUNCH(2) }
      outer<3>();
      cudaLaunchKernel((void*)&ns::put<Number, 9>, 1, 1, nullptr, 0, 0);
      deduced<<<1, 1>>>(out);
      partly<1><<<1, 1>>>(out);
    })",
                        {"ns::put<int, 1>", "ns::put<int, 2>", "ns::put<int, 7>", "ns::put<int, 9>",
                         "ns::put<int, 16>", "ns::put<int, 50>"},
                        {.kernel_names = {"ns::put<int, 50>"}}};
  CHECK(program.result_of("ns::put<int, 7>") == 7);
  CHECK(program.result_of("ns::put<int, 16>") == 16);
  CHECK(program.result_of("ns::put<Number, 9>") == 9);
  CHECK_THAT(program.log, Contains("not instantiated", "deduced, partly"));

  const Program guarded{R"(template <int N> __global__ void k(int*) { static_assert(N % 2 == 0); }
    template <int N> void run() { if constexpr (N % 2 == 0) k<N><<<1, 1>>>(0); }
    int main() { run<1>(); k<2><<<1, 1>>>(0); })",
                        {"k<2>"}};
  CHECK_THAT(guarded.log, Contains("not instantiated"));
}

TEST_CASE("what kernels use without naming it stays") {
  const Program program{R"(#include <utility>
    struct Two { int values[2]; };
    __host__ __device__ const int* begin(const Two& two) { return two.values; }
    __host__ __device__ const int* end(const Two& two) { return two.values + 2; }
    int operator+(Two a, int b) { return a.values[0] + b; }
    template <class T> struct Weight { static constexpr int value = 1; };
    template <> struct Weight<Two> { static constexpr int value = 100; };
    int pick(double) { return 1000; }
    int pick(float) { return 2000; }
    __global__ void k(int* out) {
      const Two two{{3, 4}};
      *out = (two + 10) + Weight<Two>::value + pick(1.0f);
      for (int value : two) *out += value;
    })" + host_main,
                        {"k"}};
  CHECK(program.result_of("k") == 13 + 100 + 2000 + 7);
}

TEST_CASE("mistakes in device code are errors at their own lines", "[slow]") {
  const std::string top = "#include <vector>\nvoid host() {\n std::vector<int> v;\n}\n";
  const std::string kernel = "__global__ void k(int* out) { *out = f(1.0f); }";
  check_refused(top + "__global__ void k(int*) { oops; }" + host_main, "program.cu", "5", "oops");
  check_refused(top + "__device__ int unused() { return oops; }", "oops");
  check_refused(top + "_global_ void k(int* out) { *out = 1; }", "_global_");
  check_refused(top + "void k(int* out) { out[threadIdx.x] = oops; }", "oops");
  check_refused(top + "static_assert(sizeof(int) == 3, \"mine\");", "mine");
  check_refused(top + "#include <no_such_header.h>\n", "no_such_header.h");
  check_refused(top + "template <int N> __global__ void k() { char a[N]; }\n" +
                    "int main() { k<-1><<<1, 1>>>(); }",
                "program.cu");
  check_refused(top + "__global__ void k() { if (true) { }", "brackets do not pair up");
  check_refused("this is not a program;", "program.cu");

  // A use of what does not compile must not move to another overload, or to the primary template.
  for (const std::string marks : {"", "static inline ", "__host__ __device__ "}) {
    std::string source = top + "__device__ int f(double) { return 1; }\n";
    source.append(marks).append("int f(float) { return oops; }\n").append(kernel);
    check_refused(source, "oops");
  }
  check_refused(top + R"(template <class T> struct Size { static const int value = 1; };
    template <> struct Size<int> { static const int value = oops; };
    __global__ void k(int* out) { *out = Size<int>::value; })",
                "oops");
  check_refused(top + R"(const int limit = 1;
    namespace ns {
    const int limit = oops;
    __global__ void k(int* out) { *out = limit; }
    })",
                "oops");
}

TEST_CASE("a kernel that needs a host type is told so") {
  CHECK_FAILS(image_of("sm_90", R"(#include <fstream>
    struct Bag {
      std::ifstream items;
      int count;
    };
    __global__ void k(Bag* bag) { bag->count = 1; })" +
                                    host_main),
              GPUKIT_ERROR_COMPILE, "sm_90: program.cu(3)", "headers for the host: fstream");
}

TEST_CASE("members for the host take the room that they take there") {
  struct Mixed {
    std::vector<int> list;
    std::string name;
    std::shared_ptr<int> owner;
    std::map<int, int> table;
    std::FILE* file;
    void* handle;
    int last;
  };
  const Program program{R"(#include <cstdio>
    #include <fstream>
    #include <map>
    #include <memory>
    #include <string>
    #include <vector>
    #include <cublas_v2.h>
    struct Mixed {
      std::vector<int> list;
      std::string name;
      std::shared_ptr<int> owner;
      std::map<int, int> table;
      FILE* file;
      cublasHandle_t handle;
      int last;
    };
    struct Saved {
      virtual void save(std::ofstream& file) const = 0;
      int value;
    };
    struct Loaded {
      Loaded(std::ifstream& file);
      int value;
      char mark;
    };
    struct Packed : Loaded { char more; };
    __global__ void mixed(int* out) { *out = (char*)&((Mixed*)out)->last - (char*)out; }
    __global__ void k(int* out) { *out = 100 * sizeof(Saved) + sizeof(Packed); })" +
                            host_main,
                        {"k", "mixed"}};
  CHECK(program.result_of("mixed") == sizeof(Mixed) - 8);
  CHECK(program.result_of("k") == 1608);
}

TEST_CASE("a device makes objects whose other virtual functions are the host's") {
  const Program program{R"(#include <iostream>
    struct Shape {
      virtual void show() const { std::cout << "shape"; }
      __device__ virtual int sides() const { return 0; }
    };
    struct Square : Shape {
      void show() const override { std::cout << "square"; }
      __device__ int sides() const override { return 4; }
    };
    __global__ void k(int* out) {
      const Square square;
      const Shape* volatile shape = &square;
      *out = shape->sides();
    })" + host_main,
                        {"k"}};
  CHECK(program.result_of("k") == 4);
}

TEST_CASE("class templates, enumerators and braces give template arguments too") {
  const Program program{R"(template <class T, int N> __global__ void k(T* out) { *out = N; }
    template <class T, int N> struct Engine {
      static constexpr int twice = 2 * N;
      void run() { k<T, twice><<<1, 1>>>(nullptr); }
      void step();
    };
    template <class U, int M> void Engine<U, M>::step() { k<U, M + 1><<<1, 1>>>(nullptr); }
    template struct Engine<int, 10>;
    constexpr int second = 99;
    int main() {
      enum { first = 4, second };
      constexpr int size{second + 1};
      k<int, size><<<1, 1>>>(nullptr);
    })",
                        {"k<int, 6>", "k<int, 11>", "k<int, 20>"}};
  CHECK(program.result_of("k<int, 11>") == 11);

  // The only way to the instance is sure, so its mistake is the program's.
  check_refused(R"(template <int N> __global__ void k() { static_assert(N == 2, "mine"); }
    template <int N> void run() { k<N><<<1, 1>>>(); }
    int main() { run<1>(); })",
                "mine");
}

TEST_CASE("GCC's words and conditions mean what they do under nvcc") {
  const Program program{R"(#include <endian.h>
    #if __has_include(<optional>)
    #include <optional>
    #define HAS 1
    #endif
    #if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || __BYTE_ORDER == __BIG_ENDIAN
    #error big
    #endif
    #define PAIR(a, b) (int2){a, b}
    extern "C"__global__ void k(int* out) {
      const typeof(*out) base = PAIR(1, 2).y;
      __asm__ __volatile__("" ::: "memory");
      *out = pow(base, 3) + pow(float(base), 4.0) + 100 * __builtin_popcount(__INT_MAX__) + 10000 * HAS;
    })" + host_main,
                        {"k"}};
  CHECK(program.result_of("k") == 13124);
}

TEST_CASE("types have the layout that they have under nvcc") {
  const Program program{R"(#include <cstdint>
    #include <random>
    #define PACKED __attribute__((packed))
    struct Tight { char mark; int value; } PACKED;
    typedef struct { char mark; } __align__(16) Wide;
    struct Shared { std::mt19937* random = nullptr; const std::mt19937** more; int_fast16_t count; };
    __global__ void k(int* out) { *out = sizeof(Tight) + 10 * sizeof(Wide) + 1000 * sizeof(Shared); }
    __global__ void fast(int* out) { *out = sizeof(int_fast16_t); })" +
                            host_main,
                        {"k", "fast"}};
  CHECK(program.result_of("k") == 24165);
  CHECK(program.result_of("fast") == 8);
  const auto checks = R"(#include <cstdint>
    struct Tight { char mark; int value; } __attribute__((packed));
    static_assert(sizeof(Tight) == 5 && sizeof(int_fast32_t) == 8);
    __global__ void k(int* out) { static_assert(sizeof(pow(1.0f, 2)) == 8); })";
  CHECK(kernels_of(image_of("sm_90", checks + host_main)) == Names{"k"});
}

TEST_CASE("statement expressions, designators and the macros of <sys/param.h> work") {
  const Program program{R"(#include <sys/param.h>
    #define LEAST(x, y) ({ __typeof__(x) a = (x); __typeof__(y) b = (y); if (b < a) { a = b; } a; })
    struct Two { int low, high; };
    __global__ void k(int* out) {
      int count = 3;
      const Two two = {.low = LEAST(count++, 9), .high = 5};
      ({ if (count > 0) count *= 2; else count = 0; });
      ({ count += 0; while (count > 7) --count; });
      *out = two.low + 10 * MAX(two.high, 1) + 100 * count;
    })" + host_main,
                        {"k"}};
  CHECK(program.result_of("k") == 753);
  CHECK_THAT(program.log, Contains("C++20"));
}

TEST_CASE("a host header adds no variables to the image") {
  const auto image =
      image_of("compute_90", "#include <vector>\n__global__ void k(int*) {}" + host_main);
  const auto bytes = image.bytes();
  const std::string ptx(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  CHECK_THAT(ptx, Contains(".entry") && !Contains("limits"));
}

TEST_CASE("a condition may test the macros of cuBLAS") {
  if (!std::filesystem::exists("/usr/local/cuda/include/cublas_v2.h")) test::skip("needs cuBLAS");
  const Program program{R"(#include <vector>
    #include <cublas_v2.h>
    #if CUBLAS_VER_MAJOR >= 12
    std::vector<int> list;
    __global__ void k(int* out) { *out = CUBLAS_OP_T; }
    #endif)" + host_main,
                        {"k"}};
  CHECK(program.result_of("k") == 1);
}

TEST_CASE("a kernel that only nvcc would see is not left out in silence") {
  const std::string source = "#ifdef __NVCC__\n__global__ void k(int*) {}\n#endif\n";
  CHECK_THAT(image_of("sm_90", source).log(), Contains("program.cu(2): warning", "__NVCC__"));
  CHECK(Program(source, {"k"}, {.defines = {"__NVCC__"}}).log.empty());
}

TEST_CASE("a source for NVRTC may still define what the stand-ins lacked") {
  const Program program{R"(#include <cstdint>
    #include <cstdlib>
    #include <type_traits>
    #ifdef __CUDACC_RTC__
    namespace std { template <class...> struct conjunction {}; }
    enum { RAND_MAX };
    #endif
    __global__ void k(int* out) { *out = std::is_same<int64_t, long long>::value; })",
                        {"k"}};
  CHECK(program.result_of("k") == 1);
  CHECK(program.log.empty());
}

TEST_CASE("a library that is installed for the host is kept where the kernels need it") {
  if (!std::filesystem::exists("/usr/include/sysexits.h")) test::skip("needs <sysexits.h>");
  const auto source_with = [](const std::string& body) {
    return "#include <sysexits.h>\n__global__ void k(int* out) {\n" + body + "\n}" + host_main;
  };
  CHECK_THAT(Program(source_with("*out = 1;"), {"k"}).log, Contains("for the host: sysexits.h"));
  CHECK(Program(source_with("*out = EX_USAGE;"), {"k"}).result_of("k") == 64);
  CHECK(Program(source_with("#ifdef EX_USAGE\n*out = 1;\n#endif"), {"k"}).result_of("k") == 1);
}

TEST_CASE("a device function that no kernel calls does not keep a program from a device",
          "[slow]") {
  const Program program{R"(#include <thrust/device_vector.h>
    struct Step { __device__ int operator()(thrust::tuple<int, int> two) { return thrust::get<0>(two); } };
    __device__ int lane() { int id; asm("mov.u32 %0, %%laneid;" : "=r"(id)); return id; }
    __device__ int seven() { return 7; }
    __global__ void k(int& out) { out = seven(); }
    int main() {})",
                        {"k"}};
  CHECK(program.result_of("k") == 7);
}

TEST_CASE("the first cause leads, however many names lie between it and the kernel") {
  check_refused("#include <vector>\nusing A = oops;\nusing B = A;\n__global__ void k(B*) {}",
                "oops");
}

TEST_CASE("integers are those of Linux where the source needs that") {
  const Program program{R"(#include <cstdint>
    #include <type_traits>
    __device__ int kind(long long) { return 1; }
    __device__ int kind(int64_t) { return 2; }
    __global__ void k(int* out) {
      const size_t size = 7;
      const uint64_t limit = UINT64_MAX;
      *out = min(size, limit) + 10 * max(int64_t{-1}, 3L) + 100 * kind(INT64_C(0)) +
             1000 * int((unsigned __int128)limit * 5 >> 64) + 10000 * std::is_same_v<uintptr_t, size_t>;
    })",
                        {"k"}};
  CHECK(program.result_of("k") == 14237);
  CHECK(program.log.empty());
}

TEST_CASE("the standard headers hold the same on every device") {
  const Program program{R"(#include <algorithm>
    #include <cinttypes>
    #include <cmath>
    #include <cstdlib>
    #include <limits>
    #include <new>
    #include <type_traits>
    using namespace std;
    struct Fixed { const int x; int operator()(float) const; };
    static_assert(conjunction_v<is_scalar<int*>, negation<is_copy_assignable<Fixed>>>);
    static_assert(disjunction_v<false_type, is_trivially_destructible<Fixed>> && !disjunction_v<>);
    static_assert(is_nothrow_move_constructible_v<Fixed> && !is_default_constructible_v<Fixed>);
    static_assert(rank_v<int[2][3]> == 2 && extent_v<int[2][3], 1> == 3 && alignment_of_v<double> == 8);
    static_assert(is_same_v<invoke_result_t<Fixed, int>, int> && !is_invocable_v<Fixed, Fixed>);
    static_assert(is_same_v<add_lvalue_reference_t<remove_all_extents_t<int[1][1]>>, int&>);
    static_assert(numeric_limits<char16_t>::max() == 65535 && numeric_limits<float>::max_exponent10 == 38);
    static_assert(RAND_MAX == 2147483647 && M_PI_2 < M_LN10 && sizeof(PRIu32) == 2 && sizeof(byte) == 1);
    __global__ void k(int* out) {
      cudaGridDependencySynchronize();
      pair<int, int> two(1, 2);
      new (out) int(std::max({3, 9, 4}) + 10 * (two < make_pair(1, 3)) + 100 * isnan(nanf("")));
      cudaTriggerProgrammaticLaunchCompletion();
    })",
                        {"k"}};
  CHECK(program.result_of("k") == 119);
}

TEST_CASE("the user's defines do not collide with gpukit's headers") {
  const Program program{R"(#define Value 1000
    #include <limits>
    #include <utility>
    #include <cstdint>
    __global__ void k(T* out) { *out = A * B + N + Value + U + std::numeric_limits<uint8_t>::max() + UINT32_C(0); })",
                        {"k"},
                        {.defines = {"T=int", "A=3", "B=4", "N=100", "U=0"}}};
  CHECK(program.result_of("k") == 1367);
}

TEST_CASE("libraries stay where a kernel uses them") {
  const std::string source = R"(#include <array>
    #include <tuple>
    #include <cstdint>
    #include <cublas_v2.h>
    #include <thrust/complex.h>
    #include <thrust/device_vector.h>
    #include <cub/cub.cuh>
    static_assert(sizeof(__half) == 2 && cuda::std::is_same_v<cuda::std::int64_t, long>);
    __global__ void k(int* out) {
      const thrust::complex<float> z{3, 4};
      const auto [real, length] = std::make_tuple((z * z).real(), abs(z));
      const std::array<float, 2> both{real, length};
      __shared__ cub::WarpReduce<int64_t, 1>::TempStorage storage;
      *out = cub::WarpReduce<int64_t, 1>(storage).Sum(int64_t(both[0] * both[1]));
    })" + host_main;
  const auto image = image_of(test::is_cuda() ? test::device().target() : "sm_90", source);
  CHECK(kernels_of(image) == Names{"k"});
  if (!test::is_cuda()) return;
  gpukit::Stream stream{test::context()};
  gpukit::Buffer out{test::context(), std::vector{0}};
  const auto code = gpukit::Module::load(test::context(), image);
  stream.launch(code.kernel("k"), gpukit::grid(1).block(1), out);
  CHECK(out.read().at(0) == -35);
}

TEST_CASE("a kernel takes a thrust::device_ptr") {
  const auto image = image_of("sm_90", R"(#include <thrust/device_vector.h>
    static_assert(sizeof(thrust::device_ptr<int>) == sizeof(int*));
    __global__ void k(thrust::device_ptr<int> out) { out[1] = *thrust::raw_pointer_cast(out + 2); })");
  CHECK(kernels_of(image) == Names{"k"});
}

TEST_CASE("a source that grows without bound is refused", "[slow]") {
  std::string source = "#include <vector>\n#define M0 x\n";
  for (int i = 1; i <= 40; ++i) {
    const std::string inner = " M" + std::to_string(i - 1);
    source.append("#define M" + std::to_string(i)).append(inner).append(inner).append("\n");
  }
  CHECK_FAILS(image_of("sm_90", source + "M40"), GPUKIT_ERROR_COMPILE, "limit of");
}

}  // namespace programs
