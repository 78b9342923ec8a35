// DLPack's ownership and ordering, with tensors made by hand.
#include <array>
#include <atomic>

#include "../../capi/dlpack_abi.hpp"
#include "basic_kernels.hpp"

using namespace gpukit;

namespace {

dlpack::Managed& inside(DLManagedTensorVersioned* tensor) {
  return *reinterpret_cast<dlpack::Managed*>(tensor);
}

// An export of `lender` whose deleter is counted.
struct Loan {
  Loan() {
    exported = to_dlpack(lender, {2, 3, 4});
    managed = inside(exported);
    managed.manager = this;
    managed.deleter = [](dlpack::Managed* self) { ++static_cast<Loan*>(self->manager)->deletions; };
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { inside(exported).deleter(&inside(exported)); }

  Buffer<std::byte> import(Ref<gpukit_stream> stream = {}) {
    return from_dlpack(test::context(), reinterpret_cast<DLManagedTensorVersioned*>(&managed),
                       stream);
  }

  Buffer<int> lender{test::context(), test::sequence(24)};
  DLManagedTensorVersioned* exported;
  dlpack::Managed managed{};
  std::atomic<int> deletions{0};
};

}  // namespace

TEST_CASE_METHOD(Loan, "an import shares the memory, and is released once after its last use") {
  const Stream stream{test::context()};
  const test::Gate gate{stream};
  stream.launch(test::basic().add, threads(24), import(stream).as<int>(), 100, 24);
  CHECK_FALSE(test::eventually([&] { return deletions > 0; }, std::chrono::milliseconds(30)));
  gate.open();
  REQUIRE(test::eventually([&] { return deletions > 0; }));
  CHECK(lender.read() == test::sequence(24, 100));
  CHECK_FALSE(test::eventually([&] { return deletions > 1; }, std::chrono::milliseconds(30)));
}

TEST_CASE_METHOD(Loan,
                 "a tensor that a buffer cannot stand for is refused, and stays the caller's") {
  dlpack::Tensor& tensor = managed.tensor;
  SECTION("strided") {
    std::array<std::int64_t, 3> transposed{1, 2, 6};
    tensor.strides = transposed.data();
    CHECK_FAILS(import(), GPUKIT_ERROR_UNSUPPORTED, "axis 2", "stride of 6", "contiguous");
  }
  SECTION("of a later major version") {
    managed.major = 2;
    CHECK_FAILS(import(), GPUKIT_ERROR_UNSUPPORTED, "DLPack 2.0");
  }
  SECTION("of half bytes") {
    tensor.bits = 4;
    CHECK_FAILS(import(), GPUKIT_ERROR_UNSUPPORTED, "4 bits");
  }
  SECTION("on another device") {
    tensor.device.id = 9;
    CHECK_FAILS(import(), GPUKIT_ERROR_INVALID_ARGUMENT, "number 9");
  }
  SECTION("too large to exist") {
    tensor.shape[0] = INT64_MAX;
    CHECK_FAILS(import(), GPUKIT_ERROR_INVALID_ARGUMENT, "impossible");
  }
  CHECK_FALSE(test::eventually([&] { return deletions > 0; }, std::chrono::milliseconds(20)));
}

TEST_CASE("an export makes the consumer's stream wait, and keeps the memory") {
  const Stream producer{test::context()};
  const Stream consumer{test::context()};
  Buffer<int> x{test::context(), test::sequence(6)};
  CHECK_FAILS(to_dlpack(x, {2, 2}), GPUKIT_ERROR_INVALID_ARGUMENT, "16 bytes", "has 24");
  const test::Gate gate{producer};
  producer.launch(test::basic().add, threads(6), x, 1, 6);

  DLManagedTensorVersioned* const exported = to_dlpack(x, {2, 3}, consumer);
  x.reset();
  const dlpack::Tensor& tensor = inside(exported).tensor;
  CHECK((tensor.code == dlpack::TypeCode::signed_integer && tensor.bits == 32));
  CHECK(std::vector(tensor.strides, tensor.strides + 2) == std::vector<std::int64_t>{3, 1});
  CHECK_FALSE(consumer.synchronize_for(std::chrono::milliseconds(20)));
  CHECK_FALSE(gate.is_open());
  gate.open();
  CHECK(consumer.read(from_dlpack(test::context(), exported).as<int>()) == test::sequence(6, 1));
}
