// What checking costs in time and memory, as one JSON object a line.
#include <gpukit/gpukit.hpp>

#include <malloc.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr auto source = R"(
// With a fence in a kernel, the checker must remember each of its readers.
__device__ int blocks_done;
__device__ void end_block() {
  if (!FENCED || threadIdx.x + threadIdx.y != 0) return;
  __threadfence();
  if (atomicAdd(&blocks_done, 1) == gridDim.x * gridDim.y - 1) blocks_done = 0;
}

__global__ void reduce(const int* values, int* total, int n) {
  __shared__ int sums[256];
  const int i = blockIdx.x * 256 + threadIdx.x;
  sums[threadIdx.x] = i < n ? values[i] : 0;
  __syncthreads();
  for (int half = 128; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(total, sums[0]);
  end_block();
}

// c (n x n) = a (n x inner) * b (inner x n)
__global__ void product(const float* a, const float* b, float* c, int n, int inner) {
  __shared__ float a_tile[16][16], b_tile[16][16];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < inner; start += 16) {
    a_tile[y][x] = a[row * inner + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
  end_block();
})";

struct Cost {
  double ms = 0;
  double heap_mib = 0;  // which holds all the checker's records, and none of its buffers
  double touched_mib = 0;
};

double heap_mib() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / (1 << 20);
}

struct Rig {
  // The mean of two launches, the first of which meets the memory.
  template <class... Values>
  Cost measure(const char* kernel, const gpukit::Shape& shape, std::size_t words,
               const Values&... values) const {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < 2; ++run) stream.launch(module.kernel(kernel), shape, values...);
    stream.synchronize();
    Cost cost{std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}
                  .count() /
              2};
    cost.heap_mib = heap_mib() - heap_before;
    cost.touched_mib = static_cast<double>(words) * 4 / (1 << 20);
    return cost;
  }

  gpukit::Context context;
  bool fenced;
  gpukit::Stream stream{context};
  gpukit::Module module =
      gpukit::Module::compile(context, "#define FENCED " + std::to_string(fenced ? 1 : 0) + source);
  double heap_before = heap_mib();
};

Cost reduce(const Rig& rig, int n) {
  const gpukit::Buffer<int> values{rig.context, n};
  const gpukit::Buffer<int> total{rig.context, std::vector{0}};
  values.fill(1);
  const Cost cost =
      rig.measure("reduce", gpukit::threads(n).block(256), values.size(), values, total, n);
  if (total.read()[0] != 2 * n) throw std::runtime_error("the reduction is wrong");
  return cost;
}

// Of about that many elements, each of 32 terms.
Cost product(const Rig& rig, int elements) {
  constexpr int inner = 32;
  const int n = static_cast<int>(std::ceil(std::sqrt(elements) / 16)) * 16;
  const gpukit::Buffer<float> a{rig.context, n * inner};
  const gpukit::Buffer<float> b{rig.context, n * inner};
  const gpukit::Buffer<float> c{rig.context, n * n};
  a.fill(1);
  b.fill(2);
  const Cost cost = rig.measure("product", gpukit::grid(n / 16, n / 16).block(16, 16),
                                a.size() + b.size() + c.size(), a, b, c, n, inner);
  if (c.read() != std::vector<float>(c.size(), 2 * inner)) {
    throw std::runtime_error("the product is wrong");
  }
  return cost;
}

void compare(const char* name, Cost (*work)(const Rig&, int), int millions, bool fenced) {
  const auto run = [&](std::uint32_t flags) {
    const Rig rig{gpukit::Context{gpukit::Device::find("cpu"), flags}, fenced};
    const Cost cost = work(rig, millions * 1'000'000);
    rig.context.trim();
    return cost;
  };
  const Cost plain = run(GPUKIT_CONTEXT_PRIVATE);
  const Cost checked = run(GPUKIT_CONTEXT_CHECK);
  const auto report = [&](const char* what, const char* unit, double figure, double baseline,
                          const char* against) {
    std::printf(R"({"work": "Checking %s: %s of %dM%s", "unit": "%s", "gpukit": %.4g, )"
                R"("baseline": %.4g, "against": "%s"})"
                "\n",
                what, name, millions, fenced ? " with a fence" : "", unit, figure, baseline,
                against);
  };
  report("time", "ms", checked.ms, plain.ms, "unchecked");
  report("memory", "MiB", checked.heap_mib, checked.touched_mib, "the bytes touched");
}

}  // namespace

int main() try {
  for (const int millions : {1, 10}) {
    for (const bool fenced : {false, true}) {
      compare("reduction", reduce, millions, fenced);
      compare("tiled product", product, millions, fenced);
    }
  }
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
