"""Keeps a device's freed memory for reuse, since a driver takes far longer to allocate than to launch.

A block is reused only by work on its memory's own queue, which runs after whatever used the block before. There are no
locks, because the garbage collector may return a block while any code here is running.
"""

from __future__ import annotations

import contextlib
import gc
from typing import TYPE_CHECKING

from .errors import DeviceError, OutOfMemory

if TYPE_CHECKING:
    from .memory import Memory

_SMALLEST_BLOCK = 512
_SIZES_PER_DOUBLING = 8  # So at most an eighth of a block is wasted.


class Shelf:
    """The unused blocks of one size."""

    __slots__ = ("addresses", "pool", "size")

    def __init__(self, pool: Pool, size: int) -> None:
        self.pool, self.size = pool, size
        self.addresses: list[int] = []

    def take(self) -> Block:
        try:
            address = self.addresses.pop()
            self.pool.unused_bytes -= self.size
        except IndexError:
            address = self.pool.allocate(self.size)
        block = Block()
        block.address, block.shelf = address, self
        return block


class Block:
    """An allocation, which goes back to its pool when nothing refers to it."""

    __slots__ = ("address", "shelf")
    address: int
    shelf: Shelf

    def __del__(self) -> None:
        shelf = self.shelf
        pool = shelf.pool
        if pool.unused_bytes + shelf.size > pool.limit:
            pool.make_room(shelf, self.address)
        else:
            shelf.addresses.append(self.address)
            pool.unused_bytes += shelf.size


class Pool:
    def __init__(self, memory: Memory) -> None:
        self.memory, self.limit, self.unused_bytes = memory, memory.pool_bytes, 0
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

    def make_room(self, shelf: Shelf, address: int) -> None:
        """Take back a block that would put the pool over its limit. The others go, as their sizes may never recur."""
        # A device that has failed, or is the parent process's, has nobody to tell here.
        with contextlib.suppress(DeviceError):
            if shelf.size > self.limit:
                self.memory.free(address)
                return
            self.free_unused()
            shelf.addresses.append(address)
            self.unused_bytes += shelf.size

    def free_unused(self) -> None:
        for shelf in list(self._shelves.values()):
            with contextlib.suppress(IndexError):
                while True:
                    address = shelf.addresses.pop()
                    self.unused_bytes -= shelf.size
                    self.memory.free(address)
