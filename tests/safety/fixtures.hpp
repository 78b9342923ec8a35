// What the safety tests share.
#pragma once

#include <chrono>
#include <vector>

#include "basic_kernels.hpp"

namespace test {

struct Kernels {
  explicit Kernels(const gpukit::Context& context);

  gpukit::Module module;
  gpukit::Kernel saxpy;      // (float a, const float* x, float* y, int n)
  gpukit::Kernel set;        // (int* x, int value, int n)
  gpukit::Kernel add;        // (int* to, const int* from, int n)
  gpukit::Kernel poke;       // (int* x, int index, int value), with no bounds
  gpukit::Kernel set_boxed;  // (Box{int* x; int value; int n;})
  gpukit::Kernel bump;       // (): adds 1 to the global `counter`
  gpukit::Kernel insist;     // (int truth): asserts it
  gpukit::Kernel hold;       // (volatile int* open): for a Gate
};

inline const gpukit::Shape one = gpukit::grid(1).block(1);

// The length of a buffer, where any will do.
constexpr int n = 4096;

struct Box {
  std::uint64_t x;
  int value;
  int n;
};

// Those of test::context().
const Kernels& kernels();

inline std::vector<int> all(std::size_t count, int value) {
  return std::vector<int>(count, value);  // NOLINT(*-braced-init-list): that is another vector
}

// Long enough for the library's threads to do what they should not.
void let_background_run();

}  // namespace test
