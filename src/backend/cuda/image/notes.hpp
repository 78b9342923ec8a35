// Notes keep in an image's bytes what only its compile knew: the types of extern "C" kernels'
// parameters, the fields of structs, and the user's spellings of names. They are lines of ASCII:
//
//     // gpukit notes
//     // target sm_100f
//     // symbol fill
//     // alias fill<1 + 1>
//     // parameter KIND TYPE SIZE float const*
//     // layout LAYOUT
//     // end of notes
//
// KIND and TYPE are the numbers of the C API. LAYOUT is that of the parameter above it, as
// set_layout() takes it. Users store these, so a line's meaning never changes, and a reader passes
// over lines that it does not know.
//
// In PTX they are a comment. In a cubin or an AMD code object they follow the ELF file, where
// neither the driver nor the linker looks; as a section, they crash nvJitLink 13.0 for sm_100.
#pragma once

#include <string_view>

#include "image/image.hpp"

namespace gpukit::compile {

// For PTX, a cubin, LTO IR or an AMD code object. If the bytes already tell all, they stay as they
// are.
void write_notes(Image& image);

// Adds what the notes within `place` say, if there are any. Throws "invalid image".
void read_notes(Image& image, std::string_view place);

}  // namespace gpukit::compile
