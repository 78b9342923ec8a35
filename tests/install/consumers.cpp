// The ways in which a stranger's project gets gpukit. All build outside the checkout.
#include "manual.hpp"

namespace {

const std::string root = test::variable("GPUKIT_TEST_ROOT");

// Runs a script in `folder`, with the checkout as $ROOT, and returns what it printed.
std::string shell(const test::TempFolder& folder, const std::string& script) {
  const auto finished =
      test::run({"bash", "-euc", "cd \"$HERE\"; " + script}, {{"HERE", folder.path()},
                                                              {"ROOT", root},
                                                              {"GPUKIT_DEVICE", "cpu"},
                                                              {"LD_LIBRARY_PATH", std::nullopt}});
  INFO(script << '\n' << finished.out << finished.err);
  REQUIRE(finished.exit_code == 0);
  return finished.out;
}

// Installed once, and then moved to `prefix`.
const test::TempFolder& installed() {
  static const test::TempFolder folder;
  static const std::string done = shell(folder, R"(
    meson install -C "$GPUKIT_TEST_BUILD" --no-rebuild --quiet --destdir "$HERE/staged"
    mv "staged$GPUKIT_TEST_PREFIX" prefix
    cp "$ROOT"/examples/first.c "$ROOT"/examples/first.cpp .)");
  return folder;
}

void require_program(const char* name) {
  if (test::run({"env", name, "--version"}).exit_code != 0)
    SKIP(std::string{"there is no "} + name);
}

// An archive may be unpacked within another project's checkout, which git would take for its own.
void require_commit(const std::string& commit) {
  const auto found =
      test::run({"env", "git", "--git-dir", root + "/.git", "cat-file", "-e", commit});
  if (found.exit_code != 0) SKIP("the sources are not a git checkout that has " + commit);
}

}  // namespace

TEST_CASE("the first programs build by pkg-config from a moved prefix") {
  const std::string output = shell(installed(), R"sh(
    export PKG_CONFIG_PATH=$(dirname "$(find "$HERE/prefix" -name gpukit.pc)")
    export LD_LIBRARY_PATH=$(pkg-config --variable=libdir gpukit)
    cc -std=c99 -Wall -Wextra -pedantic -Werror first.c -o c $(pkg-config --cflags --libs gpukit)
    c++ -std=c++17 first.cpp -o cpp $(pkg-config --cflags --libs gpukit)
    ./c && ./cpp)sh");
  CHECK(output.starts_with("8\n"));
  CHECK(output.ends_with(": 5\n"));
}

TEST_CASE("the installed command runs, and the library needs only the C and C++ run times") {
  CHECK_THAT(shell(installed(), "prefix/bin/gpukit info"), test::Contains("cpu:0"));
  CHECK(shell(installed(), R"sh(
    library=$(find prefix -name libgpukit.so.0)
    readelf --dynamic "$library" | grep NEEDED | grep -Ev 'lib(stdc\+\+|gcc_s|m|c|dl|pthread)\.so|ld-linux' || true
    nm --dynamic --defined-only "$library" | grep -Ev ' gpukit_[a-z0-9_]+@@GPUKIT_| A GPUKIT_' || true)sh")
            .empty());
}

TEST_CASE("CMake finds the moved prefix") {
  require_program("cmake");
  CHECK(shell(installed(), R"(
    cmake -S "$ROOT/examples" -B cmake -G Ninja -DCMAKE_PREFIX_PATH="$HERE/prefix" >&2
    cmake --build cmake >&2
    cmake/first)")
            .ends_with(": 5\n"));
}

TEST_CASE("CMake gives a project in C a later release than it asks for") {
  require_program("cmake");
  installed().write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
    project(first C)
    find_package(gpukit 0.1 REQUIRED)
    add_executable(first first.c)
    target_link_libraries(first gpukit::gpukit))");
  CHECK(shell(installed(), R"(
    cmake -S . -B in_c -G Ninja -DCMAKE_PREFIX_PATH="$HERE/prefix" >&2
    cmake --build in_c >&2
    in_c/first)") == "8\n");
}

TEST_CASE("CMake and Meson embed a kernel, and build it again when its header changes") {
  const auto [program, configure] = GENERATE(table<const char*, std::string>(
      {{"cmake", R"(cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$prefix"; tool=ninja)"},
       {"make", R"(cmake -S . -B build -DCMAKE_PREFIX_PATH="$prefix"; tool=make)"},
       {"meson", R"(PATH=$prefix/bin:$PATH meson setup build; tool=ninja)"}}));
  require_program(program);
  if (configure.starts_with("cmake")) require_program("cmake");
  const test::TempFolder folder;
  CHECK(shell(folder, "prefix='" + installed() / "prefix" + R"sh('
    export PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name gpukit.pc)")
    cp -r "$ROOT/examples/embed" "my project"; cd "my project"
    { )sh" + configure + R"sh(; } >&2
    run() { $tool -C build >&2; GPUKIT_CUDA_PATH=$PWD GPUKIT_CXX=none build/app; }
    run
    touch built; $tool -C build >&2; find build -newer built -name kernels.h
    sed -i 's/= 2/= 3/' factor.cuh
    run)sh") == "8\n12\n");
}

TEST_CASE("CMake gives a C++14 project the standard that it needs, and links several sources") {
  require_program("cmake");
  const test::TempFolder folder;
  folder.write("CMakeLists.txt", R"cmake(cmake_minimum_required(VERSION 3.20)
    project(linked CXX)
    set(CMAKE_CXX_STANDARD 14)
    find_package(gpukit REQUIRED)
    add_executable(app main.cpp)
    target_link_libraries(app gpukit::gpukit)
    target_include_directories(app PRIVATE one "t w o")
    gpukit_embed(app code SOURCES caller.cu callee.cu ARCH sm_80 compute_80
      INCLUDE_DIRECTORIES "$<TARGET_PROPERTY:app,INCLUDE_DIRECTORIES>"
      DEFINES "REAL=long long" KERNELS "call<real, 4>" OPTIONS --line-info))cmake");
  folder.write("one/real.h", "typedef REAL real;");
  folder.write("t w o/twice.h", "#include <real.h>\n__device__ real twice(real);");
  folder.write("callee.cu", "#include <twice.h>\n__device__ real twice(real x) { return 2 * x; }");
  folder.write("caller.cu", R"(#include <twice.h>
    template <class T, int N> __global__ void call(T* x) { *x = twice(N); })");
  folder.write("main.cpp", R"(#include <gpukit/gpukit.hpp>
    #include <iostream>
    #include "code.h"
    int main() {
      const gpukit::Image image{code};
      std::cout << image.kernels().at(0).name << " for " << image.target();
    })");
  CHECK(shell(folder, "cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH='" +
                          installed() / "prefix" + "' >&2; ninja -C build >&2; build/app") ==
        "call<long long, 4> for sm_80, compute_80");
}

TEST_CASE("the examples of release 0.1.0, built against its headers, run on this library") {
  const std::string release = "0bd3307";
  require_commit(release);
  const test::TempFolder folder;
  const std::string output = shell(folder, "git -C \"$ROOT\" archive " + release + R"sh( | tar -x
    library=$(dirname "$(find ')sh" + installed() / "prefix" +
                                               R"sh(' -name libgpukit.so.0)")
    export LD_LIBRARY_PATH=$library CUDA_VISIBLE_DEVICES= # other suites may hold the counters
    echo '#include <gpukit/gpukit.hpp>' >all.hpp
    c++ -std=c++17 -Iinclude all.hpp
    for source in examples/*.c examples/*.cpp; do
      compiler=(c++ -std=c++17 -include all.hpp)
      [[ $source != *.c ]] || compiler=(cc -std=c99)
      "${compiler[@]}" -Iinclude "$source" -o program -L"$library" -lgpukit
      readelf --version-info program | grep -o 'GPUKIT_[0-9.]*' | sort -u | xargs echo "$source needs"
      ./program || [[ $? == 77 && $source == */counters.cpp ]]
    done)sh");
  CHECK_THAT(output, test::Contains("first.c needs GPUKIT_0.1\n8\n", ": 5\n", "pipeline.cpp needs",
                                    "\n0 of 16777216 values are wrong", "product<double, 16>: 0 of",
                                    "600 tokens from one graph: as on the host"));
  CHECK_THAT(output, !test::Contains("GPUKIT_0.2"));
}

TEST_CASE("the manual's commands run") {
  const test::TempFolder folder;
  folder.write("scale.cu",
               "template <class T, int M> __global__ void scale(T* x) { *x *= M * N; }");
  folder.write("main.cu", "__device__ int one();\n__global__ void k(int* x) { *x = one(); }");
  folder.write("helper.cu", "__device__ int one() { return 1; }");
  shell(folder, R"(cp "$ROOT"/examples/first.c* "$ROOT"/examples/embed/*.cu* .
    ln -s "$ROOT/include" "$ROOT/scripts" .)");
  const std::string setting = "set -o pipefail; prefix='" + installed() / "prefix" + R"sh('
    export PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name gpukit.pc)") PATH=$prefix/bin:$PATH
    export LD_LIBRARY_PATH=$(pkg-config --variable=libdir gpukit)
  )sh";
  // The README comes first, and builds the program that the others run.
  for (const auto& page : test::manual_pages()) {
    for (const test::Block& block : test::blocks_of(page)) {
      if (block.language == "sh" && block.note.empty()) shell(folder, setting + block.text);
    }
  }
}

// To compile once more would take minutes, so the install only lists its files.
TEST_CASE("the README's install goes where its paths then look") {
  const auto blocks = test::blocks_of(test::checkout() / "README.md");
  const auto block =
      std::ranges::find(blocks, "run by tests/install/consumers.cpp", &test::Block::note);
  REQUIRE(block != blocks.end());
  const test::TempFolder folder;
  const std::string output = shell(folder, R"sh(
    cp -r "$ROOT"/{meson*,bindings,capi,include,packaging,scripts,src} .
    export HOME=$HERE GPUKIT_CUDA_PATH=$GPUKIT_TEST_TOOLKIT
    meson() {
      if [[ $1 == install ]]; then command meson introspect --installed "$3"; else command meson "$@" >&2; fi
    }
  )sh" + block->text + R"sh(
    printf '"%s"\n' "${PATH%%:*}/gpukit" "$PKG_CONFIG_PATH/gpukit.pc" "$LD_LIBRARY_PATH/libgpukit.so")sh");
  std::istringstream lines{output};
  std::string files;
  std::getline(lines, files);
  int wanted = 0;
  for (std::string line; std::getline(lines, line); ++wanted)
    CHECK_THAT(files, test::Contains(line));
  CHECK(wanted == 3);
}

// The test of the wheel compiles the library itself from such a URL, which takes a minute.
TEST_CASE("it serves as a Meson subproject from a git URL, and its archive has the same files") {
  require_commit("HEAD");
  const test::TempFolder folder;
  folder.write("meson.build", R"(project('first', 'c')
    executable('first', 'first.c', dependencies: dependency('gpukit')))");
  folder.write("subprojects/gpukit.wrap",
               "[wrap-git]\nurl = file://" + root +
                   "\nrevision = head\ndepth = 1\n[provide]\ndependency_names = gpukit\n");
  CHECK(shell(folder, R"sh(
    cp "$ROOT/examples/first.c" .
    toolkit=$GPUKIT_TEST_TOOLKIT
    meson setup build --force-fallback-for=gpukit -Dgpukit:toolkit="$toolkit" >&2
    ninja -C build first.p/first.c.o >&2
    ninja -C build -t commands first | tail -1 | grep -c subprojects/gpukit/capi/libgpukit.so

    meson setup dist subprojects/gpukit -Dtoolkit="$toolkit" -Dtests=false >&2
    meson dist -C dist --no-tests --formats gztar >&2
    tar -xf dist/meson-dist/*.tar.gz
    diff -r -x .git -x '.meson*' gpukit-*/ subprojects/gpukit)sh") == "1\n");
}
