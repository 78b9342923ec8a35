#include "backend/cuda/nccl/library.hpp"

#include <dlfcn.h>

#include <vector>

#include "backend/cuda/compiler/toolkit.hpp"
#include "support/environment.hpp"

namespace gpukit::backend::cuda::nccl {
namespace {

constexpr const char* soname = "libnccl.so.2";
constexpr const char* way_out =
    "install NCCL, as with `pip install nvidia-nccl-cu13`, or set GPUKIT_NCCL_PATH to a "
    "libnccl.so.2";

// One that the process has loaded comes first: its communicators mean nothing to another copy.
std::string find_library() {
  std::string chosen = support::environment("GPUKIT_NCCL_PATH").value_or("");
  if (!chosen.empty()) return chosen;
  if (dlopen(soname, RTLD_NOW | RTLD_NOLOAD) != nullptr) return soname;
  return find_toolkit_library({"NCCL", "libnccl", "nccl", 2, way_out});
}

support::SharedLibrary load() {
  const std::vector path{find_library()};
  try {
    return support::SharedLibrary{path};
  } catch (const support::Error& error) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE, "NCCL does not load: {}; {}", error.what(), way_out);
  }
}

Library open() {
  const support::SharedLibrary file = load();
  Library opened;
  opened.path = file.path();
  const char* missing = nullptr;
#define GPUKIT_ENTRY(name, signature)                                               \
  opened.name = reinterpret_cast<decltype(opened.name)>(file.symbol("nccl" #name)); \
  missing = opened.name == nullptr ? "nccl" #name : missing;
  GPUKIT_NCCL_FUNCTIONS(GPUKIT_ENTRY)
#undef GPUKIT_ENTRY
  if (opened.GetVersion != nullptr) opened.GetVersion(&opened.version);
  if (opened.version != 0 && opened.version < least_version) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE, "NCCL at {} is {}, but gpukit needs {} or newer; {}",
                  opened.path, version_text(opened.version), version_text(least_version), way_out);
  }
  if (missing != nullptr)
    support::fail(GPUKIT_ERROR_UNAVAILABLE, "{} lacks {}; {}", opened.path, missing, way_out);
  return opened;
}

}  // namespace

const Library& library() {
  static const Library* const opened = new Library{open()};
  return *opened;
}

std::string version_text(int version) {
  const int major = version >= 10000 ? 10000 : 1000;  // as it was up to 2.8
  return support::format("{}.{}.{}", version / major, version % major / 100, version % 100);
}

Dependency::Found describe() {
  return {version_text(library().version), library().path};
}

support::Error make_error(Result result, const char* function) {
  const std::string warning = library().GetLastError(nullptr);
  const auto code = static_cast<unsigned>(result);
  const bool refused = result == Result::invalid_argument || result == Result::invalid_usage;
  return {refused ? GPUKIT_ERROR_INVALID_ARGUMENT : GPUKIT_ERROR_COMMUNICATOR,
          support::format("{} (nccl{} gave ncclResult_t {}){}{}", library().GetErrorString(result),
                          function, code, warning.empty() ? "" : "; NCCL's last warning: ",
                          warning.substr(0, warning.find_last_not_of('\n') + 1)),
          code};
}

}  // namespace gpukit::backend::cuda::nccl
