// Structs that are given by their fields.
#include "../safety/fixtures.hpp"

using namespace gpukit;
using test::invalid;
using test::one;

namespace {

constexpr auto struct_source = R"(
#include <cuda/std/array>
#include <cuda_fp16.h>
#define Fields 3
#define T float
struct Rows { const T* data; int count; T scale; };
namespace model {
enum class Mode : short { off, on };
template <class E> struct Span { E* data; long long size; };
struct Layer {
  char tag;
  alignas(4) char apart;
  Span<const float> weights;
  float bias[3];
  float4 wide;
  Mode mode;
  __half half;
  int* outputs[2];
};
__global__ void layer(Layer l) {
  *l.outputs[0] = l.tag + 10 * l.apart + 100 * int(l.mode) + 1000 * int(l.weights.size);
  *l.outputs[1] = int(l.weights.data[1] + l.bias[2] + l.wide.w + __half2float(l.half));
}
}
namespace { struct Unnamed { const float* __restrict__ x; cuda::std::array<int*, 2> y; }; }
struct Bits { int low : 4; int high : 28; float x; };
struct Base { int* out; };
struct Derived : Base { char a; double b; };
class Private { int* out; int value; public: __device__ void run() const { *out = value; } };
struct Tagged { union { int i; float f; } u; enum { x, y } mode; };
struct Mixed { int a; Private inner; };
extern "C" __global__ void sum(Rows rows, float* out) {
  *out = 0;
  for (int i = 0; i < rows.count; ++i) *out += rows.scale * rows.data[i];
}
__global__ void bits(Bits b, float* out) { *out = b.x; }
__global__ void derived(Derived d) { *d.out = d.a + int(d.b); }
__global__ void hidden(Private p) { p.run(); }
__global__ void mixed(Mixed m) { m.inner.run(); }
__global__ void tagged(Tagged) {}
__global__ void unnamed(Unnamed) {}
__global__ void vector(float3 v, float* out) { *out = v.z; }
)";

const Module& structs() {
  static const Module module = Module::compile(test::context(), struct_source);
  return module;
}

}  // namespace

TEST_CASE("a struct is laid out from its fields") {
  const Stream stream{test::context()};
  const Buffer<float> data{test::context(), {1.0F, 2.0F, 4.0F}};
  const Buffer<float> out{test::context(), 1};
  const Buffer<int> results{test::context(), 2};

  stream.launch(structs().kernel("sum"), one, fields(data, 3, 0.5F), out);
  CHECK(out.read().front() == 3.5F);
  stream.launch(structs().kernel("sum"), one, fields(data.from(1), 2, -1.0F), out);
  CHECK(out.read().front() == -6.0F);

  // A negative number whose sign fills the value takes the long way through a launch.
  const gpukit_arg tag = GENERATE(gpukit_arg_i8(-1), gpukit_arg_scalar(GPUKIT_TYPE_I8, -1));
  stream.launch(structs().kernel("model::layer"), one,
                fields(tag, '\2', fields(data, 3LL), std::array{0.0F, 0.0F, 10.0F},
                       fields(0.0F, 0.0F, 0.0F, 100.0F), short{1}, Half{1000.0F},
                       fields(results, results.from(1))));
  CHECK(results.read() == std::vector{3119, 1112});
}

TEST_CASE("a wrong field is refused, and named") {
  const Stream stream{test::context()};
  const Kernel sum = structs().kernel("sum");
  const Buffer<float> x{test::context(), {1.0F}};
  const Buffer<double> doubles{test::context(), 1};

  CHECK_FAILS(stream.launch(sum, one, fields(x, 1, 2), x), invalid,
              "sum: field 3 of argument 1 (Rows) is an int, but the kernel takes a float");
  CHECK_FAILS(stream.launch(sum, one, fields(x, 0.5F, 1), x), invalid, "field 2", "takes an int");
  CHECK_FAILS(stream.launch(sum, one, fields(doubles, 1, 2.0F), x), invalid, "field 1",
              "buffer of double");
  CHECK_FAILS(stream.launch(sum, one, fields(x.from(2), 1, 2.0F), x), invalid, "field 1",
              "past the end");
  CHECK_FAILS(stream.launch(sum, one, fields(x, 1), x), invalid, "struct of 2 fields", "Rows",
              "with 3 fields");
  CHECK_FAILS(stream.launch(sum, one, fields(x, 1, 2.0F), fields(x)), invalid, "2 of 2 is a struct",
              "float*");
  CHECK_FAILS(stream.launch(sum, one, fields(shared(4), 1, 2.0F), x), invalid, "shared array");
  CHECK_FAILS(stream.launch(sum, one, gpukit_arg_fields(nullptr, 3), x), invalid, "null pointer");
  CHECK_FAILS(stream.launch(sum, one, fields(Buffer<float>{}, 1, 2.0F), x),
              GPUKIT_ERROR_INVALID_HANDLE, "field 1 of argument 1");
  CHECK_FAILS(stream.launch(structs().kernel("vector"), one, fields(1.0F, 2.0F, 3), x), invalid,
              "field 3", "float3");
  CHECK_FAILS(
      stream.launch(structs().kernel("model::layer"), one,
                    fields('a', 'b', fields(x, 1), 0, 0, 0, 0, 0)),
      invalid,
      "field 2 of field 3 (model::Span<float const>) of argument 1 (model::Layer) is an int");
  CHECK(x.read().front() == 1.0F);
}

TEST_CASE("a parameter's information gives its fields, in a saved image too") {
  const auto [target, format] =
      GENERATE(table<const char*, gpukit_format>({{"cpu", GPUKIT_FORMAT_CPU},
                                                  {"sm_90", GPUKIT_FORMAT_PTX},
                                                  {"sm_90", GPUKIT_FORMAT_CUBIN},
                                                  {"sm_90", GPUKIT_FORMAT_FATBIN}}));
  CAPTURE(format);
  const std::string bytes = Image::compile(target, format, struct_source).bytes();
  const auto of = [&, is_cpu = format == GPUKIT_FORMAT_CPU](const std::string& name) {
    if (is_cpu) return Module::load(Context{Device::find("cpu")}, bytes).kernel(name).parameters();
    const auto all = Image{bytes}.kernels();
    return std::ranges::find(all, name, &ImageKernel::name)->parameters;
  };
  const auto parameters = of("sum");
  REQUIRE(parameters[0].fields.size() == 3);
  CHECK(parameters[0].fields[0].to_const);
  CHECK(parameters[0].fields[2].type == GPUKIT_TYPE_F32);
  CHECK(parameters[0].fields[2].offset == 12);
  CHECK_FALSE(parameters[1].to_const);

  const Parameter layer = of("model::layer").front();
  REQUIRE(layer.fields.size() == 8);
  CHECK(layer.fields[1].offset == 4);
  CHECK(layer.fields[3].is_array);
  CHECK(layer.fields[3].fields.at(2).offset == 8);
  CHECK(layer.fields[4].element == GPUKIT_TYPE_F32);
  CHECK(layer.fields[5].kind == GPUKIT_PARAMETER_INTEGER);
  CHECK(layer.fields[7].fields.at(1).pointer_depth == 1);

  for (const char* name : {"bits", "derived", "hidden"}) CHECK(of(name)[0].fields.empty());
  CHECK(of("mixed")[0].fields.size() == 2);
  CHECK(of("unnamed")[0].fields.at(1).fields.at(1).offset == 8);
  const std::array<std::uint32_t, 2> path{0, 3};
  gpukit_parameter_info info{};
  info.struct_size = sizeof info;
  CHECK_FAILS(gpukit_kernel_get_field_info(structs().kernel("sum").handle(), path.data(), 2, &info),
              GPUKIT_ERROR_NOT_FOUND, "field");
}

TEST_CASE("a struct whose fields are not known is checked by its size") {
  const Stream stream{test::context()};
  const Buffer<int> out{test::context(), 1};
  const Kernel derived = structs().kernel("derived");

  stream.launch(derived, one, fields(fields(out), '\3', 4.0));
  CHECK(out.read().front() == 7);
  stream.launch(structs().kernel("mixed"), one, fields(0, fields(out, 9)));
  CHECK(out.read().front() == 9);

  CHECK_FAILS(stream.launch(derived, one, fields(out, '\3', 4.0F)), invalid, "take 16 bytes",
              "Derived of 24 bytes");
  CHECK_FAILS(stream.launch(derived, one, fields(out, '\3', std::array{1, 2})), invalid, "field 3",
              "padding after offset 9");
  CHECK_FAILS(stream.launch(derived, one, fields(out, 1, fields(1.0F, 2.0F))), invalid, "field 3",
              "padding after offset 12");
  gpukit_arg itself{};
  itself = gpukit_arg_fields(&itself, 1);
  CHECK_FAILS(stream.launch(derived, one, itself), invalid, "nested deeper");
}

TEST_CASE("fields are copied into a list of arguments, and into one another") {
  const Stream stream{test::context()};
  const Buffer<int> out{test::context(), 1};
  const auto make = [&] {
    const auto inner = fields(out, 5);
    Arguments list;
    list.add(fields(0, inner));
    return Arguments{std::as_const(list)};
  };
  stream.launch(structs().kernel("mixed"), one, make());
  CHECK(out.read().front() == 5);
}

TEST_CASE("a struct of a hundred buffers works, with every field checked") {
  constexpr int count = 100;
  std::string source = "struct Many { int* sum;";
  std::string body = "}; __global__ void many(Many m) { *m.sum = 0";
  const Buffer<int> sum{test::context(), 1};
  std::vector<Buffer<int>> buffers;
  std::vector<gpukit_arg> all{sum.from(0)};
  for (int i = 0; i < count; ++i) {
    source += "const int* x" + std::to_string(i) + ';';
    body += " + *m.x" + std::to_string(i);
    all.push_back(buffers.emplace_back(test::context(), std::vector{i}).from(0));
  }
  const Kernel many = Module::compile(test::context(), source + body + "; }").kernel("many");
  const Stream stream{test::context()};
  stream.launch(many, one, gpukit_arg_fields(all.data(), all.size()));
  CHECK(sum.read().front() == count * (count - 1) / 2);
  all.back() = gpukit_arg_f64(1);
  CHECK_FAILS(stream.launch(many, one, gpukit_arg_fields(all.data(), all.size())), invalid,
              "field 101");
}

// Enough of them change for a GPU to patch them itself, which needs the driver's own layout.
TEST_CASE("a batch patches arguments of every size and alignment") {
  struct alignas(16) Quad {
    int v[4];
  };
  struct alignas(64) Wide {
    int v[64];
  };
  const Kernel sum = Module::compile(test::context(), R"(
struct alignas(16) Quad { int v[4]; };
struct alignas(64) Wide { int v[64]; };
__global__ void sum(signed char a, Quad b, short c, double d, int e, Wide f, int* out, bool g) {
  *out = a + 2 * b.v[0] + 3 * b.v[3] + 5 * c + 7 * int(d) + 11 * e + 13 * f.v[0] + 17 * f.v[63] + g;
})")
                         .kernel("sum");
  const int launches = GENERATE(3, 16, 100);
  const Stream stream{test::context()};
  const Buffer<int> out{test::context(), launches};
  for (int round = 0; round < 8; ++round) {
    std::vector<int> expected(launches);
    stream.batch([&] {
      for (int i = 0; i < launches; ++i) {
        const int x = round < 6 || i % 2 == 0 ? i + round : i;
        Wide wide{{x + 6}};
        wide.v[63] = x + 7;
        stream.launch(sum, grid(1).block(1), static_cast<std::int8_t>(x),
                      Quad{{x + 1, 0, 0, x + 2}}, static_cast<std::int16_t>(x + 3), x + 4.0, x + 5,
                      wide, out.from(i), x % 2 != 0);
        expected[i] = 59 * x + 303 + x % 2;
      }
    });
    CAPTURE(launches, round);
    CHECK(out.read() == expected);
  }
}
