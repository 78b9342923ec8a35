// For `dev test --toolkits`, which names a folder of NVIDIA's wheels in GPUKIT_CUDA_PATH. Other
// suites then run on it too, and would skip unnoticed what these cases find missing.
#include <gpukit/gpukit.hpp>

#include <filesystem>

#include "test.hpp"

namespace {

namespace fs = std::filesystem;

const std::string root = test::variable("GPUKIT_TEST_ROOT");
const std::string build = test::variable("GPUKIT_TEST_BUILD");
const fs::path wheels = test::variable("GPUKIT_CUDA_PATH");

// As 1209, from the folder's name: "12.9.1" or "12.6.2-cupti".
int version() {
  if (test::variable("GPUKIT_TEST_WHEELS").empty()) SKIP("it is for `dev test --toolkits`");
  const std::string name = wheels.filename();
  return std::stoi(name) * 100 + std::stoi(name.substr(3));
}

bool has_only_cupti() {
  return wheels.string().ends_with("-cupti");
}

// With the wheels' headers in place of those of the build.
void compile(std::vector<std::string> words) {
  words.insert(words.begin(), {"c++", "-std=c++20", "-DFMT_HEADER_ONLY", "-I" + root + "/include",
                               "-I" + root + "/src"});
  for (const auto& wheel : fs::directory_iterator{wheels / "nvidia"})
    if (wheel.is_directory()) words.push_back("-isystem" + (wheel.path() / "include").string());
  const auto compiled = test::run(words);
  INFO(compiled.err);
  REQUIRE(compiled.exit_code == 0);
}

}  // namespace

TEST_CASE("the wheels' compiler and linker are the ones in use") {
  const int wanted = version();
  if (has_only_cupti()) return;
  for (const char* name : {"nvrtc", "nvjitlink"}) {
    const auto found = gpukit::dependency(name);
    INFO(name << ": " << found.problem);
    CHECK(found.version == std::to_string(wanted / 100) + '.' + std::to_string(wanted % 100));
    CHECK_THAT(found.path, test::Contains(fs::canonical(wheels).string()));
  }
}

TEST_CASE("no other toolkit's headers are in reach") {
  version();
  if (test::variable("GPUKIT_TEST_WHEELS") != "alone") SKIP("this system cannot hide them");
  const test::TempFolder folder;
  CHECK(test::run({"c++", "-E", folder.write("k.cpp", "#include <cuda.h>")}).exit_code != 0);
}

TEST_CASE("CUPTI lists metrics, or says what it needs") {
  const int its = version();
  const auto info = test::run({build + "/src/cli/gpukit", "info"});
  INFO(info.out << info.err);
  REQUIRE(info.exit_code == 0);
  const auto listed = test::outcome_of([] { return gpukit::metric("GH100", "duration"); });
  if (its < 1206) {
    CHECK_THAT(listed, test::FailsWith(GPUKIT_ERROR_UNAVAILABLE, "12.6.2"));
  } else if (its >= 1302 && gpukit::Device::count(GPUKIT_BACKEND_CUDA) == 0) {
    CHECK_THAT(listed, test::FailsWith(GPUKIT_ERROR_UNAVAILABLE, "needs a GPU"));
    CHECK_THAT(info.out, test::Contains("needs a GPU"));
  } else {
    CHECK_THAT(listed, test::FailsWith(GPUKIT_OK));
  }
}

TEST_CASE("the CPU device takes <cuda/pipeline>, or names the toolkit that it needs") {
  const int its = version();
  if (has_only_cupti()) return;
  const auto outcome = test::outcome_of([] {
    return gpukit::Image::compile("cpu", GPUKIT_FORMAT_DEFAULT, "#include <cuda/pipeline>");
  });
  CHECK_THAT(outcome, its < 1209 ? test::FailsWith(GPUKIT_ERROR_UNSUPPORTED, "CUDA 12.9")
                                 : test::FailsWith(GPUKIT_OK));
}

TEST_CASE("the CUDA backend compiles against the oldest headers and the newest") {
  if (version() != 1204 && version() <= 1300) return;
  if (has_only_cupti()) return;
  std::string all;
  const bool can_count = version() >= 1206;
  const fs::path backend = fs::path{root} / "src/backend";
  for (const std::string_view part :
       {"gpu", "cuda", "cuda/compiler", "cuda/counters", "cuda/nccl"}) {
    for (const auto& file : fs::directory_iterator{backend / part}) {
      const fs::path& path = file.path();
      if (part == "cuda/counters" && can_count == (path.filename() == "absent.cpp")) continue;
      if (path.extension() == ".cpp") all += "#include \"" + path.string() + "\"\n";
    }
  }
  const test::TempFolder folder;
  compile({"-fsyntax-only", folder.write("all.cpp", all)});
}

TEST_CASE("a build against newer headers works with the oldest CUPTI") {
  if (version() <= 1300 || has_only_cupti()) return;
  const test::TempFolder folder;
  const std::string source = folder.write("main.cpp", R"(
    #include "backend/cuda/counters/cupti.hpp"
    int main(int, char** files) {
      using gpukit::support::SharedLibrary;
      const SharedLibrary metrics{std::vector<std::string>{files[1]}};
      const gpukit::backend::cuda::Cupti cupti{SharedLibrary{std::vector<std::string>{files[2]}}};
      auto* const host = cupti.ProfilerHostInitialize({.pChipName = "GH100"}).pHostObject;
      cupti.ProfilerHostGetMetricProperties({.pHostObject = host, .pMetricName = "dram__bytes.sum"});
    })");
  compile({source, build + "/libgpukit-internals.a", "-lboost_context", "-o", folder / "program"});
  const fs::path oldest = wheels.parent_path() / "12.6.2-cupti/nvidia/cuda_cupti/lib";
  const auto ran =
      test::run({folder / "program", oldest / "libnvperf_host.so", oldest / "libcupti.so.12"});
  INFO(ran.err);
  CHECK(ran.exit_code == 0);
}
