#include "backend/cpu/compiler/libraries.hpp"

#include <filesystem>
#include <set>

#include "support/format.hpp"

namespace gpukit::backend::cpu {
namespace {

constexpr std::string_view library_mark = "// gpukit_cpu: a library's header\n";

}  // namespace

std::vector<compile::Header> list_library_headers(const Words& toolkit) {
  std::set<std::string> names;  // these need no toolkit
  for (const char* group : {"block", "warp"}) {
    for (const char* job : {"reduce", "scan", "load", "store"}) {
      names.insert(support::format("cub/{0}/{0}_{1}.cuh", group, job));
    }
  }
  for (const std::string& root : toolkit) {
    for (const char* folder :
         {"cub/", "cub/block/", "cub/warp/", "cub/thread/", "cuda/", "cuda/std/", "nv/", "thrust/",
          "thrust/iterator/", "thrust/random/"}) {
      std::error_code absent;
      for (const auto& entry : std::filesystem::directory_iterator{root + '/' + folder, absent}) {
        if (!entry.is_directory(absent)) names.insert(folder + entry.path().filename().string());
      }
    }
  }
  names.erase("cub/cub.cuh");
  std::vector<compile::Header> headers;
  headers.reserve(names.size());
  for (const auto& name : names) headers.push_back({name, std::string{library_mark}});
  return headers;
}

Words take_library_headers(std::vector<compile::Header>& gathered) {
  Words names;
  std::erase_if(gathered, [&](const compile::Header& header) {
    if (header.text == library_mark) names.push_back(header.name);
    return header.text == library_mark;
  });
  return names;
}

std::string wrapper_of(const std::string& name) {
  if (name.starts_with("cub/")) return "#include <cub/cub.cuh>\n";
  const bool has_scopes = name == "cuda/atomic" || name == "cuda/barrier" || name == "cuda/latch" ||
                          name == "cuda/pipeline" || name == "cuda/semaphore" ||
                          name == "cuda/std/atomic";
  std::string text = support::format(
      "#include <gpukit_cpu/host_waits.h>\n#include <gpukit_cpu/as_host.h>\n"
      "#include <gpukit_cpu/no_runtime_api.h>\n{}#include_next <{}>\n"
      "#include <gpukit_cpu/as_device.h>\n",
      has_scopes ? "#include <gpukit_cpu/atomic_scopes.h>\n" : "", name);
  if (name == "cuda/barrier" || name == "cuda/pipeline")
    text += "#include <gpukit_cpu/barrier_copies.h>\n";
  if (name == "cuda/pipeline") {
    text +=
        "#if defined(_LIBCUDACXX_CUDA_API_VERSION) && _LIBCUDACXX_CUDA_API_VERSION < 2008000\n"
        "#error \"gpukit_cpu: this <cuda/pipeline>\"\n#endif\n";
  }
  return text;
}

}  // namespace gpukit::backend::cpu
