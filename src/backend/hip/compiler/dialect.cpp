#include "backend/hip/compiler/dialect.hpp"

#include <algorithm>

#include "backend/hip/compiler/headers.hpp"
#include "backend/hip/compiler/hiprtc.hpp"
#include "compile/source/directives.hpp"
#include "compile/source/program/preprocessor.hpp"
#include "compile/source/program/program.hpp"
#include "support/error.hpp"

namespace gpukit::backend::hip {
namespace {

using support::fail;

constexpr std::string_view lanes_macro = "GPUKIT_WARP_SIZE";
constexpr std::string_view hip_mark = "__gpukit_is_hip";

// 0 if the defines do not say.
unsigned stated_lanes(const compile::Job& job, const compile::AmdTarget& target) {
  unsigned lanes = 0;
  for (const std::string& define : job.defines) {
    if (define.substr(0, define.find('=')) != lanes_macro) continue;
    lanes = define.ends_with("=32")    ? 32
            : define.ends_with("=64")  ? 64
            : define.ends_with("=any") ? target.wavefront_lanes()
                                       : 0;
    if (lanes == 0 || lanes > target.wavefront_lanes()) {
      fail(GPUKIT_ERROR_INVALID_ARGUMENT,
           "{} is defined, but {} has warps of {} lanes; give that, or \"any\" if the source is "
           "right for both widths",
           define, target.processor, target.wavefront_lanes() == 64 ? "32 or 64" : "32");
    }
  }
  return lanes;
}

// On any branch.
bool may_include_hip(const compile::Sources& sources) {
  const auto is_hips = [](const std::string& name) {
    return name.starts_with("hip/") || name.find("/hip/hip_") != std::string::npos;
  };
  return std::ranges::any_of(sources.headers, is_hips, &compile::Header::name) ||
         std::ranges::any_of(sources.inputs.read, is_hips);
}

// A source for both vendors chooses its headers by the compiler's macros.
bool includes_hip(compile::Job job, const compile::PreIncludes& first,
                  const compile::AmdTarget& target) {
  job.text += support::format(
      "\n\n#if defined(__GPUKIT_HIP_HEADER__) || "
      "defined(HIP_INCLUDE_HIP_HIP_RUNTIME_H)\n{}\n#endif\n",
      hip_mark);
  compile::HostHeaders headers{hiprtc_files().include_folders, false};
  const compile::Preprocessor code{job, header_search(), predefined_macros(job, target, true),
                                   first.lines(), headers};
  return !code.tokens.empty() && code.tokens.back() == hip_mark;
}

// Those that gpukit_hip/vectors.h defines anew.
std::vector<std::string> names_of_vectors() {
  std::vector<std::string> names{"dim3", "threadIdx", "blockIdx", "blockDim", "gridDim"};
  for (const char* lane : {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                           "longlong", "ulonglong", "float", "double"}) {
    for (int count = 1; count <= 4; ++count) {
      names.push_back(support::format("{}{}", lane, count));
      names.push_back("make_" + names.back());
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> Dialect::defines() const {
  std::vector<std::string> all{
      support::format("__GPUKIT_HIP_SOURCE__={}", is_hip ? 1 : 0),
      support::format("__GPUKIT_WAVEFRONT__={}", wavefront_lanes),
      support::format("__GPUKIT_WARP__={}", warp_lanes),
      support::format("__GPUKIT_LANES_STATED__={}", lanes_are_stated ? 1 : 0)};
  if (is_hip) return all;
  for (const std::string& name : names_of_vectors())
    all.push_back(support::format("{0}=__hiprtc_{0}", name));
  return all;
}

std::string Dialect::before_prelude() const {
  std::string text;
  if (is_hip) return text;
  for (const std::string& name : names_of_vectors()) text += "#undef " + name + '\n';
  return text;
}

Dialect choose_dialect(const compile::Job& job, const compile::PreIncludes& first,
                       const compile::AmdTarget& target) {
  const unsigned stated = stated_lanes(job, target);
  const compile::Sources sources = first.gather(job, header_search());
  if (stated == 0 && sources.own_macros.contains(std::string{lanes_macro})) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "{} defines {}, which is too late; add it to the defines of the compile", job.name,
         lanes_macro);
  }
  const bool is_hip = may_include_hip(sources) && includes_hip(job, first, target);
  const unsigned usual = is_hip ? target.wavefront_lanes() : 32;
  return {is_hip, target.wavefront_lanes(), stated != 0 ? stated : usual, stated != 0};
}

std::string predefined_macros(const compile::Job& job, const compile::AmdTarget& target,
                              bool is_hip) {
  std::vector<std::string> macros{
      "__HIP__",
      "__HIPCC__",
      "__HIPCC_RTC__",
      "__HIP_PLATFORM_AMD__",
      "__HIP_DEVICE_COMPILE__",
      "__AMDGCN__",
      "__AMDGPU__",
      "__AMD__",
      "__clang__",
      "HIP_VERSION_MAJOR=" + hiprtc_version().substr(0, 1),
      support::format("__{}__", target.processor),
      support::format("__GFX{}__", target.processor.substr(3, target.processor.size() - 5)),
      support::format("__AMDGCN_WAVEFRONT_SIZE={}", target.wavefront_lanes()),
      "__AMDGCN_WAVEFRONT_SIZE__=__AMDGCN_WAVEFRONT_SIZE"};
  // As the prelude defines them.
  if (!is_hip) {
    macros.insert(macros.end(), {"__CUDACC__", "__CUDA_ARCH__=700", "__CUDACC_VER_MAJOR__=12",
                                 "__CUDACC_VER_MINOR__=4"});
  }
  return compile::gpu_macros(std::move(macros), job.raw_options);
}

}  // namespace gpukit::backend::hip
