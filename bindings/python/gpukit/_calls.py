"""What calls of the C API share: names for constants, callbacks, and waits that Ctrl-C ends."""

import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import _core, errors

T = TypeVar("T")

_DESTROYS = {
    name.removesuffix("_destroy_address"): address
    for name, address in vars(_core).items()
    if name.endswith("_destroy_address")
}


def own(target: _core.Handle, kind: str, handle: int) -> None:
    target._handle, target._destroy = handle, _DESTROYS[kind]


@functools.cache
def constant(prefix: str, name: str) -> int:
    """GPUKIT_MEMORY_PINNED for ("MEMORY", "pinned")."""
    value = getattr(_core, f"{prefix}_{name}".upper(), None)
    if value is None:
        known = ", ".join(names(prefix).values())
        raise errors.InvalidArgumentError(f"{name!r} is none of: {known}")
    return int(value)


@functools.cache
def names(prefix: str) -> dict[int, str]:
    start = prefix + "_"
    return {v: k.removeprefix(start).lower() for k, v in vars(_core).items() if k.startswith(start)}


def flags(prefix: str, **chosen: bool) -> int:
    return sum(constant(prefix, name) for name, wanted in chosen.items() if wanted)


def record(kind: type[T], values: dict[str, Any], /, **more: object) -> T:
    """A dataclass from those fields of a C struct that it has."""
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    known = values | more
    return kind(**{field.name: known[field.name] for field in fields})


@contextlib.contextmanager
def handed_over(callback: Callable[..., object]) -> Iterator[int]:
    """The user data for a callback that runs once, unless the call inside fails."""
    address = _core.retain(callback)
    try:
        yield address
    except errors.Error:
        _core.release(address)
        raise


def wait(
    function: Callable[[Any, int], None],
    target: object,
    timeout: float | None,
    mark: Callable[[], object] | None = None,
) -> None:
    """Calls one of the `synchronize_for` functions in slices, between which signals are handled.

    Each call would wait for later work too, so the first is followed by an event from `mark`.
    """
    end = time.monotonic() + timeout if timeout is not None else float("inf")
    while True:
        left = end - time.monotonic()
        try:
            return function(target, int(min(max(left, 0), 0.04) * 1e9))
        except errors.TimeoutError:
            if left <= 0.04:
                raise errors.TimeoutError(f"the work has not ended after {timeout} s") from None
        if mark is not None:
            function, target, mark = _core.event_synchronize_for, mark(), None


def interruptibly(function: Callable[..., T], *arguments: object) -> T:
    """For a call with no timeout. After Ctrl-C it goes on, and nobody waits for it."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    results: list[T] = []
    failures: list[BaseException] = []

    def run() -> None:
        try:
            results.append(function(*arguments))
        except BaseException as error:
            failures.append(error)

    thread = threading.Thread(target=run, name="gpukit", daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.04)  # a signal ends no wait if a library has asked for restarts
    if failures:
        raise failures.pop()
    return results[0]


def with_work(work: Callable[[], object], call: Callable[[int, int], T]) -> T:
    """Makes a call that runs `work` on this thread, and raises what that raised."""
    failures: list[BaseException] = []

    def run() -> int:
        try:
            work()
        except BaseException as error:
            failures.append(error)
        return int(_core.ERROR_INVALID_STATE if failures else _core.OK)

    address = _core.retain(run)
    try:
        return call(_core.ON_WORK, address)
    except errors.Error:
        if not failures:
            raise
    finally:
        _core.release(address)
    raise failures.pop()
