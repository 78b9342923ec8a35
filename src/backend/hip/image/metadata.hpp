// A code object's note on its kernels, which is written in MessagePack.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "image/bytes.hpp"

namespace gpukit::compile {

// Its views point into the note.
struct AmdMetadata {
  struct Argument {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
    bool is_pointer = false;
  };

  struct Kernel {
    std::string_view symbol;
    std::string_view descriptor;      // the symbol of its descriptor
    std::vector<Argument> arguments;  // without those that the runtime adds
    std::uint32_t argument_bytes = 0;
    std::array<std::uint32_t, 3> required_block{};
  };

  std::string_view target;  // with its triple
  std::vector<Kernel> kernels;
};

// Throws "invalid image", also if a key that the runtime counts on is missing.
AmdMetadata read_amd_metadata(const Bytes& note);

}  // namespace gpukit::compile
