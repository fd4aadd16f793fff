"""What HIP's loader and the command processor do: place a code object, and start a kernel's waves.

LLVM's "User Guide for AMDGPU Backend" has the descriptor, the metadata and the registers that a wave starts with.
"""

from __future__ import annotations

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from clcbuild.elf import Elf
from clcbuild.errors import BuildError
from clcbuild_amdgcn.processors import local_memory
from clcbuild_emulator.amdgcn.context import (
    ERRING,
    EXEC,
    FIRST_TRAP_TEMPORARY,
    FIRST_VGPR,
    LANE,
    MODE,
    SCRATCH_BASE,
    SCRATCH_WAVE_OFFSET,
    Context,
)
from clcbuild_emulator.emulator_launch import Kernel
from clcbuild_emulator.emulator_records import PARAMETERS
from clcbuild_emulator.program import Program, Segment
from clcbuild_emulator.vocabulary import Identity

_LOADED, _EXECUTABLE = 1, 1
_ABS64, _RELATIVE64 = 3, 13
#: HIP's default for `hipLimitStackSize`.
_DYNAMIC_STACK = 1024

_HIDDEN = {
    "hidden_block_count_x": ("<3I", "group_count"),
    "hidden_group_size_x": ("<3H", "local_size"),
    "hidden_grid_dims": ("<H", "dimensions"),
    "hidden_dynamic_lds_size": ("<I", "dynamic_local_bytes"),
}
_PACKET_BYTES = 64
_PACKET = ((2, "<H", "dimensions"), (4, "<3H", "local_size"), (12, "<3I", "global_size"), (28, "<I", "local_bytes"))


class Descriptor(NamedTuple):
    local_bytes: int
    private_bytes: int
    parameter_bytes: int
    entry: int
    resources1: int
    resources2: int
    properties: int
    preloaded: int

    @classmethod
    def read(cls, image: bytes | bytearray, address: int) -> Descriptor:
        found = cls(*struct.unpack_from("<III4xq24xIIHH", image, address))
        return found._replace(entry=address + found.entry)

    @property
    def wave_size(self) -> int:
        return 32 if self.properties >> 10 & 1 else 64

    @property
    def mode(self) -> int:
        return self.resources1 >> 12 & 255

    @property
    def packet(self) -> int:
        """Where the dispatch packet is, among the parameters."""
        return self.parameter_bytes + -self.parameter_bytes % _PACKET_BYTES + _PACKET_BYTES

    def vgprs(self, generation: str) -> int:
        coarse = self.wave_size == 32 or generation in ("gfx90a", "gfx942")
        return ((self.resources1 & 63) + 1) * (8 if coarse else 4)


def place(elf: Elf, program: Program) -> Segment:
    """The code object's data, relocated."""
    parts = [each for each in elf.segments if each.type == _LOADED]
    writable = any(elf.section(name) for name in (".data", ".bss"))
    image = program.segment(max(each.address + each.memory_size for each in parts), writable=writable)
    for each in parts:
        if not each.flags & _EXECUTABLE:
            image.content[each.address : each.address + len(each.content)] = each.content
    for relocation in elf.relocations():
        if relocation.type not in (_ABS64, _RELATIVE64):
            raise BuildError(f"error: the emulator does not have relocations of type {relocation.type}")
        value = image.address + (relocation.symbol.value if relocation.symbol else 0) + (relocation.addend or 0)
        struct.pack_into("<Q", image.content, relocation.offset, value)
    return image


def kernel(context: Context, descriptor: Descriptor, metadata: Mapping[str, Any], vgprs: int) -> Kernel:
    """Writes the code that starts its waves. `vgprs` is how many its code names."""
    has_modes, wanted = context.major < 12, 1 << 21 | 1 << 23
    if descriptor.preloaded or (has_modes and descriptor.resources1 & wanted != wanted):
        raise BuildError(
            f"error: '{metadata['.name']}' preloads arguments or leaves IEEE mode, which the emulator lacks"
        )
    context.program.place(entry := context.program.label())
    _start(context, descriptor)
    context.program.jump(context.label(descriptor.entry))
    arguments = metadata.get(".args", ())
    hidden = [(each[".offset"], *_HIDDEN[each[".value_kind"]]) for each in arguments if each[".value_kind"] in _HIDDEN]
    return Kernel(
        entry=entry,
        rows=FIRST_VGPR + max(vgprs, descriptor.vgprs(context.generation)),
        wave_size=descriptor.wave_size,
        parameters=[(each[".offset"], each[".size"]) for each in arguments if "hidden" not in each[".value_kind"]],
        parameter_bytes=descriptor.packet + _PACKET_BYTES,
        local_bytes=descriptor.local_bytes,
        local_limit=local_memory(context.processor),
        private_bytes=max(descriptor.private_bytes, _DYNAMIC_STACK * (descriptor.properties >> 11 & 1)),
        most_items=metadata[".max_flat_workgroup_size"],
        required_local_size=metadata.get(".reqd_workgroup_size", ()),
        implicit=hidden + [(descriptor.packet + offset, layout, quantity) for offset, layout, quantity in _PACKET],
    )


def _start(context: Context, descriptor: Descriptor) -> None:
    program, constant = context.program, context.program.constant
    program.first("mov_b32", MODE, constant(descriptor.mode))
    program.call("identify", ERRING, Identity.ERRING, 0)
    program.call("identify", LANE, Identity.LANE_ID, 0)
    for word in (0, 1):
        program.call("identify", EXEC + word, Identity.PRESENT_LANES, word)

    # In the order of their bits in the descriptor: the scratch buffer, the dispatch packet, the queue, the
    # parameters, the dispatch's number, the start of flat scratch, and the private size.
    values = SCRATCH_BASE, PARAMETERS + descriptor.packet, 0, PARAMETERS, 0, SCRATCH_BASE, descriptor.private_bytes
    register = 0
    for bit, (value, words) in enumerate(zip(values, (4, 2, 2, 2, 2, 2, 1), strict=True)):
        for word in range(words * (descriptor.properties >> bit & 1)):
            program.first("mov_b32", register, constant(value >> 32 * word))
            register += 1

    register = descriptor.resources2 >> 1 & 31
    axes = [axis for axis in range(3) if descriptor.resources2 >> 7 + axis & 1]
    if context.major >= 12:
        program.call("start_trap_temporaries", FIRST_TRAP_TEMPORARY, 2 in axes)
    else:
        for number, axis in enumerate(axes, register):
            program.call("identify", number, Identity.GROUP_ID, axis)
        if descriptor.resources2 & 1 and context.major < 11 and context.generation != "gfx942":
            program.first(
                "mov_b32", register + len(axes) + (descriptor.resources2 >> 10 & 1), constant(SCRATCH_WAVE_OFFSET)
            )

    packs = context.major >= 11 or context.generation in ("gfx90a", "gfx942")
    for axis in range((descriptor.resources2 >> 11 & 3) + 1):
        program.call(
            "identify", row := FIRST_VGPR - 1 if packs and axis else FIRST_VGPR + axis, Identity.LOCAL_ID, axis
        )
        if packs and axis:
            program.lanes("v_lshl_or_b32", FIRST_VGPR, row, constant(10 * axis), FIRST_VGPR)
