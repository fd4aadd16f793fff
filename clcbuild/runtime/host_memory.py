"""The memory of a device that runs kernels in this process, and has finished each when its launch returns."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import struct
import sys
import time

from .memory import Memory, OutOfMemory

__all__ = ["HostMemory", "installed_bytes"]

_ALIGNMENT = 128
_MAPPED_FROM = 1 << 20  # A mapping costs nothing until it is written, but the system allows only so many.
_FILL_STEP = 256 << 10  # It stays in the cache while it is copied.


def installed_bytes() -> int:
    """How much memory this machine has."""
    if sys.platform == "win32":
        status = ctypes.create_string_buffer(struct.pack("I", 64), 64)  # MEMORYSTATUSEX starts with its own size.
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(struct.unpack_from("Q", status, 8)[0])
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class HostMemory(Memory):
    """Its addresses are this process's own. Other libraries may use them if `dlpack_device` is set to `(1, 0)`."""

    def __init__(self) -> None:
        self._allocations: dict[int, bytearray | mmap.mmap] = {}

    def allocate(self, size: int) -> int:
        try:
            allocation = bytearray(size + _ALIGNMENT) if size < _MAPPED_FROM else _mapping(size)
        except (MemoryError, OSError, OverflowError) as error:
            raise OutOfMemory(f"the system refused {size} bytes: {error}") from None
        address = ctypes.addressof(ctypes.c_char.from_buffer(allocation))
        address += -address % _ALIGNMENT
        self._allocations[address] = allocation
        return address

    def free(self, address: int) -> None:
        del self._allocations[address]

    def upload(self, address: int, host: int, size: int) -> None:
        ctypes.memmove(address, host, size)

    def download(self, host: int, address: int, size: int) -> None:
        ctypes.memmove(host, address, size)

    def copy(self, address: int, source: int, size: int) -> None:
        ctypes.memmove(address, source, size)

    def fill(self, address: int, pattern: bytes, size: int) -> None:
        if len(pattern) == 1:
            ctypes.memset(address, pattern[0], size)
            return
        step = pattern * (min(size, _FILL_STEP) // len(pattern))
        for offset in range(0, size, len(step)):
            ctypes.memmove(address + offset, step, min(len(step), size - offset))

    def synchronize(self) -> None:
        """There is nothing to wait for."""

    def mark(self) -> float:
        return time.perf_counter()

    def seconds_between(self, first: float, second: float) -> float:
        return second - first


def _mapping(size: int) -> mmap.mmap:
    mapping = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)  # Not shared with a forked child.
    # NumPy asks for large pages too, and kernels must not be slower on our arrays than on its.
    with contextlib.suppress(AttributeError, OSError):
        mapping.madvise(mmap.MADV_HUGEPAGE)
    return mapping
