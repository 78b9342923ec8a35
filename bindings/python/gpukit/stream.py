"""Streams and events."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from . import _core, errors
from ._arrays import NO_STREAM
from ._calls import flags, handed_over, own, record, wait, with_work
from .buffer import Buffer
from .graph import Graph, Node

if TYPE_CHECKING:
    from .code import Kernel
    from .context import Context


# The innermost of this thread's or task's `with` blocks.
scope: ContextVar[_core.Scope | None] = ContextVar("gpukit stream", default=None)


@dataclass(frozen=True)
class BatchInfo:
    """How a stream's batches were sent, and how many graphs it remembers."""

    graphs: int
    replayed: int
    patched: int
    built: int
    plain: int


@dataclass(frozen=True)
class Timing:
    """How long one run took on the device. The spread is from the first quartile to the third."""

    repeats: int
    median_ms: float
    spread_ms: float
    min_ms: float
    max_ms: float


class _Waitable(_core.Handle):
    _prefix: str

    def _function(self, name: str) -> Callable[..., Any]:
        return getattr(_core, self._prefix + name)

    @property
    def done(self) -> bool:
        """Whether the work so far has ended."""
        return bool(self._function("query")(self))

    def add_callback(self, callback: Callable[[errors.Error | None], object]) -> None:
        """Calls it on another thread once the work so far has ended, with the error if any."""

        def tell(status: int, message: bytes) -> None:
            callback(errors._make(status, message) if status else None)

        with handed_over(tell) as user_data:
            self._function("add_callback")(self, _core.ON_DONE, user_data)

    def __await__(self) -> Generator[Any, None, None]:
        import asyncio  # it takes longer to import than gpukit

        loop = asyncio.get_running_loop()
        ended: asyncio.Future[errors.Error | None] = loop.create_future()

        def finish(error: errors.Error | None) -> None:
            if not ended.done():
                ended.set_result(error)

        def tell(error: errors.Error | None) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(finish, error)

        self.add_callback(tell)
        if error := (yield from ended.__await__()):
            raise error

    def open_fd(self) -> int:
        """A descriptor that turns readable once the work so far has ended. The caller closes it."""
        return int(self._function("open_fd")(self))


class Event(_Waitable):
    """A point in a stream, to wait for and to time. A context makes it."""

    _prefix = "event_"

    def __init__(self, context: Context, handle: int) -> None:
        own(self, "event", handle)
        self.context = context

    def record(self, stream: AnyStream | None = None) -> Event:
        """Moves the event to the present end of the stream."""
        _core.event_record(self, self.context._stream_for(stream))
        return self

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits for the work before it, for `timeout` seconds at most."""
        wait(_core.event_synchronize_for, self, timeout)

    def elapsed_ms(self, end: Event) -> float:
        """The device time from this event to `end`. Waits for both."""
        self.synchronize()
        end.synchronize()
        return float(_core.event_get_elapsed_ms(self, end))

    def export_fd(self) -> int:
        """A descriptor of a shareable event, for Context.import_event(). The caller closes it."""
        return int(_core.event_export_fd(self))

    def __repr__(self) -> str:
        return f"<gpukit.Event on {self.context.device.id}>"


class Stream(_core.Queue, _Waitable):
    """An ordered queue of work. Inside `with stream:`, this thread's or task's work goes to it."""

    _prefix = "stream_"

    def __init__(self, context: Context, handle: int, name: str | None) -> None:
        own(self, "stream", handle)
        self.context, self.name = context, name
        self._follows = NO_STREAM
        self._held = []  # arrays that launches took by their address
        self._batches = 0
        self._joined: list[Stream] = []  # other libraries' streams that wait for the batch
        self._native: int | None = None  # once other libraries can know it
        self._graph: Graph | None = None  # that is being captured
        self._owner = 0  # retained, so that no collector ends it before the handle

    def close(self) -> None:
        """Destroys it now. Work that was queued still runs."""
        with contextlib.suppress(errors.Error):
            if self._native is not None and not self.capturing:  # launches may have followed it
                self.context.default_stream.wait(self)
        self.__del__()

    def __del__(self) -> None:
        if not hasattr(self, "_owner"):  # its constructor failed
            return
        with contextlib.suppress(errors.Error):  # after a fault, or at exit
            if self._held:
                self._seal()
        super().close()
        owner, self._owner = self._owner, 0
        _core.release(owner)

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits for the work so far, for `timeout` seconds at most."""
        wait(
            _core.stream_synchronize_for,
            self,
            timeout,
            lambda: self.context.event(timing=False).record(self),
        )

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<gpukit.Stream{name} on {self.context.device.id}>"

    def __enter__(self) -> Stream:
        scope.set(_core.Scope(self, scope.get()))
        return self

    def __exit__(self, *_: object) -> None:
        inner = scope.get()
        scope.set(inner and inner.parts[1])

    @property
    def native(self) -> int:
        """The CUstream or cl_command_queue."""
        native = int(_core.stream_get_native(self))
        self.context._lent[native] = self
        self._follows = self._native = native
        return native

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.native

    @property
    def capturing(self) -> bool:
        """Whether it is being captured, by gpukit or by another library."""
        return bool(_core.stream_is_capturing(self))

    def wait(self, what: Event | Buffer | AnyStream) -> None:
        """Makes later work wait for an event, a buffer's uses, or another stream's work so far."""
        if isinstance(what, Buffer):
            return _core.stream_wait_buffer(self, what)
        if not isinstance(what, Event):
            other = self.context.borrow_stream(what)
            what = other.context.event(timing=False).record(other)
        _core.stream_wait_event(self, what)

    @contextlib.contextmanager
    def batch(self) -> Iterator[Stream]:
        """Sends the block's launches, fills and copies together, at a fraction of their cost."""
        _core.stream_begin_batch(self)
        self._batches += 1
        try:
            with self:
                yield self
        finally:
            self._batches -= 1
            try:
                _core.stream_end_batch(self)
            finally:
                if not self._batches:
                    self._let_others_wait()

    def flush(self) -> None:
        """Sends what a batch has recorded. Call it before another library's work in a batch."""
        _core.stream_flush(self)
        self._let_others_wait()

    @property
    def batch_info(self) -> BatchInfo:
        return record(BatchInfo, _core.stream_get_batch_info(self))

    @contextlib.contextmanager
    def _capturing(self, graph: Graph, end: Callable[[], object]) -> Iterator[None]:
        self._graph = graph
        try:
            with self:
                yield
        except BaseException:
            with contextlib.suppress(errors.Error):
                _core.graph_destroy(_core.stream_end_capture(self))
            raise
        else:
            end()
        finally:
            self._graph = None
        if self._held and not self._armed:
            self._seal()

    @contextlib.contextmanager
    def capture(
        self, name: str | None = None, *, share_memory_with: Graph | None = None
    ) -> Iterator[Graph]:
        """Records the block's work instead of running it. The graph is ready after the block."""
        graph = Graph(self, name)
        _core.stream_begin_capture_v2(self, {"name": name, "share_memory_with": share_memory_with})
        with self._capturing(graph, lambda: own(graph, "graph", _core.stream_end_capture(self))):
            yield graph

    @contextlib.contextmanager
    def recapture(self, graph: Graph) -> Iterator[Graph]:
        """Makes the block's work the graph's, in place if it has the same structure."""
        _core.stream_begin_recapture(self, graph)
        with self._capturing(graph, lambda: _core.stream_end_recapture(self)):
            yield graph

    @contextlib.contextmanager
    def _conditional(self, begin: Callable[..., None], condition: Buffer) -> Iterator[None]:
        begin(self, condition, 0)
        try:
            yield
        finally:
            _core.stream_end_conditional(self)

    def if_(self, condition: Buffer) -> contextlib.AbstractContextManager[None]:
        """In a capture: the block is replayed if the buffer's first 32 bits are not zero."""
        return self._conditional(_core.stream_begin_if, condition)

    def while_(self, condition: Buffer) -> contextlib.AbstractContextManager[None]:
        """In a capture: the block is replayed for as long as they are not zero."""
        return self._conditional(_core.stream_begin_while, condition)

    def launch_node(self, kernel: Kernel, shape: _core.Shape, *arguments: object) -> Node:
        """In a capture: a launch that can be changed later."""
        return Node(kernel, kernel._launch_node(self, shape, *arguments))

    def time(self, work: Callable[[], object], *, warmups: int = 3, repeats: int = 20) -> Timing:
        """Measures the device time of what `work` queues, which goes to this stream."""
        options = {
            "flags": flags("TIMING", no_warmup=warmups == 0),
            "warmups": warmups,
            "repeats": repeats,
        }
        with self:
            return record(Timing, with_work(work, lambda *w: _core.stream_time(self, *w, options)))

    # The extension calls the next three.

    def _seal(self) -> None:
        """Has the held arrays dropped after the work so far.

        One release is on its way at a time, so most launches only add to the list.
        """
        held, self._held, self._armed = self._held, [], True

        def released() -> None:
            held.clear()
            self._armed = False
            with contextlib.suppress(errors.Error):  # after a fault
                if self._held and not self.capturing:
                    self._seal()

        self._after_use(released)
        if self.capturing:  # it began meanwhile, so the release may wait for its graph's end
            self._armed = False

    def _keep_in_graph(self, arrays: list[object]) -> None:
        self._after_use(arrays.clear)

    def _join(self, native: int, array: object) -> Callable[[], None]:
        """Orders work with the current stream of its arrays' library. Gives what ends that."""
        other = self.context._native_stream(native)
        if self._graph is not None:
            self._graph._arrays[type(array)] = array
        if other is self or (self.capturing and not other.capturing):
            return lambda: None
        self.wait(other)
        if not self._batches:
            return lambda: other.wait(self)
        if other not in self._joined:
            self._joined.append(other)
        self._follows = native
        return lambda: None

    def _after_use(self, callback: Callable[[], None]) -> None:
        """As the release of an empty buffer, which a capture's graph keeps."""
        with handed_over(callback) as user_data:
            options = {"release": _core.ON_RELEASE, "user_data": user_data}
            token = _core.buffer_borrow(self.context, 0, 0, options)
        try:
            _core.buffer_mark_used(token, self)
        finally:
            _core.buffer_destroy(token)

    def _let_others_wait(self) -> None:
        self._follows = NO_STREAM if self._native is None else self._native
        while self._joined:
            self._joined.pop().wait(self)


class _StandardStream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...


class _TorchStream(Protocol):
    @property
    def cuda_stream(self) -> int: ...


class _CupyStream(Protocol):
    @property
    def ptr(self) -> int: ...


#: gpukit's stream, or that of PyTorch, CuPy or cuda.core.
AnyStream = Stream | _StandardStream | _TorchStream | _CupyStream


def native_of(stream: object) -> int:
    for name in ("cuda_stream", "ptr"):
        if isinstance(native := getattr(stream, name, None), int) and hasattr(
            stream, "synchronize"
        ):
            return native
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    raise errors.InvalidArgumentError(f"{stream!r} is no stream")
