// The few kernels that tests of the API need, on the device under test.
#pragma once

#include <future>
#include <numeric>
#include <vector>

#include "device.hpp"

namespace test {

inline constexpr gpukit_status invalid = GPUKIT_ERROR_INVALID_ARGUMENT;

// The kernels below, in CUDA C++ and with <gpukit/portable.h>.
extern const char* const basic_source;
extern const char* const portable_source;

// The first of them that the device compiles.
const char* basic_source_for(gpukit::Device device = test::device());

struct BasicKernels {
  gpukit::Kernel add;      // (int* values, int amount, int count)
  gpukit::Kernel place;    // (unsigned* out): each thread's block and thread indices, 4 bits each
  gpukit::Kernel reverse;  // (int* values, int* shared, int count), in one block
  gpukit::Kernel hold;     // (volatile int* open): for Gate
};

BasicKernels load_basic_kernels(const gpukit::Context& context);

// True if the device lacks CUDA C++, after checking that it says so.
bool refuses_cuda_source();

// Those of test::context().
const BasicKernels& basic();

// Keeps a stream busy until it is opened or destroyed. So that a call which
// wrongly blocks fails its test and does not hang it, the gate opens itself after 30 seconds.
class Gate {
 public:
  explicit Gate(const gpukit::Stream& stream, const gpukit::Kernel& hold = basic().hold);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  void open() const;
  [[nodiscard]] bool is_open() const;

 private:
  gpukit::Buffer<int> flag_;
  int* open_;
  void* user_event_ = nullptr;  // on OpenCL, where no kernel can watch the host's memory
  gpukit::Event passed_;
  std::promise<void> ending_;
  std::future<void> watchdog_;
};

// A number of ints at which a kernel's buffer can start. OpenCL needs more alignment.
inline int view_step() {
  return supports(GPUKIT_FEATURE_ADDRESSES) ? 32 : 1024;
}

// first, first + 1, ...
inline std::vector<int> sequence(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace test
