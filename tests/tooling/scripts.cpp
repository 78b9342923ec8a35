// The scripts behind `dev`.
#include "test.hpp"

namespace {

std::string path_of(const char* script) {
  return test::variable("GPUKIT_TEST_ROOT", ".") + '/' + script;
}

}  // namespace

TEST_CASE("test cases are summed, and a crash, a timeout or a missing log is a failure") {
  const test::TempFolder folder;
  const auto count = [](const std::string& first, const std::string& second) {
    return test::run({"python3", path_of("scripts/count_tests.py"), first, second});
  };
  const std::string good = folder.write(
      "good",
      R"({"name": "a", "result": "OK", "stdout": "test cases run: 5 passed, 0 failed, 1 skipped\n", "stderr": "skipped: x: why\n"}
{"name": "b", "result": "SKIP", "stdout": "test cases run: 0 passed, 0 failed, 7 skipped\n"}
{"name": "c", "result": "OK", "stdout": ""})");
  const std::string bad = folder.write(
      "bad",
      R"({"name": "d", "result": "FAIL", "stdout": "test cases run: 1 passed, 2 failed, 0 skipped\n"}
{"name": "leaks at exit", "result": "FAIL", "stdout": "test cases run: 3 passed, 0 failed, 0 skipped\n"}
{"name": "e", "result": "TIMEOUT", "stdout": ""})");

  const auto passing = count(good, good);
  CHECK(passing.exit_code == 0);
  CHECK_THAT(passing.out, test::Contains("x: why", "\n12 passed, 0 failed, 16 skipped\n"));
  const auto failing = count(good, bad);
  CHECK(failing.exit_code == 1);
  CHECK_THAT(failing.out, test::Contains("\n10 passed, 4 failed, 8 skipped\n"));
  CHECK(count(good, folder / "missing").exit_code == 1);
}

TEST_CASE("a toolkit is found by its headers, unless it is too old") {
  const test::TempFolder folder;
  const auto find = [&](const std::string& name, const std::string& version) {
    folder.write(name + "/include/cuda.h", "#define CUDA_VERSION " + version + '\n');
    folder.write(name + "/include/nvrtc.h", "");
    return test::run({path_of("scripts/find-cuda")},
                     {{"GPUKIT_CUDA_PATH", std::nullopt}, {"CUDA_HOME", folder / name}})
        .out;
  };
  CHECK(find("with space", "12040") == folder / "with space\n");
  CHECK(find("old", "12030") != folder / "old\n");
  CHECK(test::run({path_of("scripts/find-cuda"), folder / "old"}).exit_code == 1);
}

TEST_CASE("dev refuses a wrong call") {
  const auto unknown = test::run({path_of("dev"), "test", "--fast"});
  CHECK(unknown.exit_code == 2);
  CHECK_THAT(unknown.err, test::Contains("--fast", "usage"));
  CHECK(test::run({path_of("dev"), "dance"}).exit_code == 2);
  CHECK(test::run({path_of("dev"), "--help"}).exit_code == 0);
}
