"""Keeps a device's freed memory for reuse, since a driver takes far longer to allocate than to launch.

A block is reused only by work on its memory's own queue, which runs after whatever used the block before. There are no
locks, because the garbage collector may return a block while any code here is running.
"""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator
from typing import Protocol

from .errors import DeviceError, OutOfMemory

_SMALLEST_BLOCK = 512
_SIZES_PER_DOUBLING = 8  # So at most an eighth of a block is wasted.
#: Lent blocks are reused only after a wait for the device, which is worth it for this many, or this many bytes.
_LENT_BLOCKS, _LENT_BYTES = 32, 32 << 20


class _Source(Protocol):
    """The part of `Memory` that a pool uses."""

    pool_bytes: int

    def allocate(self, size: int) -> int: ...
    def free(self, address: int) -> None: ...
    def synchronize(self) -> None: ...


class Shelf:
    """The unused blocks of one size."""

    __slots__ = ("addresses", "lent", "pool", "size")

    def __init__(self, pool: Pool, size: int) -> None:
        self.pool, self.size = pool, size
        self.addresses: list[int] = []
        self.lent: list[int] = []
        """Those that another library had. Work on its own streams may still be using them."""

    def take(self) -> Block:
        try:
            address = self.addresses.pop()
            self.pool.unused_bytes -= self.size
        except IndexError:
            if len(self.lent) >= _LENT_BLOCKS or len(self.lent) * self.size >= _LENT_BYTES:
                self.pool.synchronize()
                return self.take()
            address = self.pool.allocate(self.size)
        block = Block()
        block.address, block.shelf, block.place = address, self, self.addresses
        return block


class Block:
    """An allocation, which goes back to its pool when nothing refers to it."""

    __slots__ = ("address", "place", "shelf")
    address: int
    shelf: Shelf
    place: list[int]
    """The list of its shelf that it will go back to."""

    def lend(self) -> None:
        self.place, self.shelf.pool.has_lent = self.shelf.lent, True

    def __del__(self) -> None:
        pool, size = self.shelf.pool, self.shelf.size
        if pool.unused_bytes + size <= pool.limit or pool.make_room(self):
            self.place.append(self.address)
            pool.unused_bytes += size


class Pool:
    def __init__(self, memory: _Source) -> None:
        self.memory, self.limit, self.unused_bytes = memory, memory.pool_bytes, 0
        self.has_lent = False
        self._shelves: dict[tuple[int, str], Shelf] = {}

    def shelf(self, size: int, purpose: str = "arrays") -> Shelf:
        """That for blocks of at least `size` bytes. Those of one purpose are never used for another."""
        step = max(_SMALLEST_BLOCK, (1 << size.bit_length() - 1) // _SIZES_PER_DOUBLING)
        rounded = size + -size % step
        if rounded > self.limit:
            return Shelf(self, size)
        return self._shelves.get((rounded, purpose)) or self._shelves.setdefault(
            (rounded, purpose), Shelf(self, rounded)
        )

    def allocate(self, size: int) -> int:
        try:
            return self.memory.allocate(size)
        except OutOfMemory:
            gc.collect()  # Cycles may hold arrays.
            self.free_unused()
        return self.memory.allocate(size)

    def make_room(self, block: Block) -> bool:
        """For a block that would put the pool over its limit, and returns whether to keep it.

        It is the others that go if it fits alone, since their sizes may never be asked for again.
        """
        # The device may have failed or been reset, or be the parent process's, and here there is nobody to tell.
        with contextlib.suppress(DeviceError):
            if block.shelf.size <= self.limit:
                self.free_unused()
                return True
            if block.place is block.shelf.lent:
                self.memory.synchronize()
            self.memory.free(block.address)
        return False

    def synchronize(self) -> None:
        """Wait for the device, after which the lent blocks that came back before can be reused."""
        if not self.has_lent:
            self.memory.synchronize()
            return
        returned = [(shelf, list(_drained(shelf.lent))) for shelf in list(self._shelves.values()) if shelf.lent]
        try:
            self.memory.synchronize()
        except BaseException:
            for shelf, addresses in returned:
                shelf.lent += addresses
            raise
        for shelf, addresses in returned:
            shelf.addresses += addresses

    def free_unused(self) -> None:
        shelves = list(self._shelves.values())
        if any(shelf.lent for shelf in shelves):
            self.synchronize()
        for shelf in shelves:
            for address in _drained(shelf.addresses):
                self.unused_bytes -= shelf.size
                self.memory.free(address)


def _drained(addresses: list[int]) -> Iterator[int]:
    """Another thread may be taking from the list too."""
    with contextlib.suppress(IndexError):
        while True:
            yield addresses.pop()
