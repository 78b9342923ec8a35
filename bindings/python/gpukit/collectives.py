"""Communicators: NCCL on CUDA, and threads of one process on CPU devices."""

from __future__ import annotations

import contextlib
import importlib
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Self

from . import _arrays, _core, errors
from ._calls import constant, flags, interruptibly, own
from .buffer import Buffer, borrow

if TYPE_CHECKING:
    from .context import Context
    from .stream import AnyStream, Stream

Reduction = Literal["sum", "product", "max", "min", "average"]
_FOR_EVER = 2**64 - 1


def _nanoseconds(timeout: float | None) -> int:
    if timeout is None:
        return 0
    if not timeout > 0:
        raise errors.InvalidArgumentError(f"the timeout is {timeout} s, but must be above 0")
    return math.ceil(min(timeout * 1e9, _FOR_EVER))


@dataclass
class _Work:
    """One call or one group: where it goes, and the streams of its arrays' libraries."""

    stream: Stream | None = None
    arrays: dict[int, object] = field(default_factory=dict)
    named: bool = False

    @contextlib.contextmanager
    def in_order(self) -> Iterator[None]:
        """As a launch is: between those libraries' earlier and later work."""
        on, ignored = self.stream, (_arrays.NO_STREAM, _arrays.HOST_STREAM)
        if on is None:
            yield
            return
        others = [pair for pair in self.arrays.items() if pair[0] not in (*ignored, on._follows)]
        afterwards = [on._join(native, array) for native, array in others]
        yield
        for step in afterwards:
            step()

    def wait_for_host(self) -> None:
        if self.stream is not None and not self.named and _arrays.HOST_STREAM in self.arrays:
            self.stream.synchronize()


class _Groups(threading.local):
    """Each thread has its own."""

    open: _Work | None = None


class Communicator(_core.Handle):
    """One rank's part in a set of devices that work together. Making one waits for all ranks.

    Its operations take buffers and other libraries' arrays, and choose their stream as a launch
    does. The timeout is in seconds: ten minutes by default, and `math.inf` for none.
    """

    def __init__(
        self,
        context: Context,
        id: bytes,
        rank: int,
        size: int,
        *,
        timeout: float | None = None,
        name: str | None = None,
    ) -> None:
        options = {"timeout_ns": _nanoseconds(timeout), "name": name}
        given = {"bytes": bytes(memoryview(id))}
        handle = interruptibly(_core.communicator_create, context, given, rank, size, options)
        self._adopt(context, handle, name)

    def _adopt(self, context: Context, handle: int, name: str | None) -> Self:
        own(self, "communicator", handle)
        info = _core.communicator_get_info(self)
        self.context, self.name = context, name
        self.rank: int = info["rank"]
        self.size: int = info["size"]
        self._groups = _Groups()
        return self

    @staticmethod
    def new_id(context: Context) -> bytes:
        """One rank makes it, and passes it to the others. It serves for one communicator."""
        return bytes(_core.communicator_create_id(context.device._handle)["bytes"])

    @classmethod
    def from_torch(
        cls,
        context: Context,
        group: object = None,
        *,
        timeout: float | None = None,
        name: str | None = None,
    ) -> Self:
        """A new one with the ranks of a torch.distributed group, which passes the id."""
        distributed = importlib.import_module("torch.distributed")
        rank, size = distributed.get_rank(group), distributed.get_world_size(group)
        ids = [cls.new_id(context) if rank == 0 else b""]
        first = distributed.get_global_rank(group, 0) if group is not None else 0
        distributed.broadcast_object_list(ids, first, group)
        return cls(context, ids[0], rank, size, timeout=timeout, name=name)

    @classmethod
    def borrow(
        cls,
        context: Context,
        native: int,
        *,
        take_over: bool = False,
        timeout: float | None = None,
        name: str | None = None,
    ) -> Self:
        """Wraps an ncclComm_t. Unless it is taken over, only its owner aborts and destroys it."""
        options = {"timeout_ns": _nanoseconds(timeout), "name": name}
        options["flags"] = flags("COMMUNICATOR", take_over=take_over)
        handle = _core.communicator_borrow(context, native, options)
        return cls.__new__(cls)._adopt(context, handle, name)

    def split(
        self,
        color: int | None,
        key: int = 0,
        *,
        timeout: float | None = None,
        name: str | None = None,
    ) -> Self | None:
        """The ranks of one color, ordered by key. All ranks call it; no color gives None."""
        options = {"timeout_ns": _nanoseconds(timeout), "name": name}
        if self._groups.open is not None:  # the call below may run on another thread
            raise errors.InvalidStateError("cannot split in a group; end the group first")
        chosen = -1 if color is None else color
        handle = interruptibly(_core.communicator_split, self, chosen, key, options)
        return self.__new__(type(self))._adopt(self.context, handle, name) if handle else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        """After an exception it aborts, since the other ranks may now wait in vain."""
        if failure is not None and self._handle:
            self.abort()
        self.close()

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        place = f"rank {self.rank} of {self.size} on {self.context.device.id}"
        return f"<gpukit.Communicator{name}, {place}>"

    @property
    def native(self) -> int:
        """The ncclComm_t."""
        return int(_core.communicator_get_native(self))

    @property
    def timeout(self) -> float:
        nanoseconds = int(_core.communicator_get_info(self)["timeout_ns"])
        return math.inf if nanoseconds == _FOR_EVER else nanoseconds / 1e9

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        _core.communicator_set_timeout(self, _nanoseconds(seconds))

    def check(self) -> None:
        """Raises CommunicatorError if it has failed."""
        _core.communicator_check(self)

    def abort(self) -> None:
        """Ends its queued work, and other threads' calls that wait for peers."""
        _core.communicator_abort(self)

    def all_reduce(
        self,
        input: object,
        output: object = None,
        *,
        op: Reduction = "sum",
        stream: AnyStream | None = None,
    ) -> None:
        """Combines all ranks' inputs into each one's output; with none, in place."""
        arrays = [input, input if output is None else output]
        self._run(_core.communicator_all_reduce, stream, arrays, constant("REDUCE", op))

    def reduce(
        self,
        input: object,
        output: object = None,
        *,
        root: int,
        op: Reduction = "sum",
        stream: AnyStream | None = None,
    ) -> None:
        """As all_reduce(), but only the root gets the result."""
        arrays = [input, input if output is None else output]
        self._run(_core.communicator_reduce, stream, arrays, constant("REDUCE", op), root)

    def broadcast(self, array: object, *, root: int, stream: AnyStream | None = None) -> None:
        """Copies the root's array to that of every other rank."""
        self._run(_core.communicator_broadcast, stream, [array], root)

    def all_gather(self, input: object, output: object, *, stream: AnyStream | None = None) -> None:
        """Puts all ranks' inputs, in their order, into each one's output."""
        self._run(_core.communicator_all_gather, stream, [input, output])

    def reduce_scatter(
        self,
        input: object,
        output: object,
        *,
        op: Reduction = "sum",
        stream: AnyStream | None = None,
    ) -> None:
        """Combines all ranks' inputs, and gives each rank its part of the result."""
        function = _core.communicator_reduce_scatter
        self._run(function, stream, [input, output], constant("REDUCE", op))

    def send(self, array: object, peer: int, *, stream: AnyStream | None = None) -> None:
        """The stream waits until the peer receives it. Sends that cross need a group."""
        self._run(_core.communicator_send, stream, [array], peer)

    def receive(self, array: object, peer: int, *, stream: AnyStream | None = None) -> None:
        """Fills the array with what the peer sends next."""
        self._run(_core.communicator_receive, stream, [array], peer)

    @contextlib.contextmanager
    def group(self, *others: Communicator) -> Iterator[None]:
        """Queues the block's operations as one; after an exception, none of them.

        One thread that drives several ranks names the others' communicators too.
        """
        members = list({id(one): one for one in (self, *others)}.values())
        outermost = {one: _Work() for one in members if one._groups.open is None}
        with contextlib.ExitStack() as ordered:
            with contextlib.ExitStack() as cancel, contextlib.ExitStack() as leave:
                for one in members:
                    _core.communicator_begin_group(one)
                    cancel.callback(one._cancel_group)
                for one, work in outermost.items():
                    one._groups.open = work
                    leave.callback(setattr, one._groups, "open", None)
                yield
                for work in outermost.values():
                    ordered.enter_context(work.in_order())
                cancel.pop_all()
            _core.communicator_end_groups(members, len(members))
        for work in outermost.values():
            work.wait_for_host()

    def _cancel_group(self) -> None:
        if self._handle:
            _core.communicator_cancel_group(self)

    def _as_buffers(self, arrays: Sequence[object], work: _Work) -> list[Buffer]:
        known: dict[int, Buffer] = {}
        for given in arrays:
            if isinstance(given, Buffer):
                known[id(given)] = given
            elif id(given) not in known:
                array = _arrays.describe_dense(given)
                known[id(given)] = borrow(self.context, array)
                plain = given.array if isinstance(given, _arrays.AnyOrder) else given
                work.arrays[array.stream] = plain
        buffers = [known[id(given)] for given in arrays]
        if buffers[0].dtype != buffers[-1].dtype:
            raise errors.InvalidArgumentError(
                f"the input has elements of {buffers[0].dtype}, but the output of "
                f"{buffers[-1].dtype}"
            )
        return buffers

    def _run(
        self,
        function: Callable[..., None],
        stream: AnyStream | None,
        arrays: Sequence[object],
        *rest: int,
    ) -> None:
        work = self._groups.open or _Work()
        buffers = self._as_buffers(arrays, work)
        on = self.context._stream_or_scope(stream)
        work.named = work.named or on is not None
        if on is None:
            theirs = (native for native in work.arrays if native != _arrays.HOST_STREAM)
            on = work.stream or self.context._follow(next(theirs, _arrays.NO_STREAM))
        work.stream = work.stream or on
        if work is self._groups.open:
            return function(self, on, *buffers, buffers[0]._type, *rest)
        with work.in_order():
            function(self, on, *buffers, buffers[0]._type, *rest)
        work.wait_for_host()
