"""An exception for each status of the library."""

import builtins
import threading

from . import _core


class Error(Exception):
    """Any failure of gpukit."""

    #: The CUresult, nvrtcResult, cl_int or errno behind it; 0 if gpukit found the error itself.
    native_code: int = 0


class InvalidArgumentError(Error, ValueError, TypeError):
    """A value is of the wrong kind, or does not fit the others."""


class RangeError(InvalidArgumentError, OverflowError):
    """A number does not fit its parameter."""


class InvalidHandleError(Error, ValueError):
    """The object is closed, or of another kind."""


class InvalidStateError(Error, RuntimeError):
    """Not now: in a capture, after a fork, or at exit."""


class NotFoundError(Error, LookupError):
    """No such device, file, kernel or name."""


class UnsupportedError(Error, NotImplementedError):
    """This device, driver or compiler cannot do that."""


class UnavailableError(Error):
    """A driver, library or tool is missing or unusable."""


class OutOfMemoryError(Error, MemoryError):
    """On the device or on the host."""


class CompileError(Error):
    """The message holds the compiler's or linker's log."""


class InvalidImageError(Error, ValueError):
    """The bytes are damaged, or made for another device."""


class DeviceFaultError(Error):
    """A kernel went wrong."""


class PermissionError(Error, builtins.PermissionError):
    """The system forbids it."""


class BusyError(Error):
    """Something else holds the device or the profiler."""


class TimeoutError(Error, builtins.TimeoutError):
    """The time ran out; the work goes on."""


class DriverError(Error):
    """Any other failure of the driver or the system."""


class OverrunError(Error):
    """Debug mode saw a write outside a buffer; work can go on."""


class CheckError(Error):
    """The checker found a mistake; work can go on."""


class CommunicatorError(Error):
    """A rank was too late or is lost, or the communicator was aborted; close it."""


_BY_STATUS: dict[int, type[Error]] = {
    _core.OK: RangeError,  # as the extension raises it
    _core.ERROR_INVALID_ARGUMENT: InvalidArgumentError,
    _core.ERROR_INVALID_HANDLE: InvalidHandleError,
    _core.ERROR_INVALID_STATE: InvalidStateError,
    _core.ERROR_NOT_FOUND: NotFoundError,
    _core.ERROR_UNSUPPORTED: UnsupportedError,
    _core.ERROR_UNAVAILABLE: UnavailableError,
    _core.ERROR_OUT_OF_MEMORY: OutOfMemoryError,
    _core.ERROR_COMPILE: CompileError,
    _core.ERROR_INVALID_IMAGE: InvalidImageError,
    _core.ERROR_DEVICE_FAULT: DeviceFaultError,
    _core.ERROR_PERMISSION: PermissionError,
    _core.ERROR_BUSY: BusyError,
    _core.ERROR_TIMEOUT: TimeoutError,
    _core.ERROR_DRIVER: DriverError,
    _core.ERROR_OVERRUN: OverrunError,
    _core.ERROR_CHECK: CheckError,
    _core.ERROR_COMMUNICATOR: CommunicatorError,
}


_has_shut_down = False


def _shut_down() -> None:
    """No callback may come once the interpreter is ending."""
    global _has_shut_down
    _has_shut_down = True
    _core.shutdown()


def _raised(status: int, message: bytes, native_code: int) -> BaseException:
    """For the extension. A daemon thread that calls gpukit during the exit ends quietly."""
    if _has_shut_down and threading.current_thread() is not threading.main_thread():
        return SystemExit()
    return _make(status, message, native_code)


def _make(status: int, message: bytes, native_code: int = 0) -> Error:
    error = _BY_STATUS.get(status, Error)(message.decode(errors="replace"))
    error.native_code = native_code
    return error
