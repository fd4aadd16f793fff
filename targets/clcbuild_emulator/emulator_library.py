"""Loads a library of translated GPU code, and runs a kernel of it on memory that already has its addresses."""

from __future__ import annotations

import ctypes
import functools
import json
import math
import mmap
import os
import struct
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from clcbuild.runtime import abi
from clcbuild.runtime.devices import DeviceError, KernelError

from . import emulator_records as records
from .emulator_records import CHECKS, LOCAL_APERTURE, PARAMETERS, PRIVATE_APERTURE, Erring, Fault, padded

ERRORS_VARIABLE, CHECKS_VARIABLE = "CLCBUILD_EMULATOR_ERRORS", "CLCBUILD_EMULATOR_WITHOUT_CHECKS"

_NO_RESERVE = 0x4000  # Linux's MAP_NORESERVE, which Python names only from 3.13 on.


class Kernel(NamedTuple):
    """What a driver learns of a kernel from its binary."""

    entry: int
    """The label where each wave starts."""
    rows: int
    wave_size: int
    parameters: Sequence[Sequence[int]]
    """The offset and size of each, with the launch record last if it takes one."""
    parameter_bytes: int
    local_bytes: int
    """Where dynamic local memory starts."""
    local_limit: int
    private_bytes: int
    most_items: int = abi.MAX_LOCAL_SIZE
    required_local_size: Sequence[int] = ()
    implicit: Sequence[tuple[int, str, str]] = ()
    """What the driver writes among the parameters: an offset, a `struct` format, and a key of `quantities`."""
    address_bits: int = 64
    local_pointers: bool = False
    """Whether a `__local` argument is an address, and not an offset from the start of dynamic local memory."""
    entry_site: int = 0
    first_argument: int = 0
    """The number that sites have for the object of its first parameter, which the others follow."""
    object_count: int = 1
    """All the numbers of its binary's objects are below this."""
    variables: Sequence[Sequence[Any]] = ()
    """The fields of an `Object` for each that it uses, where its place is known."""


class Memory(NamedTuple):
    """Host memory at an address of the emulated GPU."""

    address: int
    size: int
    host: int
    writable: bool
    name: str
    known: int = 0
    """The address of as many bytes, whose bits are set where its own have been written; or 0 if all have been."""


class Object(NamedTuple):
    """An argument or a variable."""

    number: int
    """What sites call it, or 0."""
    address: int
    size: int
    writable: bool
    name: str
    element_bytes: int = 0
    needed: bytes = b""
    """For each byte of an element, 0 if a copy may leave it unwritten and else 255. It is empty if none may be."""
    extent: Sequence[int] = ()
    """An image's width, height and depth."""


class Grid(NamedTuple):
    group_count: Sequence[int]
    local_size: Sequence[int]
    local_bytes: int = 0
    """Of dynamic local memory."""
    offset: Sequence[int] = (0, 0, 0)
    dimensions: int = 3

    def quantities(self, kernel: Kernel) -> dict[str, Sequence[int]]:
        return {
            "group_count": self.group_count,
            "local_size": self.local_size,
            "global_size": [count * size for count, size in zip(self.group_count, self.local_size, strict=True)],
            "offset": self.offset,
            "dimensions": [self.dimensions],
            "dynamic_local_bytes": [self.local_bytes],
            "local_bytes": [kernel.local_bytes + self.local_bytes],
            "apertures": [PRIVATE_APERTURE >> 32, LOCAL_APERTURE >> 32],
        }


def address_of(memory: bytearray | mmap.mmap) -> int:
    return ctypes.addressof((ctypes.c_char * 0).from_buffer(memory))


def zeros(size: int) -> mmap.mmap:
    """Memory that costs nothing until it is touched. Most of the checker's never is."""
    if sys.platform == "linux":
        return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
    return mmap.mmap(-1, size, access=mmap.ACCESS_COPY)


def chosen_erring() -> Erring:
    text = os.environ.get(ERRORS_VARIABLE) or "mixed"
    if text.upper() not in Erring.__members__:
        raise ValueError(f"{ERRORS_VARIABLE} must be exact, above, below or mixed, not {text!r}")
    return Erring[text.upper()]


class _Room:
    """Hands out parts of one mapping: first their offsets, and once it is made their addresses."""

    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        self.size += padded(size)
        return self.size - padded(size)


class Library:
    """Translated binaries, loaded. Their variables keep their values from one launch to the next."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        library.clc_describe.restype = library.clc_explain.restype = ctypes.c_char_p
        described = json.loads(library.clc_describe())
        if described["host"].endswith(("-v3", "-v4")) and not library[f"clc_has_x86_64_{described['host'][-2:]}"]():
            raise DeviceError(
                f'this processor is not {described["host"]}; set host = "x86-64" in [tool.clcbuild.target.emulator]'
            )
        self.kernels = {name: Kernel(*fields) for name, fields in described["kernels"].items()}
        self._without_checks: list[str] = described["without_checks"]
        self._sites = bytearray.fromhex(described["sites"])
        words = described["constants"]
        self._constants = bytearray().join(struct.pack("<I", word) * records.MOST_LANES for word in words)
        self._contents = [bytearray.fromhex(text).ljust(size, b"\0") for _, size, _, text in described["segments"]]
        self._segments = [
            Memory(address, size, address_of(content), writable, "the program's variables")
            for (address, size, writable, _), content in zip(described["segments"], self._contents, strict=True)
        ]

    def checks(self) -> int:
        """A bit for each `Fault` that is to be reported."""
        names = os.environ.get(CHECKS_VARIABLE, "").replace(",", " ").split()
        if unknown := [name for name in names if name not in CHECKS]:
            raise ValueError(f"{CHECKS_VARIABLE} has {unknown[0]!r}, and the checks are: {', '.join(CHECKS)}")
        return ~sum({1 << CHECKS[name] for name in (*names, *self._without_checks)}) & 0xFFFFFFFF

    def run(
        self,
        name: str,
        grid: Grid,
        arguments: Iterable[bytes],
        memories: Sequence[Memory],
        objects: Sequence[Object] = (),
        erring: Erring | None = None,
    ) -> None:
        """`arguments` has the bytes of each parameter. `memories` are all that the kernel may reach."""
        kernel, checks = self.kernels[name], self.checks()
        if not kernel.entry_site:  # The binary came without notes.
            checks &= ~(1 << Fault.RACE | 1 << Fault.UNWRITTEN)
        parameters = _parameters(kernel, grid, arguments)
        own = Memory(PARAMETERS, len(parameters), address_of(parameters), False, "the parameters")
        memories = [*memories, own, *self._segments]
        objects = [*objects, *(Object(*fields) for fields in kernel.variables)]
        table, masks = _object_table(kernel, objects)

        local_bytes, private_bytes = (
            kernel.local_bytes + grid.local_bytes,
            kernel.private_bytes + -kernel.private_bytes % 4,
        )
        wave_bytes = records.wave_bytes(kernel.rows, kernel.wave_size, private_bytes)
        wave_count = -(-math.prod(grid.local_size) // kernel.wave_size)
        # The clock that races are judged by would run out before there were more groups.
        groups = min(math.prod(grid.group_count), 1 << 32) if checks >> Fault.RACE & 1 else 0
        room = _Room()
        waves, group_starts, releases = map(room.take, (wave_count * wave_bytes, 4 * groups, 4 * groups * wave_count))
        local = [
            room.take(size) for size in (local_bytes, local_bytes, _words(local_bytes) * ctypes.sizeof(records.Cause))
        ]
        sizes = [local_bytes, *(each.size if each.writable else 0 for each in memories)]
        histories = [
            room.take(_words(size) * records.HISTORY_BYTES_PER_WORD) if groups and size else None for size in sizes
        ]

        with zeros(room.size) as state:
            start = address_of(state)
            host, known, causes = (start + offset for offset in local)
            rows = [(LOCAL_APERTURE, local_bytes, host, True, known, causes)]
            rows += [(*each[:4], each.known if checks >> Fault.UNWRITTEN & 1 else 0, 0) for each in memories]
            regions = bytearray().join(
                struct.pack(records.REGION, *row, 0 if history is None else start + history)
                for row, history in zip(rows, histories, strict=True)
            )
            launch = records.Launch(
                *map(address_of, (regions, table, self._sites, self._constants)),
                *(start + waves, start + group_starts, start + releases, wave_bytes),
                *(len(rows), len(table) // struct.calcsize(records.OBJECT), private_bytes, kernel.rows),
                *(kernel.wave_size, wave_count, kernel.entry, kernel.entry_site),
                *(chosen_erring() if erring is None else erring, checks, (*grid.group_count,), (*grid.local_size,)),
            )
            while self._library.clc_emulate(ctypes.byref(launch)):
                pass
            del masks
            if not launch.finding.cause.fault:
                return
            starts = state[group_starts : group_starts + 4 * min(groups, launch.group_number + 1)]

        from .emulator_reports import Report

        memories.append(Memory(LOCAL_APERTURE, local_bytes, 0, True, "local memory"))
        memories.append(Memory(PRIVATE_APERTURE, kernel.private_bytes, 0, True, "private memory"))
        places = [*objects, *(Object(0, each.address, each.size, each.writable, each.name) for each in memories)]
        report = Report(name, kernel, grid, launch.finding, places, memoryview(starts).cast("I"), self._explanations)
        raise KernelError(str(report))

    @functools.cached_property
    def _explanations(self) -> dict[str, Any]:
        """What only a fault needs."""
        return {**json.loads(self._library.clc_explain()), "sites": list(struct.iter_unpack(records.SITE, self._sites))}


def _words(size: int) -> int:
    return -(-size // 4)


def _parameters(kernel: Kernel, grid: Grid, arguments: Iterable[bytes]) -> bytearray:
    parameters = bytearray(kernel.parameter_bytes)
    for (offset, size), value in zip(kernel.parameters, arguments, strict=False):
        parameters[offset : offset + size] = value[:size].ljust(size, b"\0")
    quantities = grid.quantities(kernel)
    for offset, layout, quantity in kernel.implicit:
        struct.pack_into(layout, parameters, offset, *quantities[quantity])
    return parameters


def _object_table(kernel: Kernel, objects: Sequence[Object]) -> tuple[bytearray, list[bytearray]]:
    """Each at its number, or else after those that have one; and the masks that the table points to."""
    size = struct.calcsize(records.OBJECT)
    table, masks = bytearray(size * kernel.object_count), []
    for each in objects:
        masks.append(mask := bytearray(each.needed))
        at = size * each.number or len(table)
        fields = each.address, each.size, address_of(mask) if mask else 0, len(mask), each.writable
        table[at : at + size] = struct.pack(records.OBJECT, *fields)
    return table, masks
