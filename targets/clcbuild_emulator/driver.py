"""Runs translated GPU code on host arrays, doing for it what a GPU's driver does."""

from __future__ import annotations

import ctypes
import functools
import json
import math
import mmap
import os
import struct
from collections.abc import Iterable, Sequence
from ctypes import c_uint32, c_uint64
from enum import IntEnum
from typing import Any, NamedTuple

from clcbuild.runtime import abi, host
from clcbuild.runtime.devices import Binary, Call, Device, DeviceError, KernelError, Limits, Range

ERRORS_VARIABLE = "CLCBUILD_EMULATOR_ERRORS"

# Far from where systems put a process's memory, so that a caller may use host addresses for global memory.
PARAMETERS, FIRST_SEGMENT = 0x1000_0000_0000, 0x1100_0000_0000
#: Where flat addresses reach local and private memory.
LOCAL_APERTURE, PRIVATE_APERTURE = 1 << 48, 2 << 48

WAVE_HEADER_BYTES = 512
_MOST_LANES = 64
_GRANULE = 256
_PREFERRED_LOCAL_SIZE = 256


class Erring(IntEnum):
    """Which way approximate instructions err. With `BELOW`, the waves of a group also run in reverse."""

    EXACT, ABOVE, BELOW, MIXED = range(4)


class Space(IntEnum):
    """A flat address may be in any of the others."""

    GLOBAL, LOCAL, PRIVATE, FLAT = range(4)


class Fault(IntEnum):
    """`REPORTED` is one of the messages that the translator wrote."""

    REPORTED, OUT_OF_BOUNDS, MISALIGNED = range(1, 4)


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


class Memory(NamedTuple):
    """Host memory at an address of the emulated GPU."""

    address: int
    size: int
    host: int
    writable: bool
    name: str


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


class _Launch(ctypes.Structure):
    """As in include/wave.h."""

    _fields_ = (
        *((name, c_uint64) for name in ("regions", "constants", "local_memory", "waves", "wave_bytes")),
        *((name, c_uint32) for name in ("region_count", "local_bytes", "private_bytes", "rows", "wave_size")),
        *((name, c_uint32) for name in ("entry", "erring")),
        *((name, c_uint32 * 3) for name in ("group_count", "local_size", "group")),
        ("group_started", c_uint32),
        ("fault", c_uint32),
        ("fault_item", c_uint32 * 3),
        ("fault_detail", c_uint64),
        ("fault_space", c_uint32),
        ("fault_writes", c_uint32),
        ("tallies", c_uint32 * 4),
    )


def _address(memory: bytearray | mmap.mmap) -> int:
    return ctypes.addressof((ctypes.c_char * 0).from_buffer(memory))


def chosen_erring() -> Erring:
    text = os.environ.get(ERRORS_VARIABLE) or "mixed"
    if text.upper() not in Erring.__members__:
        raise ValueError(f"{ERRORS_VARIABLE} must be exact, above, below or mixed, not {text!r}")
    return Erring[text.upper()]


class Library:
    """Translated binaries, loaded. Their variables keep their values from one launch to the next."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        library.clc_describe.restype = ctypes.c_char_p
        described = json.loads(library.clc_describe())
        if described["host"].endswith(("-v3", "-v4")) and not library[f"clc_has_x86_64_{described['host'][-2:]}"]():
            raise DeviceError(
                f'this processor is not {described["host"]}; set host = "x86-64" in [tool.clcbuild.target.emulator]'
            )
        self.kernels = {name: Kernel(*fields) for name, fields in described["kernels"].items()}
        self._messages: list[str] = described["messages"]
        self._constants = bytearray().join(struct.pack("<I", word) * _MOST_LANES for word in described["constants"])
        self._contents = [bytearray.fromhex(text).ljust(size, b"\0") for _, size, _, text in described["segments"]]
        self._segments = [
            Memory(address, size, _address(content), writable, "the program's variables")
            for (address, size, writable, _), content in zip(described["segments"], self._contents, strict=True)
        ]

    def run(self, name: str, grid: Grid, arguments: Iterable[bytes], memories: Sequence[Memory]) -> None:
        """`arguments` has the bytes of each parameter. `memories` are all that the kernel may reach."""
        kernel = self.kernels[name]
        parameters = bytearray(kernel.parameter_bytes)
        for (offset, size), value in zip(kernel.parameters, arguments, strict=False):
            parameters[offset : offset + size] = value[:size].ljust(size, b"\0")
        quantities = grid.quantities(kernel)
        for offset, layout, quantity in kernel.implicit:
            struct.pack_into(layout, parameters, offset, *quantities[quantity])
        own = Memory(PARAMETERS, len(parameters), _address(parameters), False, "the parameters")
        memories = [*memories, own, *self._segments]
        regions = bytearray().join(struct.pack("<4Q", *memory[:4]) for memory in memories)

        local_bytes = kernel.local_bytes + grid.local_bytes
        wave_bytes = _padded(
            WAVE_HEADER_BYTES + 4 * _MOST_LANES * kernel.rows + kernel.wave_size * kernel.private_bytes
        )
        waves = -(-math.prod(grid.local_size) // kernel.wave_size)
        with mmap.mmap(-1, _padded(local_bytes) + waves * wave_bytes, access=mmap.ACCESS_COPY) as state:
            places = (
                _address(regions),
                _address(self._constants),
                _address(state),
                _address(state) + _padded(local_bytes),
            )
            sizes = wave_bytes, len(memories), local_bytes, kernel.private_bytes, kernel.rows, kernel.wave_size
            launch = _Launch(*places, *sizes, kernel.entry, chosen_erring(), (*grid.group_count,), (*grid.local_size,))
            while self._library.clc_emulate(ctypes.byref(launch)):
                pass
        if launch.fault:
            steps = zip(grid.offset, launch.group, grid.local_size, launch.fault_item, strict=True)
            item = tuple(start + group * size + index for start, group, size, index in steps)
            raise KernelError(f"{name}: {self._explain(launch, memories)}, in the work-item {item}")

    def _explain(self, launch: _Launch, memories: Sequence[Memory]) -> str:
        if launch.fault == Fault.REPORTED:
            return self._messages[int(launch.fault_detail)]
        address, space = launch.fault_detail, launch.fault_space
        action = ("a misaligned " if launch.fault == Fault.MISALIGNED else "a ") + ("read", "write")[
            launch.fault_writes
        ]
        others = [
            Memory(LOCAL_APERTURE, launch.local_bytes, 0, True, "local memory"),
            Memory(PRIVATE_APERTURE, launch.private_bytes, 0, True, "private memory"),
        ]
        if space in (Space.LOCAL, Space.PRIVATE):
            address = others[space == Space.PRIVATE].address + ctypes.c_int32(address).value
        near = min(
            [*memories, *others], key=lambda each: max(each.address - address, address - each.address - each.size)
        )
        offset = address - near.address
        if not -(1 << 24) < offset < near.size + (1 << 31) or address < _GRANULE:
            return f"{action} at the address {address:#x}, where there is no memory"
        read_only = "" if near.writable or not launch.fault_writes else "read-only "
        return f"{action} at byte {offset} of {near.name}, which has {near.size} {read_only}bytes"


def _padded(size: int) -> int:
    return size + -size % _GRANULE


class _Launcher:
    def __init__(self, library: Library, signature: abi.Signature, details: dict[str, Any]) -> None:
        self._library, self._signature, self._prints = library, signature, details.get("prints")
        self._kernel = kernel = library.kernels[signature.name]
        most, partial_axes = kernel.most_items, tuple(details.get("partial_axes", ()))
        self.limits = Limits(signature.required_local_size, most, (most,) * 3, _PREFERRED_LOCAL_SIZE, 1, partial_axes)

    def launch(self, call: Call, work: Range, stream: int | None) -> None:
        name, needed = self._signature.name, self._kernel.local_bytes + call.local_bytes
        if stream is not None:
            raise ValueError(f"{name}: the emulator has no streams")
        if needed > self._kernel.local_limit:
            raise ValueError(f"{name}: needs {needed} bytes of local memory; this GPU has {self._kernel.local_limit}")
        if not self._prints:
            self._run(call, work, bytearray())
            return
        from clcbuild.runtime.printf import Buffer

        buffer = Buffer()
        printed = bytearray(buffer.header.ljust(buffer.size, b"\0"))
        try:
            self._run(call, work, printed)
        finally:
            buffer.show(name, lambda offset, size: bytes(printed[offset : offset + size]))

    def _run(self, call: Call, work: Range, printed: bytearray) -> None:
        kernel, values = self._kernel, list(call.values)
        memories = self._place(call, values)
        printf_buffer = self._next_address(memories) if printed else 0
        memories += [Memory(printf_buffer, len(printed), _address(printed), True, "the printf buffer")] * bool(printed)
        layout, offsets = self._signature.block()
        block = bytearray(layout.pack(*values, *work.record(printf_buffer)))
        for parameter, offset in zip(self._signature.parameters, offsets, strict=False):
            if parameter.kind == abi.LOCAL and kernel.local_pointers:
                c_uint32.from_buffer(block, offset).value += kernel.local_bytes
        grid = Grid(work.group_count, work.local_size, call.local_bytes, work.offset, work.dimensions)
        self._library.run(self._signature.name, grid, (bytes(block[offset:]) for offset in offsets), memories)

    def _place(self, call: Call, values: list[Any]) -> list[Memory]:
        """Give the arrays addresses, which go in `values`. Those that overlap on the host do so here too."""
        memories: list[Memory] = []
        for place, parameter, array in sorted(call.arrays, key=lambda entry: entry[2].address):
            if not memories or array.address >= memories[-1].host + memories[-1].size:
                memories.append(Memory(self._next_address(memories), 0, array.address, False, f"'{parameter.name}'"))
            last = memories[-1]
            offset = array.address - last.host
            size, writable = max(last.size, offset + array.size), last.writable or parameter.writable
            memories[-1] = last._replace(size=size, writable=writable)
            values[place] = last.address + offset + array.offset
        return memories

    def _next_address(self, memories: Sequence[Memory]) -> int:
        """Far from the others. With 64 bits it is just below a multiple of 2^32, where a lost carry shows."""
        end = memories[-1].address + memories[-1].size if memories else 0
        if self._kernel.address_bits == 64:
            return ((end >> 32) + 3 << 32) - _GRANULE
        if end >= 0xE000_0000:
            raise ValueError(f"{self._signature.name}: its arrays do not fit in 32-bit addresses")
        return (end >> 24) + 3 << 24


class _Emulator:
    def __init__(self, arch: str) -> None:
        self._arch = arch
        self.name = self.spec = f"emulator:{arch}"
        self.description = f"{arch}, emulated on the CPU"
        self._open = functools.cache(self._load)

    def choose(self, binaries: Sequence[Binary]) -> Binary | None:
        return next((binary for binary in binaries if binary.arch == self._arch), None)

    def load(self, binary: Binary, signature: abi.Signature) -> _Launcher:
        return _Launcher(self._open(binary), signature, binary.kernels[signature.name])

    @staticmethod
    def _load(binary: Binary) -> Library:
        return Library(host.load_library(binary))


def open_devices() -> list[Device]:
    raise DeviceError('add "emulator" to the targets in [tool.clcbuild]')


def open_devices_for(archs: Sequence[str]) -> list[Device]:
    return [_Emulator(arch) for arch in archs] or open_devices()
