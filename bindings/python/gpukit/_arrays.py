"""Other libraries' arrays: where they are, what they hold, and which stream makes them ready."""

import contextlib
import functools
import math
import sys
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from . import _core
from .errors import InvalidArgumentError

# Beside a CUstream, as in src/arguments.hpp.
NO_STREAM = 2**64 - 1
HOST_STREAM = 2**64 - 2

# DLPack's devices.
CPU, CUDA, CUDA_HOST, OPENCL, ROCM, ROCM_HOST, CUDA_MANAGED = 1, 2, 3, 4, 10, 11, 13

# gpukit's name and DLPack's code of each type.
_TYPES = {
    np.dtype(kind): (getattr(_core, "TYPE_" + name), code)
    for kind, name, code in [
        ("bool", "BOOL", 6),
        *[(f"int{bits}", f"I{bits}", 0) for bits in (8, 16, 32, 64)],
        *[(f"uint{bits}", f"U{bits}", 1) for bits in (8, 16, 32, 64)],
        *[(f"float{bits}", f"F{bits}", 2) for bits in (16, 32, 64)],
        *[(f"complex{bits}", f"C{bits}", 5) for bits in (64, 128)],
        (ml_dtypes.bfloat16, "BF16", 4),
        (ml_dtypes.float8_e4m3fn, "F8_E4M3", 10),
        (ml_dtypes.float8_e5m2, "F8_E5M2", 12),
        (ml_dtypes.float8_e8m0fnu, "F8_E8M0", 14),
    ]
}
DTYPES = {number: dtype for dtype, (number, _) in _TYPES.items()}
_FROM_DLPACK = {(code, 8 * dtype.itemsize, 1): dtype for dtype, (_, code) in _TYPES.items()}
_FROM_DLPACK[17, 4, 2] = np.dtype("uint8")  # two FP4 numbers


def as_dtype(given: object) -> np.dtype[Any]:
    """Takes PyTorch's types too."""
    is_torch = type(given).__module__ == "torch"
    dtype: np.dtype[Any] = np.dtype(str(given).removeprefix("torch.") if is_torch else given)  # type: ignore[call-overload]
    if dtype not in _TYPES and (dtype.fields is None or dtype.hasobject or not dtype.isnative):
        raise InvalidArgumentError(f"no kernel can read elements of {dtype}; convert with astype()")
    return dtype


def as_elements(values: object, dtype: np.dtype[Any]) -> np.typing.NDArray[Any]:
    """Python's numbers, which lose no more than a float's last digits."""
    if dtype.fields is not None:
        return np.array(values, dtype)
    given = np.asarray(values)
    if given.dtype.kind in "OSU":
        raise InvalidArgumentError(f"{values!r:.40} is no number, or too large")
    with np.errstate(invalid="ignore"):
        converted = given.astype(dtype)
    if dtype.kind in "biu" and not np.array_equal(given, converted):
        raise InvalidArgumentError(f"{values!r:.40} does not fit {dtype}")
    return converted


@functools.lru_cache(maxsize=256)
def type_of(dtype: np.dtype[Any]) -> int:
    """That of a record's numbers, if they have just one."""
    if dtype.fields is not None:
        kinds = {type_of(field[0].base) for field in dtype.fields.values()}
        return kinds.pop() if len(kinds) == 1 else int(_core.TYPE_UNKNOWN)
    return int(_TYPES.get(dtype, (_core.TYPE_UNKNOWN,))[0])


@dataclass(frozen=True)
class AnyOrder:
    """An array whose axes may lie in any order, such as a channels_last tensor."""

    array: object


@dataclass
class Array:
    address: int
    device: tuple[int, int] | None  # None if it is some CUDA device
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes
    read_only: bool
    stream: int
    owner: object  # keeps the memory

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def is_dense(self, any_order: bool = False) -> bool:
        if self.strides is None or self.nbytes == 0:
            return True
        axes = [axis for axis in zip(self.strides, self.shape, strict=True) if axis[1] != 1]
        dense = self.dtype.itemsize
        for stride, length in sorted(axes) if any_order else reversed(axes):
            if stride != dense:
                return False
            dense *= length
        return True


def _is(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def quick_reader(kind: type) -> object:
    """How the extension reads such arrays by itself, if it can."""
    if _is(kind, "cupy", "ndarray"):
        return sys.modules["cupy"].cuda.get_current_stream
    if _is(kind, "torch", "Tensor"):
        return getattr(kind, "__dlpack_c_exchange_api__", None)
    return None


def current_streams(device: int) -> dict[int, object]:
    """Those of the libraries in use on a CUDA device, each with the object that keeps it."""
    streams = {}
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        stream = torch.cuda.current_stream(device)
        streams[stream.cuda_stream] = stream
    if cupy := sys.modules.get("cupy"):
        stream = cupy.cuda.get_current_stream(device)
        streams[stream.ptr] = stream
    return streams


def is_array(given: object) -> bool:
    if isinstance(given, AnyOrder) or hasattr(type(given), "__dlpack__"):
        return True
    return hasattr(given, "__cuda_array_interface__")


def current_stream(array: Any) -> int | None:  # noqa: ANN401
    """Of a CUDA array of PyTorch or CuPy."""
    if _is(type(array), "torch", "Tensor") and array.is_cuda:
        return int(sys.modules["torch"].cuda.current_stream(array.device).cuda_stream)
    if _is(type(array), "cupy", "ndarray"):
        return int(sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr)
    return None


def _through_dlpack(given: Any) -> Array:  # noqa: ANN401
    kind, stream = type(given), current_stream(given)
    asked: int | None = -1
    if stream is None:  # it is asked to make the array ready on the legacy default stream
        asked = {CUDA: 1, CUDA_MANAGED: 1, ROCM: 0}.get(given.__dlpack_device__()[0])
        stream = HOST_STREAM if asked is None else 0
    place: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
    if _is(kind, "torch", "Tensor"):
        if given.is_conj() or given.is_neg():
            raise InvalidArgumentError(
                "the tensor's memory lacks a pending sign; call resolve_conj().resolve_neg()"
            )
        given = given.detach()
        if given.is_cuda:
            place = sys.modules["torch"].cuda.device(given.device)
    with place:
        try:
            capsule = given.__dlpack__(stream=asked, max_version=(1, 1), copy=False)
        except TypeError:  # from before DLPack 1
            capsule = given.__dlpack__(stream=asked)
    address, device, element, shape, strides, read_only = _core.read_capsule(capsule)
    if element not in _FROM_DLPACK:
        raise InvalidArgumentError(f"no kernel can read elements of {given.dtype}")
    dtype = _FROM_DLPACK[element]
    strides = strides and tuple(stride * dtype.itemsize for stride in strides)
    read_only = read_only or _is(kind, "jax", "Array") or kind.__module__.startswith("jaxlib")
    return Array(address, device, dtype, shape, strides, read_only, stream, (given, capsule))


def describe(given: Any) -> Array:  # noqa: ANN401
    if isinstance(given, np.ndarray):
        face, device, stream = given.__array_interface__, (CPU, 0), HOST_STREAM
        dtype = given.dtype
    elif hasattr(given, "__dlpack__"):
        return _through_dlpack(given)
    elif hasattr(given, "__cuda_array_interface__"):
        face, device = given.__cuda_array_interface__, None
        stream = {None: NO_STREAM, 1: 0}.get(face.get("stream"), face.get("stream", 0))
        dtype = face["typestr"]
    else:
        raise InvalidArgumentError(f"a {type(given).__name__} is no array")
    (address, read_only), shape, strides = face["data"], tuple(face["shape"]), face.get("strides")
    return Array(address, device, as_dtype(dtype), shape, strides, read_only, stream, given)


def describe_dense(given: object) -> Array:
    """One in any order comes as a single axis."""
    any_order = isinstance(given, AnyOrder)
    array = describe(given.array if isinstance(given, AnyOrder) else given)
    if array.is_dense():
        return array
    way_out = "copy it with .contiguous() or ascontiguousarray()"
    if not array.is_dense(any_order=True):
        raise InvalidArgumentError(f"the array is a strided view; {way_out}")
    if not any_order:
        raise InvalidArgumentError(
            f"the array's axes are permuted; {way_out}, or pass gpukit.AnyOrder(array) if the "
            "kernel expects that order"
        )
    array.shape, array.strides = (math.prod(array.shape),), None
    return array
