"""Runs translated GPU code, doing for it what a GPU's driver does."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clcbuild.runtime import abi, host
from clcbuild.runtime.devices import Binary, Call, Device, DeviceError, Limits, Range

from .emulator_arguments import Arguments
from .emulator_launch import Grid, Memory, address_of
from .emulator_library import ERRORS_VARIABLE, Library, chosen_erring
from .emulator_records import Erring, Fault, hardware

if TYPE_CHECKING:
    from clcbuild.runtime.memory import Properties

    from .emulator_memory import CheckedMemory

__all__ = ["ERRORS_VARIABLE", "Erring", "Grid", "Library", "Memory", "open_devices", "open_devices_for"]

_PREFERRED_LOCAL_SIZE = 256


class _Launcher:
    def __init__(self, device: _Emulator, library: Library, signature: abi.Signature, details: dict[str, Any]) -> None:
        self._device, self._library, self._signature, self._prints = device, library, signature, details.get("prints")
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
        signature, checks_images = self._signature, bool(self._library.checks() >> Fault.OUTSIDE_IMAGE & 1)
        given = Arguments(signature, self._kernel, call, self._device.own_memory, checks_images)
        printf_buffer = given.add(address_of(printed), len(printed), True, "the printf buffer") if printed else 0
        layout, offsets = signature.block()
        block = layout.pack(*given.values, *work.record(printf_buffer))
        grid = Grid(work.group_count, work.local_size, call.local_bytes, work.offset, work.dimensions)
        values = (block[offset:] for offset in offsets)
        self._library.run(signature.name, grid, values, given.memories, given.objects, chosen_erring())


class _Emulator:
    def __init__(self, arch: str) -> None:
        self._arch = arch
        self.name = self.spec = f"emulator:{arch}"
        self.description = f"{arch}, emulated on the CPU"
        self.own_memory: CheckedMemory | None = None
        """Once it has been asked for an array."""
        self._open = functools.cache(self._load)

    def choose(self, binaries: Sequence[Binary]) -> Binary | None:
        return next((binary for binary in binaries if binary.arch == self._arch), None)

    def load(self, binary: Binary, signature: abi.Signature) -> _Launcher:
        return _Launcher(self, self._open(binary), signature, binary.kernels[signature.name])

    @staticmethod
    def _load(binary: Binary) -> Library:
        return Library(host.load_library(binary))

    def properties(self) -> Properties:
        from clcbuild.runtime.host_memory import installed_bytes
        from clcbuild.runtime.memory import Properties, Rank

        limits = hardware(self._arch)
        return Properties(Rank.EMULATED, 1, installed_bytes(), limits.local_bytes, limits.most_items, limits.wave_size)

    def memory(self) -> CheckedMemory:
        if self.own_memory is None:
            from .emulator_memory import CheckedMemory

            self.own_memory = CheckedMemory()
        return self.own_memory


def open_devices() -> list[Device]:
    raise DeviceError('add "emulator" to the targets in [tool.clcbuild]')


def open_devices_for(archs: Sequence[str]) -> list[Device]:
    return [_Emulator(arch) for arch in archs] or open_devices()
