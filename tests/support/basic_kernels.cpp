#include "basic_kernels.hpp"

#include <atomic>

namespace test {

const char* const basic_source = R"(
__global__ void add(int* values, int amount, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] += amount;
}

__global__ void place(unsigned* out) {
  unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[block * blockDim.x * blockDim.y * blockDim.z + thread] =
      blockIdx.z << 20 | blockIdx.y << 16 | blockIdx.x << 12 |
      threadIdx.z << 8 | threadIdx.y << 4 | threadIdx.x;
}

__global__ void reverse(int* values, int*, int count) {
  extern __shared__ int shared[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) shared[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = shared[count - 1 - i];
}

__global__ void hold(volatile int* open) {
  while (*open == 0) {}
}
)";

BasicKernels load_basic_kernels(const gpukit::Context& context) {
  const auto code = gpukit::Module::compile(context, basic_source);
  return {code.kernel("add"), code.kernel("place"), code.kernel("reverse"), code.kernel("hold")};
}

const BasicKernels& basic() {
  static const BasicKernels kernels = [] {
    // A driver may put off loading a kernel until its first launch, which would wait at a Gate.
    BasicKernels loaded = load_basic_kernels(context());
    const gpukit::Stream stream{context()};
    const gpukit::Buffer<int> one{context(), {1}};
    stream.launch(loaded.hold, gpukit::grid(1).block(1), one);
    stream.launch(loaded.add, gpukit::threads(1), one, 0, 1);
    stream.fill(one, 0);
    stream.synchronize();
    return loaded;
  }();
  return kernels;
}

Gate::Gate(const gpukit::Stream& stream, const gpukit::Kernel& hold)
    : flag_(stream.context(), {0}, {GPUKIT_MEMORY_PINNED}), open_(flag_.host().data()) {
  stream.launch(hold, gpukit::grid(1).block(1), flag_);
  passed_ = stream.record();
  watchdog_ = std::async(std::launch::async, [this, ending = ending_.get_future()] {
    ending.wait_for(std::chrono::seconds(30));
    open();
  });
}

Gate::~Gate() {
  ending_.set_value();
  watchdog_.wait();
  gpukit_event_synchronize(passed_.handle());
}

void Gate::open() const {
  std::atomic_ref(*open_).store(1);
}

bool Gate::is_open() const {
  return std::atomic_ref(*open_).load() != 0;
}

}  // namespace test
