// A decode-style loop: the kernels of one step are captured once, and each replay only sets anew
// what changes, which is the position and the number of tokens to attend to.
#include <gpukit/gpukit.hpp>

#include <cstdio>
#include <vector>

namespace {

constexpr auto source = R"(
__global__ void attend(const unsigned* tokens, int count, unsigned* state) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(state, tokens[i] * (count - i));
}

__global__ void layer(unsigned* state, unsigned weight) { *state = *state * 1664525 + weight; }

__global__ void emit(const unsigned* state, unsigned* tokens, int position) {
  tokens[position] = *state >> 17;
})";

constexpr int length = 600;
constexpr unsigned layers = 8;
constexpr unsigned first_token = 1;

std::vector<unsigned> decode_on_host() {
  std::vector<unsigned> tokens{first_token};
  for (int count = 1; count < length; ++count) {
    unsigned state = 0;
    for (int i = 0; i < count; ++i) state += tokens[i] * (count - i);
    for (unsigned weight = 0; weight < layers; ++weight) state = state * 1664525 + weight;
    tokens.push_back(state >> 17);
  }
  return tokens;
}

std::vector<unsigned> decode(const gpukit::Context& context) {
  const auto kernels = gpukit::Module::compile(context, source);
  const auto attend = kernels.kernel("attend");
  const auto layer = kernels.kernel("layer");
  const auto emit = kernels.kernel("emit");
  const gpukit::Buffer tokens{context, std::vector<unsigned>(length, first_token)};
  const gpukit::Buffer<unsigned> state{context, 1};
  const gpukit::Stream stream{context};
  const auto single = gpukit::grid(1).block(1);

  gpukit::Node attending;
  gpukit::Node emitting;
  const gpukit::Graph step = stream.capture([&] {
    stream.fill(state, 0);
    attending = stream.launch_node(attend, gpukit::threads(1), tokens, 1, state);
    for (unsigned weight = 0; weight < layers; ++weight)
      stream.launch(layer, single, state, weight);
    emitting = stream.launch_node(emit, single, state, tokens, 1);
  });

  // An update does not touch the replays that are queued, so the loop never waits.
  for (int position = 1; position < length; ++position) {
    attending.update(gpukit::threads(position), tokens, position, state);
    emitting.update(single, state, tokens, position);
    stream.launch(step);
  }
  return tokens.read();
}

}  // namespace

int main() try {
  const auto device = gpukit::Device::find("auto");
  std::printf("device: %s (%s)\n", device.name().c_str(), gpukit::Device::explain("auto").c_str());
  const bool right = decode(gpukit::Context{device}) == decode_on_host();
  std::printf("%d tokens from one graph: %s\n", length, right ? "as on the host" : "WRONG");
  return right ? 0 : 1;
} catch (const gpukit::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
