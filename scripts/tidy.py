"""Runs clang-tidy on all cores: tidy.py BUILD_FOLDER FILE...

Most of its time goes into the standard headers, so files are checked as one where the build
compiles them as one, or else where they share a folder and their flags. Files that the build does
not compile, such as kernels, are left out.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"
FLAG = re.compile(r"-(I|D|U|std=|isystem|pthread)")


@dataclass
class Batch:
    build: Path
    flags: tuple[str, ...]
    sources: list[Path]

    def tidy(self, source: Path) -> subprocess.CompletedProcess[str]:
        command = ["clang-tidy-19", "--quiet", f"--config-file={CONFIG}", str(source), "--", "-w"]
        return subprocess.run(
            [*command, *self.flags], cwd=self.build, capture_output=True, text=True, check=False
        )

    def passes(self) -> bool:
        results = []
        if len(self.sources) > 1:
            with tempfile.TemporaryDirectory() as folder:
                joined = Path(folder, "batch" + self.sources[0].suffix)
                joined.write_text("".join(f'#include "{source}"\n' for source in self.sources))
                results = [self.tidy(joined)]
        if not results or "clang-diagnostic-error" in results[0].stdout:  # their names may clash
            results = [self.tidy(source) for source in self.sources]
        for result in results:
            if result.returncode != 0:
                print(result.stdout + result.stderr, end="", flush=True)
        return all(result.returncode == 0 for result in results)


def flags_of(command: str) -> tuple[str, ...]:
    """The flags that decide what the code means."""
    words = shlex.split(command)
    pairs = zip(words, words[1:], strict=False)
    return tuple(word for before, word in pairs if FLAG.match(word) or before == "-isystem")


def compiled_files(build: Path) -> dict[Path, tuple[Path, tuple[str, ...]]]:
    """For each file, the batch or folder that it belongs to, and its flags."""
    files = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = (build / entry["file"]).resolve()
        names = [str(path)]
        if re.search(r"-unity\d+\.", path.name):
            names = re.findall(r"#include\s*<(.*)>", path.read_text())
        for name in names:
            source = (build / name).resolve()
            files[source] = path if len(names) > 1 else source.parent, flags_of(entry["command"])
    return files


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    files = compiled_files(build)
    groups = defaultdict(list)
    for source in sorted(files.keys() & {Path(name).resolve() for name in sys.argv[2:]}):
        groups[files[source]].append(source)
    batches = [Batch(build, flags, sources) for (_, flags), sources in groups.items()]
    batches.sort(key=lambda batch: -len(batch.sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(Batch.passes, batches))) else 1


if __name__ == "__main__":
    sys.exit(main())
