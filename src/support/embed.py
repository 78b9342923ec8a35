"""Writes a C++ file that defines `std::span<const EmbeddedFile> FUNCTION()`.

Usage: embed.py OUTPUT FUNCTION FOLDER FILE...
"""

import os
import sys
from pathlib import Path


def literal(data: bytes) -> str:
    plain = set(range(0x20, 0x7F)) - set(b'"\\?')
    text = "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data)
    return f'{{"{text}", {len(data)}}}'


def main(output: str, function: str, folder: str, *files: str) -> None:
    namespace, _, name = function.rpartition("::")
    items = "".join(
        f"      {{{literal(os.fsencode(os.path.relpath(file, folder)))},\n"
        f"       {literal(Path(file).read_bytes())}}},\n"
        for file in files
    )
    Path(output).write_text(
        '#include <span>\n\n#include "support/embedded.hpp"\n\n'
        '#pragma GCC diagnostic ignored "-Woverlength-strings"\n\n'
        f"namespace {namespace} {{\n"
        f"std::span<const gpukit::support::EmbeddedFile> {name}() {{\n"
        f"  static constexpr gpukit::support::EmbeddedFile files[] = {{\n{items}  }};\n"
        "  return files;\n}\n}\n"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
