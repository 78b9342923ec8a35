"""Writes FUNCTION(name) for each function that the public headers export."""

import re
import sys
from pathlib import Path


def main(output: str, depfile: str, folder: str) -> None:
    headers = sorted(Path(folder).glob("*.h"))
    text = "".join(header.read_text() for header in headers)
    names = re.findall(r"^GPUKIT_API[^;(]*\b(gpukit_\w+)\(", text, re.MULTILINE)
    Path(output).write_text("".join(f"FUNCTION({name})\n" for name in sorted(names)))
    inputs = " ".join(str(header).replace(" ", "\\ ") for header in headers)
    Path(depfile).write_text(f"{output}: {inputs}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
