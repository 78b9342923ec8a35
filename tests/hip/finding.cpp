// Finding ROCm, and what gpukit takes its interface to be.
#include <filesystem>
#include <regex>
#include <set>

#include "hip.hpp"

namespace {

std::string info_with(const test::Environment& environment) {
  return test::run({test::variable("GPUKIT_TEST_COMMAND"), "info"}, environment).out;
}

}  // namespace

TEST_CASE("ROCm 5 is refused by name") {
  const test::TempFolder rocm;
  rocm.write("lib/libamdhip64.so.5", "");
  test::in_child({{"ROCM_PATH", rocm.path()}}, [] {
    CHECK(gpukit::Device::count(GPUKIT_BACKEND_HIP) == 0);
    CHECK_FAILS(gpukit::Device::find("hip"), GPUKIT_ERROR_UNAVAILABLE, "libamdhip64.so.5",
                "ROCm 5");
    CHECK_FAILS(test::hip::compile("gfx90a", ""), GPUKIT_ERROR_UNAVAILABLE, "ROCm 5");
  });
}

TEST_CASE("gpukit info says why there is no AMD GPU") {
  const test::TempFolder rocm;
  if (const auto hiprtc = gpukit::dependency("hiprtc"); !hiprtc.available) {
    const std::string said = info_with({{"ROCM_PATH", rocm.path()}});
    // Debian and Ubuntu install ROCm 5 along with other packages.
    if (std::string_view{hiprtc.problem}.find("is of ROCm 5") != std::string_view::npos) {
      CHECK_THAT(said, test::Contains("is of ROCm 5", "ROCM_PATH"));
    } else {
      CHECK_THAT(said, test::Contains("no ROCm: libamdhip64.so.7 or", rocm / "lib", "ROCM_PATH"));
    }
  } else if (const auto real = test::variable("ROCM_PATH"); !real.empty()) {
    const std::string said =
        info_with({{"LD_LIBRARY_PATH", real + "/lib"}, {"HIP_VISIBLE_DEVICES", "-1"}});
    CHECK_THAT(said, test::Contains("ROCm finds no AMD GPU",
                                    std::string{"hip-runtime  "} + hiprtc.version[0]));
  }
  rocm.write("lib/libamdhip64.so.7", "no library");
  CHECK_THAT(info_with({{"ROCM_PATH", rocm.path()}}),
             test::Contains("ROCm does not load", "libamdhip64.so.7"));
}

TEST_CASE("the declarations are those of ROCm 7's headers") {
  const std::string headers = test::variable("GPUKIT_TEST_HIP_HEADERS");
  if (headers.empty()) SKIP("needs the headers of ROCm 7, which ./dev test fetches");
  const auto compiler =
      test::run({"c++", "-std=c++20", "-fsyntax-only", "-w", "-I", headers, "-I",
                 test::variable("GPUKIT_TEST_TOOLKIT") + "/include", "-I",
                 test::hip::path_of("src"), test::hip::path_of("tests/hip/declarations.cpp")});
  CHECK(compiler.err == "");
  CHECK(compiler.exit_code == 0);
}

TEST_CASE("that comparison has each of CUDA's constants that may reach HIP") {
  const auto constants_in = [](const std::string& path) {
    static const std::regex name{R"(\bCU_[A-Z_]+)"};
    const std::string text = test::read_file(path);
    return std::set<std::string>{std::sregex_token_iterator{text.begin(), text.end(), name}, {}};
  };
  const auto compared = constants_in(test::hip::path_of("tests/hip/declarations.cpp"));
  std::string missing;
  for (const char* folder : {"src/backend/gpu", "src/backend/hip"}) {
    for (const auto& file :
         std::filesystem::recursive_directory_iterator{test::hip::path_of(folder)}) {
      if (!file.path().extension().string().ends_with("pp")) continue;
      for (const std::string& name : constants_in(file.path()))
        missing += compared.contains(name) ? "" : name + ' ';
    }
  }
  CHECK(missing == "");
}
