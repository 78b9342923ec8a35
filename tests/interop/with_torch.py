"""gpukit beside PyTorch and cuBLAS, on a GPU."""

import ctypes as c

import numpy as np
import torch
from binding import Handle, compile_kernel, get, launch, open_context, upload
from tensors import Exported, from_array

N = 1 << 16
context = open_context("cuda")
add = compile_kernel(
    context,
    """__global__ void add(float* y, const float* x, int n) {
         int i = blockIdx.x * blockDim.x + threadIdx.x;
         if (i < n) y[i] += x[i];
       }""",
    "add",
)


def borrow_current_stream():
    native = torch.cuda.current_stream().cuda_stream
    return Handle("stream", "stream_borrow", context, native, None)


def filled(value):
    return upload(context, np.full(N, value, np.float32))


def changes_a_tensor_on_torchs_stream():
    for torch_stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(torch_stream):
            stream, tensor = borrow_current_stream(), torch.zeros(N, device="cuda")
            torch.cuda._sleep(100_000_000)
            tensor += 1
            buffer = from_array(context, tensor, "float32", stream)
            launch(stream, add, N, buffer, filled(2), np.int32(N))
            tensor *= 10
            assert bool((tensor == 30).all())


def works_inside_torchs_capture():
    tensor, graph = torch.zeros(N, device="cuda"), torch.cuda.CUDAGraph()
    buffer, twos = from_array(context, tensor, "float32", borrow_current_stream()), filled(2)
    tensor += 0
    with torch.cuda.graph(graph):
        tensor += 1
        launch(borrow_current_stream(), add, N, buffer, twos, np.int32(N))
        twos.destroy()
        filled(-1)
    tramplers = [filled(-1) for _ in range(4)]
    for _ in range(5):
        graph.replay()
    assert tramplers and bool((tensor == 15).all())


def exports_in_order():
    stream, buffer, ones = Handle("stream", "stream_create", context, None), filled(0), filled(1)
    with torch.cuda.stream(torch.cuda.ExternalStream(get("stream_get_native", stream).value)):
        torch.cuda._sleep(200_000_000)
    launch(stream, add, N, buffer, ones, np.int32(N))
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_dlpack(Exported(context, buffer, (256, N // 256), (2, 0)))
        assert tensor.data_ptr() == get("buffer_get_address", buffer).value
        buffer.destroy()
        assert tensor.shape == (256, N // 256) and float(tensor.sum()) == N


def cublas_works_on_our_buffer_and_stream():
    cublas = c.CDLL(f"libcublas.so.{torch.version.cuda.split('.')[0]}")
    stream, buffer, ones = Handle("stream", "stream_create", context, None), filled(1), filled(1)
    handle = c.c_void_p()
    assert cublas.cublasCreate_v2(c.byref(handle)) == 0
    assert cublas.cublasSetStream_v2(handle, get("stream_get_native", stream)) == 0
    launch(stream, add, N, buffer, ones, np.int32(N))
    address = get("buffer_get_address", buffer)
    assert cublas.cublasSscal_v2(handle, N, c.byref(c.c_float(4)), address, 1) == 0
    assert (buffer.read(N) == 8).all()
    assert cublas.cublasDestroy_v2(handle) == 0


changes_a_tensor_on_torchs_stream()
works_inside_torchs_capture()
exports_in_order()
cublas_works_on_our_buffer_and_stream()
print("all held")
