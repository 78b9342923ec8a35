"""DLPack between gpukit and Python's array libraries, in both directions."""

import ctypes as c
from typing import Any, Protocol

from binding import TYPES, Buffer, Handle, get

FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"
capsules = c.PyDLL(None)
capsules.PyCapsule_New.restype = c.py_object
capsules.PyCapsule_GetPointer.restype = c.c_void_p


class TensorOptions(c.Structure):
    _fields_ = [
        ("struct_size", c.c_uint32),
        ("type", c.c_uint32),
        ("shape", c.POINTER(c.c_int64)),
        ("axis_count", c.c_uint64),
    ]


class Array(Protocol):
    def __dlpack__(self, *, stream: int | None = ..., max_version: tuple[int, int]) -> object: ...


def from_array(context: Handle, array: Array, dtype: str, stream: Handle | None = None) -> Buffer:
    """A buffer over the array's memory. The array's library readies it on `stream`."""
    # DLPack calls CUDA's legacy default stream 1.
    native = {"stream": get("stream_get_native", stream).value or 1} if stream else {}
    capsule = c.py_object(array.__dlpack__(max_version=(1, 0), **native))
    tensor = capsules.PyCapsule_GetPointer(capsule, FRESH)
    buffer = Buffer(dtype, "buffer_import_dlpack", context, tensor, stream)
    capsules.PyCapsule_SetName(capsule, USED)  # the tensor is gpukit's now
    return buffer


class Exported:
    """What `from_dlpack` takes. `device` is DLPack's (type, number) of the buffer."""

    def __init__(
        self, context: Handle, buffer: Buffer, shape: tuple[int, ...], device: tuple[int, int]
    ) -> None:
        self.context, self.buffer, self.shape, self.device = context, buffer, shape, device

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, stream: int | None = None, **_: object) -> Any:  # noqa: ANN401
        consumer = Handle("stream", "stream_borrow", self.context, stream, None) if stream else None
        shape = (c.c_int64 * len(self.shape))(*self.shape)
        element = TYPES[self.buffer.dtype.name]
        options = TensorOptions(c.sizeof(TensorOptions), element, shape, len(shape))
        tensor = get("buffer_export_dlpack", self.buffer, c.byref(options), consumer)
        # A full binding also gives the capsule a destructor, for a consumer that fails.
        return capsules.PyCapsule_New(tensor, FRESH, None)
