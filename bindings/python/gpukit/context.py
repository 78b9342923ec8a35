"""Where buffers, modules and streams live."""

from __future__ import annotations

import functools
import math
import os
import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from . import _arguments, _arrays, _core, profiling
from ._arrays import HOST_STREAM, NO_STREAM
from ._calls import constant, flags, interruptibly, own, record
from ._devices import Device
from ._devices import device as find_device
from .buffer import Buffer, Lengths, as_shape, borrow
from .code import CompileOptions, Image, Module, Source, compile_with
from .errors import InvalidArgumentError
from .stream import AnyStream, Event, Stream, native_of, scope

_MOST_BORROWED = 64
_primary: weakref.WeakValueDictionary[str, Context] = weakref.WeakValueDictionary()
_opening = threading.Lock()


@dataclass(frozen=True)
class MemoryInfo:
    """The device's memory, then the context's. Reserved memory is used, cached or awaited."""

    free_bytes: int
    total_bytes: int
    used_bytes: int
    reserved_bytes: int
    pinned_used_bytes: int
    pinned_reserved_bytes: int


class _Order(threading.local):
    """Of a thread's work that names no stream."""

    def __init__(self, default: Stream) -> None:
        self.latest = NO_STREAM, default  # its arrays' stream, and where it went
        self.left: Event | None = None  # where it left the default stream
        self.followed: set[Stream] = set()  # where it went since


class Context(_core.ContextBase):
    """The device's primary context, which PyTorch and CuPy share, unless it is `private`.

    There is one object for each primary context.

    `device` is as for gpukit.device(). `debug` waits for each operation and guards buffers.
    `check` finds races and memory errors, on the CPU device.
    """

    device: Device

    def __new__(
        cls,
        device: Device | str | None = None,
        *,
        private: bool = False,
        debug: bool = False,
        check: bool = False,
    ) -> Context:
        self = super().__new__(cls)
        self.device = device if isinstance(device, Device) else find_device(device)
        options = {"flags": flags("CONTEXT", private=private, debug=debug, check=check)}
        own(self, "context", _core.context_create(self.device._handle, options))
        if private or check:
            return self._opened()
        # All users share one object, and so one order of work and one view of PyTorch's streams.
        with _opening:
            known = _primary.get(self.device.id)
            if known is None:
                known = _primary[self.device.id] = self._opened()
            return known

    def _opened(self) -> Context:
        #: Where work goes that names no stream, and has no array of PyTorch or CuPy.
        self.default_stream = self.stream(name="default")
        self._lent: weakref.WeakValueDictionary[int, Stream] = weakref.WeakValueDictionary()
        self._borrowed: dict[int, Stream] = {}
        self._order = _Order(self.default_stream)
        return self

    def __repr__(self) -> str:
        return f"<gpukit.Context on {self.device.id}: {self.device.name}>"

    def close(self) -> None:
        """Destroys a private context's handle. Others may be using a primary one."""
        if _primary.get(self.device.id) is not self:
            super().close()

    def synchronize(self) -> None:
        """Waits for all work in the context, other libraries' too."""
        interruptibly(_core.context_synchronize, self)

    def compile(self, source: Source, **options: Unpack[CompileOptions]) -> Module:
        """Compiles text, or the file at a Path, through the disk cache."""
        calls = _core.module_compile, _core.module_compile_file
        return Module(self, compile_with(*calls, source, options, self))

    def load(self, image: Image | bytes | os.PathLike[str] | str) -> Module:
        """Loads an image, or PTX, a cubin or a fatbin from bytes or a file."""
        if isinstance(image, Image):
            return Module(self, interruptibly(_core.module_load_image, self, image, None))
        if isinstance(image, bytes):
            return Module(self, interruptibly(_core.module_load, self, image, len(image), None))
        return Module(self, interruptibly(_core.module_load_file, self, os.fsencode(image), None))

    def empty(
        self,
        shape: Lengths,
        dtype: object,
        *,
        memory: str = "device",
        stream: AnyStream | None = None,
        name: str | None = None,
    ) -> Buffer:
        """`memory` is "device", "pinned", "managed", "unpooled" or "shareable".

        With a stream, the buffer is a temporary that is valid in that stream's order.
        """
        lengths, element = as_shape(shape), _arrays.as_dtype(dtype)
        options = None
        if memory != "device" or stream is not None or name is not None:
            order = None if stream is None else self.borrow_stream(stream)
            options = {"memory": constant("MEMORY", memory), "stream": order, "name": name}
        handle = _core.buffer_create(self, math.prod(lengths) * element.itemsize, options)
        return Buffer(self, handle, lengths, element)

    def zeros(
        self, shape: Lengths, dtype: object, *, memory: str = "device", name: str | None = None
    ) -> Buffer:
        buffer = self.empty(shape, dtype, memory=memory, name=name)
        _core.buffer_fill(buffer, 0, buffer.nbytes, b"\0", 1)
        return buffer

    def buffer(
        self, data: object, dtype: object = None, *, memory: str = "device", name: str | None = None
    ) -> Buffer:
        """A new buffer with a copy of an array, a buffer or a list."""
        wanted = None if dtype is None else _arrays.as_dtype(dtype)
        if isinstance(data, np.ndarray):
            data = np.asarray(data, wanted)
        elif not _arrays.is_array(data):
            data = np.asarray(data) if wanted is None else _arrays.as_elements(data, wanted)
        like = data if isinstance(data, Buffer | np.ndarray) else _arrays.describe_dense(data)
        if wanted is not None and wanted != like.dtype:
            raise InvalidArgumentError(f"only NumPy's arrays are converted, here from {like.dtype}")
        buffer = self.empty(like.shape, like.dtype, memory=memory, name=name)
        buffer._write(data, None)
        return buffer

    def wrap(self, array: object) -> Buffer:
        """A buffer over the memory of an array on this device, with no copy."""
        described = _arrays.describe_dense(array)
        buffer = borrow(self, described)
        if described.stream < HOST_STREAM:
            ready_on = self._native_stream(described.stream)
            _core.buffer_mark_used(buffer, ready_on)
            if not (ready_on.capturing or self.default_stream.capturing):
                self.default_stream.wait(ready_on)
        return buffer

    def reserve(self, max_shape: Lengths, dtype: object, *, name: str | None = None) -> Buffer:
        """A buffer with no rows, which Buffer.grow() lengthens in place up to that shape."""
        lengths, element = as_shape(max_shape), _arrays.as_dtype(dtype)
        handle = _core.buffer_reserve(self, math.prod(lengths) * element.itemsize, {"name": name})
        return Buffer(self, handle, (0, *lengths[1:]), element)

    def table(self, entries: Iterable[object]) -> Buffer:
        """Pointers to buffers or arrays, for a `T* const*` parameter. It keeps them alive."""
        return _arguments.Table(self, entries)

    def import_buffer(self, fd: int, shape: Lengths, dtype: object) -> Buffer:
        """The buffer behind another process's Buffer.export_fd()."""
        lengths, element = as_shape(shape), _arrays.as_dtype(dtype)
        handle = _core.buffer_import_fd(self, fd, math.prod(lengths) * element.itemsize)
        return Buffer(self, handle, lengths, element)

    def stream(
        self, *, priority: int = 0, name: str | None = None, multiprocessors: range | None = None
    ) -> Stream:
        """A new stream. A higher priority runs sooner. It can be confined to multiprocessors."""
        options = {"priority": priority, "name": name}
        if multiprocessors is None:
            return Stream(self, _core.stream_create(self, options), name)
        if multiprocessors.step != 1:
            raise InvalidArgumentError("a range of multiprocessors has no step")
        first, count = multiprocessors.start, len(multiprocessors)
        return Stream(self, _core.stream_create_confined(self, first, count, options), name)

    def event(
        self, *, timing: bool = True, in_graph: bool = False, shareable: bool = False
    ) -> Event:
        """With `in_graph`, each replay of a capture records it."""
        chosen = flags("EVENT", no_timing=not timing, in_graph=in_graph, shareable=shareable)
        return Event(self, _core.event_create(self, {"flags": chosen}))

    def import_event(self, fd: int) -> Event:
        """The event behind another process's Event.export_fd()."""
        return Event(self, _core.event_import_fd(self, fd))

    def borrow_stream(self, stream: AnyStream) -> Stream:
        """gpukit's view of another library's stream, which it keeps until it is closed."""
        return stream if isinstance(stream, Stream) else self._borrow(native_of(stream), stream)

    @property
    def memory(self) -> MemoryInfo:
        return record(MemoryInfo, _core.context_get_memory_info(self))

    def trim(self) -> None:
        """Gives cached memory back to the driver."""
        interruptibly(_core.context_trim, self)

    def limit(self, name: str) -> int:
        """Takes the C API's names in lower case, such as "heap_bytes"."""
        return int(_core.context_get_limit(self, constant("LIMIT", name)))

    def set_limit(self, name: str, value: int) -> None:
        _core.context_set_limit(self, constant("LIMIT", name), value)

    def enable_peer_access(self, peer: Context) -> None:
        """Lets kernels here take the buffers of `peer`."""
        _core.context_enable_peer_access(self, peer)

    @property
    def findings(self) -> list[profiling.Finding]:
        """What the checker has found in the work that has ended."""
        return list(profiling.findings(self))

    def clear_findings(self) -> None:
        _core.context_clear_findings(self)

    @functools.cached_property
    def _exports(self) -> Stream:
        return self.stream(name="exports")

    def _stream_or_scope(self, stream: AnyStream | None) -> Stream | None:
        if stream is not None:
            return self.borrow_stream(stream)
        inner = scope.get()
        return None if inner is None else inner.parts[0]

    def _stream_for(self, stream: AnyStream | None) -> Stream:
        return self._stream_or_scope(stream) or self._follow(NO_STREAM)

    def _borrow(self, native: int, owner: object) -> Stream:
        """One that nothing is known to keep alive is not remembered."""
        native = 0 if native == 1 else native  # both name the legacy default stream
        known = self._lent.get(native) or self._borrowed.get(native)
        if known is not None and known._handle:
            return known
        stream = Stream(self, _core.stream_borrow(self, native, None), None)
        stream._native = stream._follows = native
        stream._is_legacy = native == 0
        stream._owner = _core.retain(owner)
        if owner is not None or native == 0:
            if len(self._borrowed) >= _MOST_BORROWED:
                self._borrowed.pop(next(iter(self._borrowed)), None)
            self._borrowed[native] = stream
        return stream

    def _native_stream(self, native: int) -> Stream:
        known = self._borrowed.get(native)
        if known is not None and known._handle:
            return known
        return self._borrow(native, _arrays.current_streams(self.device.index).get(native))

    def _follow(self, native: int) -> Stream:
        """The stream for work that names none: its arrays' library's, or else the default one.

        A thread's work keeps its order when it moves between the default stream and another.
        """
        order = self._order
        if order.latest[0] != native or not order.latest[1]._handle:
            self._move(native)
        self._note_latest(*order.latest)  # the extension then need not ask again
        return order.latest[1]

    def _move(self, native: int) -> None:
        default, order = self.default_stream, self._order
        old = order.latest[1]
        new = default if native == NO_STREAM else self._native_stream(native)
        is_kept = new in self._borrowed.values() or new in self._lent.values()
        if new is default or not is_kept:
            if old is default or not old._handle or not old.capturing:
                self._return_to_default()
            return
        if len(order.followed) >= _MOST_BORROWED:
            self._return_to_default()
        order.followed.add(new)
        if new.capturing:  # it can wait for nothing outside, so the next launch asks again
            order.latest = HOST_STREAM, new
            return
        order.left = order.left or self.event(timing=False).record(default)
        new.wait(order.left)
        order.latest = native, new

    def _return_to_default(self) -> None:
        order = self._order
        while order.followed:
            stream = order.followed.pop()
            if stream._handle and not stream.capturing:
                self.default_stream.wait(stream)
        order.latest, order.left = (NO_STREAM, self.default_stream), None
