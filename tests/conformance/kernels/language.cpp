// CUDA C++ means the same on every device.
#include <fstream>

#include "device.hpp"

namespace {

using gpukit::Buffer;
using gpukit::grid;

std::string path_of(const std::string& file) {
  return KERNEL_FOLDER "/language/" + file;
}

gpukit::Module compile(const std::string& file, const gpukit::CompileOptions& options = {}) {
  test::require(GPUKIT_FEATURE_CUDA_SOURCE);
  try {
    return gpukit::Module::compile_file(test::context(), path_of(file), options);
  } catch (const gpukit::Error& error) {
    if (std::string{error.what()}.find("needs the CUDA toolkit") == std::string::npos) throw;
  }
  SKIP("the CUDA toolkit's headers are not installed");
}

gpukit::Module declarations() {
  return compile("declarations.cu", {.kernel_names = {"outer::inner::scaled<double, 3>"}});
}

std::string line_of(const std::string& file, int number) {
  std::ifstream text{path_of(file)};
  std::string line;
  while (number-- > 0) std::getline(text, line);
  return line;
}

// Runs every kernel of a file that uses expect.cuh.
void run_checks(const std::string& file, std::size_t least_kernels) {
  if (test::on_hsa_stand_in()) SKIP("the stand-in would only run the CPU device's code again");
  const auto module = compile(file);
  const gpukit::Stream stream{test::context()};
  REQUIRE(module.kernel_names().size() >= least_kernels);
  for (const auto& name : module.kernel_names()) {
    const Buffer<int> report{test::context(), {0, 0}};
    stream.launch(module.kernel(name), grid(3).block(80), report);
    const auto result = report.read();
    const int checks = result[0];
    const int failed_line = result[1];
    INFO(name << " in " << file << ": " << line_of(file, failed_line));
    CHECK(checks > 0);
    CHECK(failed_line == 0);
  }
}

}  // namespace

TEST_CASE("barriers, shuffles, votes and atomics") {
  run_checks("threads.cu", 8);
}

TEST_CASE("vector types, intrinsics, maths and half precision") {
  run_checks("numbers.cu", 6);
}

TEST_CASE("cooperative groups") {
  run_checks("groups.cu", 3);
}

TEST_CASE("CUB, libcu++, cuRAND, asynchronous copies and tensor cores") {
  run_checks("libraries.cu", test::is_hip() ? 4 : 8);
}

TEST_CASE("indices count along x, then y, then z") {
  const auto module = declarations();
  std::vector<unsigned> expected;
  for (unsigned b = 0; b < 2 * 3 * 4; ++b) {
    for (unsigned t = 0; t < 5 * 4 * 3; ++t) {
      expected.push_back(b / 6 << 20 | b / 2 % 3 << 16 | b % 2 << 12 | t / 20 << 8 |
                         t / 5 % 4 << 4 | t % 5);
    }
  }
  const Buffer<unsigned> out{test::context(), expected.size()};
  gpukit::Stream{test::context()}.launch(module.kernel("indices"), grid(2, 3, 4).block(5, 4, 3),
                                         out);
  CHECK(out.read() == expected);
}

TEST_CASE("structs and scalars of every alignment pass by value") {
  struct Mixed {
    std::int8_t small;
    double wide;
    std::int16_t list[3];
  };
  struct alignas(16) Float4 {
    float x, y, z, w;
  };
  const auto kernel = declarations().kernel("by_value");
  const Buffer<double> out{test::context(), 3};
  gpukit::Stream{test::context()}.launch(kernel, grid(1).block(3), std::int8_t{-1},
                                         Mixed{-2, 0.5, {7, 100, 7}}, Float4{9, 9, 9, 1000}, true,
                                         std::uint64_t{10000} << 40, out);
  CHECK(out.read() == std::vector{11098.5, 11099.5, 11100.5});

  const auto parameters = kernel.parameters();
  REQUIRE(parameters.size() == 6);
  CHECK(parameters[0].type == GPUKIT_TYPE_I8);
  CHECK(parameters[1].kind == GPUKIT_PARAMETER_STRUCT);
  CHECK(parameters[1].size == sizeof(Mixed));
  CHECK(parameters[3].type == GPUKIT_TYPE_BOOL);
  CHECK(parameters[4].type == GPUKIT_TYPE_U64);
  CHECK(parameters[5].kind == GPUKIT_PARAMETER_POINTER);
  CHECK(parameters[5].type == GPUKIT_TYPE_F64);
}

TEST_CASE("each module has its own globals, which the host can read and write") {
  const auto first = declarations();
  const auto second = gpukit::Module::load(test::context(), first.image());
  const gpukit::Stream stream{test::context()};
  first.global<int>("table").write(std::vector{10, 20, 30, 40});
  stream.launch(first.kernel("use_globals"), grid(2).block(4));
  stream.launch(second.kernel("use_globals"), grid(1).block(4));
  CHECK(first.global<int>("counter").read() == std::vector{205});
  CHECK(second.global<int>("counter").read() == std::vector{15});
}

TEST_CASE("templates and overloads in namespaces") {
  const auto module = declarations();
  const gpukit::Stream stream{test::context()};
  module.global<float>("outer::inner::factor").fill(1.5F);
  const Buffer<double> scaled{test::context(), 1};
  const Buffer<float> chosen{test::context(), 1};
  stream.launch(module.kernel("outer::inner::scaled<double, 3>"), grid(1).block(1), scaled);
  stream.launch(module.kernel("outer::inner::overloaded(float*)"), grid(1).block(1), chosen);
  CHECK(scaled.read() == std::vector{4.5});
  CHECK(chosen.read() == std::vector{2.0F});
}

TEST_CASE("static and dynamic shared memory, and launch bounds") {
  const auto module = declarations();
  const auto kernel = module.kernel("shared_kinds");
  CHECK(kernel.info().max_threads_per_block == 96);
  CHECK(kernel.info().static_shared_bytes >= 1000);
  CHECK(kernel.info().static_shared_bytes <= 1024);
  CHECK(module.kernel("indices").info().static_shared_bytes == 0);

  const int count = static_cast<int>(kernel.info().max_dynamic_shared_bytes / sizeof(int));
  const Buffer<int> out{test::context(), std::vector{0}};
  gpukit::Stream{test::context()}.launch(kernel, grid(4).block(96).shared(count * sizeof(int)),
                                         count, out);
  CHECK(out.read() == std::vector{4 * (250 + 2 * count)});
}

TEST_CASE("printf reaches standard output") {
  static_cast<void>(declarations());  // skips here, if at all
  const auto child = test::run_child({}, [] {
    const gpukit::Stream stream{test::context()};
    stream.launch(declarations().kernel("print"), grid(1).block(4), 42);
    stream.synchronize();
  });
  CHECK(child.exit_code == 0);
  CHECK_THAT(child.out, test::Contains("thread 2:  1.50 and 10000000000\n"));
}
