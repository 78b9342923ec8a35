"""Forks, exits, the examples and the types, each in a process of its own."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gpukit

ROOT = Path(__file__).parents[3]


def test_importing_and_compiling_leave_a_fork_usable(run_python):
    script = """
      import os, gpukit
      gpukit.compile("__global__ void k() {}", "sm_90", cache=False)
      if os.fork() == 0:
          print(gpukit.Context().buffer([4, 2], "int8").numpy(), flush=True)
          os._exit(0)
      os.wait()"""
    assert run_python(script) == "[4 2]\n"


def test_exits_with_work_queued_are_clean(run_python):
    script = """
      import threading, numpy, gpukit
      context = gpukit.Context()
      source = "__global__ void slow(float* x) { __nanosleep(200000); *x += 1; }"
      slow, stream = context.compile(source).kernel("slow"), context.stream()
      on_cpu = context.device.backend == "cpu"
      def work(count):
          for _ in range(count):
              x = numpy.ones(1, "f4") if on_cpu else context.empty(1, "f4")
              slow(gpukit.grid(1).block(1), x, stream=stream)
              stream.add_callback(lambda error: None)
      work(100)
      threading.Thread(target=context.synchronize, daemon=True).start()
      threading.Thread(target=work, args=[10**9], daemon=True).start()
      print("queued")"""
    exits = int(os.environ.get("GPUKIT_TEST_EXITS", "12"))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run_python, [script] * exits)) == {"queued\n"}


@pytest.mark.parametrize(
    ("name", "output"),
    [("saxpy", "5.0"), ("batches", "all 3 steps are right"), ("autograd", "the gradients agree")],
)
def test_the_examples(run_python, name, output):
    if name == "autograd":
        pytest.importorskip("torch")
    assert output in run_python(None, ROOT / f"examples/python/{name}.py")


def test_each_pages_snippets_run_in_order(run_python):
    printed = {}
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        if snippets := re.findall(r"\n\n```python\n(.*?)```", page.read_text(), re.DOTALL):
            printed[page.name] = run_python("".join(snippets))
    assert printed["README.md"] == "5.0\n" and printed["python.md"].startswith("5.0\n")


def test_the_types_catch_a_context_that_is_passed_for_a_stream(tmp_path, monkeypatch):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(Path(gpukit.__file__).parents[1]))
    script = """import gpukit
context = gpukit.Context()
kernel = context.compile("", debug=True).kernel("k")
kernel(gpukit.threads(1), 1, stream=context.stream())
kernel(gpukit.threads(1), 1, stream=context)
context.event().record(context)
context.compile("", debgu=True)"""
    report = api.run(["--follow-imports=silent", "-c", script])[0]
    assert re.findall(r"<string>:(\d+): error", report) == ["5", "6", "7"]
