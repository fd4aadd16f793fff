"""What a launch is made of, and the memory that the emulator's native code runs it in."""

from __future__ import annotations

import bisect
import ctypes
import itertools
import math
import mmap
import struct
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from clcbuild.runtime import abi

from . import emulator_records as records
from .emulator_records import LOCAL_APERTURE, PARAMETERS, PRIVATE_APERTURE, Fault, padded

_NO_RESERVE = 0x4000  # Linux's MAP_NORESERVE, which Python names only from 3.13 on.
#: Groups that wait for each other may take this many turns, which is a quarter of an hour, before races go unchecked.
_MOST_RESUMPTIONS = 1 << 22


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
    unwritten: Sequence[Any] = ()
    """The site of a read of a local variable that nothing writes, and its name; or nothing."""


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


class Launch:
    """It keeps alive all that `record` points to. Its maker sets the record's `sites`, `constants` and `erring`."""

    def __init__(
        self,
        kernel: Kernel,
        grid: Grid,
        arguments: Iterable[bytes],
        memories: Sequence[Memory],
        objects: Sequence[Object],
        checks: int,
    ) -> None:
        self.kernel, self.grid = kernel, grid
        self._parameters = parameters = _parameters(kernel, grid, arguments)
        self._memories = [
            *memories,
            Memory(PARAMETERS, len(parameters), address_of(parameters), False, "the parameters"),
        ]
        self._objects = [*objects, *(Object(*fields) for fields in kernel.variables)]
        self._table, self._masks = _object_table(kernel, self._objects)
        self._local_bytes = kernel.local_bytes + grid.local_bytes
        self.record = record = records.Launch(
            objects=address_of(self._table),
            object_count=len(self._table) // struct.calcsize(records.OBJECT),
            private_bytes=4 * _words(kernel.private_bytes),
            rows=kernel.rows,
            wave_size=kernel.wave_size,
            wave_count=-(-math.prod(grid.local_size) // kernel.wave_size),
            entry=kernel.entry,
            entry_site=kernel.entry_site,
            checks=checks,
            group_count=(*grid.group_count,),
            local_size=(*grid.local_size,),
        )
        record.wave_bytes = records.wave_bytes(record.rows, record.wave_size, record.private_bytes)
        self._allocate(bool(checks >> Fault.RACE & 1), bool(checks >> Fault.UNWRITTEN & 1))

    def _allocate(self, checks_races: bool, checks_unwritten: bool) -> None:
        record, local_bytes, group_count = self.record, self._local_bytes, math.prod(self.grid.group_count)
        may_wait = 1 < group_count <= records.MOST_RESIDENT
        # The clock that races are judged by would run out before there were more groups.
        groups = min(group_count, 1 << 32) * checks_races
        record.most_stints = groups + _MOST_RESUMPTIONS * may_wait * checks_races

        def history(size: int) -> int:
            return _words(size) * records.HISTORY_BYTES_PER_WORD * checks_races

        causes_bytes = _words(local_bytes) * ctypes.sizeof(records.Cause)
        room = [record.wave_count * record.wave_bytes, local_bytes, local_bytes, causes_bytes, history(local_bytes)]
        self._room_bytes = sum(map(padded, room))
        sizes = [
            *room,
            records.MOST_RESIDENT * records.GROUP_BYTES * may_wait,
            records.KNOWLEDGE_BYTES * groups * record.wave_count,
            records.STINT_BYTES * record.most_stints,
            *(history(each.size * each.writable) for each in self._memories),
        ]
        *offsets, total = itertools.accumulate(map(padded, sizes), initial=0)
        self._mappings = [zeros(total)]
        start = address_of(self._mappings[0])
        record.waves, host, known, causes, local_history, *others = (
            start + offset if size else 0 for offset, size in zip(offsets, sizes, strict=True)
        )
        record.set_aside, record.releases, record.stints, *histories = others
        regions = [(LOCAL_APERTURE, local_bytes, host, True, known, causes, local_history)]
        for each, own_history in zip(self._memories, histories, strict=True):
            regions.append(
                (each.address, each.size, each.host, each.writable, each.known * checks_unwritten, 0, own_history)
            )
        self._regions = bytearray().join(struct.pack(records.REGION, *each) for each in regions)
        record.regions, record.region_count = address_of(self._regions), len(regions)

    def add_room(self) -> None:
        """For one more group to run beside those that are waiting."""
        self._mappings.append(zeros(self._room_bytes))
        self.record.spare_room, self.record.wants_room = address_of(self._mappings[-1]), False

    def close(self) -> None:
        for mapping in self._mappings:
            mapping.close()

    def group_at(self, time: int) -> int:
        """The number of the group that was running."""
        stints = (ctypes.c_uint32 * 2 * self.record.stint_count).from_address(self.record.stints)
        return int(stints[bisect.bisect_right(stints, time, key=lambda stint: stint[0]) - 1][1])

    def places(self) -> list[Object]:
        """The arguments and variables, and then the memories that they are in."""
        return [
            *self._objects,
            *(Object(0, each.address, each.size, each.writable, each.name) for each in self._memories),
            Object(0, LOCAL_APERTURE, self._local_bytes, True, "local memory"),
            Object(0, PRIVATE_APERTURE, self.kernel.private_bytes, True, "private memory"),
        ]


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
