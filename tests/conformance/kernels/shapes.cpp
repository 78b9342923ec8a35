// Kernels of the shapes that real programs have, each against a reference on the host. Sizes are
// not multiples of the blocks, so that the edges count.
#include "fixture.hpp"

using namespace test::kernels;

TEST_CASE_METHOD(Fixture, "reduction") {
  const int n = 100'003;
  const auto x = random<int>(n, -1e9, 2e9);
  const auto total = zeros<std::uint64_t>(1);
  stream.launch(compile("reduce.cu").kernel("reduce"), grid(7).block(256), upload(x), n, total);
  CHECK(total.read()[0] == std::accumulate(x.begin(), x.end(), std::uint64_t{0}));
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
