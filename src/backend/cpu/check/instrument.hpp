// Compiling kernels so that they call the checker.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "backend/cpu/compiler/host.hpp"
#include "compile/source/workspace.hpp"

namespace gpukit::backend::cpu::check {

// In debug information, the start of the names of the files that are not the user's.
constexpr std::string_view library_folder = "/gpukit-library";

// Runs the compiler with `options` and `words`, and returns the file of that name that it made.
using Make =
    std::function<std::string(std::string_view output, const Words& words, const Words& options)>;

// Compiles translated source to "kernels.o" in the workspace, with unused bytes after each shared
// and global variable, and returns that. `toolkit` has the folders of NVIDIA's headers.
std::string compile_object(std::string text, const Words& options, const Words& toolkit,
                           const compile::Workspace& workspace, const Make& make);

constexpr auto link_option =
    "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=malloc,--wrap=free,--wrap=_Znwm,"
    "--wrap=_Znam,--wrap=_ZdlPv,--wrap=_ZdaPv,--wrap=_ZdlPvm,--wrap=_ZdaPvm,"
    "--wrap=sincos,--wrap=sincosf,--wrap=frexp,--wrap=frexpf,--wrap=modf,--wrap=modff,"
    "--wrap=remquo,--wrap=remquof,--wrap=printf";

// Shared variables start at multiples of this.
constexpr std::uint64_t granule_bytes = 64;

// How many unused bytes follow a variable of that size.
std::uint64_t padding_after(std::uint64_t size);

}  // namespace gpukit::backend::cpu::check
