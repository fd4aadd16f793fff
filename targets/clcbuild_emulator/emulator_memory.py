"""The memory of an emulated device, which remembers the bytes that nothing has written."""

from __future__ import annotations

import ctypes
import mmap
from typing import NamedTuple

from clcbuild.runtime.host_memory import HostMemory

from .emulator_launch import address_of, zeros

_GARBAGE = (0xDEADBEEF).to_bytes(4, "little")


class Allocation(NamedTuple):
    address: int
    size: int
    known: bytearray | mmap.mmap | None
    """Its bits are set where the allocation's have been written. None once the host has written it all."""


class CheckedMemory(HostMemory):
    def __init__(self) -> None:
        super().__init__()
        self._live: dict[int, Allocation] = {}

    def allocate(self, size: int) -> int:
        address = super().allocate(size)
        if size >= len(_GARBAGE):
            super().fill(address, _GARBAGE, size - size % len(_GARBAGE))
        self._live[address] = Allocation(address, size, bytearray(size) if size < 1 << 20 else zeros(size))
        return address

    def free(self, address: int) -> None:
        del self._live[address]
        super().free(address)

    def holding(self, address: int) -> Allocation | None:
        # The garbage collector may free another meanwhile.
        others = (each for each in self._live.copy().values() if 0 <= address - each.address < each.size)
        return self._live.get(address) or next(others, None)

    def upload(self, address: int, host: int, size: int) -> None:
        super().upload(address, host, size)
        self._note_written(address, size)

    def fill(self, address: int, pattern: bytes, size: int) -> None:
        super().fill(address, pattern, size)
        self._note_written(address, size)

    def copy(self, address: int, source: int, size: int) -> None:
        super().copy(address, source, size)
        target, origin = self.holding(address), self.holding(source)
        assert target and origin
        if origin.known is None:
            self._note_written(address, size)
            return
        if (known := target.known) is None:
            known = bytearray(b"\xff") * target.size
            self._live[target.address] = target._replace(known=known)
        start, own_start = source - origin.address, address - target.address
        known[own_start : own_start + size] = origin.known[start : start + size]

    def _note_written(self, address: int, size: int) -> None:
        allocation = self.holding(address)
        assert allocation
        if size == allocation.size:
            self._live[address] = allocation._replace(known=None)
        elif allocation.known is not None:
            ctypes.memset(address_of(allocation.known) + address - allocation.address, 0xFF, size)
