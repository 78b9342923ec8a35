import os
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest

import gpukit

DEVICE = os.environ.get("GPUKIT_TEST_DEVICE", "cpu")

KERNELS = """
#include <cuda_bf16.h>
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
__global__ void to_floats(const __nv_bfloat16* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }
__global__ void hold(const volatile int* open) { while (!*open) __nanosleep(100000); }
"""


@pytest.fixture(scope="session")
def context():
    if reason := os.environ.get("GPUKIT_TEST_ABSENT"):
        pytest.skip(reason)
    try:
        return gpukit.Context(DEVICE)
    except (gpukit.UnavailableError, gpukit.NotFoundError) as error:
        if os.environ.get("GPUKIT_TEST_NEED_HIP" if DEVICE == "hip" else "GPUKIT_TEST_NEED_GPU"):
            raise
        pytest.skip(str(error).splitlines()[0])


@pytest.fixture(scope="session")
def module(context):
    return context.compile(KERNELS)


@pytest.fixture(scope="session")
def saxpy(module):
    return module.kernel("saxpy")


@pytest.fixture
def gate(context, module):
    """gate(stream) holds the stream until the function that it returns is called."""
    pinned = context.zeros(1, "int32", memory="pinned")
    flag, hold = np.from_dlpack(pinned), module.kernel("hold")

    def close(stream):
        hold(gpukit.grid(1).block(1), pinned, stream=stream)
        return lambda: flag.fill(1)

    yield close
    flag.fill(1)


@pytest.fixture
def eventually():
    def check(condition):
        end = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < end
            time.sleep(0.005)

    return check


@pytest.fixture
def run_python(context):
    """Runs a script, or Python with those arguments, and gives its output. It must end cleanly."""

    def run(script, *arguments):
        words = arguments or ["-c", textwrap.dedent(script)]
        environment = os.environ | {"GPUKIT_DEVICE": DEVICE}
        done = subprocess.run(
            [sys.executable, *words], capture_output=True, text=True, env=environment, timeout=200
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def pytest_terminal_summary(terminalreporter):
    """As scripts/count_tests.py reads it."""
    passed, failed, broken, skipped = (
        terminalreporter.stats.get(name, []) for name in ("passed", "failed", "error", "skipped")
    )
    for reason in sorted({report.longrepr[2].removeprefix("Skipped: ") for report in skipped}):
        terminalreporter.write_line(f"skipped: {reason}")
    counts = f"{len(passed)} passed, {len(failed + broken)} failed, {len(skipped)} skipped"
    terminalreporter.write_line(f"test cases run: {counts}")
