// Sends chunks through two streams, so that one's copies overlap the other's kernel. Run it with
// GPUKIT_TRACE=run.json to see that.
#include <gpukit/gpukit.hpp>

#include <array>
#include <cstdio>
#include <numeric>

namespace {

constexpr auto source = R"(
__global__ void scramble(unsigned* values, int rounds) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned value = values[i];
  for (int round = 0; round < rounds; ++round) value = (value ^ (value >> 15)) * 747796405U + 1;
  values[i] = value;
})";

constexpr unsigned chunks = 8;

unsigned scrambled(unsigned value, int rounds) {
  for (int round = 0; round < rounds; ++round) value = (value ^ (value >> 15)) * 747796405U + 1;
  return value;
}

struct Lane {
  gpukit::Stream stream;
  gpukit::Buffer<unsigned> values;
};

}  // namespace

int main() try {
  const auto device = gpukit::Device::find("auto");
  std::printf("device: %s (%s)\n", device.name().c_str(), gpukit::Device::explain("auto").c_str());
  // On a GPU, a chunk's kernel then takes about as long as its two copies.
  const bool is_cpu = device.backend() == GPUKIT_BACKEND_CPU;
  const unsigned chunk = is_cpu ? 1U << 16U : 1U << 22U;
  const int rounds = is_cpu ? 16 : 1024;

  const gpukit::Context context{device};
  const auto scramble = gpukit::Module::compile(context, source).kernel("scramble");
  const auto pinned = gpukit::Buffer<unsigned>::pinned(context, chunks * chunk);
  const auto host = pinned.host();
  std::iota(host.begin(), host.end(), 0U);

  const std::array lanes{
      Lane{gpukit::Stream{context, {0, "even chunks"}}, gpukit::Buffer<unsigned>{context, chunk}},
      Lane{gpukit::Stream{context, {0, "odd chunks"}}, gpukit::Buffer<unsigned>{context, chunk}}};
  {
    const gpukit::Range range{"pipeline"};
    for (unsigned i = 0; i < chunks; ++i) {
      const Lane& lane = lanes.at(i % 2);
      const auto part = pinned.view(i * chunk, chunk);
      lane.stream.copy(lane.values, part);
      lane.stream.launch(scramble, gpukit::grid(chunk / 256).block(256), lane.values, rounds);
      lane.stream.copy(part, lane.values);
    }
    for (const Lane& lane : lanes) lane.stream.synchronize();
  }

  // The host would take a minute over all of them.
  unsigned checked = 0;
  unsigned wrong = 0;
  for (unsigned i = 0; i < chunks * chunk; i += 1021, ++checked) {
    wrong += host[i] != scrambled(i, rounds) ? 1 : 0;
  }
  std::printf("%u of %u sampled values are wrong\n", wrong, checked);
  return wrong == 0 ? 0 : 1;
} catch (const gpukit::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
