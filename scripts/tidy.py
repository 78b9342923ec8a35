"""Runs clang-tidy on all cores: tidy.py BUILD_FOLDER FILE...

Files that the build does not compile, such as kernels, are left out. One that it compiles for
several targets is checked once.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def passes(database: str, source: Path) -> bool:
    result = subprocess.run(
        ["clang-tidy-19", "--quiet", "-p", database, "--extra-arg=-w", source],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    entries = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    commands = {Path(entry["directory"], entry["file"]).resolve(): entry for entry in entries}
    sources = commands.keys() & {Path(name).resolve() for name in sys.argv[2:]}
    largest_first = sorted(sources, key=lambda source: -source.stat().st_size)
    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(partial(passes, database), largest_first))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
