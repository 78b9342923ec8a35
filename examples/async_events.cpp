// Queues an upload, a kernel and a download between two events, and counts how often the host can
// poll while the device works.
#include <gpukit/gpukit.hpp>

#include <chrono>
#include <cstdio>
#include <numeric>

namespace {

constexpr auto ptx = R"(
.version 7.0
.target sm_52
.address_size 64

.visible .entry add(.param .u64 values, .param .u32 amount, .param .u32 count) {
  .reg .pred %outside;
  .reg .u32 %block, %width, %thread, %i, %count, %amount, %value;
  .reg .u64 %address;

  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, %width, %thread;
  ld.param.u32 %count, [count];
  setp.ge.u32 %outside, %i, %count;
  @%outside ret;

  ld.param.u64 %address, [values];
  cvta.to.global.u64 %address, %address;
  mad.wide.u32 %address, %i, 4, %address;
  ld.param.u32 %amount, [amount];
  ld.global.u32 %value, [%address];
  add.u32 %value, %value, %amount;
  st.global.u32 [%address], %value;
  ret;
})";

// The same kernel, for a device that cannot load PTX.
constexpr auto source = R"(
extern "C" __global__ void add(int* values, int amount, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] += amount;
})";

}  // namespace

int main() try {
  constexpr int count = 16 << 20;
  constexpr int amount = 26;

  const auto device = gpukit::Device::find("auto");
  std::printf("device: %s (%s)\n", device.name().c_str(), gpukit::Device::explain("auto").c_str());
  const gpukit::Context context{device};
  const bool loads_ptx = device.supports(GPUKIT_FEATURE_CUDA_IMAGES);
  std::printf("kernel: from %s\n", loads_ptx ? "PTX" : "source");
  const auto add =
      (loads_ptx ? gpukit::Module::load(context, ptx) : gpukit::Module::compile(context, source))
          .kernel("add");

  const auto pinned = gpukit::Buffer<int>::pinned(context, count);
  const gpukit::Buffer<int> values{context, count};
  const auto host = pinned.host();
  std::iota(host.begin(), host.end(), 0);

  const gpukit::Stream stream{context};
  const gpukit::Event start{context};
  const gpukit::Event stop{context};

  const auto before = std::chrono::steady_clock::now();
  stream.record(start);
  stream.copy(values, pinned);
  stream.launch(add, gpukit::threads(count), values, amount, count);
  stream.copy(pinned, values);
  stream.record(stop);
  const std::chrono::duration<double, std::milli> queueing =
      std::chrono::steady_clock::now() - before;

  long polls = 0;
  while (!stop.done()) ++polls;

  std::printf("time on the device: %.3f ms\n", stop.since(start).count());
  std::printf("time to queue the work: %.3f ms\n", queueing.count());
  std::printf("polls while waiting: %ld\n", polls);

  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += host[i] != i + amount ? 1 : 0;
  std::printf("%d of %d values are wrong\n", wrong, count);
  return wrong == 0 ? 0 : 1;
} catch (const gpukit::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
