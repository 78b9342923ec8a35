// Wrong arguments are refused before the launch, and right ones never are.
#include <array>
#include <chrono>
#include <span>

#include "fixtures.hpp"

using namespace gpukit;
using test::one;

namespace {

constexpr auto invalid = GPUKIT_ERROR_INVALID_ARGUMENT;

constexpr auto typed_source = R"(
struct Pair { int a; float b; };
enum class Mode : int { off, on };
extern "C" __global__ void plain(float a, float* x, int n) { if (n > 0) x[0] = a; }
__global__ void mangled(float a, float* x, int n) { if (n > 0) x[0] = a; }
__global__ void vectors(float4* x) { x[0].w = 4; }
__global__ void pairs(float* x, float2 by_value) { x[0] = by_value.y; }
__global__ void opaque(void* x, const int* maybe) { *(int*)x = maybe ? *maybe : -1; }
__global__ void unsigneds(unsigned* x, unsigned value, size_t index) { x[index] = value; }
__global__ void structs(int* x, Pair pair, Mode mode, bool flag) {
  x[0] = pair.a + int(pair.b) + int(mode) + flag;
})";

const Module& typed() {
  static const Module module = Module::compile(test::context(), typed_source);
  return module;
}

}  // namespace

TEST_CASE("a launch with the wrong number of arguments is refused") {
  const Stream stream{test::context()};
  const Kernel& saxpy = test::kernels().saxpy;
  const Buffer<float> x{test::context(), 1};
  CHECK_FAILS(stream.launch(saxpy, one, 2.0F, x, x), invalid, "saxpy", "3 arguments", "takes 4");
  CHECK_FAILS(stream.launch(saxpy, one, 2.0F, x, x, 1, 1), invalid, "5 arguments", "takes 4");
  CHECK_FAILS(stream.launch(saxpy, threads(0)), invalid, "0 arguments");
  CHECK_FAILS(gpukit_launch(stream.handle(), saxpy.handle(), &one.config(), nullptr, UINT64_MAX),
              invalid, "takes 4");
}

TEST_CASE("a launch with an argument of the wrong type is refused, and nothing runs") {
  const Stream stream{test::context()};
  const Kernel kernel = typed().kernel(GENERATE("plain", "mangled"));
  const Buffer<float> x{test::context(), {7.0F, 7.0F}};
  const Buffer<double> doubles{test::context(), 1};
  const Buffer<int> ints{test::context(), 1};

  CHECK_FAILS(stream.launch(kernel, one, 2.0, x, 1), invalid,
              "argument 1 of 3 is a double, but the kernel takes a float");
  CHECK_FAILS(stream.launch(kernel, one, 2, x, 1), invalid, "argument 1 of 3 is an int");
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, x, 1.0F), invalid, "3 of 3 is a float", "an int");
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, x, std::size_t{1}), invalid, "3 of 3", "uint64_t");
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, doubles, 1), invalid, "buffer of double", "float*");
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, ints, 1), invalid, "buffer of int", "float*");
  CHECK_FAILS(stream.launch(kernel, one, x, x, 1), invalid, "1 of 3 is a buffer");
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, x.untracked_address(), 1), invalid, "2 of 3");
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, 2.0, 1), invalid, "2 of 3 is a double");
  CHECK_FAILS(stream.launch(kernel, one, std::array<char, 3>{}, x, 1), invalid,
              "is a struct of 3 bytes");
  CHECK_FAILS(stream.launch(kernel, one, gpukit_arg_bytes("abc", 3), x, 1), invalid, "is 3 bytes");
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, x.from(3), 1), invalid, "offset 12", "8 bytes");
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, gpukit_arg_typed_buffer(x.handle(), 0, 1), 1),
              invalid, "not aligned to 4 bytes");
  CHECK(x.read() == std::vector{7.0F, 7.0F});
  static_assert(!is_argument<float*>, "a plain pointer does not even compile");
}

TEST_CASE("a struct is no number or pointer, and a vector type is neither") {
  const Stream stream{test::context()};
  const Kernel kernel = typed().kernel(GENERATE("plain", "mangled"));
  const Buffer<float> x{test::context(), 8};
  std::array<float, 2> host{1, 2};
  CHECK_FAILS(stream.launch(kernel, one, 2.0F, std::span{host}, 1), invalid,
              "2 of 3 is a struct of 8 bytes", "float*");
  CHECK_FAILS(stream.launch(kernel, one, std::chrono::duration<int>{2}, x, 1), invalid,
              "1 of 3 is a struct", "a float");

  const Kernel pairs = typed().kernel("pairs");
  CHECK_FAILS(stream.launch(pairs, one, x, x), invalid, "2 of 2 is a buffer", "float2");
  CHECK_FAILS(stream.launch(pairs, one, x, 3.0), invalid, "2 of 2 is a double", "float2");
  CHECK_FAILS(stream.launch(typed().kernel("vectors"), one, x.from(2)), invalid,
              "not aligned to 16 bytes", "float4*");
  stream.launch(pairs, one, x, host);
  stream.launch(typed().kernel("vectors"), one, x.from(4));
  CHECK(x.read().front() == 2.0F);
  CHECK(x.read().back() == 4.0F);
}

TEST_CASE("a malformed gpukit_arg is refused") {
  const Stream stream{test::context()};
  const Kernel kernel = typed().kernel("plain");
  const Buffer<float> x{test::context(), 1};
  gpukit_arg reserved = gpukit_arg_f32(1);
  reserved.reserved = 1;
  CHECK_FAILS(stream.launch(kernel, one, gpukit_arg{}, x, 1), invalid, "1 of 3 is not set");
  CHECK_FAILS(stream.launch(kernel, one, reserved, x, 1), invalid, "reserved");
  CHECK_FAILS(stream.launch(kernel, one, gpukit_arg_scalar(0, 0), x, 1), invalid, "no type");
  for (const gpukit_type type : {31U, 32U + GPUKIT_TYPE_F32, 99U}) {
    const gpukit_arg pointer = gpukit_arg_make(GPUKIT_ARG_BUFFER, type, x.handle(), 0);
    CHECK_FAILS(stream.launch(kernel, one, gpukit_arg_scalar(type, 0), x, 1), invalid, "not know");
    CHECK_FAILS(stream.launch(kernel, one, 1.0F, pointer, 1), invalid, "not know");
  }
  CHECK_FAILS(stream.launch(kernel, one, gpukit_arg_bytes(nullptr, 4), x, 1), invalid, "null");
  const auto launch = [&](gpukit_arg pointer, gpukit_arg number) {
    stream.launch(kernel, one, 1.0F, pointer, number);
  };
  const gpukit_arg buffer = x.from(0);
  const gpukit_arg zero = gpukit_arg_i32(0);
  const int n = 0;
  CHECK_FAILS(launch(buffer, gpukit_arg_make(GPUKIT_ARG_SCALAR, GPUKIT_TYPE_I32, &n, 0)), invalid,
              "3 of 3 has its pointer field set");
  CHECK_FAILS(launch(gpukit_arg_make(GPUKIT_ARG_ADDRESS, 0, &n, 0), zero), invalid,
              "2 of 3 has its pointer field set");
  CHECK_FAILS(launch(gpukit_arg_make(GPUKIT_ARG_SHARED, 0, &n, 4), zero), invalid, "pointer field");
  CHECK_FAILS(launch(gpukit_arg_make(GPUKIT_ARG_SHARED, GPUKIT_TYPE_F32, nullptr, 4), zero),
              invalid, "type field");
  CHECK_FAILS(launch(buffer, gpukit_arg_make(GPUKIT_ARG_BYTES, GPUKIT_TYPE_I32, &n, 4)), invalid,
              "type field");
  CHECK_FAILS(launch(buffer, gpukit_arg_scalar(GPUKIT_TYPE_I32, (1ULL << 32) + 5)), invalid,
              "is an int, but its value 0x100000005 does not fit");
  CHECK_FAILS(launch(buffer, gpukit_arg_scalar(GPUKIT_TYPE_I32, std::int64_t{INT32_MIN} - 1)),
              invalid, "does not fit");
  CHECK_FAILS(launch(buffer, gpukit_arg_scalar(GPUKIT_TYPE_U32, -1)), invalid, "does not fit");
  CHECK_FAILS(launch(buffer, gpukit_arg_scalar(GPUKIT_TYPE_BOOL, 2)), invalid, "does not fit");
  CHECK_FAILS(gpukit_launch(stream.handle(), kernel.handle(), &one.config(), nullptr, 3), invalid,
              "args is null");
  CHECK_FAILS(stream.launch(kernel, one, 1.0F, Buffer<float>{}, 1), GPUKIT_ERROR_INVALID_HANDLE,
              "plain: argument 2 of 3", "null");
}

TEST_CASE("correct launches are not refused") {
  const Context& context = test::context();
  const Stream stream{context};
  const Buffer<float> floats{context, {0.0F, 0.0F, 0.0F, 0.0F}};
  const Buffer<int> ints{context, {0, 0}};

  SECTION("a vector pointer over its elements") {
    stream.launch(typed().kernel("vectors"), one, floats);
    CHECK(floats.read().back() == 4.0F);
  }
  SECTION("a void pointer, and a null pointer in each spelling") {
    const Kernel opaque = typed().kernel("opaque");
    stream.launch(opaque, one, ints, nullptr);
    stream.launch(opaque, one, ints.from(1), 0L);
    CHECK(ints.read() == std::vector{-1, -1});
  }
  SECTION("signed for unsigned") {
    stream.launch(typed().kernel("unsigneds"), one, ints, -5, std::int64_t{1});
    CHECK(ints.read() == std::vector{0, -5});
  }
  SECTION("a negative number whose sign fills the value") {
    stream.launch(typed().kernel("unsigneds"), one, ints,
                  gpukit_arg_scalar(GPUKIT_TYPE_I32, INT32_MIN), std::int64_t{1});
    CHECK(ints.read() == std::vector{0, INT32_MIN});
  }
  SECTION("raw bytes of the right size, and an untyped buffer") {
    const float a = 3;
    const std::uint64_t address = floats.address() + sizeof a;
    const Kernel plain = typed().kernel("plain");
    stream.launch(plain, one, gpukit_arg_bytes(&a, 4), floats.as<std::byte>(), 1);
    stream.launch(plain, one, a, gpukit_arg_bytes(&address, 8), 1);
    CHECK(floats.read(2) == std::vector{3.0F, 3.0F});
  }
  SECTION("structs, enums and bools") {
    struct Pair {
      int a;
      float b;
    };
    stream.launch(typed().kernel("structs"), one, ints, Pair{10, 20}, 1, true);
    CHECK(ints.read().front() == 32);
  }
}

TEST_CASE("images are checked as far as they tell") {
  const Context& context = test::context();
  const gpukit_format format = GENERATE(GPUKIT_FORMAT_PTX, GPUKIT_FORMAT_CUBIN);
  const std::string target = test::is_cuda() ? context.device().info().target : "sm_90";
  const std::string bytes = Image::compile(target, format, typed_source).bytes();
  if (!test::is_cuda()) {
    CHECK_FAILS(Module::load(context, bytes), GPUKIT_ERROR_UNSUPPORTED);
    return;
  }
  const Module module = Module::load(context, bytes);
  const Kernel plain = module.kernel("plain");
  const Stream stream{context};
  const Buffer<float> x{context, 1};
  CHECK_FAILS(stream.launch(plain, one, 2.0F, x), invalid, "takes 3");
  CHECK_FAILS(stream.launch(plain, one, 2.0, x, 1), invalid, "1 of 3 is a double");
  CHECK_FAILS(stream.launch(module.kernel("mangled"), one, 2, x, 1), invalid, "takes a float");
  if (format == GPUKIT_FORMAT_PTX)
    CHECK_FAILS(stream.launch(plain, one, 2, x, 1), invalid, "float");
  stream.launch(plain, one, 2.0F, x, 1);
  CHECK(x.read().front() == 2.0F);
}

TEST_CASE("a launch takes as many buffers as it can pin, and more") {
  const int count = GENERATE(7, 8, 27, 28, 70);
  std::string source = "__global__ void many(int* sum";
  std::string body = ") { *sum = 0";
  for (int i = 0; i < count; ++i) {
    source += ", const int* x" + std::to_string(i);
    body += " + *x" + std::to_string(i);
  }
  const Kernel many = Module::compile(test::context(), source + body + "; }").kernel("many");
  const Buffer<int> sum{test::context(), 1};
  std::vector<Buffer<int>> buffers;
  Arguments arguments;
  arguments.add(sum);
  for (int i = 0; i < count; ++i)
    arguments.add(buffers.emplace_back(test::context(), std::vector{i}));

  const Stream stream{test::context()};
  stream.launch(many, one, arguments);
  CHECK(sum.read().front() == count * (count - 1) / 2);
  buffers.pop_back();
  const std::string last = std::to_string(count + 1);
  CHECK_FAILS(stream.launch(many, one, arguments), GPUKIT_ERROR_INVALID_HANDLE,
              "argument " + last + " of " + last, "stale");
}

TEST_CASE("an unchecked launch takes the driver's array of pointers") {
  const Stream stream{test::context()};
  const Buffer<int> x{test::context(), 8};
  std::uint64_t address = x.address();
  int value = 9;
  int n = 8;
  std::array<void*, 3> values{&address, &value, &n};
  stream.launch_unchecked(test::kernels().set, threads(n), values.data());
  CHECK(x.read() == test::all(8, 9));
  CHECK_FAILS(stream.launch_unchecked(test::kernels().set, grid(1).block(2048), values.data()),
              invalid, "set: block of 2048 threads exceeds this kernel's limit of 1024");
  CHECK_FAILS(stream.launch_unchecked(test::kernels().set, one, nullptr), invalid, "takes 3");
}
