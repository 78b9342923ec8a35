// Code for an AMD GPU: an ELF file, which gpukit's notes may follow.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "backend/hip/image/metadata.hpp"
#include "backend/hip/image/target.hpp"

namespace gpukit::compile {

// Its views point into the file.
struct CodeObject {
  struct Symbol {
    std::string_view name;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;  // in the file; 0 if it has no bytes there
    bool is_variable = false;
    bool is_exported = false;
  };

  // Throws "invalid image".
  explicit CodeObject(std::string_view bytes);

  // Null if there is none.
  [[nodiscard]] const Symbol* find(std::string_view name) const;

  std::string_view elf;
  AmdTarget target;
  std::vector<AmdMetadata::Kernel> kernels;
  std::vector<Symbol> symbols;
};

}  // namespace gpukit::compile
