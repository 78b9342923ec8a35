// The CPU device's image: a shared object, and what is known of its kernels and globals.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cpu/check/traits.hpp"
#include "image/image.hpp"

namespace gpukit::backend::cpu {

constexpr std::string_view target = "cpu";

// Offsets are from where the shared object is loaded.
struct Program {
  struct Kernel {
    std::uint64_t run_offset = 0;
    std::uint32_t static_shared_bytes = 0;
    std::uint16_t max_threads = 0;
    std::uint8_t prints = 0;
    check::Traits traits = {};  // only if it is compiled for checking
  };

  struct Global {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  compile::Image image;         // all but its bytes
  std::vector<Kernel> kernels;  // beside image.kernels
  std::vector<Global> globals;  // beside image.globals
  std::string shared_object;
};

compile::Image pack(Program program);

// Throws "unsupported" for a GPU's image, and "invalid image" for anything else that pack() did not
// make. The checksum finds damage, not malice: an image is code, to be trusted like a library.
Program unpack(std::string_view bytes);

}  // namespace gpukit::backend::cpu
