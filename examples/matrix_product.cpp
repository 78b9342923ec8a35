// A tiled matrix product: one kernel template, instantiated for float and for double.
#include <gpukit/gpukit.hpp>

#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <vector>

namespace {

constexpr auto source = R"(
// c (rows x columns) = a (rows x inner) * b (inner x columns)
template <class T, int Tile>
__global__ void product(const T* a, const T* b, T* c, int rows, int inner, int columns) {
  __shared__ T a_tile[Tile][Tile];
  __shared__ T b_tile[Tile][Tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;

  T sum = 0;
  for (int start = 0; start < inner; start += Tile) {
    a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : T(0);
    b_tile[y][x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : T(0);
    __syncthreads();
    for (int k = 0; k < Tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
})";

constexpr int tile = 16;
constexpr int rows = 150;  // none is a multiple of the tile
constexpr int inner = 100;
constexpr int columns = 130;

template <class T>
std::vector<T> random_values(int count, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<T> distribution(0, 1);
  std::vector<T> values(count);
  for (T& value : values) value = distribution(engine);
  return values;
}

template <class T>
bool multiply(const gpukit::Context& context, const gpukit::Module& kernels) {
  const auto a = random_values<T>(rows * inner, 1);
  const auto b = random_values<T>(inner * columns, 2);
  const auto name = gpukit::template_name<T>("product", tile);

  // The stream keeps the two temporary buffers and the kernel alive until it has run.
  const gpukit::Stream stream{context};
  const gpukit::Buffer<T> product{context, rows * columns};
  stream.launch(
      kernels.kernel(name),
      gpukit::grid((columns + tile - 1) / tile, (rows + tile - 1) / tile).block(tile, tile),
      gpukit::Buffer{context, a}, gpukit::Buffer{context, b}, product, rows, inner, columns);
  const auto c = product.read();

  int wrong = 0;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      double sum = 0;
      for (int k = 0; k < inner; ++k) sum += double{a[row * inner + k]} * b[k * columns + column];
      const double tolerance = sum * inner * std::numeric_limits<T>::epsilon();
      wrong += std::abs(c[row * columns + column] - sum) <= tolerance ? 0 : 1;
    }
  }
  std::printf("%s: %d of %d values are wrong\n", name.c_str(), wrong, rows * columns);
  return wrong == 0;
}

}  // namespace

int main() try {
  const auto device = gpukit::Device::find("auto");
  std::printf("device: %s (%s)\n", device.name().c_str(), gpukit::Device::explain("auto").c_str());
  const gpukit::Context context{device};

  gpukit::CompileOptions options;
  options.kernel_names = {gpukit::template_name<float>("product", tile),
                          gpukit::template_name<double>("product", tile)};
  const auto kernels = gpukit::Module::compile(context, source, options);

  const bool floats = multiply<float>(context, kernels);
  const bool doubles = multiply<double>(context, kernels);
  return floats && doubles ? 0 : 1;
} catch (const gpukit::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
