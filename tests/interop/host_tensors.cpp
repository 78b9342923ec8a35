// Tensors in host memory, on a GPU.
#include "../../capi/dlpack_abi.hpp"
#include "device.hpp"

using namespace gpukit;

namespace {

dlpack::Managed& fields_of(DLManagedTensorVersioned* tensor) {
  return *reinterpret_cast<dlpack::Managed*>(tensor);
}

}  // namespace

TEST_CASE("pinned and managed tensors are taken, and leave again as what they are") {
  using enum dlpack::DeviceType;
  test::require(GPUKIT_FEATURE_CUDA_IMAGES);
  // PyTorch labels a pinned tensor as the CPU's.
  const auto [given, expected] = GENERATE(table<dlpack::DeviceType, dlpack::DeviceType>(
      {{cpu, cuda_host}, {cuda_host, cuda_host}, {cuda_managed, cuda_managed}}));
  const auto own = expected == cuda_host ? Buffer<int>::pinned(test::context(), 4)
                                         : Buffer<int>::managed(test::context(), 4);
  DLManagedTensorVersioned* const lent = to_dlpack(own, {4});
  fields_of(lent).tensor.device.type = given;
  const auto imported = from_dlpack(test::context(), lent).as<int>();
  imported.fill(5);
  CHECK(own.read() == std::vector(4, 5));
  DLManagedTensorVersioned* const again = to_dlpack(imported.view(1, 2), {2});
  CHECK(fields_of(again).tensor.device.type == expected);
  fields_of(again).deleter(&fields_of(again));
}

TEST_CASE("a GPU refuses a tensor in ordinary memory") {
  test::require(GPUKIT_FEATURE_CUDA_IMAGES);
  const Context cpu{Device::find("cpu")};
  DLManagedTensorVersioned* const lent = to_dlpack(Buffer<int>{cpu, 4}, {4});
  CHECK_FAILS(from_dlpack(test::context(), lent), GPUKIT_ERROR_INVALID_ARGUMENT,
              "ordinary host memory", "pin it");
  fields_of(lent).deleter(&fields_of(lent));
}
