// Runs each example as a user would, on the device under test.
#include "device.hpp"

namespace {

test::Finished run_example(const std::string& name, const std::string& device) {
  return test::run({test::variable("GPUKIT_TEST_EXAMPLES", "examples") + '/' + name},
                   {{"GPUKIT_DEVICE", device}});
}

std::string output_of(const std::string& name) {
  const auto example = run_example(name, test::device().id());
  INFO(example.out << example.err);
  REQUIRE(example.exit_code == 0);
  return example.out;
}

std::string device_and_reason() {
  return "device: " + test::device().name() + " (";
}

}  // namespace

TEST_CASE("first.c") {
  CHECK(output_of("first_c") == "8\n");
}

TEST_CASE("first.cpp") {
  CHECK(output_of("first_cpp") == test::device().name() + ": 5\n");
}

TEST_CASE("async_events") {
  if (test::variable("GPUKIT_CHECK") == "1") SKIP("its 16M elements take too long to check");
  CHECK_THAT(output_of("async_events"),
             test::Contains(device_and_reason(), "GPUKIT_DEVICE",
                            test::is_cuda() ? "from PTX" : "from source", "time on the device",
                            "time to queue", "polls", "\n0 of 16777216 values are wrong"));
}

TEST_CASE("multi_device") {
  const std::string output = output_of("multi_device");
  CHECK_THAT(output, test::Contains(device_and_reason()));
  for (const auto device : gpukit::Device::all(test::device().backend())) {
    CHECK_THAT(output, test::Contains(device.id() + ": 0 of 1048576 values are wrong"));
  }
}

TEST_CASE("every_device") {
  if (test::variable("GPUKIT_CHECK") == "1") SKIP("it opens devices that cannot check");
  const std::string output = output_of("every_device");
  for (const auto device : gpukit::Device::all()) {
    CHECK_THAT(output, test::Contains(device.id() + ": 1250025000, as on the host"));
  }
}

TEST_CASE("matrix_product") {
  CHECK_THAT(output_of("matrix_product"),
             test::Contains(device_and_reason(), "product<float, 16>: 0 of 19500",
                            "product<double, 16>: 0 of 19500"));
}

TEST_CASE("decode_loop") {
  CHECK_THAT(
      output_of("decode_loop"),
      test::Contains(device_and_reason(), "with plain launches: as on the host",
                     "with batches: as on the host", "with a hand-made graph: as on the host"));
}

TEST_CASE("jacobi, as threads and as a launcher's process") {
  if (test::is_cuda() && gpukit::dependency("nccl").available == 0) SKIP("there is no NCCL");
  const std::string right = "\n0 of 9600 values are wrong";
  const auto count = gpukit::Device::all(test::device().backend()).size();
  CHECK_THAT(output_of("jacobi"), test::Contains("ranks: " + std::to_string(count), right));
  const auto process =
      test::run({test::variable("GPUKIT_TEST_EXAMPLES", "examples") + "/jacobi"},
                {{"GPUKIT_DEVICE", test::device().id()}, {"RANK", "0"}, {"WORLD_SIZE", "1"}});
  CHECK(process.exit_code == 0);
  CHECK_THAT(process.out + process.err, test::Contains("ranks: 1,", right));
}

TEST_CASE("engine") {
  CHECK(output_of("engine") == "20 5\n");
}

TEST_CASE("texture_filter") {
  CHECK_THAT(output_of("texture_filter"), test::Contains(": 0 of 150000 pixels are wrong"));
}

TEST_CASE("tensor_map") {
  test::require(GPUKIT_FEATURE_TENSOR_MAPS);
  CHECK_THAT(output_of("tensor_map"), test::Contains(": 0 of 700000 values are wrong"));
}

TEST_CASE("find_race") {
  CHECK_THAT(output_of("find_race"),
             test::Contains("the sum is 1024, and yet", "shared array \"sums\" at sum.cu:6",
                            "the kernel is clean"));
}

TEST_CASE("an example says why it cannot run") {
  for (const char* name : {"first_c", "async_events", "multi_device", "matrix_product"}) {
    const auto example = run_example(name, "cpu:99");
    CHECK(example.exit_code == 1);
    CHECK_THAT(example.err, test::Contains("cpu:99"));
  }
}
