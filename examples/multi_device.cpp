// Splits one job over every GPU, or over the CPU devices if there is none. All are launched before
// any is waited for.
#include <gpukit/gpukit.hpp>

#include <cstdio>
#include <vector>

namespace {

constexpr auto source = R"(
__global__ void squares(long long* out, long long first, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = (first + i) * (first + i);
})";

constexpr int count = 1 << 20;  // on each device

// Its objects keep their context alive, and no device is ever "current".
struct Share {
  gpukit::Stream stream;
  gpukit::Kernel kernel;
  gpukit::Buffer<long long> squares;
  long long first;
};

}  // namespace

int main() try {
  const auto chosen = gpukit::Device::find("auto");
  std::printf("device: %s (%s)\n", chosen.name().c_str(), gpukit::Device::explain("auto").c_str());

  std::vector<Share> shares;
  for (const auto device : gpukit::Device::all(chosen.backend())) {
    const gpukit::Context context{device};
    shares.push_back(
        {gpukit::Stream{context}, gpukit::Module::compile(context, source).kernel("squares"),
         gpukit::Buffer<long long>{context, count}, static_cast<long long>(shares.size()) * count});
  }

  for (const auto& share : shares) {
    share.stream.launch(share.kernel, gpukit::threads(count), share.squares, share.first, count);
  }

  bool correct = true;
  for (const auto& share : shares) {
    const auto squares = share.squares.read();  // waits for this device only
    int wrong = 0;
    for (int i = 0; i < count; ++i) {
      wrong += squares[i] != (share.first + i) * (share.first + i) ? 1 : 0;
    }
    const auto device = share.stream.context().device();
    std::printf("%s: %d of %d values are wrong\n", device.id().c_str(), wrong, count);
    correct = correct && wrong == 0;
  }
  return correct ? 0 : 1;
} catch (const gpukit::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
