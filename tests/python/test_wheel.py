"""What is committed, installed as users install it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(bool(os.environ.get("GPUKIT_TEST_NEED_GPU")), reason="it downloads packages")
def test_a_wheel_from_a_git_url_works_in_a_new_environment(tmp_path):
    private = ("PYTHON", "GPUKIT_", "CUDA_", "LD_LIBRARY_PATH", "MALLOC_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(private)}

    def run(*words):
        done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, env=environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    programs = tmp_path / "new/bin"
    # pip takes many minutes to clone a shallow checkout.
    whole = (ROOT / ".git").exists() and not (ROOT / ".git/shallow").exists()
    source = f"git+{ROOT.as_uri()}" if whole else ROOT
    run(sys.executable, "-m", "venv", "new")
    quickly = [f"--config-settings=setup-args=-D{o}" for o in ("buildtype=plain", "unity_size=120")]
    run(programs / "pip", "wheel", "--no-deps", *quickly, source)
    [wheel] = tmp_path.glob("gpukit-*-cp311-abi3-*.whl")
    run(programs / "pip", "install", f"{wheel}[cu13]")

    assert run(programs / "python", ROOT / "examples/python/saxpy.py").startswith("5.0")
    assert f"{tmp_path}/new/lib" in run(programs / "gpukit", "info")
    script = """import gpukit
print(gpukit.compile("#include <cuda_fp16.h>\\n__global__ void k(half) {}", "sm_90").kernels)
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libnvrtc.so" in line})"""
    kernels, library = run(programs / "python", "-c", script).splitlines()
    assert kernels == "['k']" and library.startswith(str(tmp_path))
