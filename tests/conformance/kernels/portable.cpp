// As shapes.cpp, for the kernels that <gpukit/portable.h> can express: these run on every backend.
#include "fixture.hpp"

using namespace test::kernels;

TEST_CASE_METHOD(Fixture, "scan") {
  const int n = 10'007;
  const int blocks = blocks_for(n, 128);
  auto x = random<int>(n, -1000, 1000);
  const auto module = compile("scan.cl");
  const auto sums = upload(x);
  const auto totals = zeros<int>(blocks);
  const auto scan = module.kernel("scan_blocks");
  stream.launch(scan, grid(blocks).block(128), sums, n, totals, gpukit::shared<int>(128));
  stream.launch(scan, grid(1).block(128), totals, blocks, zeros<int>(1), gpukit::shared<int>(128));
  stream.launch(module.kernel("add_totals"), grid(blocks).block(128), sums, n, totals);
  std::partial_sum(x.begin(), x.end(), x.begin());
  check_close(sums.read(), x);
}

TEST_CASE_METHOD(Fixture, "transpose") {
  const int rows = 75;
  const int columns = 131;
  const auto in = random<float>(rows * columns, -1, 1);
  const auto out = zeros<float>(rows * columns);
  stream.launch(compile("transpose.cl").kernel("transpose"),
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
  stream.launch(compile("stencil.cl").kernel("laplacian"), grid(3, 4, 3).block(8, 4, 4), upload(in),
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

TEST_CASE_METHOD(Fixture, "bitonic sort") {
  const auto sort = compile("bitonic.cl").kernel("bitonic_sort");
  const int block = sort.info().max_threads_per_block >= 1024 ? 1024 : 256;
  auto x = random<int>(3 * block, -500, 500);
  const auto keys = upload(x);
  stream.launch(sort, grid(3).block(block), keys, gpukit::shared<int>(block));
  for (auto part = x.begin(); part != x.end(); part += block) std::sort(part, part + block);
  check_close(keys.read(), x);
}

TEST_CASE_METHOD(Fixture, "layer normalisation") {
  const int rows = 11;
  const int columns = 333;
  const auto x = random<float>(rows * columns, 2, 7);
  const auto y = upload(x);
  stream.launch(compile("layer_norm.cl").kernel("layer_norm"), grid(rows).block(128), y, columns,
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

TEST_CASE("the portable kernels compile for a GPU, with no warning") {
  for (const std::string name : {"bitonic", "layer_norm", "scan", "stencil", "transpose"}) {
    const auto image = gpukit::Image::compile(
        "sm_90", GPUKIT_FORMAT_CUBIN, test::read_file(KERNEL_FOLDER "/portable/" + name + ".cl"));
    CHECK(image.log().empty());
    CHECK_FALSE(image.kernels().empty());
  }
}
