// What the tests of HIP share.
#pragma once

#include <sstream>

#include "device.hpp"

namespace test::hip {

inline std::string path_of(const std::string& file) {
  return variable("GPUKIT_TEST_ROOT", ".") + '/' + file;
}

inline void require_hiprtc() {
  const auto hiprtc = gpukit::dependency("hiprtc");
  if (hiprtc.available) return;
  if (variable("ROCM_PATH").empty()) SKIP("needs ROCm, which ./dev test fetches with micromamba");
  FAIL(hiprtc.problem);
}

inline gpukit::Image compile(const std::string& target, const std::string& source,
                             const gpukit::CompileOptions& options = {}) {
  return gpukit::Image::compile(target, GPUKIT_FORMAT_DEFAULT, source, options);
}

inline gpukit::CompileOptions for_checks(std::vector<std::string> defines = {}) {
  return {.include_paths = {path_of("tests/conformance/kernels/language"),
                            path_of("src/backend/hip/compiler/runtime/gpukit_hip")},
          .defines = std::move(defines)};
}

// Runs the kernel `check` of a file in kernels/, which uses expect.cuh, on 64 threads.
inline void run_checks(const gpukit::Context& context, const std::string& file,
                       std::vector<std::string> defines = {}) {
  const std::string path = path_of("tests/hip/kernels/" + file);
  gpukit::CompileOptions options = for_checks(std::move(defines));
  // To optimise these would take longer than to run them.
  if (context.device().target() == "cpu") options.raw_options = {"-O0"};
  gpukit::Module module;
  const Outcome compiled =
      outcome_of([&] { module = gpukit::Module::compile_file(context, path, options); });
  if (Contains("needs the CUDA toolkit").match(compiled.message))
    SKIP("the CUDA toolkit's headers are not installed");
  REQUIRE_THAT(compiled, FailsWith(GPUKIT_OK));
  const gpukit::Buffer<int> report{context, {0, 0}};
  gpukit::Stream{context}.launch(module.kernel("check"), gpukit::grid(1).block(64), report);
  const auto result = report.read();
  std::istringstream text{read_file(path)};
  std::string line;
  for (int i = 0; i < result[1]; ++i) std::getline(text, line);
  INFO(file << ": " << line);
  CHECK(result[0] > 0);
  CHECK(result[1] == 0);
}

}  // namespace test::hip
