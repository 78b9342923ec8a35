// The library from Python and Rust, and beside Python's array libraries.
#include "device.hpp"

namespace {

const std::string root = test::variable("GPUKIT_TEST_ROOT");
const std::string library_folder = test::variable("GPUKIT_TEST_LIBRARY_FOLDER");

test::Environment environment() {
  const std::string others = test::variable("LD_LIBRARY_PATH");
  return {{"LD_LIBRARY_PATH", library_folder + (others.empty() ? "" : ":" + others)},
          {"PYTHONPATH", root + "/examples/python"},
          {"PYTHONDONTWRITEBYTECODE", "1"},
          {"GPUKIT_DEVICE", test::device().id()}};
}

std::string output_of(const std::vector<std::string>& command) {
  const auto finished = test::run(command, environment());
  INFO(finished.out << finished.err);
  REQUIRE(finished.exit_code == 0);
  return finished.out;
}

std::string run_python(const std::string& script, const std::string& needs) {
  const std::string python = test::variable("GPUKIT_TEST_PYTHON", "python3");
  const std::string probe = "from importlib.metadata import version as v; assert " + needs;
  if (test::run({"env", python, "-c", probe}).exit_code != 0) SKIP(python + " lacks " + needs);
  return output_of({python, root + script});
}

const std::string numpy = "[int(part) for part in v('numpy').split('.')[:2]] >= [2, 2]";

void check_saxpy(const std::string& output) {
  CHECK_THAT(output, test::Contains("0 of 1048576 values are wrong",
                                    "argument 1 of 4 is a double, but the kernel takes a float"));
}

}  // namespace

TEST_CASE("the Python example") {
  (void)test::device();
  check_saxpy(run_python("/examples/python/saxpy.py", numpy));
}

TEST_CASE("NumPy on the CPU device, or PyTorch and cuBLAS on a GPU") {
  const std::string output = test::is_cuda()
                                 ? run_python("/tests/interop/with_torch.py", "v('torch')")
                                 : run_python("/tests/interop/with_numpy.py", numpy);
  CHECK(output == "all held\n");
}

TEST_CASE("the Rust example") {
  (void)test::device();
  if (test::run({"env", "rustc", "--version"}).exit_code != 0) SKIP("there is no rustc");
  const test::TempFolder folder;
  const std::string program = std::string{folder.path()} + "/saxpy";
  output_of({"rustc", "--edition=2021", "-Dwarnings", "-L", library_folder, "-o", program,
             root + "/examples/rust/saxpy.rs"});
  check_saxpy(output_of({program}));
}
