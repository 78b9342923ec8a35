"""Arrays on an AMD GPU, which DLPack labels and orders in its own way."""

import numpy as np
import pytest

import gpukit

ROCM, ROCM_HOST = 10, 11


class Foreign:
    """Another library's array."""

    def __init__(self, buffer):
        self.buffer, self.streams = buffer, []
        self.__dlpack_device__ = buffer.__dlpack_device__

    def __dlpack__(self, **keywords):
        self.streams.append(keywords["stream"])
        return self.buffer.__dlpack__(**keywords)


def test_a_kernel_takes_another_librarys_array(context, saxpy):
    assert context.device.backend == "hip"
    x, y = Foreign(context.buffer([1, 2], "float32")), context.buffer([10, 20], "float32")
    assert x.__dlpack_device__() == (ROCM, context.device.index)
    saxpy(gpukit.grid(1).block(2), 2.0, x, y, 2)
    assert y.numpy().tolist() == [12, 24]
    assert set(x.streams) == {0}


def test_pinned_memory_is_lent_and_taken(context):
    pinned = context.zeros(2, "int32", memory="pinned")
    wrapped = context.wrap(Foreign(pinned))
    assert wrapped.__dlpack_device__() == (ROCM_HOST, 0)
    wrapped.fill(3)
    assert pinned.numpy().tolist() == [3, 3]
    with pytest.raises(gpukit.InvalidArgumentError, match="not pinned"):
        context.wrap(np.zeros(2))


def test_cudas_numbers_for_streams_are_refused(context):
    for stream in (1, 2):
        with pytest.raises(BufferError, match="no meaning"):
            context.zeros(2, "int32").__dlpack__(stream=stream)
