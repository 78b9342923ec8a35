#include "backend/hip/compiler/headers.hpp"

#include <algorithm>
#include <array>

#include "backend/cpu/compiler/compiler.hpp"
#include "backend/cuda/compiler/stand_ins.hpp"
#include "backend/hip/compiler/hiprtc.hpp"
#include "compile/cache/cache.hpp"
#include "support/embedded.hpp"
#include "support/format.hpp"

namespace gpukit::backend::hip {

// The folder runtime/, which the build embeds.
std::span<const support::EmbeddedFile> runtime_files();

namespace {

// These of the CPU device's headers are plain C++ over a few functions, which gpukit_hip/shared.h
// has for a wavefront.
constexpr std::array shared_in_prelude{"gpukit_cpu/simd.h", "gpukit_cpu/traits.h",
                                       "gpukit_cpu/vectors.h"};
constexpr std::array shared_headers{"cooperative_groups.h", "cub/cub.cuh", "gpukit_cpu/cub_move.h",
                                    "gpukit_cpu/cub_reduce.h", "gpukit_cpu/cub_scan.h"};

constexpr std::string_view macros_header = "gpukit_cpu/hip_macros.h";

struct Alias {
  std::string_view target;
  std::array<std::string_view, 11> names;
};

constexpr std::array aliases{
    Alias{"cuda_runtime.h",
          {"cuda.h", "cuda_runtime_api.h", "device_launch_parameters.h", "device_functions.h",
           "vector_types.h", "vector_functions.h", "math_functions.h", "builtin_types.h",
           "device_atomic_functions.h"}},
    Alias{"cooperative_groups.h", {"cooperative_groups/reduce.h", "cooperative_groups/scan.h"}},
    Alias{"cub/cub.cuh",
          {"cub/block/block_reduce.cuh", "cub/block/block_scan.cuh", "cub/block/block_load.cuh",
           "cub/block/block_store.cuh", "cub/warp/warp_reduce.cuh", "cub/warp/warp_scan.cuh",
           "cub/warp/warp_load.cuh", "cub/warp/warp_store.cuh"}},
    Alias{"hip/hip_runtime.h",
          {"hip/hip_runtime_api.h", "hip/hip_common.h", "hip/hip_vector_types.h",
           "hip/device_functions.h", "hip/math_functions.h", "hip/hip_math_constants.h",
           "hip/hip_complex.h", "hip/hip_fp16.h", "hip/hip_bfloat16.h", "hip/hip_ext.h",
           "hip/hiprtc.h"}},
};

std::string_view cpu_file(std::string_view name) {
  return std::ranges::find(cpu::runtime_files(), name, &support::EmbeddedFile::name)->text;
}

bool is_in_prelude(const support::EmbeddedFile& file) {
  return file.name.starts_with("gpukit_hip/");
}

struct Fallbacks {
  Fallbacks() {
    for (const auto& file : runtime_files()) {
      if (!is_in_prelude(file)) all.push_back({std::string{file.name}, std::string{file.text}});
    }
    for (const char* name : shared_headers) add_shared(name);
    all.push_back({std::string{macros_header}, std::string{cpu_file(macros_header)}});
    for (const auto& [target, names] : aliases) {
      for (const std::string_view name : names) {
        if (!name.empty())
          all.push_back({std::string{name}, support::format("#include <{}>\n", target)});
      }
    }
    for (const compile::Header& header : cuda::stand_in_headers()) add_standard(header);
  }

  // Their functions have no __device__.
  void add_shared(const std::string& name) {
    std::string text{cpu_file(name)};
    for (std::size_t at = 0; (at = text.find("\"../gpukit_cpu/cub_")) != std::string::npos;)
      text.erase(at + 1, 3);
    all.push_back({name, support::format("#if __GPUKIT_WARP__ != 32\n"
                                         "#error this header of CUDA needs warps of 32 lanes; add "
                                         "GPUKIT_WARP_SIZE=32 to the defines\n#endif\n"
                                         "#include <gpukit_hip/shared.h>\n"
                                         "#pragma clang force_cuda_host_device begin\n{}"
                                         "#pragma clang force_cuda_host_device end\n",
                                         text)});
  }

  // Those that NVRTC gets, but for the ones that are made of NVIDIA's libraries.
  void add_standard(const compile::Header& header) {
    const bool is_body = header.name.starts_with("gpukit_std/");
    if (header.text.find("#include <cuda/") != std::string::npos ||
        header.name.find("cub") != std::string::npos)
      return;
    all.push_back({header.name, is_body ? header.text
                                        : "#include <gpukit_hip/standard.h>\n"
                                          "#pragma clang force_cuda_host_device begin\n"
                                          "#include <gpukit_std/traits.cuh>\n" +
                                              header.text +
                                              "#pragma clang force_cuda_host_device end\n"});
  }

  std::vector<compile::Header> all;
};

}  // namespace

compile::Search header_search() {
  return {.fallbacks = support::immortal<Fallbacks>().all,
          .system_folders = hiprtc_files().include_folders};
}

std::string write_prelude(const compile::Workspace& workspace) {
  for (const auto& file : runtime_files()) {
    if (is_in_prelude(file)) workspace.write(support::format("prelude/{}", file.name), file.text);
  }
  for (const char* name : shared_in_prelude)
    workspace.write(support::format("prelude/{}", name), cpu_file(name));
  return workspace.path("prelude");
}

std::string headers_identity() {
  static const auto hash = [] {
    compile::Key key;
    for (const auto& file : runtime_files()) key.add(file.text);
    for (const auto& header : support::immortal<Fallbacks>().all) key.add(header.text);
    for (const char* name : shared_in_prelude) key.add(cpu_file(name));
    return key.hash();
  }();
  return support::format("{:x}", hash[0]);
}

}  // namespace gpukit::backend::hip
