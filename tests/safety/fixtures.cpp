#include "fixtures.hpp"

#include <thread>

namespace test {
namespace {

constexpr auto source = R"(
#include <assert.h>
#define EACH(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

struct Box { int* x; int value; int n; };
__device__ int counter;

__global__ void saxpy(float a, const float* x, float* y, int n) { EACH(i, n) y[i] += a * x[i]; }
__global__ void set(int* x, int value, int n) { EACH(i, n) x[i] = value; }
__global__ void add(int* to, const int* from, int n) { EACH(i, n) to[i] += from[i]; }
__global__ void poke(int* x, int index, int value) { x[index] = value; }
__global__ void set_boxed(Box box) { EACH(i, box.n) box.x[i] = box.value; }
__global__ void bump() { counter += 1; }
__global__ void insist(int truth) { assert(truth); }

__global__ void hold(volatile int* open) { while (*open == 0) __nanosleep(100000); }
)";

}  // namespace

Kernels::Kernels(const gpukit::Context& context)
    : module(gpukit::Module::compile(context, source)),
      saxpy(module.kernel("saxpy")),
      set(module.kernel("set")),
      add(module.kernel("add")),
      poke(module.kernel("poke")),
      set_boxed(module.kernel("set_boxed")),
      bump(module.kernel("bump")),
      insist(module.kernel("insist")),
      hold(module.kernel("hold")) {}

const Kernels& kernels() {
  static const Kernels shared{context()};
  return shared;
}

void let_background_run() {
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
}

}  // namespace test
