"""Arrays and streams of a stand-in for CuPy, on the test driver, which runs no kernels."""

import ctypes
import sys
import time
import types
import weakref

import numpy as np
import pytest

import gpukit

ONE = gpukit.grid(1).block(1)
driver = ctypes.CDLL("libcuda.so.1")


class Stream:
    def __init__(self, context):
        address = gpukit._core.device_get_function(
            context.device._handle, "cuStreamCreateWithPriority", 5050
        )
        made = ctypes.c_void_p()
        gpukit._core.context_push(context)
        assert ctypes.CFUNCTYPE(ctypes.c_int)(address)(ctypes.byref(made), 1, 0) == 0
        gpukit._core.context_pop()
        self.ptr, self.synchronize = made.value, None
        self.real = context.borrow_stream(self)


class Array:
    def __init__(self, context, dtype="float32"):
        self.buffer, self.dtype = context.empty(4, dtype), np.dtype(dtype)
        self.data = types.SimpleNamespace(ptr=self.buffer.address, device_id=context.device.index)
        self.device, self._c_contiguous = types.SimpleNamespace(id=context.device.index), True
        self.__dlpack_device__ = self.buffer.__dlpack_device__

    def __dlpack__(self, **keywords):
        return self.buffer.__dlpack__(**keywords)


@pytest.fixture
def theirs(context, monkeypatch):
    """Their current stream."""
    cuda.current = Stream(context)
    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(ndarray=Array, cuda=cuda))
    yield cuda.current
    driver.test_driver_release()
    context.synchronize()
    assert driver.test_driver_misuse_count() == 0


cuda = types.SimpleNamespace(get_current_stream=lambda device: cuda.current)


def hold(stream):
    driver.test_driver_hold(ctypes.c_void_p(stream.native))


def is_blocked(stream):
    time.sleep(0.05)
    return not stream.done


def test_arrays_live_until_their_work_has_ended(context, saxpy, theirs, eventually):
    hold(theirs.real)
    alive = weakref.WeakSet()
    for _ in range(100):
        alive.add(x := Array(context))
        saxpy(ONE, 1, x, x, 4)
    del x
    assert is_blocked(theirs.real) and context.default_stream.done and len(alive) == 100
    driver.test_driver_release()
    eventually(lambda: not alive)


def test_a_wrong_array_is_refused(context, saxpy, theirs):
    x = Array(context)
    with pytest.raises(TypeError, match="buffer of int"):
        saxpy(ONE, 1, x, Array(context, "int32"), 4)
    with pytest.raises(TypeError, match="on cuda:1, but the context is on cuda:0"):
        saxpy(ONE, 1, x, Array(gpukit.Context("cuda:1")), 4)
    with pytest.raises(TypeError, match="on the host"):
        saxpy(ONE, 1, x, np.ones(4, "float32"), 4)


def test_launches_keep_their_order_to_their_stream(context, saxpy, theirs):
    own, x = context.empty(4, "float32"), Array(context)
    saxpy(ONE, 1, own, own, 4)
    hold(context.default_stream)
    saxpy(ONE, 1, own, x, 4)
    assert is_blocked(theirs.real)


def test_launches_keep_their_order_from_their_stream(context, saxpy, theirs):
    own, x = context.empty(4, "float32"), Array(context)
    hold(theirs.real)
    saxpy(ONE, 1, x, own, 4)
    cuda.current = second = Stream(context)
    saxpy(ONE, 1, x, x, 4)
    second.real.synchronize(timeout=20)
    saxpy(ONE, 1, own, own, 4)
    assert is_blocked(context.default_stream)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("held", ["ours", "theirs"])
def test_a_named_stream_is_ordered_with_theirs(context, saxpy, theirs, held, batched):
    ours, x = context.stream(), Array(context)
    with ours.batch():
        pass
    hold(ours if held == "ours" else theirs.real)
    with ours.batch() if batched else ours:
        saxpy(ONE, 1, x, x, 4)
        saxpy(ONE, 1, x, x, 4)
    assert is_blocked(theirs.real if held == "ours" else ours)


def test_batches_of_arrays_are_patched(context, saxpy, theirs, eventually):
    stream, alive = gpukit.Context("cuda").borrow_stream(theirs), weakref.WeakSet()
    for _ in range(20):
        with stream.batch():
            for step in range(10):
                alive.add(x := Array(context))
                saxpy(ONE, step, x, x, 4)
    del x
    info = stream.batch_info
    assert info.patched + info.replayed == 18
    eventually(lambda: not alive)


def test_a_graph_keeps_its_arrays(context, saxpy, theirs, eventually):
    stream, x = context.stream(), Array(context)
    alive = weakref.ref(x)
    with stream.capture() as graph:
        saxpy(ONE, 1, x, x, 4)
    del x
    graph.launch()
    context.synchronize()
    time.sleep(0.05)
    assert alive() is not None
    graph.close()
    eventually(lambda: alive() is None)


def test_a_graph_keeps_no_array_of_earlier_launches(context, saxpy, theirs, eventually):
    stream, alive, x = context.stream(), weakref.WeakSet(), Array(context)
    hold(stream)
    for _ in range(10):
        alive.add(early := Array(context))
        saxpy(ONE, 1, early, early, 4, stream=stream)
    del early
    with stream.capture() as graph:
        saxpy(ONE, 1, x, x, 4)
    driver.test_driver_release()
    eventually(lambda: not alive)
    hold(theirs.real)
    graph.launch()
    assert is_blocked(stream)


def test_a_table_goes_to_its_arrays_stream(context, theirs):
    kernel = context.compile("__global__ void k(float* const*) {}").kernel("k")
    table = context.table([None, Array(context)])
    cuda.current = later = Stream(context)
    hold(context.default_stream)
    kernel(ONE, table)
    assert is_blocked(later.real)


def test_each_arrays_stream_counts_and_one_with_no_owner_is_not_kept(context, saxpy, theirs):
    x, third = Array(context), context.stream()
    face = x.buffer.__cuda_array_interface__ | {"stream": gpukit._core.stream_get_native(third)}
    foreign = types.SimpleNamespace(__cuda_array_interface__=face)
    driver.test_driver_hold(ctypes.c_void_p(face["stream"]))
    saxpy(ONE, 1, foreign, x, 4)
    assert is_blocked(theirs.real)
    driver.test_driver_release()
    context.synchronize()
    third.close()
    time.sleep(0.1)
    saxpy(ONE, 1, x.buffer, x.buffer, 4)


def test_a_stream_that_was_lent_or_closed_is_not_followed(context, saxpy, theirs):
    x, lent = Array(context), context.stream()
    saxpy(ONE, 1, x, x, 4)
    theirs.real.close()
    saxpy(ONE, 1, x, x, 4)
    cuda.current = types.SimpleNamespace(ptr=lent.native)
    saxpy(ONE, 1, x, x, 4)
    lent.close()
    saxpy(ONE, 1, x.buffer, x.buffer, 4)
    context.default_stream.synchronize(timeout=20)


def test_a_write_is_ordered_both_ways(context, theirs):
    ours = context.stream()
    hold(ours)
    context.empty(4, "float32").write(Array(context), stream=ours)
    assert is_blocked(theirs.real)


def test_a_buffer_is_exported_in_a_capture_and_copied_where_it_is(context, saxpy, theirs):
    own = context.empty(4, "float32", memory="pinned")
    assert np.from_dlpack(own, copy=True).shape == (4,)
    with theirs.real.capture():
        saxpy(ONE, 1, own, own, 4)
        assert "dltensor" in repr(own.__dlpack__(stream=theirs.ptr))


@pytest.mark.parametrize(("memory", "place"), [("pinned", 3), ("managed", 13)])
def test_wrapped_host_memory_leaves_as_what_it_is(context, memory, place):
    own = context.zeros(4, "float32", memory=memory)
    # PyTorch labels pinned memory as the CPU's, as NumPy does.
    for lender in (own, np.from_dlpack(own)) if memory == "pinned" else (own,):
        view = context.wrap(lender)[1:]
        assert view.__dlpack_device__() == (place, 0)
        assert gpukit._core.read_capsule(view.__dlpack__())[1] == (place, 0)
    with pytest.raises(TypeError, match="on the host"):
        context.wrap(np.zeros(4))


def test_an_export_makes_the_consumers_stream_wait(context, saxpy, theirs):
    stream, own = context.stream(), context.empty(4, "float32")
    hold(stream)
    saxpy(ONE, 1, own, own, 4, stream=stream)
    own.__dlpack__(stream=-1)
    assert theirs.real.done
    own.__dlpack__(stream=theirs.ptr)
    assert is_blocked(theirs.real)


def test_a_tensor_map_is_an_argument(context):
    source = """struct alignas(64) Map { char bytes[128]; };
      __global__ void k(const __grid_constant__ Map map) {}"""
    buffer = context.empty((8, 64), "float32")
    context.compile(source).kernel("k")(ONE, gpukit.TensorMap(buffer, (2, 16)))
    with pytest.raises(ValueError, match="16"):
        gpukit.TensorMap(buffer, (16, 2))


@pytest.mark.parametrize("grouped", [False, True])
def test_a_collective_is_ordered_with_its_arrays(context, theirs, tmp_path, monkeypatch, grouped):
    monkeypatch.setenv("GPUKIT_TEST_NCCL_FOLDER", str(tmp_path))
    world = gpukit.Communicator(context, gpukit.Communicator.new_id(context), 0, 1)
    x, own = Array(context), context.stream()
    with world.group() if grouped else own:
        hold(theirs.real)
        world.all_reduce(x, stream=own)
    assert is_blocked(own)
    driver.test_driver_release()
    hold(own)
    with world.group() if grouped else own:
        world.all_reduce(x, stream=own)
    assert is_blocked(theirs.real)
    driver.test_driver_release()
    world.close()
