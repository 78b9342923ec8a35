#include <filesystem>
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
  for (const Words& words :
       std::vector<Words>{{},
                          {"build"},
                          {"info", "--xml"},
                          {"cache", "clean"},
                          {"compile"},
                          {"compile", "a.cu"},
                          {"compile", "a.cu", "--arch"},
                          {"compile", "a.cu", "--arch=", "--quiet"},
                          {"compile", "a.cu", "b.cu", "--arch=sm_90"},
                          {"compile", "a.cu", "--arch=sm_90", "--emit=exe"},
                          {"compile", "a.cu", "--arch=sm_90", "--depfile=a.d"},
                          {"compile", "a.cu", "--arch=sm_90", "-oa", "--depfile=./a"},
                          {"compile", "a.cu", "--arch=sm_90", "-oa.h", "--embed=1a"},
                          {"link", "--arch=sm_90"},
                          {"link", "a.cu", "--arch=sm_90", "--emit=ptx"},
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

TEST_CASE("several architectures give one fatbin, or a warning where only one fits") {
  const test::TempFolder folder;
  const auto file = folder.write("k.cu", "__global__ void k() {}");
  const auto compile = [&](const char* name) {
    const auto result = command(
        {"compile", file, "--arch", "sm_80,compute_80", "--arch", "sm_90", "-o", folder / name});
    return gpukit::Image{test::read_file(folder / name)}.target() + '\n' + result.err;
  };
  CHECK(compile("k.fatbin") == "sm_80, compute_80, sm_90\n");
  CHECK(compile("k.bin") == "sm_80, compute_80, sm_90\n");
  CHECK_THAT(compile("k.cubin"), Contains("sm_90\ngpukit: warning", "only sm_90", ".fatbin"));
}

TEST_CASE("the values of options stay as they were typed") {
  const test::TempFolder folder;
  folder.write("[a,b]/real.h", "typedef REAL real;");
  folder.write("-k.cu", R"(#include <real.h>
    template <class, class> struct Pair {};
    __global__ void k(real*, PAIR) { static_assert(sizeof TEXT == sizeof "a; b=\"c\""); })");
  const auto result = test::run(
      {"env", "-C", folder.path(), GPUKIT_COMMAND, "compile", "--arch=sm_90", "-I", "[a,b]", "-X",
       "-DREAL=double", "-DPAIR=Pair<int,int>", "-D", R"(TEXT="a; b=\"c\"")", "--", "-k.cu"});
  INFO(result.err);
  CHECK(result.out == "k(double*, Pair<int, int>)\n");
}

TEST_CASE("a depfile has Make and Ninja rebuild when a header changes or goes, and only then") {
  const std::string tool = GENERATE("make", "ninja");
  if (test::run({"env", tool, "--version"}).exit_code != 0) SKIP("needs " + tool);
  const test::TempFolder folder;
  const std::string name = "caf\xc3\xa9 $x #1.h";
  const std::string rule = GPUKIT_COMMAND " compile k.cu --arch sm_90 -o k.fatbin --depfile k.d\n";
  folder.write("Makefile", "k.fatbin: k.cu\n\t@" + rule + "-include k.d\n");
  folder.write("build.ninja",
               "rule r\n depfile = k.d\n command = " + rule + "build k.fatbin: r k.cu\n");
  folder.write("k.cu", "#include \"outer.h\"\n__global__ void k(real) {}");
  folder.write("outer.h", "#include \"" + name + '"');
  folder.write(name, "typedef float real;");
  const auto build = [&] {
    const auto result = test::run({tool, "-C", folder.path()});
    return result.out + result.err;
  };
  CHECK_THAT(build(), Contains("k(float)"));
  CHECK_THAT(build(), !Contains("k(float)"));
  folder.write(name, "typedef double real;");
  CHECK_THAT(build(), Contains("k(double)"));
  std::filesystem::remove(folder / name);
  folder.write("outer.h", "typedef int real;");
  CHECK_THAT(build(), Contains("k(int)"));
  CHECK_THAT(build(), !Contains("k(int)"));

  folder.write("outer.h", "typedef int real; __device__ char when[] = __TIME__;");
  CHECK_THAT(build(), Contains("k(int)", "every build"));
  CHECK_THAT(build(), Contains("k(int)"));
}

TEST_CASE("an embedding header holds exactly the image, for C and C++") {
  const test::TempFolder folder;
  const auto file = folder.write("k.cu", R"(__device__ char text[] = "?\?/\\\"\0017\3778";)");
  for (const Words& output :
       {Words{"-o", folder / "k.fatbin"}, {"-o", folder / "k.h", "--embed=k"}}) {
    Words words{"compile", file, "--arch=sm_80,compute_80"};
    words.insert(words.end(), output.begin(), output.end());
    REQUIRE(command(words).exit_code == 0);
  }
  const auto source = folder.write("main.c", R"(#include <stdio.h>
    #include "k.h"
    int main(void) { return fwrite(k, sizeof k, 1, stdout) != 1; })");
  const auto [language, standard] =
      GENERATE(table<std::string, std::string>({{"c", "-std=c99"}, {"c++", "-std=c++11"}}));
  const auto built = test::run({"cc", "-x", language, standard, "-Wall", "-Wextra", "-pedantic",
                                source, "-o", folder / "print"});
  REQUIRE(built.err.empty());
  CHECK((test::run({folder / "print"}).out == test::read_file(folder / "k.fatbin") + '\0'));
}

TEST_CASE("an image for the CPU device alone is embedded, or written under any name") {
  const test::TempFolder folder;
  const auto file = folder.write("k.cu", "__global__ void k() {}");
  REQUIRE(command({"compile", file, "--arch=cpu", "--embed=k", "-o", folder / "k.h"}).exit_code ==
          0);
  REQUIRE(command({"compile", file, "--arch=cpu", "-o", folder / "k.fatbin"}).exit_code == 0);
  const gpukit::Context context{gpukit::Device::find("cpu")};
  // The array ends in a zero byte.
  CHECK_NOTHROW(
      gpukit::Module::load(context, test::read_file(folder / "k.fatbin") + '\0').kernel("k"));
}

TEST_CASE("link takes sources and images, and names the file that it cannot use") {
  const test::TempFolder folder;
  const auto caller = folder.write("caller.cu", R"(__device__ float twice(float);
    extern "C" __global__ void call(float* x) { *x = twice(*x); })");
  const auto callee =
      folder.write("callee.cu", "__device__ float twice(float x) { return x + x; }");
  const auto all =
      command({"link", caller, callee, "--arch=sm_80,sm_90,compute_90", "-o", folder / "k"});
  INFO(all.err);
  CHECK(all.out == "call(float*)\n");
  CHECK(gpukit::Image{test::read_file(folder / "k")}.target() == "sm_80, sm_90, compute_90");

  const std::string cubin = folder / "callee.cubin";
  REQUIRE(command({"compile", callee, "--relocatable", "--arch=sm_90", "-o", cubin}).exit_code ==
          0);
  CHECK(command({"link", caller, cubin, "--arch=sm_90"}).out == "call(float*)\n");
  CHECK_THAT(command({"link", caller, cubin, "--arch=sm_80"}).err, Contains("input 2 is " + cubin));
  CHECK_THAT(command({"link", folder.write("notes.txt", "text"), "--arch=sm_90"}).err,
             Contains("notes.txt: ", "not PTX", "ends in .cu"));
  const std::string finished = folder / "finished.cubin";
  const auto lone = folder.write("lone.cu", "__global__ void lone() {}");
  REQUIRE(command({"compile", "", lone, "--arch=sm_90", "-o", finished}).exit_code == 0);
  CHECK_THAT(command({"link", cubin, finished, "--arch=sm_90"}).err,
             Contains("relocatable", "input 2 is " + finished));
  CHECK_THAT(command({"link", folder.path(), "--arch=sm_90"}).err, Contains("is a folder"));
}
