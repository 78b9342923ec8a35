// The facade under the compilers and standards that users have.
#include "test.hpp"

namespace {

const std::string& root() {
  static const std::string path = test::variable("GPUKIT_TEST_ROOT", ".");
  return path;
}

std::string toolkit() {
  return test::variable("GPUKIT_TEST_TOOLKIT", "/usr/local/cuda");
}

test::Finished compile(std::vector<std::string> command) {
  if (test::run({"sh", "-c", R"(command -v "$0")", command[0]}).exit_code != 0) {
    SKIP("needs " + command[0]);
  }
  if (toolkit() != "/usr") command.insert(command.end(), {"-isystem", toolkit() + "/include"});
  command.insert(command.end(),
                 {"-I", root() + "/include", root() + "/tests/tooling/uses_facade.cpp"});
  return test::run(command);
}

void check_is_clean(const std::vector<std::string>& command) {
  const auto compiler = compile(command);
  CHECK(compiler.out + compiler.err == "");
  CHECK(compiler.exit_code == 0);
}

void check_standards(const char* compiler) {
  for (const char* standard : {"-std=c++17", "-std=c++20"}) {
    check_is_clean({compiler, standard, "-fsyntax-only", "-Wall", "-Wextra", "-pedantic",
                    "-Wconversion", "-Wshadow", "-Wold-style-cast"});
  }
}

}  // namespace

TEST_CASE("the facade compiles cleanly with GCC") {
  check_standards("g++");
}

TEST_CASE("the facade compiles cleanly with Clang") {
  check_standards("clang++-19");
}

TEST_CASE("the facade compiles cleanly in a .cu file") {
  const test::TempFolder folder;
  check_is_clean({toolkit() + "/bin/nvcc", "-std=c++17", "-x", "cu", "-arch=sm_80", "-c", "-o",
                  folder / "out.o"});
}

TEST_CASE("a host pointer as an argument does not compile, and the message shows the way") {
  const auto compiler = compile({"g++", "-std=c++17", "-fsyntax-only", "-DPASS_HOST_POINTER"});
  CHECK(compiler.exit_code != 0);
  CHECK_THAT(compiler.err, test::Contains("static assertion failed", "gpukit::device_pointer()"));
}

TEST_CASE("each C header compiles alone as C99") {
  const auto script = R"(command -v "$0" >/dev/null || exit 77
    for header in "$1"/gpukit/*.h; do
      echo "#include <gpukit/${header##*/}>" |
        "$0" -std=c99 -Wall -Wextra -pedantic -Wpadded -fsyntax-only -I "$1" -x c -
    done)";
  const char* compiler = GENERATE("gcc", "clang-19");
  const auto finished = test::run({"sh", "-ec", script, compiler, root() + "/include"});
  if (finished.exit_code == 77) SKIP(std::string{"needs "} + compiler);
  CHECK(finished.out + finished.err == "");
}
