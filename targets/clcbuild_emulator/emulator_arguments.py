"""Gives a call's arrays addresses on the emulated GPU, and describes its arguments to the checks."""

from __future__ import annotations

import functools
import json
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from clcbuild.runtime import abi
from clcbuild.runtime.devices import HOST, Array, Call

from .emulator_launch import Kernel, Memory, Object, address_of
from .emulator_records import CHECKED_IMAGE, LOCAL_APERTURE

if TYPE_CHECKING:
    from .emulator_memory import CheckedMemory

#: Where an image's width, and its traits, are among its values.
_EXTENT, _TRAITS = slice(1, 4), 6
_IMAGE_VALUES = len(abi.IMAGE_DESCRIPTOR.unpack(bytes(abi.IMAGE_DESCRIPTOR.size)))
_NEEDED, _SPARE = b"\xff", b"\0"


class Arguments:
    """Those of one launch. `values` are the call's, with the emulated GPU's addresses."""

    def __init__(
        self, signature: abi.Signature, kernel: Kernel, call: Call, own: CheckedMemory | None, checks_images: bool
    ) -> None:
        self._name, self._kernel = signature.name, kernel
        self.values = list(call.values)
        self.memories: list[Memory] = []
        self._kept: list[object] = []
        sizes = {place: array.size for place, _, array in call.arrays}
        starts = self._place(call, own)
        self.objects: list[Object] = []
        place, local_ends = 0, iter(call.local_ends)
        for index, parameter in enumerate(signature.parameters):
            number, name = kernel.first_argument and kernel.first_argument + index, f"'{parameter.name}'"
            if parameter.kind == abi.LOCAL:
                start = self.values[place]
                address, size = LOCAL_APERTURE + kernel.local_bytes + start, next(local_ends) - start
                self.objects.append(Object(number, address, size, True, name, _elements(parameter)[0]))
                self.values[place] += kernel.local_bytes * kernel.local_pointers
            elif parameter.kind == abi.BUFFER:
                span = starts.get(place, 0), sizes.get(place, 0)
                self.objects.append(Object(number, *span, parameter.writable, name, *_elements(parameter)))
            elif parameter.kind == abi.IMAGE and place in starts:
                extent = self.values[place:][_EXTENT]
                self.objects.append(Object(0, starts[place], sizes[place], parameter.writable, name, extent=extent))
                self.values[place + _TRAITS] |= CHECKED_IMAGE * checks_images
            place += {abi.NUMBER: parameter.width, abi.IMAGE: _IMAGE_VALUES}.get(parameter.kind, 1)

    def _place(self, call: Call, own: CheckedMemory | None) -> dict[int, int]:
        """Returns where each array starts. Those that overlap on the host do so here too."""
        starts, memories = {}, self.memories
        wholes = [(self._whole(array, own), place, each, array) for place, each, array in call.arrays]
        for (host, size, known), place, parameter, array in sorted(wholes, key=lambda entry: entry[0]):
            if not memories or host >= memories[-1].host + memories[-1].size:
                self.add(host, 0, False, f"'{parameter.name}'", known)
            last = memories[-1]
            size, writable = max(last.size, host - last.host + size), last.writable or parameter.writable
            memories[-1], starts[place] = (
                last._replace(size=size, writable=writable),
                last.address + array.address - last.host,
            )
            self.values[place] = starts[place] + array.offset
        return starts

    def _whole(self, array: Array, own: CheckedMemory | None) -> tuple[int, int, int]:
        """The address and size of the device's array that it is a view of, and the address of what is known of that.

        A view so keeps its alignment. The host's arrays are aligned, as their copies on a GPU would be.
        """
        if own is None or array.device == HOST or not (allocation := own.holding(array.address)):
            return array.address, array.size, 0
        self._kept.append(allocation)
        return allocation.address, allocation.size, 0 if allocation.known is None else address_of(allocation.known)

    def add(self, host: int, size: int, writable: bool, name: str, known: int = 0) -> int:
        """Far from the others. With 64 bits it is just below a multiple of 2^32, where a lost carry shows."""
        end = self.memories[-1].address + self.memories[-1].size if self.memories else 0
        if self._kernel.address_bits == 32 and end >= 0xE000_0000:
            raise ValueError(f"{self._name}: its arrays do not fit in 32-bit addresses")
        address = ((end >> 32) + 3 << 32) - 256 if self._kernel.address_bits == 64 else (end >> 24) + 3 << 24
        self.memories.append(Memory(address, size, host, writable, name, known))
        return address


@functools.lru_cache(maxsize=256)
def _elements(parameter: abi.Parameter) -> tuple[int, bytes]:
    """The `element_bytes` and the `needed` of a pointer's object."""
    if parameter.element:
        size = struct.calcsize(f"<{abi.CODES[parameter.element]}")
        return (4 * size, _NEEDED * 3 * size + _SPARE * size) if parameter.width == 3 else (parameter.width * size, b"")
    if not parameter.record:
        return 0, b""
    needed = bytearray((layout := json.loads(parameter.record))["size"])
    for offset, size in _scalars(layout, 0):
        needed[offset : offset + size] = _NEEDED * size
    return len(needed), bytes(needed)


def _scalars(layout: dict[str, Any], offset: int) -> Iterator[tuple[int, int]]:
    """Those that are not in a union or an array. A struct need not use all of those."""
    if "scalar" in layout:
        yield offset, layout["size"]
    elif "fields" in layout and not layout["union"]:
        for _, start, member in layout["fields"]:
            yield from _scalars(member, offset + start)
