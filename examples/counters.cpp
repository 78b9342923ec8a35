// counters [METRIC]: reads a hardware counter on every GPU at once. It exits with 77 if there is no
// GPU to count on.
#include <gpukit/gpukit.hpp>

#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr auto source = R"(
__global__ void squares(int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i * i;
})";

constexpr int count = 1 << 15;
constexpr int no_gpu = 77;

struct Gpu {
  gpukit::Device device;
  gpukit::Stream stream;
  gpukit::Kernel kernel;
  gpukit::Buffer<int> out;
  gpukit::Counters counters;
};

// Starts every GPU before it waits for any. Returns false once none needs another pass.
bool run_pass(const std::vector<Gpu>& gpus) {
  std::vector<const Gpu*> unfinished;
  for (const Gpu& gpu : gpus) {
    const auto info = gpu.counters.info();
    if (info.passes_done < info.pass_count) unfinished.push_back(&gpu);
  }
  for (const Gpu* gpu : unfinished) {
    gpu->counters.begin_pass();
    gpu->counters.begin_range("squares");
  }
  for (const Gpu* gpu : unfinished) {
    gpu->stream.launch(gpu->kernel, gpukit::grid(count / 256).block(256), gpu->out);
  }
  for (const Gpu* gpu : unfinished) {
    gpu->counters.end_range();
    gpu->counters.end_pass();
  }
  return !unfinished.empty();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) {
    std::fprintf(stderr, "usage: counters [METRIC]\n");
    return 2;
  }
  const std::string metric = argc == 2 ? argv[1] : "inst_executed";

  std::vector<Gpu> gpus;
  for (const auto device : gpukit::Device::all(GPUKIT_BACKEND_CUDA)) {
    if (!device.supports(GPUKIT_FEATURE_COUNTERS)) continue;
    const gpukit::Context context{device};
    gpus.push_back({device, gpukit::Stream{context},
                    gpukit::Module::compile(context, source).kernel("squares"),
                    gpukit::Buffer<int>{context, count}, gpukit::Counters{context, {metric}}});
  }
  if (gpus.empty()) {
    std::fprintf(stderr, "there is no GPU with hardware counters; `gpukit info` says why\n");
    return no_gpu;
  }

  while (run_pass(gpus)) {
  }

  for (const Gpu& gpu : gpus) {
    std::printf("%s (%s): %s = %.15g %s, passes: %u\n", gpu.device.id().c_str(),
                gpu.device.name().c_str(), metric.c_str(), gpu.counters.read("squares", metric),
                gpukit::metric(gpukit::chip(gpu.device), metric).unit,
                gpu.counters.info().pass_count);
  }
  return 0;
} catch (const gpukit::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
