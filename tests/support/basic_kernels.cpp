#include "basic_kernels.hpp"

#include <atomic>

#include "raw_opencl.hpp"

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

const char* const portable_source = R"(#include <gpukit/portable.h>
GPUKIT_KERNEL void add(GPUKIT_GLOBAL int* values, int amount, int count) {
  int i = GPUKIT_GLOBAL_INDEX(x);
  if (i < count) values[i] += amount;
}

#define FLAT(index, size) ((index(z) * size(y) + index(y)) * size(x) + index(x))
#define DIGITS(index) (index(z) << 8 | index(y) << 4 | index(x))
GPUKIT_KERNEL void place(GPUKIT_GLOBAL unsigned* out) {
  unsigned threads = GPUKIT_BLOCK_SIZE(x) * GPUKIT_BLOCK_SIZE(y) * GPUKIT_BLOCK_SIZE(z);
  unsigned block = FLAT(GPUKIT_BLOCK_INDEX, GPUKIT_GRID_SIZE);
  out[block * threads + FLAT(GPUKIT_THREAD_INDEX, GPUKIT_BLOCK_SIZE)] =
      DIGITS(GPUKIT_BLOCK_INDEX) << 12 | DIGITS(GPUKIT_THREAD_INDEX);
}

GPUKIT_KERNEL void reverse(GPUKIT_GLOBAL int* values, GPUKIT_SHARED int* shared, int count) {
  GPUKIT_BIND_SHARED(shared);
  const int first = GPUKIT_THREAD_INDEX(x), step = GPUKIT_BLOCK_SIZE(x);
  for (int i = first; i < count; i += step) shared[i] = values[i];
  GPUKIT_BARRIER();
  for (int i = first; i < count; i += step) values[i] = shared[count - 1 - i];
}

GPUKIT_KERNEL void hold(GPUKIT_GLOBAL volatile int* open) {
  while (*open == 0) {}
}
)";

const char* basic_source_for(gpukit::Device device) {
  return device.supports(GPUKIT_FEATURE_CUDA_SOURCE) ? basic_source : portable_source;
}

BasicKernels load_basic_kernels(const gpukit::Context& context) {
  const auto code = gpukit::Module::compile(context, basic_source_for(context.device()));
  return {code.kernel("add"), code.kernel("place"), code.kernel("reverse"), code.kernel("hold")};
}

bool refuses_cuda_source() {
  if (supports(GPUKIT_FEATURE_CUDA_SOURCE)) return false;
  CHECK_FAILS(gpukit::Module::compile(context(), basic_source), GPUKIT_ERROR_UNSUPPORTED,
              "is CUDA source", "__global__", device().id());
  return true;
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
  const gpukit::Context owner = stream.context();
  if (owner.device().backend() == GPUKIT_BACKEND_OPENCL) {
    user_event_ = RAW_CL(clCreateUserEvent)(static_cast<cl_context>(owner.native()), nullptr);
    stream.wait(gpukit::Event::borrow(owner, user_event_));
  } else {
    stream.launch(hold, gpukit::grid(1).block(1), flag_);
  }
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
  if (user_event_ != nullptr) RAW_CL(clReleaseEvent)(static_cast<cl_event>(user_event_));
}

void Gate::open() const {
  if (std::atomic_ref(*open_).exchange(1) == 0 && user_event_ != nullptr) {
    RAW_CL(clSetUserEventStatus)(static_cast<cl_event>(user_event_), CL_COMPLETE);
  }
}

bool Gate::is_open() const {
  return std::atomic_ref(*open_).load() != 0;
}

}  // namespace test
