// C++ names of kernels and globals: reading mangled ones, and finding the one that a user means.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "compile/image.hpp"

namespace gpukit::compile {

// The plain name and the parameters, as far as the symbol tells: none for an extern "C" one.
Kernel describe_kernel(std::string_view symbol);

// The index of the kernel that `name` means. Otherwise throws, listing the candidates.
// `module` is the module's name, for the message.
std::size_t find_kernel(std::span<const Kernel> kernels, std::string_view name,
                        std::string_view module, std::span<const std::string> unnamed_templates);

// The global that `name` means, or null.
const Symbol* find_global(std::span<const Symbol> globals, std::string_view name);

}  // namespace gpukit::compile
