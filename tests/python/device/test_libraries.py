"""Beside PyTorch, CuPy, JAX and cuBLAS, where they are installed."""

import ctypes
import weakref

import pytest

import gpukit

N = 1 << 12
ALL = gpukit.threads(N)


@pytest.fixture
def torch(context):
    torch = pytest.importorskip("torch")
    with torch.device(context.device.backend):
        yield torch


@pytest.fixture
def on_gpu(context):
    if context.device.backend != "cuda":
        pytest.skip("it needs a GPU")


def test_tensors_are_checked_arguments(module, saxpy, torch):
    x, y = torch.ones(N, requires_grad=True), torch.zeros(N)
    saxpy(ALL, 2, x, y, N)
    module.kernel("to_floats")(gpukit.grid(1).block(2), torch.full([2], 5, dtype=torch.bfloat16), y)
    assert y[:3].tolist() == [5, 5, 2]

    image = torch.zeros(2, 3, 4, 4).to(memory_format=torch.channels_last)
    saxpy(ALL, 1, x, gpukit.AnyOrder(image), 3)
    assert image[0, :, 0, 0].tolist() == [1] * 3 and image.sum() == 3
    for wrong, words in [
        (image, "AnyOrder"),
        (y[::2], "contiguous"),
        (y.double(), "buffer of double"),
        (torch.zeros(N, dtype=torch.complex64).conj(), "resolve_conj"),
    ]:
        with pytest.raises(TypeError, match=words):
            saxpy(ALL, 1, x, wrong, 1)


def test_buffers_and_tensors_share_memory(context, torch):
    buffer = context.zeros((2, 3), torch.bfloat16)
    tensor = torch.from_dlpack(buffer)
    tensor += 2
    assert tensor.dtype == torch.bfloat16 and buffer.numpy().tolist() == [[2] * 3] * 2
    context.wrap(tensor[1]).fill(3)
    buffer.close()
    assert tensor.sum() == 15 and context.buffer(tensor).numpy()[1, 0] == 3


def test_a_launch_goes_to_torchs_stream(on_gpu, context, saxpy, torch, eventually):
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            x, y, own = torch.zeros(N), torch.zeros(N), context.zeros(N, "float32")
            torch.cuda._sleep(200_000_000)
            x += 1
            alive = weakref.ref(x)
            saxpy(ALL, 2, x, own, N)
            del x
            assert alive() is not None
            saxpy(ALL, 1, own, own, N)
            saxpy(ALL, 1, own, y, N)
            assert bool((y * 10 == 40).all())
            eventually(lambda alive=alive: alive() is None)
    with pytest.raises(TypeError, match="on the host"):
        saxpy(ALL, 1, y.cpu(), y, N)


def test_a_pinned_tensor_is_an_argument(on_gpu, context, saxpy, torch):
    x, y = torch.ones(N), torch.zeros(N, device="cpu").pin_memory()
    saxpy(ALL, 2, x, y, N)
    torch.cuda.synchronize()
    assert y.sum() == 2 * N and context.wrap(y).numpy()[0] == 2


def test_launches_are_captured_by_torch(on_gpu, context, saxpy, torch):
    y, graph, twos = torch.zeros(N), torch.cuda.CUDAGraph(), context.buffer([2] * N, "float32")
    y += 0
    with torch.cuda.graph(graph):
        y += 1
        saxpy(ALL, 1, twos, y, N)
        twos.close()
    tramplers = [context.zeros(N, "float32") for _ in range(4)]
    for _ in range(5):
        graph.replay()
    assert tramplers and bool((y == 15).all())


def test_a_batch_of_tensors_keeps_its_place_in_torchs_stream(on_gpu, context, saxpy, torch):
    x, y = torch.zeros(N), torch.zeros(N)
    for stream in (context.stream(), context.borrow_stream(torch.cuda.current_stream())) * 3:
        torch.cuda._sleep(20_000_000)
        x.fill_(1)
        with stream.batch():
            for _ in range(10):
                saxpy(ALL, 1, x, y, N)
        x.fill_(0)
    assert bool((y == 60).all())


def test_cublas_works_on_a_buffer_and_a_stream(on_gpu, context, saxpy, torch):
    cublas = ctypes.CDLL(f"libcublas.so.{torch.version.cuda.split('.')[0]}")
    stream, x, handle = context.stream(), context.buffer([1] * N, "float32"), ctypes.c_void_p()
    assert cublas.cublasCreate_v2(ctypes.byref(handle)) == 0
    assert cublas.cublasSetStream_v2(handle, ctypes.c_void_p(stream.native)) == 0
    saxpy(ALL, 1, x, x, N, stream=stream)
    four = ctypes.byref(ctypes.c_float(4))
    assert cublas.cublasSscal_v2(handle, N, four, ctypes.c_void_p(x.address), 1) == 0
    assert (x.numpy() == 8).all()
    assert cublas.cublasDestroy_v2(handle) == 0


def test_cupy_arrays_go_both_ways(on_gpu, context, saxpy):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x, y = cupy.ones(N, "float32"), context.zeros(N, "float32")
        saxpy(ALL, 2, x, y, N)
        assert cupy.from_dlpack(y).sum() == cupy.asarray(y).sum() == 2 * N
        with pytest.raises(TypeError, match="strided"):
            saxpy(ALL, 2, x[::2], y, 1)


def test_a_jax_array_is_read_only(context, saxpy, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x = jax.numpy.ones(N, device=jax.devices(context.device.backend)[0])
    y = context.zeros(N, "float32")
    saxpy(ALL, 2, x, y, N)
    assert jax.numpy.from_dlpack(y).sum() == 2 * N
    with pytest.raises(TypeError, match="read-only"):
        saxpy(ALL, 2, y, x, N)
