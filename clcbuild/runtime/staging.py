"""Copies the host arrays of a launch to a device, and back."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

from .abi import Parameter
from .arguments import Call, refusal
from .arrays import HOST, Array
from .memory import Memory, OutOfMemory
from .pool import Block

__all__ = ["borrowed", "staged"]

_Entry = tuple[int, Parameter, Array]


@contextlib.contextmanager
def borrowed(memory: Memory, size: int) -> Iterator[int]:
    """The address of memory that launches reuse. All work on it must be done when the `with` ends."""
    block = _take(memory, size)
    try:
        yield block.address
    finally:
        del block  # A traceback would keep it.


@contextlib.contextmanager
def staged(kernel: str, call: Call, memory: Memory) -> Iterator[list[Any]]:
    """Gives `call.values` with the addresses of copies for the host arrays, and 0 for the empty ones.

    Launch inside the `with`, on the memory's queue. Its end brings back the arrays that the kernel can write.
    """
    values, written = list(call.values), {}
    on_host = [entry for entry in call.arrays if entry[2].device == HOST]
    for place, _, _ in on_host:
        values[place] = 0
    blocks, uploads = [], []
    try:
        for lowest, end, members in _spans(on_host):
            _, parameter, array = members[0]
            start = lowest - -array.offset % parameter.align  # It is the pointer that must be aligned.
            try:
                blocks.append(_take(memory, end - start))
            except OutOfMemory as error:
                what = f"'{parameter.declaration}', which has {end - start:,} bytes"
                raise OutOfMemory(f"{kernel}: the device has no room to copy {what}") from error
            copy = blocks[-1].address
            for place, parameter, array in members:
                if (array.address + array.offset - start) % parameter.align:
                    problem = f"overlaps another at a distance that is not aligned to {parameter.align} bytes"
                    raise refusal(kernel, parameter, ValueError(problem))
                values[place] = copy + array.address + array.offset - start
                if parameter.may_change(array.writable):
                    written[array.address, array.size, array.strides and place] = array, copy + array.address - start
            uploads.append((copy + lowest - start, lowest, end - lowest))
        for upload in uploads:  # Nothing starts before all is checked.
            memory.upload(*upload)
        yield values
        for array, source in written.values():
            _bring_back(array, source, memory)
    finally:
        blocks.clear()  # A traceback would keep them.


def _take(memory: Memory, size: int) -> Block:
    return memory._pool.shelf(size, "staging").take()


def _bring_back(array: Array, source: int, memory: Memory) -> None:
    if not array.strides:
        memory.download(array.address, source, array.size)
        return
    from .strided import copy_items

    mirror = ctypes.create_string_buffer(array.size)
    memory.download(ctypes.addressof(mirror), source, array.size)
    copy_items(array, mirror)


def _spans(entries: list[_Entry]) -> Iterator[tuple[int, int, list[_Entry]]]:
    """The stretches of host memory to copy, with their arrays. Those that overlap share one copy, as on the CPU."""
    start = end = 0
    members: list[_Entry] = []
    for entry in sorted(entries, key=lambda entry: entry[2].address):
        array = entry[2]
        if not array.size:
            continue
        if array.address >= end:
            if members:
                yield start, end, members
            start, members = array.address, []
        end = max(end, array.address + array.size)
        members.append(entry)
    if members:
        yield start, end, members
