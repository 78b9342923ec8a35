"""Memory that a device can use, with a shape and a type."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core
from ._calls import handed_over, own, wait
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    from .context import Context
    from .stream import AnyStream, Stream

Lengths = SupportsIndex | Sequence[SupportsIndex]
_COPIED = 2  # DLPack's flag

# DLPack's devices for a GPU's own memory, and for the kinds that the host shares.
_DEVICE_MEMORY = (_arrays.CUDA, _arrays.ROCM)
_SHARED_MEMORY = {
    _arrays.CUDA_HOST: "pinned",
    _arrays.ROCM_HOST: "pinned",
    _arrays.CUDA_MANAGED: "managed",
}


def as_shape(given: Lengths) -> tuple[int, ...]:
    if isinstance(given, int) and given >= 0:  # asking for a Sequence takes as long as allocating
        return (operator.index(given),)
    shape = tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))
    if shape and min(shape) < 0:
        raise InvalidArgumentError(f"the shape {shape} has a negative length")
    return shape


class Buffer(_core.Handle):
    """A dense, row-major array on a device. A context makes it.

    Calls with no stream block, and first wait for the work that uses the buffer.
    """

    def __init__(
        self, context: Context, handle: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        own(self, "buffer", handle)
        self._kind, self._type = _core.ARG_STRICT_BUFFER, _arrays.type_of(dtype)
        self.context, self._shape, self._dtype = context, shape, dtype
        self._read_only = False
        self._lent_on: int | None = None  # DLPack's device, for another library's host memory

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def address(self) -> int:
        """For other libraries. From now on the buffer counts as used by all streams."""
        return int(_core.buffer_get_address(self))

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a buffer with no axis has no length")
        return self._shape[0]

    def __repr__(self) -> str:
        return f"<gpukit.Buffer {self._shape} of {self._dtype} on {self.context.device.id}>"

    def _view(self, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Buffer:
        handle = _core.buffer_create_view(self, offset, math.prod(shape) * dtype.itemsize)
        view = Buffer(self.context, handle, shape, dtype)
        view._read_only, view._lent_on = self._read_only, self._lent_on
        return view

    def __getitem__(self, index: SupportsIndex | slice) -> Buffer:
        """A view of one or more neighbouring rows."""
        if not isinstance(index, slice) and not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"{self} has no row {index}")
        rows, row = range(len(self))[index], self._shape[1:]
        row_bytes = math.prod(row) * self._dtype.itemsize
        if isinstance(rows, int):
            return self._view(rows * row_bytes, row, self._dtype)
        if rows.step != 1:
            raise InvalidArgumentError("a buffer is dense, so a slice of it has no step")
        return self._view(rows.start * row_bytes, (len(rows), *row), self._dtype)

    def view(self, dtype: object = None, shape: Lengths | None = None) -> Buffer:
        """The same bytes as another type or shape. With no shape, it has one axis."""
        element = self._dtype if dtype is None else _arrays.as_dtype(dtype)
        lengths = as_shape(self.nbytes // element.itemsize if shape is None else shape)
        if math.prod(lengths) * element.itemsize != self.nbytes:
            raise InvalidArgumentError(f"{lengths} of {element} is not the size of {self}")
        return self._view(0, lengths, element)

    def grow(self, rows: int) -> None:
        """Lengthens the first axis of a reserved buffer. Its address and contents stay."""
        _core.buffer_grow(self, rows * math.prod(self._shape[1:]) * self._dtype.itemsize)
        self._shape = (max(rows, len(self)), *self._shape[1:])

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits for the work that uses the buffer."""

        def mark() -> object:
            with self.context.stream() as stream:
                stream.wait(self)
                return self.context.event(timing=False).record()

        wait(_core.buffer_synchronize_for, self, timeout, mark)

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Copies the contents to the host."""
        if out is None:
            out = np.empty(self._shape, self._dtype)
        self._require_like(out.shape, out.dtype)
        if not (out.flags.c_contiguous and out.flags.writeable):
            raise InvalidArgumentError("out must be contiguous and writable")
        self.synchronize()
        _core.buffer_read(self, 0, out.ctypes.data, self.nbytes)
        return out

    def __array__(self, dtype: object = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("that would be a copy; numpy.from_dlpack() shares the host's memory")
        return self.numpy()

    def _require_like(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if (shape, dtype) != (self._shape, self._dtype):
            raise InvalidArgumentError(f"an array {shape} of {dtype} does not match {self}")

    def write(self, source: object, *, stream: AnyStream | None = None) -> None:
        """Copies a buffer, an array of the same shape and type, or a list into this one."""
        self._write(source, self.context._stream_or_scope(stream))

    def _write(self, source: object, on: Stream | None) -> None:
        if not isinstance(source, Buffer):
            if not _arrays.is_array(source):
                source = _arrays.as_elements(source, self._dtype)
            elif isinstance(source, np.ndarray):
                source = np.asarray(source, order="C")
            array = _arrays.describe_dense(source)
            self._require_like(array.shape, array.dtype)
            if array.stream == _arrays.HOST_STREAM:
                if on is not None:
                    return _core.stream_write(on, self, 0, array.address, self.nbytes)
                self.synchronize()
                return _core.buffer_write(self, 0, array.address, self.nbytes)
            if on is not None and array.stream != _arrays.NO_STREAM:
                afterwards = on._join(array.stream, source)
                self._write(borrow(self.context, array), on)
                return afterwards()
            source = self.context.wrap(source)
        self._require_like(source.shape, source.dtype)
        if on is not None:
            return _core.stream_copy(on, self, 0, source, 0, self.nbytes)
        self.synchronize()
        source.synchronize()
        _core.buffer_copy(self, 0, source, 0, self.nbytes)

    def fill(self, value: object, *, stream: AnyStream | None = None) -> None:
        pattern = _arrays.as_elements(value, self._dtype).reshape(()).tobytes()
        if (on := self.context._stream_or_scope(stream)) is not None:
            return _core.stream_fill(on, self, 0, self.nbytes, pattern, len(pattern))
        self.synchronize()
        _core.buffer_fill(self, 0, self.nbytes, pattern, len(pattern))

    def prefetch(self, *, to_host: bool = False, stream: AnyStream | None = None) -> None:
        """Queues the move of a managed buffer."""
        _core.stream_prefetch(self.context._stream_for(stream), self, int(to_host))

    def export_fd(self) -> int:
        """A descriptor of a shareable buffer, for Context.import_buffer(). The caller closes it."""
        return int(_core.buffer_export_fd(self))

    def __dlpack_device__(self) -> tuple[int, int]:
        device, memory = self.context.device, _core.buffer_get_info(self)["memory"]
        if device.backend in ("cpu", "opencl"):
            return (_arrays.CPU, 0) if device.backend == "cpu" else (_arrays.OPENCL, device.index)
        if self._lent_on is not None:
            return self._lent_on, 0
        on_host = memory in (_core.MEMORY_PINNED, _core.MEMORY_REGISTERED)
        if device.backend == "hip":
            return (_arrays.ROCM_HOST, 0) if on_host else (_arrays.ROCM, device.index)
        if on_host:
            return _arrays.CUDA_HOST, 0
        managed = memory == _core.MEMORY_MANAGED
        return (_arrays.CUDA_MANAGED, 0) if managed else (_arrays.CUDA, device.index)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        versioned = max_version is not None and max_version[0] >= 1
        place = self.__dlpack_device__()
        if self._dtype.fields is not None:
            raise BufferError(f"DLPack has no type for {self._dtype}")
        if dl_device is not None and tuple(dl_device) != place:
            if tuple(dl_device) != (_arrays.CPU, 0) or copy is False:
                raise BufferError(f"{self} is not on DLPack's device {dl_device}")
            on_host = type(self.context)("cpu").buffer(self.numpy())
            return on_host._export(stream, versioned, _COPIED)
        if copy:
            memory = _SHARED_MEMORY.get(place[0], "device")
            return self.context.buffer(self, memory=memory)._export(stream, versioned, _COPIED)
        if self._read_only and not versioned:
            raise BufferError("the buffer is read-only, which needs a max_version of 1.0 or later")
        return self._export(stream, versioned, 0)

    def _export(self, stream: int | None, versioned: bool, flags: int) -> object:
        place = self.__dlpack_device__()[0]
        on_cuda = place in (_arrays.CUDA, _arrays.CUDA_HOST, _arrays.CUDA_MANAGED)
        on_rocm = place in (_arrays.ROCM, _arrays.ROCM_HOST)
        is_stream = isinstance(stream, int) and (
            (on_cuda and stream > 0) or (on_rocm and (stream == 0 or stream > 2))
        )
        if stream not in (None, -1) and not is_stream:
            raise BufferError(f"stream={stream!r} has no meaning for {self}")
        # The tensor keeps the stream that it is given, and the consumer's may not last as long.
        kept = self.context._exports
        if (stream is None and place not in _DEVICE_MEMORY) or stream == 2:
            self.synchronize()  # gpukit cannot name a thread's default stream
        elif stream != -1:
            consumer = self.context._native_stream(stream or 1)
            consumer.wait(self)
            kept = consumer if consumer.capturing else kept
        layout = {"type": self._type, "shape": list(self._shape) or [0], "axis_count": self.ndim}
        tensor = _core.buffer_export_dlpack(self, layout, kept)
        return _core.make_capsule(tensor, versioned, flags, self._lent_on or 0)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        if self.context.device.backend != "cuda" or self._dtype.type.__module__ != "numpy":
            raise AttributeError(f"{self} has no __cuda_array_interface__")
        # PyTorch ignores the stream that an interface names, so the buffer is ready at once.
        self.synchronize()
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.str,
            "descr": self._dtype.descr,
            "data": (self.address if self.size else 0, self._read_only),
            "strides": None,
            "stream": None,
        }


def borrow(context: Context, array: _arrays.Array) -> Buffer:
    """A buffer over the array's memory, which keeps the array until its own last use has ended."""
    device = context.device
    place, index = array.device or (_arrays.CUDA, device.index)
    backends = {
        _arrays.CPU: "cpu",
        _arrays.CUDA: "cuda",
        _arrays.CUDA_HOST: "cuda",
        _arrays.CUDA_MANAGED: "cuda",
        _arrays.ROCM: "hip",
        _arrays.ROCM_HOST: "hip",
    }
    # PyTorch labels pinned memory as the CPU's. The driver knows whether it is.
    if may_be_pinned := place == _arrays.CPU and device.backend in ("cuda", "hip"):
        place = _arrays.CUDA_HOST if device.backend == "cuda" else _arrays.ROCM_HOST

    def refusal(where: str) -> InvalidArgumentError:
        return InvalidArgumentError(
            f"the array is on {where}, but the context is on {device.id}; move it there, as "
            "context.buffer(array) does from the host"
        )

    if backends.get(place) != device.backend or (place in _DEVICE_MEMORY and index != device.index):
        names = {
            _arrays.CPU: "the host",
            _arrays.CUDA: f"cuda:{index}",
            _arrays.ROCM: f"hip:{index}",
        }
        raise refusal(names.get(place, f"DLPack's device {array.device}"))
    try:
        with handed_over([array.owner].clear) as owner:
            options = {"flags": array.read_only, "release": _core.ON_RELEASE, "user_data": owner}
            handle = _core.buffer_borrow(context, array.address, array.nbytes, options)
    except InvalidArgumentError:
        if may_be_pinned:
            raise refusal("the host, and not pinned") from None
        raise
    buffer = Buffer(context, handle, array.shape, array.dtype)
    buffer._read_only = array.read_only
    buffer._lent_on = place if place in _SHARED_MEMORY else None
    return buffer
