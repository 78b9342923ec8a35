// Counters with the real CUPTI, on a GPU.
#include <glob.h>
#include <algorithm>

#include <sstream>

#include "basic_kernels.hpp"

using namespace gpukit;

namespace {

void require_counting() {
  test::require(GPUKIT_FEATURE_COUNTERS);
  if (const auto cupti = dependency("cupti"); cupti.available == 0) SKIP(cupti.problem);
  try {
    const Counters trial{test::context(), {"inst_executed"}};
  } catch (const Error& error) {
    if (error.status() != GPUKIT_ERROR_PERMISSION) throw;
    SKIP(error.what());
  }
}

// Blocks of one warp, in which every thread does the same.
struct Warps {
  void launch(int blocks) const {
    stream.launch(add, grid(blocks).block(32), values, 1, blocks * 32);
  }

  const Kernel& add = test::basic().add;
  Stream stream{test::context()};
  Buffer<int> values{test::context(), 4096 * 32};
};

// "" if there is none.
std::string find_ncu() {
  std::istringstream folders{test::variable("PATH") +
                             ":/usr/local/cuda/bin:/opt/nvidia/nsight-compute/*"};
  std::string path;
  for (std::string folder; path.empty() && std::getline(folders, folder, ':');) {
    glob_t found{};
    if (glob((folder + "/ncu").c_str(), 0, nullptr, &found) == 0)
      path = found.gl_pathv[found.gl_pathc - 1];
    globfree(&found);
  }
  return path;
}

}  // namespace

TEST_CASE("a device without counters says what works instead") {
  const Context cpu{Device::find("cpu")};
  CHECK_FAILS(Counters(cpu, {"duration"}), GPUKIT_ERROR_UNSUPPORTED, "cpu:0", "trace");
  CHECK_FAILS(chip(cpu.device()), GPUKIT_ERROR_UNSUPPORTED, "no hardware counters");
}

TEST_CASE("inst_executed is exact, and doubles with the grid") {
  require_counting();
  const Warps warps;
  const Counters counters{test::context(), {"inst_executed", "warps_launched"}};
  counters.collect([&] {
    for (const int blocks : {32, 64}) {
      warps.launch(7);  // in no range
      counters.begin_range(std::to_string(blocks) + " blocks");
      warps.launch(blocks);
      counters.end_range();
    }
  });
  const double instructions = counters.read("32 blocks", "inst_executed");
  CAPTURE(instructions, counters.info().pass_count);
  CHECK(counters.read("32 blocks", "warps_launched") == 32);
  CHECK(counters.read("64 blocks", "warps_launched") == 64);
  CHECK(instructions >= 32 * 5);
  CHECK(static_cast<long>(instructions) % 32 == 0);
  CHECK(counters.read("64 blocks", "inst_executed") == 2 * instructions);
}

TEST_CASE("a metric of several passes reads, and the work runs once in each") {
  require_counting();
  const Warps warps;
  warps.values.fill(0);
  const Counters counters{test::context(),
                          {"sm_throughput", "occupancy", "duration", "dram_bytes"}};
  const std::uint32_t passes = counters.info().pass_count;
  CHECK(passes > 1);
  counters.collect("add", [&] { warps.launch(4096); });
  CHECK(warps.values.read()[0] == static_cast<int>(passes));
  for (const char* percentage : {"sm_throughput", "occupancy"}) {
    CAPTURE(percentage);
    CHECK(counters.read("add", percentage) > 0);
    CHECK(counters.read("add", percentage) <= 100);
  }
  CHECK(counters.read("add", "duration") > 500);
  CHECK(counters.read("add", "dram_bytes") >= 0);
}

TEST_CASE("a session counts a batch's own launches, and no patches") {
  require_counting();
  const Warps warps;
  const auto steps = [&] {
    for (int step = 1; step <= 8; ++step) {
      warps.stream.batch([&] {
        for (int i = 0; i < 20; ++i) warps.launch(step);
      });
    }
  };
  steps();
  const Counters counters{test::context(), {"warps_launched"}};
  counters.collect("steps", steps);
  CHECK(counters.read("steps", "warps_launched") == 20 * 36);
}

TEST_CASE("a session that is given up in a range leaves the device to the next") {
  require_counting();
  const Warps warps;
  {
    const Counters abandoned{test::context(), {"sm_throughput"}};
    abandoned.begin_pass();
    abandoned.begin_range("open");
    warps.launch(8);
  }
  const Counters counters{test::context(), {"warps_launched"}};
  counters.collect("add", [&] { warps.launch(8); });
  CHECK(counters.read("add", "warps_launched") == 8);
}

TEST_CASE("inst_executed is Nsight Compute's figure") {
  test::require(GPUKIT_FEATURE_COUNTERS);
  const std::string ncu = find_ncu();
  if (ncu.empty()) SKIP("there is no ncu");
  const std::string name = "smsp__inst_executed.sum";
  const auto launch = [] {
    const Warps warps;
    warps.launch(48);
    warps.stream.synchronize();
  };
  const auto child = test::run_child(
      {}, launch, {ncu, "--clock-control", "none", "--print-units", "base", "--metrics", name});
  require_counting();
  INFO(ncu << " said:\n" << child.out << child.err);
  REQUIRE(child.exit_code == 0);
  const std::size_t at = child.out.rfind(name);
  REQUIRE(at != std::string::npos);
  std::string figure = child.out.substr(at, child.out.find('\n', at) - at);
  figure.erase(0, figure.find_first_of("0123456789"));
  std::erase(figure, ',');

  const Warps warps;
  const Counters counters{test::context(), {"inst_executed"}};
  counters.collect("add", [&] { warps.launch(48); });
  CHECK(counters.read("add", "inst_executed") == std::stod(figure));
}

TEST_CASE("the counters example reads every GPU") {
  const std::string program = test::variable("GPUKIT_TEST_EXAMPLES", "examples") + "/counters";
  if (test::supports(GPUKIT_FEATURE_COUNTERS)) require_counting();
  const auto hidden = test::run({program}, {{"CUDA_VISIBLE_DEVICES", ""}});
  CHECK(hidden.exit_code == 77);
  CHECK_THAT(hidden.err, test::Contains("no GPU"));
  test::require(GPUKIT_FEATURE_COUNTERS);

  const auto usual = test::run({program});
  const auto named = test::run({program, "warps_launched"});
  INFO(usual.out << usual.err << named.out << named.err);
  if (usual.exit_code == 77) SKIP(usual.err);
  CHECK(usual.exit_code == 0);
  for (const auto device : Device::all(GPUKIT_BACKEND_CUDA)) {
    const std::string label = device.id() + " (" + device.name() + "): ";
    CHECK_THAT(usual.out, test::Contains(label + "inst_executed = "));
    CHECK_THAT(named.out, test::Contains(label + "warps_launched = 1024 "));
  }
}
