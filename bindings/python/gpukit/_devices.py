"""Finding devices."""

from dataclasses import dataclass, field

from . import _core
from ._calls import constant, names, record


@dataclass(frozen=True, repr=False)
class Device:
    """A GPU, or the CPU standing in for one. device() and devices() give them."""

    id: str
    backend: str
    index: int
    name: str
    vendor: str
    uuid: str
    pci_address: str
    driver_version: str
    target: str
    memory_bytes: int
    multiprocessors: int
    compute_major: int
    compute_minor: int
    warp_size: int
    max_threads_per_block: int
    max_block: tuple[int, int, int]
    max_grid: tuple[int, int, int]
    max_shared_bytes: int
    _handle: int = field(compare=False)

    def supports(self, feature: str) -> bool:
        """Takes the C API's names in lower case, such as "graphs"."""
        return bool(_core.device_supports(self._handle, constant("FEATURE", feature)))

    def attribute(self, number: int) -> int:
        """Reads a CUdevice_attribute or a cl_device_info."""
        return int(_core.device_get_attribute(self._handle, number))

    def __repr__(self) -> str:
        return f"<gpukit.Device {self.id}: {self.name}>"


def _described(handle: int) -> Device:
    info = _core.device_get_info(handle)
    return record(Device, info, backend=names("BACKEND")[info["backend"]], _handle=handle)


def device(query: str | None = None) -> Device:
    """Finds "cuda:1", "hip", "cpu", "opencl", a UUID or a PCI address.

    None is the first CUDA or HIP GPU, and "auto" falls back to the CPU. GPUKIT_DEVICE overrides
    both.
    """
    return _described(_core.device_find(query))


def devices(backend: str = "all") -> list[Device]:
    number = constant("BACKEND", backend)
    return [_described(_core.device_get(number, i)) for i in range(_core.device_count(number))]
