#include "backend/hip/compiler/hints.hpp"

#include <algorithm>
#include <array>

#include "compile/source/diagnostics.hpp"
#include "support/format.hpp"

namespace gpukit::backend::hip {
namespace {

constexpr std::string_view left_out_note = "left out, as headers for the host:";

struct Symptom {
  std::array<std::string_view, 4> signs;  // in the text of an error
  std::string_view hint;
};

constexpr std::array symptoms{
    Symptom{{"<inline asm>", "constraint '", "invalid instruction"},
            "an AMD GPU does not run inline PTX; put it under #ifndef __HIP__"},
    Symptom{
        {"poisoned identifier"},
        "what is poisoned shows that a wavefront has 64 lanes here; if the source is right for "
        "that, add GPUKIT_WARP_SIZE=64 or GPUKIT_WARP_SIZE=any to the defines, and else use the "
        "intrinsics of a warp with GPUKIT_WARP_SIZE=32"},
    Symptom{{"'cudaTextureObject_t'", "'cudaSurfaceObject_t'", "'CUtexObject'", "'CUsurfObject'"},
            "gpukit has no textures or surfaces on AMD's GPUs; put them under #ifndef __HIP__, and "
            "read a buffer"},
    Symptom{{"reference to __global__ function", "__hipPushCallConfiguration",
             "device-side kernel call"},
            "a kernel on an AMD GPU cannot launch another; launch it from the host"},
};

std::string hint_for_missing_header(std::string_view message) {
  constexpr std::array starts{"mma.h", "curand", "cub/", "thrust/", "cuda/"};
  // One that is not found is left out of a whole program.
  std::string_view left_out = message.substr(std::min(message.find(left_out_note), message.size()));
  left_out = left_out.substr(0, left_out.find('\n'));
  for (const char* start : starts) {
    if (compile::says_not_found(compile::first_error(message), support::format("'{}", start)) ||
        left_out.find(support::format(" {}", start)) != std::string_view::npos) {
      return support::format(
          "{} is only for NVIDIA's GPUs; put what needs it under #ifndef __HIP__", start);
    }
  }
  return "";
}

}  // namespace

std::string hints_for(std::string_view message) {
  std::string hints = hint_for_missing_header(message);
  const auto errors = compile::errors_in(message);
  const auto is_seen = [&](std::string_view sign) {
    return !sign.empty() && std::ranges::any_of(errors, [&](std::string_view error) {
      return error.find(sign) != std::string_view::npos;
    });
  };
  for (const auto& [signs, hint] : symptoms) {
    if (std::ranges::any_of(signs, is_seen)) compile::append_line(hints, hint);
  }
  return hints;
}

}  // namespace gpukit::backend::hip
