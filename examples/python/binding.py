"""Enough of a ctypes binding of gpukit to run a kernel. It needs nothing from the headers."""

import asyncio
import ctypes as c
import os
import sys
import weakref

import numpy as np

lib = c.CDLL("libgpukit.so.0")
lib.gpukit_last_error_message.restype = c.c_char_p
lib.gpukit_status_name.restype = c.c_char_p

ARG_SCALAR, ARG_BUFFER = 1, 2
TYPES = {"int32": 6, "uint32": 7, "int64": 8, "float32": 12, "float64": 13}


class Arg(c.Structure):
    _fields_ = [
        ("kind", c.c_uint32),
        ("type", c.c_uint32),
        ("pointer", c.c_void_p),
        ("value", c.c_uint64),
        ("reserved", c.c_uint64),
    ]


class LaunchConfig(c.Structure):
    _fields_ = [
        ("struct_size", c.c_uint32),
        ("flags", c.c_uint32),
        ("grid", c.c_uint32 * 3),
        ("block", c.c_uint32 * 3),
        ("cluster", c.c_uint32 * 3),
        ("shared_bytes", c.c_uint32),
        ("threads", c.c_uint64),
        ("native_attributes", c.c_void_p),
        ("native_attribute_count", c.c_uint64),
    ]


class Error(Exception):
    pass


def call(name: str, *arguments: object) -> None:
    """Calls gpukit_NAME. A plain int stands for a uint64_t."""
    widened = [c.c_uint64(a) if isinstance(a, int) else a for a in arguments]
    status = getattr(lib, f"gpukit_{name}")(*widened)
    if status != 0:
        message = lib.gpukit_last_error_message().decode(errors="replace")
        raise Error(f"{lib.gpukit_status_name(status).decode()}: {message}")


def get(name: str, *arguments: object) -> c.c_void_p:
    """Calls a function whose last parameter is a pointer-sized output."""
    output = c.c_void_p()
    call(name, *arguments, c.byref(output))
    return output


class Handle:
    """Owns a handle. Finalizers may run in any order and on any thread."""

    def __init__(self, kind: str, function: str, *arguments: object) -> None:
        self._as_parameter_ = get(function, *arguments)
        destroy = getattr(lib, f"gpukit_{kind}_destroy")
        self.destroy = weakref.finalize(self, destroy, self._as_parameter_)


class Buffer(Handle):
    def __init__(self, dtype: np.dtype | str, function: str, *arguments: object) -> None:
        super().__init__("buffer", function, *arguments)
        self.dtype = np.dtype(dtype)

    def read(self, count: int) -> np.ndarray:
        values = np.empty(count, self.dtype)
        call("buffer_read", self, 0, values.ctypes.data, values.nbytes)
        return values


def open_context(device: str) -> Handle:
    return Handle("context", "context_create", get("device_find", device.encode()), None)


def compile_kernel(context: Handle, source: str, name: str) -> Handle:
    text = source.encode()
    module = Handle("module", "module_compile", context, text, len(text), None)
    return Handle("kernel", "module_get_kernel", module, name.encode())


def upload(context: Handle, values: np.ndarray) -> Buffer:
    dense = np.ascontiguousarray(values)
    buffer = Buffer(dense.dtype, "buffer_create", context, dense.nbytes, None)
    call("buffer_write", buffer, 0, dense.ctypes.data, dense.nbytes)
    return buffer


def to_arg(value: Buffer | np.generic) -> Arg:
    if isinstance(value, Buffer):
        return Arg(ARG_BUFFER, TYPES[value.dtype.name], value._as_parameter_)
    bits = int.from_bytes(value.tobytes(), sys.byteorder)
    return Arg(ARG_SCALAR, TYPES[value.dtype.name], None, bits)


def launch(stream: Handle, kernel: Handle, threads: int, *values: Buffer | np.generic) -> None:
    config = LaunchConfig(struct_size=c.sizeof(LaunchConfig), threads=threads)
    args = (Arg * len(values))(*map(to_arg, values))
    call("launch", stream, kernel, c.byref(config), args, len(values))


async def finished(stream: Handle) -> None:
    """Waits for the work queued so far, while the event loop runs on."""
    fd, ready, loop = c.c_int32(), asyncio.Event(), asyncio.get_running_loop()
    call("stream_open_fd", stream, c.byref(fd))
    try:
        loop.add_reader(fd.value, ready.set)
        await ready.wait()
        if os.eventfd_read(fd.value) != 1:
            call("stream_synchronize", stream)  # raises the fault
    finally:
        loop.remove_reader(fd.value)
        os.close(fd.value)
