"""Compile, load and launch GPU kernels, with every argument checked. Start with Context."""

import atexit

from . import _core, errors
from ._arguments import address, shared
from ._arrays import AnyOrder
from ._core import Shape, grid, threads
from ._devices import Device, device, devices
from .buffer import Buffer
from .code import CompileOptions, Image, Kernel, Module, Parameter, compile, link
from .collectives import Communicator
from .context import Context, MemoryInfo
from .errors import (
    BusyError,
    CheckError,
    CommunicatorError,
    CompileError,
    DeviceFaultError,
    DriverError,
    Error,
    InvalidArgumentError,
    InvalidHandleError,
    InvalidImageError,
    InvalidStateError,
    NotFoundError,
    OutOfMemoryError,
    OverrunError,
    PermissionError,
    RangeError,
    TimeoutError,
    UnavailableError,
    UnsupportedError,
)
from .graph import Graph, Node
from .profiling import Finding, Side, annotate, counters, trace
from .stream import AnyStream, BatchInfo, Event, Stream, Timing
from .texture import TensorMap, Texture

__all__ = [
    "AnyOrder",
    "AnyStream",
    "BatchInfo",
    "Buffer",
    "BusyError",
    "CheckError",
    "Communicator",
    "CommunicatorError",
    "CompileError",
    "CompileOptions",
    "Context",
    "Device",
    "DeviceFaultError",
    "DriverError",
    "Error",
    "Event",
    "Finding",
    "Graph",
    "Image",
    "InvalidArgumentError",
    "InvalidHandleError",
    "InvalidImageError",
    "InvalidStateError",
    "Kernel",
    "MemoryInfo",
    "Module",
    "Node",
    "NotFoundError",
    "OutOfMemoryError",
    "OverrunError",
    "Parameter",
    "PermissionError",
    "RangeError",
    "Shape",
    "Side",
    "Stream",
    "TensorMap",
    "Texture",
    "TimeoutError",
    "Timing",
    "UnavailableError",
    "UnsupportedError",
    "address",
    "annotate",
    "compile",
    "counters",
    "device",
    "devices",
    "grid",
    "link",
    "shared",
    "threads",
    "trace",
]
__version__: str = _core.VERSION

atexit.register(errors._shut_down)
