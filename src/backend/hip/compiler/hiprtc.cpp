#include "backend/hip/compiler/hiprtc.hpp"

#include <algorithm>
#include <cstdint>

#include "backend/cuda/compiler/toolkit.hpp"
#include "compile/cache/cache.hpp"
#include "support/basics.hpp"
#include "support/error.hpp"
#include "support/paths.hpp"

namespace gpukit::backend::hip {
namespace {

using Program = struct OpaqueProgram*;

constexpr int hiprtc_out_of_memory = 1;

// The library that holds Clang. hiprtc opens it by name, which finds this one once it is loaded.
RocmLibrary comgr_beside(const RocmLibrary& hiprtc) {
  const auto files = support::matching(hiprtc.folder(), "/libamd_comgr.so*");
  if (!files.empty()) return {support::real_path(files.front())};
  support::fail(GPUKIT_ERROR_UNAVAILABLE,
                "{} needs libamd_comgr.so beside it; install ROCm's comgr", hiprtc.path);
}

struct HiprtcApi {
  template <class Function>
  static Function* find(const support::SharedLibrary& library, const char* name) {
    return reinterpret_cast<Function*>(rocm_symbol(library, name));
  }

  void check(int result) const {
    if (result == 0) return;
    throw support::Error(
        result == hiprtc_out_of_memory ? GPUKIT_ERROR_OUT_OF_MEMORY : GPUKIT_ERROR_COMPILE,
        support::format("hiprtc failed with {}", GetErrorString(result)), result);
  }

  support::SharedLibrary comgr = comgr_beside(hiprtc_files().library).open();
  support::SharedLibrary hiprtc = hiprtc_files().library.open();

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define GPUKIT_FUNCTION(library, prefix, name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = find<__VA_ARGS__>(library, prefix #name)
  // NOLINTEND(bugprone-macro-parentheses)
  GPUKIT_FUNCTION(comgr, "amd_comgr_", get_isa_count, int(std::size_t*));
  GPUKIT_FUNCTION(comgr, "amd_comgr_", get_isa_name, int(std::size_t, const char**));
  GPUKIT_FUNCTION(comgr, "amd_comgr_", get_isa_metadata, int(const char*, std::uint64_t*));
  GPUKIT_FUNCTION(comgr, "amd_comgr_", destroy_metadata, int(std::uint64_t));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", AddNameExpression, int(Program, const char*));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", CompileProgram, int(Program, int, const char* const*));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", CreateProgram,
                  int(Program*, const char*, const char*, int, const char**, const char**));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", DestroyProgram, int(Program*));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", GetCode, int(Program, char*));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", GetCodeSize, int(Program, std::size_t*));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", GetErrorString, const char*(int));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", GetLoweredName, int(Program, const char*, const char**));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", GetProgramLog, int(Program, char*));
  GPUKIT_FUNCTION(hiprtc, "hiprtc", GetProgramLogSize, int(Program, std::size_t*));
#undef GPUKIT_FUNCTION
};

const HiprtcApi& rtc() {
  return support::immortal<HiprtcApi>();
}

// A generic one needs another version of code object than hiprtc makes.
std::vector<std::string> known_processors() {
  std::size_t count = 0;
  rtc().get_isa_count(&count);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    const char* name = nullptr;
    if (rtc().get_isa_name(i, &name) != 0) continue;
    const auto target = compile::parse_amd_target(name + compile::amd_triple.size());
    // ROCm 6 has no libraries for those before gfx900.
    if (target && !target->is_generic() && target->processor.find_first_of("19") == 3)
      names.push_back(target->processor);
  }
  return names;
}

std::string fetch(Program program, decltype(HiprtcApi::GetCodeSize) get_size,
                  decltype(HiprtcApi::GetCode) get_bytes) {
  std::size_t size = 0;
  rtc().check(get_size(program, &size));
  std::string bytes(size, '\0');
  if (size != 0) rtc().check(get_bytes(program, bytes.data()));
  return bytes;
}

}  // namespace

HiprtcFiles::HiprtcFiles() : library(find_rocm_library("libhiprtc")) {
  const std::string headers = support::real_path(library.folder() + "/../include");
  // The system's own folder holds the C library's headers too, which are not for a GPU.
  if (headers != "/usr/include" && support::exists(headers + "/hip/hip_version.h"))
    include_folders.push_back(headers);
  const std::string comgr = comgr_beside(library).path;
  identity = support::format("{} {} {} {}", library.path, compile::file_identity(library.path),
                             compile::file_identity(comgr), support::join(include_folders));
}

const HiprtcFiles& hiprtc_files() {
  return support::immortal<HiprtcFiles>();
}

std::string hiprtc_version() {
  const std::string& path = rtc().hiprtc.path();
  const std::size_t at = path.rfind(".so.");
  return at != std::string::npos ? path.substr(at + 4) : "unknown";
}

void check_target(const compile::AmdTarget& target) {
  const auto known = known_processors();
  if (std::ranges::count(known, target.processor) == 0) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "hiprtc {} cannot compile for {}; use a ROCm that knows it, or one of: {}",
                  hiprtc_version(), target.processor, support::join(known));
  }
  std::uint64_t facts = 0;
  const std::string name = std::string{compile::amd_triple} + target.name();
  if (rtc().get_isa_metadata(name.c_str(), &facts) != 0) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED, "{} has no such feature as in {}; leave it out",
                  target.processor, target.name());
  }
  rtc().destroy_metadata(facts);
}

HiprtcRun run_hiprtc(const compile::AmdTarget& target, const std::string& text,
                     std::vector<std::string> options, std::span<const std::string> names) {
  Program program = nullptr;
  // The name becomes that of a file, so the text gives the real one with #line.
  rtc().check(rtc().CreateProgram(&program, text.c_str(), "gpukit-source", 0, nullptr, nullptr));
  const support::Finally destroy{[&] { rtc().DestroyProgram(&program); }};
  for (const std::string& name : names) rtc().check(rtc().AddNameExpression(program, name.c_str()));
  options.insert(options.begin(), "--offload-arch=" + target.name());
  const auto words = cuda::c_strings(options);

  HiprtcRun run;
  run.result = rtc().CompileProgram(program, static_cast<int>(words.size()), words.data());
  if (run.result == hiprtc_out_of_memory) rtc().check(run.result);
  run.log = fetch(program, rtc().GetProgramLogSize, rtc().GetProgramLog);
  run.log.resize(run.log.find_last_not_of(std::string_view{"\n\0", 2}) + 1);
  if (run.result != 0) return run;
  run.code = fetch(program, rtc().GetCodeSize, rtc().GetCode);
  for (const std::string& name : names) {
    const char* symbol = "";
    rtc().GetLoweredName(program, name.c_str(), &symbol);
    run.symbols.emplace_back(symbol);
  }
  return run;
}

}  // namespace gpukit::backend::hip
