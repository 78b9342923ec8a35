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

// `suffix` is a pattern, and `options` are words.
void check_alone(const char* compiler, const char* suffix, const std::string& options) {
  const auto script = R"(command -v "$0" >/dev/null || exit 77
    for header in "$1"/gpukit/*.$2; do
      echo "#include <gpukit/${header##*/}>" | "$0" $3 -Wall -Wextra -pedantic -fsyntax-only -I "$1" -
    done)";
  const auto finished =
      test::run({"sh", "-ec", script, compiler, root() + "/include", suffix, options});
  if (finished.exit_code == 77) SKIP(std::string{"needs "} + compiler);
  CHECK(finished.out + finished.err == "");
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

TEST_CASE("the wrong kind of pointer does not compile, and the message shows the way") {
  const auto compiler = compile({"g++", "-std=c++17", "-fsyntax-only", "-DMISTAKES"});
  CHECK(compiler.exit_code != 0);
  CHECK_THAT(compiler.err, test::Contains("static assertion failed",
                                          "mark a device's pointer with gpukit::device_pointer()",
                                          "native() gives the driver's", "pass the buffer itself"));
}

TEST_CASE("each C header compiles alone as C99") {
  check_alone(GENERATE("gcc", "clang-19"), "h", "-x c -std=c99 -Wpadded");
}

TEST_CASE("each header compiles alone as C++") {
  const auto [compiler, standard] = GENERATE(
      table<const char*, std::string>({{"g++", "-std=c++17"}, {"clang++-19", "-std=c++20"}}));
  check_alone(compiler, "h*", "-x c++ " + standard);
}
