"""gpukit through ctypes, beside CuPy, cuda.core and PyTorch where they are installed."""

import ctypes as c
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

SOURCE = """extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"""
BATCH = 100
MIB = 1 << 20
COPY_BYTES = 256 * MIB

Call = Callable[[], object]
lib = c.CDLL(sys.argv[1])
lib.gpukit_last_error_message.restype = c.c_char_p


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(lib.gpukit_last_error_message().decode())


def create(function: Any, *arguments: object) -> c.c_void_p:
    handle = c.c_void_p()
    check(function(*arguments, c.byref(handle)))
    return handle


def verify(correct: bool, work: str) -> None:
    if not correct:
        raise RuntimeError(f"wrong result: {work}")


def compare(work: str, peer: str, ours: Call, theirs: Call, settle: Call, calls: int) -> int:
    """Reports the two, taking turns. Returns how often each was called."""

    def trial(call: Call) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        taken = time.perf_counter() - start
        settle()
        return taken * 1e6 / calls

    pairs = 200 if calls > 1 else 5
    times = [(trial(ours), trial(theirs)) for _ in range(pairs + 1)][1:]
    row = {"work": f"{work}, from Python", "against": peer, "unit": "us"}
    figures = {
        "gpukit": statistics.median(a for a, _ in times),
        "baseline": statistics.median(b for _, b in times),
        "ratio": statistics.median(a / b for a, b in times),
    }
    print(json.dumps(row | figures), flush=True)
    return (pairs + 1) * calls


def optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        print(json.dumps({"skipped": f"{name} is not installed"}))
        return None


class Gpukit:
    def __init__(self, np: Any) -> None:
        self.np = np
        device = create(lib.gpukit_device_find, b"cuda")
        self.context = create(lib.gpukit_context_create, device, None)
        self.stream = create(lib.gpukit_stream_create, self.context, None)
        text = SOURCE.encode()
        module = create(lib.gpukit_module_compile, self.context, text, c.c_uint64(len(text)), None)
        self.kernel = create(lib.gpukit_module_get_kernel, module, b"saxpy")
        self.host = np.arange(COPY_BYTES // 4, dtype=np.int32)
        self.back = np.zeros_like(self.host)
        self.big, self.x, self.y = (self.buffer(size) for size in (COPY_BYTES, 128, 128))
        self.copy(lib.gpukit_buffer_write, self.x, np.ones(32, np.float32))
        # gpukit_launch_config, and four gpukit_arg of kind and type, pointer, value and padding.
        self.config = (c.c_uint32 * 18)(72, 0, 1, 0, 0, 32)
        one, scalar, buffer = 0x3F800000, 1, 2
        self.args = (c.c_uint64 * 16)(
            *(scalar | 12 << 32, 0, one, 0),
            *(buffer, self.x.value or 0, 0, 0),
            *(buffer, self.y.value or 0, 0, 0),
            *(scalar | 6 << 32, 0, 32, 0),
        )
        self.count, self.size, self.handle = c.c_uint64(4), c.c_uint64(MIB), c.c_void_p()

    def buffer(self, size: int) -> c.c_void_p:
        return create(lib.gpukit_buffer_create, self.context, c.c_uint64(size), None)

    def copy(self, function: Any, buffer: c.c_void_p, array: Any) -> None:
        address, size = c.c_void_p(array.ctypes.data), c.c_uint64(array.nbytes)
        check(function(buffer, c.c_uint64(0), address, size))

    def launch(self) -> None:
        check(lib.gpukit_launch(self.stream, self.kernel, self.config, self.args, self.count))

    def allocate(self) -> None:
        check(lib.gpukit_buffer_create(self.context, self.size, None, c.byref(self.handle)))
        lib.gpukit_buffer_destroy(self.handle)

    def settle(self) -> None:
        check(lib.gpukit_context_synchronize(self.context))

    def compare_launch(self, peer: str, launch: Call, result: Callable[[], Any]) -> None:
        y = self.np.zeros(32, self.np.float32)
        self.copy(lib.gpukit_buffer_write, self.y, y)
        count = compare("Launch", peer, self.launch, launch, self.settle, BATCH)
        self.copy(lib.gpukit_buffer_read, self.y, y)
        verify(bool((y == count).all() and (result() == count).all()), f"launches beside {peer}")

    def compare_memory(self, peer: str, allocate: Call, upload: Call, download: Call) -> None:
        def write() -> None:
            self.copy(lib.gpukit_buffer_write, self.big, self.host)

        def read() -> None:
            self.copy(lib.gpukit_buffer_read, self.big, self.back)

        def upload_and_wait() -> None:
            upload()
            self.settle()

        compare("Create and destroy 1 MiB", peer, self.allocate, allocate, self.settle, BATCH)
        compare("Upload 256 MiB", peer, write, upload_and_wait, self.settle, 1)
        for side in (read, download):
            self.back[:] = 0
            side()
            verify(bool((self.back == self.host).all()), f"copies beside {peer}")
        compare("Download 256 MiB", peer, read, download, self.settle, 1)


def beside_cupy(ours: Gpukit, cupy: Any) -> None:
    np = ours.np
    x, y = cupy.ones(32, np.float32), cupy.zeros(32, np.float32)
    kernel, args = cupy.RawKernel(SOURCE, "saxpy"), (np.float32(1), x, y, np.int32(32))
    ours.compare_launch("CuPy", lambda: kernel((1,), (32,), args), y.get)
    big = cupy.empty_like(ours.host)
    ours.compare_memory(
        "CuPy",
        lambda: cupy.cuda.alloc(MIB),
        lambda: big.set(ours.host),
        lambda: big.get(out=ours.back),
    )


def beside_cuda_core(ours: Gpukit, core: Any, cupy: Any) -> None:
    np = ours.np
    device = core.Device()
    device.set_current()
    options = core.ProgramOptions(arch=f"sm_{device.arch}")
    kernel = core.Program(SOURCE, "c++", options=options).compile("cubin").get_kernel("saxpy")
    stream, config = device.create_stream(), core.LaunchConfig(grid=1, block=32)
    x, y = cupy.ones(32, np.float32), cupy.zeros(32, np.float32)
    args = (np.float32(1), x.data.ptr, y.data.ptr, np.int32(32))
    ours.compare_launch("cuda.core", lambda: core.launch(stream, config, kernel, *args), y.get)


def beside_torch(ours: Gpukit, torch: Any) -> None:
    host, back = torch.from_numpy(ours.host), torch.from_numpy(ours.back)
    big, device = torch.empty_like(host, device="cuda"), torch.device("cuda")
    ours.compare_memory(
        "PyTorch",
        lambda: torch.empty(MIB, dtype=torch.uint8, device=device),
        lambda: big.copy_(host),
        lambda: back.copy_(big),
    )


def main() -> None:
    if not (np := optional("numpy")):
        return
    ours = Gpukit(np)
    if cupy := optional("cupy"):
        beside_cupy(ours, cupy)
        if core := optional("cuda.core"):
            beside_cuda_core(ours, core, cupy)
    if torch := optional("torch"):
        beside_torch(ours, torch)


if __name__ == "__main__":
    main()
