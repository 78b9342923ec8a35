// Shapes, shared memory and the kinds of argument.
#include <cuda.h>

#include <algorithm>

#include "basic_kernels.hpp"

using gpukit::Buffer;
using gpukit::grid;
using gpukit::Module;
using gpukit::Stream;
using gpukit::threads;
using test::basic;
using test::context;
using test::sequence;

namespace {

using test::invalid;

enum class Colour : std::uint8_t { red = 3 };
struct Odd {
  char letters[3];
};
struct alignas(64) Wide {
  int number;
  double fraction;
};

// What only CUDA C++ can say.
const Module& typed_kernels() {
  static const Module code = Module::compile(context(), R"(
enum class Colour : unsigned char { red = 3 };
struct Odd { char letters[3]; };
struct alignas(64) Wide { int number; double fraction; };

__global__ void scalars(double* out, bool a, signed char b, unsigned short c, int d, long long e,
                        float f, double g, Colour h, const int* null) {
  const double all[] = {double(a), double(b), double(c), double(d), double(e), f, g,
                        double(int(h)), double(null == nullptr)};
  for (int i = 0; i < 9; ++i) out[i] = all[i];
}

__global__ void structs(double* out, Odd odd, Wide wide, char last) {
  out[0] = odd.letters[2];
  out[1] = wide.number + wide.fraction;
  out[2] = last;
})");
  return code;
}

std::vector<int> reversed(std::vector<int> values) {
  std::reverse(values.begin(), values.end());
  return values;
}

}  // namespace

TEST_CASE("grids and blocks have three axes") {
  const Buffer<unsigned> out{context(), 2 * 3 * 4 * 5 * 3 * 2};
  Stream{context()}.launch(basic().place, grid(2, 3, 4).block(5, 3, 2), out);
  const auto places = out.read();
  for (unsigned i = 0; i < places.size(); ++i) {
    const unsigned block = i / 30;
    const unsigned thread = i % 30;
    REQUIRE(places[i] == (block / 6 << 20 | block / 2 % 3 << 16 | block % 2 << 12 |
                          thread / 15 << 8 | thread / 5 % 3 << 4 | thread % 5));
  }
}

TEST_CASE("a thread count picks a shape that covers it") {
  const Stream stream{context()};
  for (const int count : {1, 255, 256, 257, 100001}) {
    INFO(count << " threads");
    const Buffer values{context(), sequence(count)};
    stream.launch(basic().add, threads(count), values, 1, count);
    stream.launch(basic().add, threads(count).block(96), values, 1, count);
    CHECK((values.read() == sequence(count, 2)));
  }
  const Buffer whole_blocks{context(), std::vector(12, 0)};
  stream.launch(basic().add, threads(5).block(4), whole_blocks, 1, 12);
  CHECK(whole_blocks.read() == std::vector{1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0});
}

TEST_CASE("a shape past a limit names the axis, the value and the limit") {
  const Stream stream{context()};
  const Buffer values{context(), sequence(4)};
  const auto launch = [&](const gpukit::Shape& shape) {
    stream.launch(basic().add, shape, values, 1, 4);
  };
  const auto info = test::device().info();
  const auto text = [](std::uint64_t number) { return std::to_string(number); };
  const std::uint64_t most = basic().add.info().max_threads_per_block;

  CHECK_FAILS(launch(grid(1).block(2 * most)), invalid, "add", text(2 * most), text(most),
              info.name);
  CHECK_FAILS(launch(grid(1).block(most, 2)), invalid, text(2 * most), text(most));
  CHECK_FAILS(launch(grid(1)), invalid, "block");
  CHECK_FAILS(launch(threads(UINT64_MAX)), invalid, "grid x");
  if (test::supports(GPUKIT_FEATURE_CUDA_SOURCE)) {
    CHECK_FAILS(launch(grid(1, 65536).block(1)), invalid, "grid y", "65536", "65535");
    CHECK_FAILS(launch(grid(1, 1, 65536).block(1)), invalid, "grid z", "65536", "65535");
    CHECK_FAILS(launch(grid(1U << 31).block(1)), invalid, "grid x", "2147483648", "2147483647");
    CHECK_FAILS(launch(grid(1).block(1, 1, 65)), invalid, "block z", "65", "64");
  }
  CHECK(values.read() == sequence(4));
}

TEST_CASE("dynamic shared memory is a size or a shared array") {
  const Stream stream{context()};
  const Buffer values{context(), sequence(1000)};
  const auto shape = grid(1).block(64);
  stream.launch(basic().reverse, shape, values, gpukit::shared<int>(1000), 1000);
  CHECK(values.read() == reversed(sequence(1000)));
  if (!test::supports(GPUKIT_FEATURE_CUDA_SOURCE)) {
    CHECK_FAILS(stream.launch(basic().add, shape.shared(4000), values, 1, 1),
                GPUKIT_ERROR_UNSUPPORTED, "shared array");
    return;
  }
  stream.launch(basic().reverse, shape.shared(4000), values, nullptr, 1000);
  CHECK(values.read() == sequence(1000));
  CHECK_FAILS(stream.launch(basic().reverse, shape.shared(4), values, gpukit::shared(4), 1),
              invalid, "both");
}

TEST_CASE("large shared memory needs no opting in, and its limit is stated") {
  const Stream stream{context()};
  const auto reverse = test::load_basic_kernels(context()).reverse;
  const std::uint32_t limit = reverse.info().max_dynamic_shared_bytes;
  for (const std::uint32_t bytes : {std::min(100U << 10, limit), limit, 400U}) {
    INFO(bytes << " bytes");
    const int count = static_cast<int>(bytes / 4);
    const Buffer values{context(), sequence(count)};
    stream.launch(reverse, grid(1).block(128), values, gpukit::shared<int>(count), count);
    CHECK((values.read() == reversed(sequence(count))));
  }
  if (test::is_cuda() && test::device().info().compute_major == 9) CHECK(limit == 227U << 10);
  const Buffer<int> one{context(), 1};
  for (const std::uint64_t bytes : {std::uint64_t{limit} + 1, (std::uint64_t{1} << 32) + 4}) {
    CHECK_FAILS(stream.launch(reverse, grid(1).block(1), one, gpukit::shared(bytes), 1), invalid,
                "shared memory", "limit of", test::device().name());
  }
}

TEST_CASE("numbers, enumerators and null pointers arrive as they were sent") {
  if (test::refuses_cuda_source()) return;
  const auto kernel = typed_kernels().kernel("scalars");
  const Buffer<double> out{context(), 9};
  Stream{context()}.launch(kernel, grid(1).block(1), out, true, std::int8_t{-2},
                           std::uint16_t{65535}, -4, -(5LL << 40), 0.5F, 0.1, Colour::red, nullptr);
  CHECK(out.read() == std::vector<double>{1, -2, 65535, -4, -0x5p40, 0.5, 0.1, 3, 1});
}

TEST_CASE("half and bfloat16 arrive by their bits") {
  if (test::refuses_cuda_source()) return;
  const auto kernel = Module::compile(context(), R"(
#include <cuda_bf16.h>
#include <cuda_fp16.h>
__global__ void sum(__half* out, __half a, __nv_bfloat16 b) {
  *out = __float2half(__half2float(a) + __bfloat162float(b));
})")
                          .kernel("sum");
  const Buffer<gpukit::Half> out{context(), 1};
  Stream{context()}.launch(kernel, grid(1).block(1), out, gpukit::Half::from_bits(0x3c00),
                           gpukit::BFloat16::from_bits(0x4000));
  CHECK(out.read()[0].bits() == 0x4200);  // 1 + 2
}

TEST_CASE("structs go by value, over-aligned ones too") {
  if (test::refuses_cuda_source()) return;
  const auto kernel = typed_kernels().kernel("structs");
  const Stream stream{context()};
  const Buffer<double> out{context(), 3};
  stream.launch(kernel, grid(1).block(1), out, Odd{{1, 2, 3}}, Wide{40, 0.25}, 'a');
  CHECK(out.read() == std::vector<double>{3, 40.25, 'a'});

  const Wide wide{7, 0.5};
  alignas(64) char misaligned[sizeof wide + 1];
  std::memcpy(misaligned + 1, &wide, sizeof wide);
  stream.launch(kernel, grid(1).block(1), out, Odd{}, gpukit_arg_bytes(misaligned + 1, sizeof wide),
                'b');
  CHECK(out.read() == std::vector<double>{0, 7.5, 'b'});
}

TEST_CASE("an argument list owns its bytes, and is used again") {
  if (test::refuses_cuda_source()) return;
  const auto kernel = typed_kernels().kernel("structs");
  const Stream stream{context()};
  const Buffer<double> out{context(), 3};
  gpukit::Arguments copy;
  {
    gpukit::Arguments list;
    Wide wide{1, 0.5};
    list.add(out, Odd{{1, 2, 3}}).add(wide).add('a');
    wide.number = -1;
    stream.launch(kernel, grid(1).block(1), list);
    CHECK(out.read() == std::vector<double>{3, 1.5, 'a'});
    copy = list;
    list.set(2, wide);
  }
  stream.launch(kernel, grid(1).block(1), copy.set(1, Odd{{4, 5, 6}}).set(3, 'b'));
  CHECK(out.read() == std::vector<double>{6, 1.5, 'b'});
  CHECK_FAILS(&copy.set(4, 0), invalid, "4");
  copy.clear();
  CHECK_FAILS(stream.launch(kernel, grid(1).block(1), copy), invalid, "0 arguments");
}

TEST_CASE("a buffer argument carries its offset and its type") {
  const Stream stream{context()};
  const Buffer values{context(), sequence(2048)};
  const int offset = test::view_step();
  stream.launch(basic().add, threads(1), values.from(offset), 100, 1);
  stream.launch(basic().add, threads(1), values.as<std::byte>(), 100, 1);
  stream.launch(basic().add, threads(1), values.handle(), 100, 1);
  CHECK(values.view(offset - 1, 3).read() == std::vector{offset - 1, offset + 100, offset + 1});
  CHECK(values.read(2) == std::vector{200, 1});
  CHECK_FAILS(stream.launch(basic().add, threads(1), values.as<float>(), 1, 1), invalid, "float");
  CHECK_FAILS(stream.launch(basic().add, threads(1), values.from(2049), 1, 1), invalid,
              "past the end");
}

TEST_CASE("an unchecked launch takes pointers to values") {
  const Stream stream{context()};
  if (!test::supports(GPUKIT_FEATURE_UNCHECKED_LAUNCH)) {
    CHECK_FAILS(stream.launch_unchecked(basic().add, threads(4), nullptr),
                GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  const Buffer values{context(), sequence(4)};
  int* pointer = values.device_data();
  int four = 4;
  void* arguments[] = {&pointer, &four, &four};
  stream.launch_unchecked(basic().add, threads(4), arguments);
  CHECK(values.read() == sequence(4, 4));
}

TEST_CASE("a cooperative launch can synchronise its grid") {
  const Stream stream{context()};
  const Buffer values{context(), sequence(256)};
  if (!test::supports(GPUKIT_FEATURE_COOPERATIVE_LAUNCH)) {
    CHECK_FAILS(stream.launch(basic().add, threads(1).cooperative(), values, 1, 1),
                GPUKIT_ERROR_UNSUPPORTED, "cooperative");
    return;
  }
  const auto kernel = Module::compile(context(), R"(
#include <cooperative_groups.h>
__global__ void mirror(int* values) {
  auto grid = cooperative_groups::this_grid();
  const int value = values[grid.size() - 1 - grid.thread_rank()];
  grid.sync();
  values[grid.thread_rank()] = value;
})")
                          .kernel("mirror");
  stream.launch(kernel, grid(4).block(64).cooperative(), values);
  CHECK(values.read() == reversed(sequence(256)));
  CHECK_FAILS(stream.launch(kernel, grid(1000000).block(64).cooperative(), values), invalid,
              "cooperative", "1000000");
}

TEST_CASE("blocks are launched in clusters") {
  const Stream stream{context()};
  const Buffer out{context(), std::vector(8, -1)};
  if (!test::supports(GPUKIT_FEATURE_CLUSTER_LAUNCH)) {
    CHECK_FAILS(stream.launch(basic().add, grid(2).block(1).cluster(2), out, 1, 1),
                GPUKIT_ERROR_UNSUPPORTED, "cluster");
    return;
  }
  const auto kernel = Module::compile(context(), R"(
__global__ void ranks(int* out) {
  out[blockIdx.x] = 10 * __clusterSizeInBlocks() + __clusterRelativeBlockRank();
})")
                          .kernel("ranks");
  stream.launch(kernel, grid(8).block(1).cluster(4), out);
  CHECK(out.read() == std::vector{40, 41, 42, 43, 40, 41, 42, 43});
  stream.launch(kernel, threads(3).block(1).cluster(2), out);
  CHECK(out.read(5) == std::vector{20, 21, 20, 21, 40});
  CHECK_FAILS(stream.launch(kernel, grid(6).block(1).cluster(4), out), invalid, "6", "4");

  CUlaunchAttribute cluster{};
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {8, 1, 1};
  stream.launch(kernel, grid(8).block(1).native_attributes(&cluster, 1), out);
  CHECK(out.read() == sequence(8, 80));
}

TEST_CASE("a dependent launch starts before the previous kernel ends") {
  const Stream stream{context()};
  const Buffer state{context(), {0, 0, 0}};
  if (!test::supports(GPUKIT_FEATURE_DEPENDENT_LAUNCH)) {
    CHECK_FAILS(stream.launch(basic().add, threads(1).dependent(), state, 1, 1),
                GPUKIT_ERROR_UNSUPPORTED, "dependent");
    return;
  }
  if (!test::is_cuda()) {
    // They may overlap, and need not.
    const auto step = Module::compile(context(), R"(
__global__ void step(int* state) {
  cudaGridDependencySynchronize();
  state[threadIdx.x] += 1;
  cudaTriggerProgrammaticLaunchCompletion();
})");
    stream.launch(step.kernel("step"), grid(1).block(3), state);
    stream.launch(step.kernel("step"), grid(1).block(2).dependent(), state);
    CHECK(state.read() == std::vector{2, 2, 1});
    return;
  }
  // The first gives the second about a second to show itself.
  const Module code = Module::compile(context(), R"(
__global__ void first(volatile int* state) {
  asm volatile("griddepcontrol.launch_dependents;");
  for (long long start = clock64(); state[0] == 0 && clock64() - start < 2000000000;) {}
  state[1] = 10 + state[0];
}
__global__ void second(volatile int* state) {
  state[0] = 1;
  __threadfence();
  asm volatile("griddepcontrol.wait;" ::: "memory");
  state[2] = state[1];
})");
  const auto first = code.kernel("first");
  const auto second = code.kernel("second");
  const auto one = grid(1).block(1);
  stream.launch(second, one, state);  // loads both before they must overlap
  stream.launch(first, one, state);
  state.fill(0);
  stream.launch(first, one, state);
  stream.launch(second, one.dependent(), state);
  CHECK(state.read() == std::vector{1, 11, 11});
}

TEST_CASE("a captured launch is replayed, and its node changed") {
  const Stream stream{context()};
  if (!test::supports(GPUKIT_FEATURE_GRAPHS)) {
    CHECK_FAILS(stream.begin_capture(), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  const Buffer values{context(), sequence(4)};
  const gpukit::Kernel& add = basic().add;
  gpukit::Node node;
  const auto graph =
      stream.capture([&] { node = stream.launch_node(add, threads(4), values, 1, 4); }, "steps");
  CHECK(values.read() == sequence(4));
  stream.launch(graph);
  node.update(threads(4), values, 10, 4);
  stream.launch(graph);
  CHECK(values.read() == sequence(4, 11));
  CHECK_THAT(graph.dot(), test::Contains("digraph", "add"));

  CHECK_FAILS(stream.capture([&] { stream.launch(add, threads(4), values); }), invalid);
  CHECK_FALSE(stream.is_capturing());
}
