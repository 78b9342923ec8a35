// The device under test. A device suite runs once for each backend; by hand it takes the one in
// GPUKIT_TEST_DEVICE, or the CPU. What may skip must not be called inside an assertion.
#pragma once

#include <gpukit/gpukit.hpp>

#include "test.hpp"

namespace test {

gpukit::Device device();

// Its primary context, kept open so that the test cases do not each pay for starting it.
const gpukit::Context& context();

bool is_cuda();
bool is_hip();
bool is_gpu();  // either of those
bool on_hsa_stand_in();
bool supports(gpukit_feature feature);

// Skips unless the device has the feature. Where a whole backend lacks one, prefer to assert
// GPUKIT_ERROR_UNSUPPORTED.
void require(gpukit_feature feature);

// Another device of the same backend. Skips if there is none.
gpukit::Device second_device();

// The first CUDA GPU, for any suite. Skips if there is none, or fails under `dev test --gpu`.
gpukit::Device gpu();

}  // namespace test

template <>
struct Catch::StringMaker<gpukit::Device> {
  static std::string convert(gpukit::Device device) { return device ? device.id() : "no device"; }
};
