#include "backend/cpu/compiler/options.hpp"

#include "compile/source/raw_options.hpp"

namespace gpukit::backend::cpu {

Options take_options(compile::Job& job) {
  // The first four are what CUDA source takes for granted.
  Options options;
  options.language = {"-fno-strict-aliasing",
                      "-fwrapv",
                      "-fsigned-char",
                      "-Wno-narrowing",
                      "-std=c++17",
                      "-fPIC",
                      "-fno-math-errno",
                      "-fno-exceptions",
                      "-fno-rtti",
                      "-fvisibility=hidden",
                      "-ffunction-sections",
                      "-fdata-sections",
                      "-fstack-clash-protection",
                      "-fno-stack-protector",
                      "-fno-builtin-printf",
                      "-Wno-attributes",
                      "-fsanitize=return"};
  // The runtime headers define these as a GPU does.
  for (const std::string name : {"fmin", "fmax", "lrint", "lround", "llrint", "llround"}) {
    options.language.insert(options.language.end(),
                            {"-fno-builtin-" + name, "-fno-builtin-" + name + 'f'});
  }
  compile::RawOptions raw = compile::take_raw_options(job);
  options.first = std::move(raw.first);
  for (const std::string& name : raw.undefined) options.preprocessor.push_back("-U" + name);
  if ((job.flags & GPUKIT_COMPILE_CHECK) != 0)
    options.preprocessor.emplace_back("-D__GPUKIT_CHECK__");
  options.language.emplace_back((job.flags & GPUKIT_COMPILE_DEBUG) != 0 ? "-O0" : "-O2");
  if ((job.flags & (GPUKIT_COMPILE_DEBUG | GPUKIT_COMPILE_LINE_INFO)) != 0) {
    options.language.emplace_back("-g");
  }
  options.language.insert(options.language.end(), raw.passed.begin(), raw.passed.end());
  return options;
}

}  // namespace gpukit::backend::cpu
