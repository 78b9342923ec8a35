// Kernels of the shapes that real programs have, each against a reference on the host. Sizes are
// not multiples of the blocks, so that the edges count.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "device.hpp"

namespace {

using gpukit::Buffer;
using gpukit::grid;
using gpukit::threads;

class Fixture {
 protected:
  gpukit::Module compile(const std::string& file,
                         const gpukit::CompileOptions& options = {}) const {
    test::require(GPUKIT_FEATURE_CUDA_SOURCE);
    return gpukit::Module::compile_file(context, KERNEL_FOLDER "/shapes/" + file, options);
  }

  template <class T>
  std::vector<T> random(int count, double low, double high) {
    std::uniform_real_distribution<double> distribution{low, high};
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(distribution(engine_));
    return values;
  }

  template <class T>
  Buffer<T> upload(const std::vector<T>& values) const {
    return {context, values};
  }

  template <class T>
  Buffer<T> zeros(int count) const {
    return upload(std::vector<T>(count));
  }

  const gpukit::Context& context = test::context();
  gpukit::Stream stream{context};

 private:
  std::mt19937 engine_{20240607};
};

int blocks_for(int count, int each) {
  return (count + each - 1) / each;
}

// Reports only the first element that is off.
template <class T, class U>
void check_close(const std::vector<T>& actual, const std::vector<U>& expected,
                 double tolerance = 0) {
  REQUIRE(actual.size() == expected.size());
  std::size_t i = 0;
  const auto error = [&] { return std::abs(static_cast<double>(actual[i]) - expected[i]); };
  while (i + 1 < actual.size() && error() <= tolerance) ++i;
  INFO("element " << i << " is " << +actual[i] << ", and should be " << +expected[i]);
  CHECK(error() <= tolerance);
}

}  // namespace

TEST_CASE_METHOD(Fixture, "reduction") {
  const int n = 100'003;
  const auto x = random<int>(n, -1e9, 2e9);
  const auto total = zeros<std::uint64_t>(1);
  stream.launch(compile("reduce.cu").kernel("reduce"), grid(7).block(256), upload(x), n, total);
  CHECK(total.read()[0] == std::accumulate(x.begin(), x.end(), std::uint64_t{0}));
}

TEST_CASE_METHOD(Fixture, "scan") {
  const int n = 10'007;
  const int blocks = blocks_for(n, 128);
  auto x = random<int>(n, -1000, 1000);
  const auto module = compile("scan.cu");
  const auto sums = upload(x);
  const auto totals = zeros<int>(blocks);
  const auto scan = module.kernel("scan_blocks");
  stream.launch(scan, grid(blocks).block(128).shared(512), sums, n, totals);
  stream.launch(scan, grid(1).block(128).shared(512), totals, blocks, zeros<int>(1));
  stream.launch(module.kernel("add_totals"), grid(blocks).block(128), sums, n, totals);
  std::partial_sum(x.begin(), x.end(), x.begin());
  check_close(sums.read(), x);
}

TEST_CASE_METHOD(Fixture, "histogram") {
  const int n = 50'021;
  const auto x = random<std::uint8_t>(n, 0, 256);
  const auto counts = zeros<unsigned>(256);
  stream.launch(compile("histogram.cu").kernel("histogram"), grid(20).block(96), upload(x), n,
                counts);
  std::vector<unsigned> expected(256);
  for (const auto value : x) ++expected[value];
  check_close(counts.read(), expected);
}

TEST_CASE_METHOD(Fixture, "transpose") {
  const int rows = 75;
  const int columns = 131;
  const auto in = random<float>(rows * columns, -1, 1);
  const auto out = zeros<float>(rows * columns);
  stream.launch(compile("transpose.cu").kernel("transpose"),
                grid(blocks_for(columns, 32), blocks_for(rows, 32)).block(32, 8), upload(in), out,
                rows, columns);
  std::vector<float> expected(in.size());
  for (int i = 0; i < rows * columns; ++i) expected[i % columns * rows + i / columns] = in[i];
  check_close(out.read(), expected);
}

TEST_CASE_METHOD(Fixture, "3D stencil") {
  const int nx = 21;
  const int ny = 13;
  const int nz = 10;
  const auto in = random<float>(nx * ny * nz, -1, 1);
  const auto out = zeros<float>(nx * ny * nz);
  stream.launch(compile("stencil.cu").kernel("laplacian"), grid(3, 4, 3).block(8, 4, 4), upload(in),
                out, nx, ny, nz);
  std::vector<double> expected(in.size());
  for (int i = 0; i < nx * ny * nz; ++i) {
    expected[i] = -6.0 * in[i];
    for (const auto& [stride, extent] : {std::pair{1, nx}, {nx, ny}, {nx * ny, nz}}) {
      if (i / stride % extent > 0) expected[i] += in[i - stride];
      if (i / stride % extent < extent - 1) expected[i] += in[i + stride];
    }
  }
  check_close(out.read(), expected, 1e-5);
}

TEST_CASE_METHOD(Fixture, "softmax") {
  const int rows = 19;
  const int columns = 157;
  const auto x = random<float>(rows * columns, 90, 100);  // exp() of these overflows a float
  const auto y = upload(x);
  stream.launch(compile("softmax.cu").kernel("softmax"), grid(blocks_for(rows, 4)).block(32, 4), y,
                rows, columns);
  std::vector<double> expected(x.size());
  std::vector<double> sums(rows);
  for (int i = 0; i < rows * columns; ++i)
    sums[i / columns] += expected[i] = std::exp(double{x[i]});
  for (int i = 0; i < rows * columns; ++i) expected[i] /= sums[i / columns];
  check_close(y.read(), expected, 1e-6);
}

TEST_CASE_METHOD(Fixture, "tiled matrix product") {
  const int m = 37;
  const int n = 50;
  const int k = 71;
  const auto a = random<float>(m * k, -1, 1);
  const auto b = random<float>(k * n, -1, 1);
  const auto c = zeros<float>(m * n);
  const std::string name = "matmul<float, 16>";
  stream.launch(compile("matmul.cu", {.kernel_names = {name}}).kernel(name),
                grid(blocks_for(n, 16), blocks_for(m, 16)).block(16, 16), upload(a), upload(b), c,
                m, n, k);
  std::vector<double> expected(m * n);
  for (int i = 0; i < m * n; ++i) {
    for (int j = 0; j < k; ++j) expected[i] += double{a[i / n * k + j]} * b[j * n + i % n];
  }
  check_close(c.read(), expected, 1e-4);
}

TEST_CASE_METHOD(Fixture, "bitonic sort") {
  auto x = random<int>(3 * 1024, -500, 500);
  const auto keys = upload(x);
  stream.launch(compile("bitonic.cu").kernel("bitonic_sort"), grid(3).block(1024).shared(4096),
                keys);
  for (auto part = x.begin(); part != x.end(); part += 1024) std::sort(part, part + 1024);
  check_close(keys.read(), x);
}

TEST_CASE_METHOD(Fixture, "convolution with weights in constant memory") {
  const int n = 1001;
  const auto x = random<float>(n, -1, 1);
  const auto weights = random<float>(9, -1, 1);
  const auto y = zeros<float>(n);
  const auto module = compile("convolve.cu");
  module.global<float>("weights").write(weights);
  stream.launch(module.kernel("convolve"), threads(n).block(128), upload(x), y, n);
  std::vector<double> expected(n);
  for (int i = 0; i < n; ++i) {
    for (int j = std::max(i - 4, 0); j <= std::min(i + 4, n - 1); ++j) {
      expected[i] += double{weights[j - i + 4]} * x[j];
    }
  }
  check_close(y.read(), expected, 1e-5);
}

TEST_CASE_METHOD(Fixture, "stream compaction") {
  const int n = 20'011;
  auto x = random<int>(n, -2e6, 1e6);
  const auto kept = zeros<int>(n);
  const auto count = zeros<int>(1);
  stream.launch(compile("compact.cu").kernel("keep_positive"), threads(n).block(192), upload(x), n,
                kept, count);
  auto actual = kept.read(count.read()[0]);
  std::erase_if(x, [](int value) { return value <= 0; });
  std::sort(actual.begin(), actual.end());
  std::sort(x.begin(), x.end());
  check_close(actual, x);
}

TEST_CASE_METHOD(Fixture, "sparse matrix times vector") {
  const int rows = 203;
  auto starts = random<int>(rows + 1, 0, 30);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  const auto columns = random<int>(starts.back(), 0, rows);
  const auto values = random<float>(starts.back(), -1, 1);
  const auto x = random<float>(rows, -1, 1);
  const auto y = zeros<float>(rows);
  stream.launch(compile("spmv.cu").kernel("spmv"), threads(rows * 8).block(128), upload(starts),
                upload(columns), upload(values), upload(x), y, rows);
  std::vector<double> expected(rows);
  for (int r = 0; r < rows; ++r) {
    for (int i = starts[r]; i < starts[r + 1]; ++i)
      expected[r] += double{values[i]} * x[columns[i]];
  }
  check_close(y.read(), expected, 1e-5);
}

TEST_CASE_METHOD(Fixture, "n-body forces") {
  const int n = 301;
  const float softening = 0.01F;
  const auto bodies = random<float>(4 * n, 0, 1);
  const auto on_device = upload(bodies);
  const auto accelerations = zeros<float>(3 * n);
  stream.launch(compile("nbody.cu").kernel("accelerate"), threads(n).block(64).shared(64 * 16),
                gpukit_arg_buffer(on_device.handle()), gpukit_arg_buffer(accelerations.handle()), n,
                softening);
  std::vector<double> expected(3 * n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      const auto d = [&](int axis) { return double{bodies[4 * j + axis]} - bodies[4 * i + axis]; };
      const double cube = std::pow(d(0) * d(0) + d(1) * d(1) + d(2) * d(2) + softening, 1.5);
      for (int axis = 0; axis < 3; ++axis)
        expected[3 * i + axis] += bodies[4 * j + 3] * d(axis) / cube;
    }
  }
  check_close(accelerations.read(), expected, 2e-3);
}

TEST_CASE_METHOD(Fixture, "layer normalisation") {
  const int rows = 11;
  const int columns = 333;
  const auto x = random<float>(rows * columns, 2, 7);
  const auto y = upload(x);
  stream.launch(compile("layer_norm.cu").kernel("layer_norm"), grid(rows).block(128), y, columns,
                1e-5F);
  std::vector<double> expected;
  for (auto row = x.begin(); row != x.end(); row += columns) {
    const double mean = std::accumulate(row, row + columns, 0.0) / columns;
    double variance = 0;
    for (int c = 0; c < columns; ++c) variance += std::pow(row[c] - mean, 2) / columns;
    for (int c = 0; c < columns; ++c)
      expected.push_back((row[c] - mean) / std::sqrt(variance + 1e-5));
  }
  check_close(y.read(), expected, 1e-4);
}

TEST_CASE_METHOD(Fixture, "argmax, finished by the last block") {
  const int n = 30'011;
  const auto kernel = compile("argmax.cu").kernel("argmax");
  for (int round = 0; round < 2; ++round) {  // its counter must come back to zero
    const auto x = random<unsigned>(n, 0, 5000);
    const auto index = zeros<int>(1);
    stream.launch(kernel, grid(13).block(64), upload(x), n, zeros<std::uint64_t>(13), index);
    CHECK(index.read()[0] == std::max_element(x.begin(), x.end()) - x.begin());
  }
}
