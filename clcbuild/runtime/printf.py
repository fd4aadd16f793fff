"""The buffer that a kernel's `printf` calls append to, and how it becomes text.

A driver does this for a kernel whose details have "prints":

    buffer = Buffer()
    ...  # Allocate buffer.size bytes, write buffer.header at their start, and launch with their address
    ...  # in the launch record. Wait for the kernel.
    buffer.show(kernel_name, read)  # read(offset, size) gives those bytes of the allocation.

The buffer is `HEADER` and then records. A record is a 64-bit count of items, and then the items: the format
and each argument. An item is `ITEM` and then its bytes, padded to a multiple of eight.
"""

from __future__ import annotations

import os
import struct
import sys
import warnings
from collections.abc import Callable, Iterator

from .formatting import Value, expand

__all__ = ["Buffer", "run_on_host", "show"]

#: The bytes that calls have asked for, the calls that found no room, and the bytes that there are for records.
HEADER = struct.Struct("<3Q")
#: The size of its bytes, and their kind.
ITEM = struct.Struct("<2I")
NUMBER, POINTER, TEXT = range(3)

SIZE_VARIABLE = "CLCBUILD_PRINTF_BYTES"
_DEFAULT_CAPACITY = 4 << 20
_HOST_CAPACITY = 256 << 20  # Pages that are not written cost nothing.


def room(size: int) -> int:
    """The bytes that an item takes."""
    return ITEM.size + size + -size % 8


class Buffer:
    """One launch's buffer, wherever its memory is."""

    def __init__(self, capacity: int = _DEFAULT_CAPACITY) -> None:
        """`CLCBUILD_PRINTF_BYTES` wins over `capacity`."""
        text = os.environ.get(SIZE_VARIABLE) or str(capacity)
        if not text.isdecimal() or int(text) >> 40:
            raise ValueError(f"{SIZE_VARIABLE} must be a number of bytes below 2**40, not {text!r}")
        self._capacity = int(text) + -int(text) % 8
        self.size = HEADER.size + self._capacity
        self.header = HEADER.pack(0, 0, self._capacity)
        """What the memory must start with. The rest need not be cleared."""

    def show(self, kernel: str, read: Callable[[int, int], bytes]) -> None:
        """Write what the finished kernel printed to `sys.stdout`, and warn if some did not fit."""
        wanted, lost_calls, _ = HEADER.unpack(read(0, HEADER.size))
        if used := min(wanted, self._capacity):
            show(decode(read(HEADER.size, used)))
        if lost_calls:
            warnings.warn(
                f"{kernel}: the printf buffer of {self._capacity} bytes overflowed, and {lost_calls} calls printed "
                f"nothing; set {SIZE_VARIABLE}={wanted} to see them all",
                RuntimeWarning,
                stacklevel=2,
            )


def show(text: str) -> None:
    """Write what a kernel printed to `sys.stdout`."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"  # On Windows, a pipe has a narrow code page.
    print(text.encode(encoding, "replace").decode(encoding), end="", flush=True)


def run_on_host(kernel: str, launch: Callable[[int], object]) -> None:
    """Do all that a driver must for a kernel that prints in this process. `launch` takes the buffer's address."""
    import ctypes
    import mmap

    buffer = Buffer(_HOST_CAPACITY)
    with mmap.mmap(-1, buffer.size) as memory:
        memory.write(buffer.header)
        try:
            launch(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
        finally:  # What it printed before Ctrl-C may be what shows why it took so long.
            buffer.show(kernel, lambda offset, size: memory[offset : offset + size])


def decode(records: bytes) -> str:
    """The text that records stand for."""
    # Joined first, since one character may be printed a byte at a time.
    text = "".join(expand(form, values) for form, *values in _records(records) if isinstance(form, str))
    return text.encode("latin-1").decode(errors="replace")


def _records(data: bytes) -> Iterator[list[Value]]:
    at = 0
    # The first call that does not fit leaves a count of 0.
    while count := int.from_bytes(data[at : at + 8], "little"):
        at += 8
        values: list[Value] = []
        for _ in range(count):
            size, kind = ITEM.unpack_from(data, at)
            content = data[at + ITEM.size : at + ITEM.size + size]
            values.append(content.decode("latin-1") if kind == TEXT else content)
            at += room(size)
        yield values
