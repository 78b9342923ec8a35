"""The Python package beside the driver, and beside those of its peers that are installed."""

import ctypes
import importlib
import json
import statistics
import sys
import time

import numpy as np

import gpukit
from gpukit import _core

SOURCE = """extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"""
COUNT = 100
MIB = 1 << 20
SHAPE = gpukit.grid(1).block(32)

context = gpukit.Context("cuda")
module = context.compile(SOURCE)
saxpy = module.kernel("saxpy")


def verify(correct, work):
    if not correct:
        raise RuntimeError(f"wrong result: {work}")


def compare(work, peer, ours, theirs, calls=COUNT):
    """Reports the two, taking turns; each makes `calls` calls. Gives how many one made in all."""

    def trial(run):
        start = time.perf_counter()
        run()
        taken = time.perf_counter() - start
        _core.context_synchronize(context)
        return taken * 1e6 / calls

    warmups, pairs = (10, 300) if calls > 1 else (1, 5)
    times = [(trial(ours), trial(theirs)) for _ in range(warmups + pairs)][warmups:]
    row = {"work": f"Python: {work}", "against": peer, "unit": "us"}
    figures = {
        "gpukit": statistics.median(a for a, _ in times),
        "baseline": statistics.median(b for _, b in times),
        "ratio": statistics.median(a / b for a, b in times),
    }
    print(json.dumps(row | figures), flush=True)
    return (warmups + pairs) * calls


def optional(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        print(json.dumps({"skipped": f"{name} is not installed"}))
        return None


def compare_launches(work, peer, make, ours, theirs):
    """Both take x and y, which `make` gives from NumPy's arrays, and add x to y COUNT times."""
    x, y, their_y = (make(np.full(32, value, np.float32)) for value in (1, 0, 0))
    count = compare(work, peer, lambda: ours(x, y), lambda: theirs(x, their_y))
    for result in (y, their_y):
        verify((context.buffer(result).numpy() == count).all(), f"{work}, beside {peer}")


def launches(x, y):
    for _ in range(COUNT):
        saxpy(SHAPE, 1.0, x, y, 32)


def raw_launches(stream, address_of):
    loop = ctypes.CDLL(sys.argv[1]).launch_raw
    loop.argtypes = [*[ctypes.c_void_p] * 5, ctypes.c_int]
    launch = _core.device_get_function(context.device._handle, "cuLaunchKernel", 4000)
    function = _core.kernel_get_native(module.kernel("saxpy"))

    def run(x, y):
        verify(loop(launch, function, stream, address_of(x), address_of(y), COUNT) == 0, "driver")

    return run


def compare_memory(peer, allocate, upload, download):
    host = np.arange(256 * MIB // 4, dtype=np.int32)
    big, back = context.empty(host.shape, host.dtype), np.zeros_like(host)

    def repeat(call):
        return lambda: [call() is None for _ in range(COUNT)]

    ours = repeat(lambda: context.empty(MIB, np.uint8))
    compare("create and destroy 1 MiB", peer, ours, repeat(allocate))
    theirs = lambda: (upload(host), context.synchronize())  # noqa: E731
    compare("upload 256 MiB", peer, lambda: big.write(host), theirs, 1)
    for read in (big.numpy, download):
        back[:] = 0
        read(back)
        verify((back == host).all(), f"copies beside {peer}")
    compare("download 256 MiB", peer, lambda: big.numpy(back), lambda: download(back), 1)


def beside_cupy(cupy, make, work):
    kernel = cupy.RawKernel(SOURCE, "saxpy")

    def theirs(x, y):
        for _ in range(COUNT):
            kernel((1,), (32,), (np.float32(1), x, y, np.int32(32)))

    def with_tensors(x, y):
        for _ in range(COUNT):
            kernel((1,), (32,), (np.float32(1), x.data_ptr(), y.data_ptr(), np.int32(32)))

    compare_launches(work, "CuPy", make, launches, theirs if make is cupy.array else with_tensors)


def beside_cuda_core(core, make, work):
    device = core.Device()
    device.set_current()
    options = core.ProgramOptions(arch=f"sm_{device.arch}")
    kernel = core.Program(SOURCE, "c++", options=options).compile("cubin").get_kernel("saxpy")
    stream, config = device.default_stream, core.LaunchConfig(grid=1, block=32)

    def theirs(x, y):
        for _ in range(COUNT):
            core.launch(
                stream, config, kernel, np.float32(1), x.data_ptr(), y.data_ptr(), np.int32(32)
            )

    compare_launches(work, "cuda.core", make, launches, theirs)


def beside_triton(triton, make, work):
    global tl  # Triton looks names up in the module
    tl = triton.language

    @triton.jit
    def kernel(a, x, y, n):
        i = tl.arange(0, 32)
        tl.store(y + i, tl.load(y + i, i < n) + a * tl.load(x + i, i < n), i < n)

    def theirs(x, y):
        for _ in range(COUNT):
            kernel[(1,)](1.0, x, y, 32)

    compare_launches(work, "Triton", make, launches, theirs)


def beside_tvm_ffi(cpp, make, work):
    launcher = """
void launch(float a, tvm::ffi::TensorView x, tvm::ffi::TensorView y, int n) {
  auto stream = TVMFFIEnvGetStream(x.device().device_type, x.device().device_id);
  saxpy<<<1, 32, 0, static_cast<cudaStream_t>(stream)>>>(
      a, static_cast<float*>(x.data_ptr()), static_cast<float*>(y.data_ptr()), n);
}"""
    launch = cpp.load_inline("saxpy", cuda_sources=SOURCE + launcher, functions="launch").launch

    def theirs(x, y):
        for _ in range(COUNT):
            launch(1.0, x, y, 32)

    compare_launches(work, "apache-tvm-ffi", make, launches, theirs)


def beside_torch(torch):
    def make(array):
        return torch.from_numpy(array).cuda()

    work, stream = "launch with tensors", context.borrow_stream(torch.cuda.current_stream())
    raw = raw_launches(stream.native, torch.Tensor.data_ptr)
    ones = [make(np.ones(32, np.float32)) for _ in range(2)]

    def batch(_, y):
        for turn in range(COUNT // 50):
            x, n = ones[turn], 32 + turn
            with stream.batch():
                for _ in range(50):
                    saxpy(SHAPE, 1.0, x, y, n)

    compare_launches(work, "cuLaunchKernel", make, launches, raw)
    compare_launches("batch of 50 with tensors", "cuLaunchKernel", make, batch, raw)
    peers = {
        "cupy": beside_cupy,
        "cuda.core": beside_cuda_core,
        "triton": beside_triton,
        "tvm_ffi.cpp": beside_tvm_ffi,
    }
    for name, beside in peers.items():
        if peer := optional(name):
            beside(peer, make, work)

    big = torch.empty(256 * MIB // 4, dtype=torch.int32, device="cuda")
    compare_memory(
        "PyTorch",
        lambda: torch.empty(MIB, dtype=torch.uint8, device=big.device),
        lambda host: big.copy_(torch.from_numpy(host)),
        lambda back: torch.from_numpy(back).copy_(big),
    )


def main():
    _core.device_set_current(context.device._handle)
    stream = context.stream()
    raw = raw_launches(stream.native, _core.buffer_get_untracked_address)
    compare_launches("launch with buffers", "cuLaunchKernel", context.buffer, launches, raw)
    if torch := optional("torch"):
        beside_torch(torch)
    if cupy := optional("cupy"):
        beside_cupy(cupy, cupy.array, "launch with CuPy's arrays")
        big = cupy.empty(256 * MIB // 4, np.int32)
        compare_memory(
            "CuPy", lambda: cupy.empty(MIB, np.uint8), big.set, lambda back: big.get(out=back)
        )


if __name__ == "__main__":
    main()
