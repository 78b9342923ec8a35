// Learns the fields of the structs that kernels take, by asking the compiler in a run of its own.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "image/image.hpp"

namespace gpukit::compile {

struct ProbeAnswer {
  std::vector<std::string> symbols;  // among them those of the probes; none if it failed
  std::string log;
};

// Compiles the source once more, followed by `text`, and gives the symbols of `probes`. Between the
// two it declares `template <int, class> void __gpukit_struct()`, and a constexpr
// `__gpukit_offset(overlay, field)`: that of a field of `overlay.value`, which shares a union with
// `overlay.bytes`. C++ has no way to find it that all compilers take.
using CompileProbes =
    std::function<ProbeAnswer(const std::string& text, std::span<const std::string> probes)>;

// That function, for GCC and Clang.
constexpr std::string_view offset_helper = R"(
template <class Overlay, class Field> constexpr int __gpukit_offset(const Overlay& overlay, const Field& field) {
  int at = 0;
  while (at < int(sizeof overlay) && (const volatile void*)__builtin_addressof(field) != &overlay.bytes[at]) ++at;
  return at;
})";

// A struct that cannot be taken apart keeps only its size.
void describe_structs(std::span<Kernel> kernels, const CompileProbes& compile);

}  // namespace gpukit::compile
