// Runs one reduction, from one source, on every device of every backend.
#include <gpukit/gpukit.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

namespace {

// Each block sums its share of x. The block's size is a power of two.
constexpr auto source = R"(
#include <gpukit/portable.h>

GPUKIT_KERNEL void sum(GPUKIT_GLOBAL const int* x, int count, GPUKIT_GLOBAL int* sums,
                       GPUKIT_SHARED int* partial) {
  GPUKIT_BIND_SHARED(partial);
  const int t = GPUKIT_THREAD_INDEX(x);
  const int threads = GPUKIT_GRID_SIZE(x) * GPUKIT_BLOCK_SIZE(x);
  int own = 0;
  for (int i = GPUKIT_GLOBAL_INDEX(x); i < count; i += threads) own += x[i];
  partial[t] = own;
  GPUKIT_BARRIER();
  for (int width = GPUKIT_BLOCK_SIZE(x) / 2; width > 0; width /= 2) {
    if (t < width) partial[t] += partial[t + width];
    GPUKIT_BARRIER();
  }
  if (t == 0) sums[GPUKIT_BLOCK_INDEX(x)] = partial[0];
})";

int sum_on(gpukit::Device device, const std::vector<int>& values) {
  constexpr int blocks = 32;
  constexpr int block = 128;
  const gpukit::Context context{device};
  const gpukit::Stream stream{context};
  const auto sum = gpukit::Module::compile(context, source).kernel("sum");
  const gpukit::Buffer x{context, values};
  const gpukit::Buffer<int> sums{context, blocks};
  const gpukit::Buffer<int> total{context, 1};
  const auto partial = gpukit::shared<int>(block);
  stream.launch(sum, gpukit::grid(blocks).block(block), x, static_cast<int>(x.size()), sums,
                partial);
  stream.launch(sum, gpukit::grid(1).block(block), sums, blocks, total, partial);
  return total.read()[0];
}

}  // namespace

int main() try {
  std::vector<int> values(50000);
  std::iota(values.begin(), values.end(), 1);
  const int expected = std::accumulate(values.begin(), values.end(), 0);

  bool correct = true;
  for (const auto device : gpukit::Device::all()) {
    const int total = sum_on(device, values);
    std::printf("%s: %d, %s, on %s", device.id().c_str(), total,
                total == expected ? "as on the host" : "WRONG", device.name().c_str());
    if (device.preferred() != device) std::printf(" (also %s)", device.preferred().id().c_str());
    std::printf("\n");
    correct = correct && total == expected;
  }
  return correct ? 0 : 1;
} catch (const gpukit::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
