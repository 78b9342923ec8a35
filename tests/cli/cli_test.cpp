#include <gpukit/gpukit.hpp>

#include "test.hpp"

namespace {

using test::Contains;
using Words = std::vector<std::string>;

test::Finished command(Words words, const test::Environment& environment = {}) {
  words.insert(words.begin(), GPUKIT_COMMAND);
  return test::run(words, environment);
}

}  // namespace

TEST_CASE("help goes to standard output, and a wrong call exits with 2") {
  for (const Words& words : {Words{"--help"}, Words{"compile", "-h"}}) {
    const auto result = command(words);
    CHECK(result.exit_code == 0);
    CHECK_THAT(result.out, Contains("gpukit compile FILE", "Exit codes"));
  }
  for (const Words& words : std::vector<Words>{{},
                                               {"build"},
                                               {"info", "--xml"},
                                               {"cache", "clean"},
                                               {"compile"},
                                               {"compile", "a.cu"},
                                               {"compile", "a.cu", "--arch"},
                                               {"compile", "a.cu", "b.cu", "--arch=sm_90"},
                                               {"compile", "a.cu", "--arch=sm_90", "--emit=exe"},
                                               {"compile", "a.cu", "--arch=sm_90", "--fast"}}) {
    CAPTURE(words);
    const auto result = command(words);
    CHECK(result.exit_code == 2);
    CHECK(result.out.empty());
    CHECK_THAT(result.err, Contains("--help"));
  }
}

TEST_CASE("compile writes each format, and prints the kernels") {
  const auto [name, format] =
      GENERATE(table<std::string, gpukit_format>({{"ptx", GPUKIT_FORMAT_PTX},
                                                  {"cubin", GPUKIT_FORMAT_CUBIN},
                                                  {"ltoir", GPUKIT_FORMAT_LTOIR}}));
  const test::TempFolder folder;
  folder.write("in clude/real.h", "typedef REAL real;");
  const auto file = folder.write("caf\xc3\xa9 $(x).cu", R"(#include <real.h>
    extern "C" __global__ void fill(real* x, int n) {}
    template <int N> __global__ void step(const real*) {})");
  const auto result =
      command({"compile", file, "--arch", "sm_90", "-o", folder / "out", "-I", folder / "in clude",
               "-DREAL=double", "--emit", name, "--kernel", "step<2>"});
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  CHECK_THAT(result.out, Contains("fill(double*, int)\n", "step<2>(double const*)\n"));
  CHECK(gpukit::Image{test::read_file(folder / "out")}.format() == format);
}

TEST_CASE("a failure exits with 1, and leaves the output as it was") {
  const test::TempFolder folder;
  const auto out = folder.write("out", "old");
  const auto good = folder.write("good.cu", "__global__ void k() {}");
  const auto fails = [](const Words& words, const std::string& reason) {
    const auto result = command(words);
    CHECK(result.exit_code == 1);
    CHECK_THAT(result.err, Contains(reason));
  };
  fails({"compile", folder.write("bad.cu", "\nnonsense"), "--arch=sm_90", "-o", out}, "bad.cu(2)");
  fails({"compile", folder / "none.cu", "--arch=sm_90", "-o", out}, "none.cu");
  fails({"compile", good, "--arch=hopper", "-o", out}, "hopper");
  fails({"compile", good, "--arch=sm_90", "-o", "/dev/full"}, "No space");
  CHECK(command({"compile", good, "--arch=sm_90", "-o", good}).exit_code == 2);
  CHECK(test::read_file(out) == "old");
}

TEST_CASE("cache shows and clears the entries") {
  const test::TempFolder folder;
  const test::Environment own{{"GPUKIT_CACHE_DIR", folder / "cache"}};
  const auto file = folder.write("k.cu", "__global__ void k() {}");
  REQUIRE(command({"compile", file, "--arch=sm_90"}, own).exit_code == 0);
  CHECK_THAT(command({"cache"}, own).out, Contains(folder / "cache", "1 entry"));
  CHECK_THAT(command({"cache", "clear"}, own).out, Contains("0 entries"));
}

TEST_CASE("info says what is missing and what to do, in valid JSON for any path") {
  const test::TempFolder folder;
  const test::Environment odd{{"GPUKIT_CUDA_PATH", folder / "a\"\\\n\xff\xed\xa0\x80\xc3\xa9"}};
  const auto text = command({"info"}, odd);
  CHECK(text.exit_code == 0);
  CHECK_THAT(text.out, Contains("cuda", "nvrtc", "missing", "set GPUKIT_CUDA_PATH"));

  const auto file = folder.write("info.json", command({"info", "--json"}, odd).out);
  const auto parsed = test::run({"python3", "-c", R"(
import json, sys
report = json.load(open(sys.argv[1], encoding="utf-8"))
print(ascii([each["problem"] for each in report["libraries"] if each["name"] == "nvrtc"])))",
                                 file});
  INFO(parsed.err);
  CHECK_THAT(parsed.out, Contains(R"(a"\\\n\ufffd\ufffd\ufffd\ufffd\xe9)"));
  CHECK_THAT(command({"info", "--json"}).out,
             Contains(R"("nvrtc", "available": true)", "libnvrtc.so"));
}
