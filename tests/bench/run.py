"""Runs the benchmarks, and prints their figures as a table beside the targets."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import chart

Row = dict[str, Any]
HERE = Path(__file__).parent
NEED_GPU = ["launch", "batch", "memory", "service", "collectives", "peers", "rust"]
PARTS = [*NEED_GPU, "overhead", "compile", "cpu_device", "check", "opencl"]
LOOPS = "tests/bench/libloops.so"
DRIVER_COPY = "cuMemcpyAsync and a wait"

# By the first pattern that matches the work: the most time allowed, as a factor of the baseline's
# plus a constant in the row's unit.
TARGETS = [
    (r".*beside the runtime", None),
    (r"Python: launch with buffers", (1.1, 0)),
    (r"Python: launch with tensors", (1.2, 0)),
    (r"Python: batch.*", (1 / 4, 0)),
    (r"Launch from Rust", (1.02, 0)),
    (r"Launch with a (struct|table).*", (1.05, 0)),
    (r"Launch from C(\+\+)?", (1.03, 0)),
    (r"Launch, context not current|Launch on a borrowed stream", (1.08, 0)),
    (r"Launch on 8 threads", (1 / 0.95, 0)),
    (r"gpukit's share.*", (0, 100)),
    (r"Collectives.*", (1.05, 0)),
    (r"Replay.*", (1.03, 0)),
    (r"Batch of 50, .*to completion", (1 / 3, 0)),
    (r"Batch of 50, every.*", (1 / 6, 0)),
    (r"Batch of 500.*", (1 / 9, 0)),
    (r"Batch of 50, unchanged.*", (1 / 20, 0)),
    (r"Batch .* never repeats", (1.15, 0)),
    (r"Create and destroy 1 MiB", (1 / 3, 0)),
    (r"Create, launch and destroy.*", (1, 0)),
    (r"Create and destroy 1 MiB, pinned", (0, 0.5)),
    (r"Most unreleased.*", (0, 256)),
    (r"Most pinned.*", (2, 256)),
    (r"99th percentile.*", (0, 50)),
    (r".* among 10,000 .*", (1.5, 0)),
    (r"Upload (256 MiB|1 GiB)", (1 / 4, 0)),
    (r"Download (256 MiB|1 GiB)", (1 / 2, 0)),
    (r"(Up|Down)load 16 MiB", (1 / 1.6, 0)),
    (r"(Up|Down)load .*", (1.05, 0)),
    (r".*saxpy.*warm.*", (0, 1)),
    (r".*CUB.*warm.*", (0, 10)),
    (r".*cold.*", (1.15, 10)),
    (r"CPU device: saxpy.*", (3, 0)),
    (r"CPU device: barrier.*", (0, 100)),
    (r"CPU device: compile.*", (0, 500)),
    (r"Checking time.*", (30, 0)),
    (r"Checking memory.*", (16, 0)),
    (r"OpenCL: launch.*", (1.1, 0)),
]

# The rows of the chart, as "WORK / AGAINST".
CHARTED = (
    r"(Launch from C\+\+|Launch on a.*|Batch of 500?, (every argument changed|unchanged)) / .*"
    r"|(Create and destroy 1 MiB|(Up|Down)load (16|256) MiB) / .*"
    r"|Python: (launch with tensors|batch.*) / .*"
)


def judge(row: Row) -> None:
    """Adds the row's ratio, its target in words, and whether that is met."""
    if row["baseline"] and "ratio" not in row:
        row["ratio"] = row["gpukit"] / row["baseline"]
    target = next((goal for pattern, goal in TARGETS if re.fullmatch(pattern, row["work"])), None)
    if target is None:
        return
    beside_peer = row["work"].startswith("Python") and row["against"] != "cuLaunchKernel"
    factor, constant = (1, 0) if beside_peer else target
    words = [f"{factor:.3g}x"] if factor else []
    words += [f"{constant:g} {row['unit']}"] if constant else []
    row["target"] = " + ".join(words)
    if constant:
        row["met"] = row["gpukit"] <= factor * (row["baseline"] or 0) + constant
    else:
        row["met"] = row["ratio"] <= factor
    if row.get("against") == DRIVER_COPY and factor > 1:
        row["target"] += " or +1 us"
        row["met"] = row["met"] or (row["ratio"] - 1) * row["baseline"] <= 1


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "us" and value >= 1000:
        value, unit = value / 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 1000 else f"{value:.3g} {unit}"


def table(rows: list[Row]) -> str:
    lines = [["Work", "gpukit", "Baseline", "Against", "Time ratio", "At most", "Met"]]
    for row in rows:
        times = [figure(row[side], row["unit"]) for side in ("gpukit", "baseline")]
        ratio = f"{row['ratio']:.3g}" if "ratio" in row else ""
        met = {True: "yes", False: "NO", None: ""}[row.get("met")]
        lines.append(
            [row["work"], *times, row.get("against", ""), ratio, row.get("target", ""), met]
        )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def first_gpu(build: Path) -> str | None:
    info = subprocess.check_output([build / "src/cli/gpukit", "info", "--json"])
    return next((d["name"] for d in json.loads(info)["devices"] if d["id"] == "cuda:0"), None)


def command_for(part: str, build: Path, scratch: Path) -> list[Any]:
    if part == "peers":
        python = os.environ.get("GPUKIT_TEST_PYTHON", sys.executable)
        script = [python, HERE / "peers.py", build / LOOPS]
        return ["env", f"PYTHONPATH={build / 'bindings/python'}", *script]
    if part == "rust" and not shutil.which("cargo"):
        return ["echo", json.dumps({"skipped": "Rust, for lack of cargo"})]
    if part == "rust":
        places = [f"PKG_CONFIG_PATH={build}/tests/interop", f"CARGO_TARGET_DIR={build}/cargo"]
        crate = f"--manifest-path={HERE}/../../bindings/rust/Cargo.toml"
        return ["env", *places, "cargo", "bench", "--bench=launch", crate, "--", build / LOOPS]
    command = [build / f"tests/bench/bench_{part}"]
    if part == "overhead":
        return ["env", f"LD_LIBRARY_PATH={build / 'tests/driver'}", *command]
    if part == "launch" and shutil.which("nvcc"):
        command.append(scratch / "runtime.so")
        flags = ["-shared", "-Xcompiler", "-fPIC", "-O2", "-arch=native"]
        subprocess.run(["nvcc", *flags, HERE / "runtime.cu", "-o", command[-1]], check=True)
    elif part == "launch":
        print("skipped: the CUDA runtime, for lack of nvcc", file=sys.stderr)
    return command


def measure(part: str, build: Path) -> list[Row] | None:
    """None if the part failed, which is how it reports a wrong result."""
    print(f"measuring {part}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        command = command_for(part, build, Path(scratch))
        environment = os.environ | {"GPUKIT_CACHE_DIR": f"{scratch}/cache"}
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=environment)
    return [json.loads(line) for line in done.stdout.splitlines()] if done.returncode == 0 else None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--json", type=Path, help="where the figures go (bench.json in the build)")
    parser.add_argument("--chart", type=Path, help="also draw them, as SVG")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part {unknown.pop()}; there is: {', '.join(PARTS)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    build, parts = arguments.build.resolve(), arguments.parts or PARTS
    targets = [f"tests/bench/bench_{part}" for part in parts if part not in ("peers", "rust")]
    targets += ["src/cli/gpukit", "tests/driver/libcuda.so.1"]
    targets += [LOOPS, "python_package"] if "peers" in parts else [LOOPS]
    subprocess.run(["ninja", "-C", build, *targets], check=True, stdout=sys.stderr)
    gpu = first_gpu(build)
    skipped = [f"{part}, for lack of a GPU" for part in parts if part in NEED_GPU and not gpu]
    results = {part: measure(part, build) for part in parts if gpu or part not in NEED_GPU}
    failed = [part for part, result in results.items() if result is None]
    lines = [line for result in results.values() for line in result or []]
    skipped += [line["skipped"] for line in lines if "skipped" in line]
    rows = [line for line in lines if "skipped" not in line]
    for row in rows:
        judge(row)

    print(f"\nGPU: {gpu or 'none'}; {len(os.sched_getaffinity(0))} CPUs\n\n{table(rows)}\n")
    for line in [f"skipped: {why}" for why in skipped] + [f"FAILED: {part}" for part in failed]:
        print(line)
    output = arguments.json or build / "bench.json"
    report = {"gpu": gpu, "rows": rows, "skipped": skipped, "failed": failed}
    output.write_text(json.dumps(report, indent=1) + "\n")
    print(f"wrote {output}")
    if arguments.chart:
        bars = [(f"{row['work']} / {row.get('against')}", row.get("ratio")) for row in rows]
        speedups = [(label, 1 / ratio) for label, ratio in bars if re.fullmatch(CHARTED, label)]
        arguments.chart.write_text(chart.draw(f"gpukit's speed / a peer's, on {gpu}", speedups))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
