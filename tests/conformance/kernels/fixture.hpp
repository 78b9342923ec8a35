// What the tests of whole kernels share.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "device.hpp"

namespace test::kernels {

using gpukit::Buffer;
using gpukit::grid;
using gpukit::threads;

class Fixture {
 protected:
  gpukit::Module compile(const std::string& file,
                         const gpukit::CompileOptions& options = {}) const {
    return gpukit::Module::compile_file(
        context, KERNEL_FOLDER + ((file.ends_with(".cl") ? "/portable/" : "/shapes/") + file),
        options);
  }

  template <class T>
  std::vector<T> random(int count, double low, double high) {
    std::uniform_real_distribution<double> distribution{low, high};
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(distribution(engine_));
    return values;
  }

  template <class T>
  Buffer<T> upload(const std::vector<T>& values) const {
    return {context, values};
  }

  template <class T>
  Buffer<T> zeros(int count) const {
    return upload(std::vector<T>(count));
  }

  const gpukit::Context& context = test::context();
  gpukit::Stream stream{context};

 private:
  std::mt19937 engine_{20240607};
};

inline int blocks_for(int count, int each) {
  return (count + each - 1) / each;
}

// Reports only the first element that is off.
template <class T, class U>
void check_close(const std::vector<T>& actual, const std::vector<U>& expected,
                 double tolerance = 0) {
  REQUIRE(actual.size() == expected.size());
  std::size_t i = 0;
  const auto error = [&] { return std::abs(static_cast<double>(actual[i]) - expected[i]); };
  while (i + 1 < actual.size() && error() <= tolerance) ++i;
  INFO("element " << i << " is " << +actual[i] << ", and should be " << +expected[i]);
  CHECK(error() <= tolerance);
}

}  // namespace test::kernels
