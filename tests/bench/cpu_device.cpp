// The CPU device's speed, as one JSON object a line. Each figure is the best of several runs.
#include <gpukit/gpukit.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {

constexpr auto saxpy_source = R"(
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
})";

// Each round passes every value to the next thread, so a barrier that lets one through shows.
constexpr auto barrier_source = R"(
__global__ void rotate(int rounds, int* out) {
  __shared__ int values[2][256];
  int value = threadIdx.x;
  for (int round = 0; round < rounds; ++round) {
    values[round % 2][threadIdx.x] = value;
    __syncthreads();
    value = values[round % 2][(threadIdx.x + 1) % 256];
  }
  out[threadIdx.x] = value;
})";

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

template <class Work>
double best_seconds(int runs, const Work& work) {
  double best = seconds(work);
  while (--runs > 0) best = std::min(best, seconds(work));
  return best;
}

void verify(bool right, const char* work) {
  if (!right) throw std::runtime_error(std::string{work} + " gave a wrong result");
}

void report(const char* work, const char* unit, double figure,
            const std::string& baseline = "null") {
  std::printf("{\"work\": \"%s\", \"unit\": \"%s\", \"gpukit\": %.4g, \"baseline\": %s}\n", work,
              unit, figure, baseline.c_str());
}

void plain_saxpy(float a, const float* x, float* y, std::size_t n, std::size_t threads) {
  const auto part = [=](std::size_t index) {
    const std::size_t end = n * (index + 1) / threads;
    for (std::size_t i = n * index / threads; i < end; ++i) y[i] += a * x[i];
  };
  std::vector<std::jthread> others;
  for (std::size_t index = 1; index < threads; ++index) others.emplace_back(part, index);
  part(0);
}

// The kernel and the loop take turns on the same memory.
void measure_saxpy(const gpukit::Context& context) {
  constexpr int n = 16 << 20;
  constexpr int runs = 30;
  const gpukit::Stream stream{context};
  const auto saxpy = gpukit::Module::compile(context, saxpy_source).kernel("saxpy");
  const auto x = gpukit::Buffer<float>::pinned(context, n);
  const auto y = gpukit::Buffer<float>::pinned(context, n);
  x.fill(1);
  y.fill(0);
  double kernel = 1e9;
  double loop = 1e9;
  for (int run = 0; run < runs; ++run) {
    kernel = std::min(kernel, seconds([&] {
                        stream.launch(saxpy, gpukit::threads(n), 2.0F, x, y, n);
                        stream.synchronize();
                      }));
    loop = std::min(loop, seconds([&] {
                      plain_saxpy(3, x.host().data(), y.host().data(), n,
                                  context.device().info().multiprocessors);
                    }));
  }
  verify(y.read() == std::vector<float>(n, 5 * runs), "saxpy");
  report("CPU device: saxpy over 16M floats", "ms", kernel * 1e3, std::to_string(loop * 1e3));
}

// One block, and so one host thread.
void measure_barrier(const gpukit::Context& context) {
  constexpr int rounds = 100;
  const gpukit::Stream stream{context};
  const auto rotate = gpukit::Module::compile(context, barrier_source).kernel("rotate");
  const gpukit::Buffer<int> out{context, 256};
  const double best = best_seconds(100, [&] {
    stream.launch(rotate, gpukit::grid(1).block(256), rounds, out);
    stream.synchronize();
  });
  for (int thread = 0; const int value : out.read()) {
    verify(value == (thread++ + rounds) % 256, "the barrier");
  }
  report("CPU device: barrier, for each of 256 threads", "ns", best * 1e9 / rounds / 256);
}

void measure_compile(const gpukit::Context& context) {
  const double best = best_seconds(5, [&] {
    const auto module = gpukit::Module::compile(context, saxpy_source, {GPUKIT_COMPILE_NO_CACHE});
    verify(module.kernel("saxpy").info().parameter_count == 4, "the compile");
  });
  report("CPU device: compile and load saxpy", "ms", best * 1e3);
}

}  // namespace

int main() try {
  const gpukit::Context context{gpukit::Device::find("cpu")};
  measure_saxpy(context);
  measure_barrier(context);
  measure_compile(context);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
