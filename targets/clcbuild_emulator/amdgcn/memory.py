"""Loads, stores and atomic operations, in each of their encodings."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from clcbuild_emulator.amdgcn.context import FIRST_AGPR, SCRATCH_BASE, SCRATCH_WAVE_OFFSET, Context
from clcbuild_emulator.amdgcn.decoding import Instruction
from clcbuild_emulator.amdgcn.operands import high_half
from clcbuild_emulator.merging import Access
from clcbuild_emulator.vocabulary import Space

_FLAT, _SCRATCH, _GLOBAL = range(3)
_NO_BASE = 0x7F
_OFFSET_BITS = {9: 13, 10: 12, 11: 13, 12: 24}
_ATOMIC = re.compile(r"(?:ds|atomic)_(\w+?)(_rtn)?_([buif](?:32|64))")
_ATOMIC_NAMES = {"storexchg": "swap", "cmpswap": "compare_swap", "cmpst": "compare_swap", "cmpstore": "compare_swap"}


class Address(NamedTuple):
    space: Space
    row: int
    offset: int
    offsets: tuple[int, ...] = (0,)
    """Those of both values, if the instruction moves two."""
    side: int = 0
    may_be_spill: bool = False

    def access(self, size: int) -> Access:
        return Access(self.space, size, self.offsets, self.side, may_be_spill=self.may_be_spill)


class Transfer(NamedTuple):
    stores: bool
    size: int
    signed: bool
    half: int | None
    """Which half of a register it uses, if it leaves the other alone."""


@functools.cache
def _transfer(name: str) -> Transfer | None:
    words = name.removeprefix("buffer_").removeprefix("ds_").removeprefix("s_").split("_")
    kinds = [word for word in words if re.fullmatch(r"[bui]\d+", word)]
    if (
        words[0] not in ("load", "store")
        or len(kinds) != 1
        or set(words[1:]) - {*kinds, "d16", "hi", "2addr", "stride64"}
    ):
        return None
    return Transfer(
        words[0] == "store", int(kinds[0][1:]) // 8, kinds[0][0] == "i", "hi" in words if "d16" in words else None
    )


def translate(context: Context, instruction: Instruction, name: str) -> None:
    if instruction.encoding == "smem":
        _scalar_load(context, instruction, name)
    elif instruction["gds"] or (
        instruction["lds"] and (context.generation, instruction.encoding) != ("gfx942", "flat")
    ):
        raise context.lacking("with gds or lds")
    elif instruction.encoding == "ds":
        _local(context, instruction, name)
    elif instruction.encoding == "flat":
        _access(context, name, _flat_address(context, instruction), instruction["dst"], instruction["data"])
    else:
        _access(context, name, _buffer_address(context, instruction), instruction["data"], instruction["data"])


def _register(context: Context, number: int, size: int) -> int:
    accumulates = context.instruction["accumulators"] and context.generation in ("gfx90a", "gfx942")
    return context.vgpr(number + FIRST_AGPR * bool(accumulates), -(-size // 4))


def _access(context: Context, name: str, address: Address, dst: int, data: int) -> None:
    """HSA sets the hardware to allow any alignment."""
    program, transfer = context.program, _transfer(name)
    if transfer is None:
        _atomic(context, name, address, dst, data)
    elif transfer.stores:
        row = _register(context, data, transfer.size)
        source = high_half(context, row) if transfer.half else row
        program.store(source, address.access(transfer.size), address.row, address.offset)
    else:
        row = _register(context, dst, transfer.size)
        loaded = row if transfer.half is None else context.temporary()
        program.load(loaded, address.access(transfer.size), address.row, address.offset)
        if transfer.signed:
            program.lanes("extract_i32", loaded, loaded, program.constant(0), program.constant(8 * transfer.size))
        if transfer.half is not None:
            start = 16 * transfer.half
            # With error-correcting memory, which these may have, the other half is cleared.
            rest = program.constant(0) if context.generation in ("gfx90a", "gfx942") else row
            program.lanes("insert_b32", row, rest, loaded, program.constant(start), program.constant(0xFFFF << start))


def _atomic(context: Context, name: str, address: Address, dst: int, data: int) -> None:
    instruction, parts = context.instruction, _ATOMIC.fullmatch(name)
    function = f"atomic_{_ATOMIC_NAMES.get(parts[1], parts[1])}_{parts[3]}" if parts else ""
    if parts is None or function not in context.program.functions:
        raise context.lacking()
    size = int(parts[3][1:]) // 8
    numbers = {"cmpswap": [data + size // 4, data], "cmpst": [data, instruction["data1"]]}
    numbers["cmpstore"] = numbers["cmpst"][::-1]
    values = [_register(context, number, size) for number in numbers.get(parts[1], [data])]
    # The memory controller's adder has no subnormals before CDNA 3 and RDNA 4.
    if function == "atomic_add_f32" and address.space == Space.GLOBAL and context.generation not in ("gfx942", "gfx12"):
        function = "atomic_add_flushed_f32"
    result = _register(context, dst, size) if parts[2] or instruction["returns"] else context.temporary(size // 4)
    context.program.atomic(function, result, address.space, address.row, address.offset, *values)


def _local(context: Context, instruction: Instruction, name: str) -> None:
    program, offset, dst = context.program, instruction["offset"], instruction["dst"]
    row = context.vgpr(instruction["address"])
    if name == "ds_swizzle_b32" and offset < 0xC000:
        program.call("swizzle", context.vgpr(dst), row, offset, program.sites.here("shuffle"))
    elif name in ("ds_bpermute_b32", "ds_permute_b32"):
        # On gfx10 and gfx11, a wave of 64 permutes each half by itself.
        span = 32 if context.major in (10, 11) else context.wave_size
        rows, pulls = (context.vgpr(dst), context.vgpr(instruction["data"]), row), "_b" in name[:5]
        program.call("permute", *rows, offset, span, pulls, program.sites.here("shuffle"))
    elif "2addr" in name and (transfer := _transfer(name)):
        step, words = transfer.size * (64 if "stride64" in name else 1), transfer.size // 4
        row = row if transfer.stores else context.computed("mov_b32", row)  # The first load may replace it.
        offsets = step * (offset & 255), step * (offset >> 8 & 255)
        for side, data in enumerate((instruction["data"], instruction["data1"])):
            _access(context, name, Address(Space.LOCAL, row, offsets[side], offsets, side), dst + side * words, data)
    else:
        _access(context, name, Address(Space.LOCAL, row, offset), dst, instruction["data"])


def _flat_address(context: Context, instruction: Instruction) -> Address:
    segment, base, number = instruction["segment"], instruction["base"], instruction["address"]
    bits = _OFFSET_BITS[context.major]
    offset = instruction.signed("offset", bits)
    if segment == _FLAT:
        unsigned = instruction["offset"] & (1 << bits - 1) - 1
        return Address(Space.FLAT, context.vgpr(number, 2), offset if context.major >= 12 else unsigned)
    has_base = base != _NO_BASE and (context.major == 9 or base != context.null)
    if segment == _GLOBAL:
        row = context.computed("add_offset", base, context.vgpr(number)) if has_base else context.vgpr(number, 2)
        return Address(Space.GLOBAL, row, offset)
    if context.major >= 11 or context.generation == "gfx942":
        has_address = bool(instruction["has_address"] or instruction["lds"])
    else:
        has_address = base == (_NO_BASE if context.major == 9 else context.null)
    rows = ([base] if has_base else []) + ([context.vgpr(number)] if has_address else [])
    row = context.computed("add_u32", *rows) if len(rows) == 2 else rows[0] if rows else context.program.constant(0)
    may_be_spill = not has_address and (not has_base or context.has_large_frames)
    return Address(Space.PRIVATE, row, offset, may_be_spill=may_be_spill)


def _buffer_address(context: Context, instruction: Instruction) -> Address:
    """The one buffer is scratch, in which the lanes' words are interleaved."""
    if instruction["has_index"]:
        raise context.lacking("idxen")
    constant = context.program.constant
    own = context.vgpr(instruction["address"]) if instruction["has_address"] else constant(0)
    shared = (
        4 * instruction["resource"],
        constant(SCRATCH_BASE + SCRATCH_WAVE_OFFSET, 2),
        context.source(instruction["soffset"]),
    )
    row = context.computed("scratch_offset", *shared, constant(context.wave_size.bit_length() - 1), own)
    return Address(Space.PRIVATE, row, instruction["offset"], may_be_spill=not instruction["has_address"])


def _scalar_load(context: Context, instruction: Instruction, name: str) -> None:
    program, transfer = context.program, _transfer(name)
    if transfer is None or transfer.stores:
        raise context.lacking()
    offset, register = instruction.signed("offset", 24 if context.major >= 12 else 21), instruction["soffset"]
    if context.major == 9 and not instruction["has_soffset"]:
        register = context.null if instruction["has_offset"] else offset
    offset = 0 if context.major == 9 and not instruction["has_offset"] else offset
    # The hardware drops the bits that would misalign the address. In a load of the source's, that is a fault.
    alignment, is_checked = min(transfer.size, 4), program.sites.is_noted
    parts = 2 * instruction["base"], context.source(register), program.constant(offset)
    address = context.computed("scalar_address", *parts, program.constant(1 if is_checked else alignment), scalar=True)
    dst = instruction["dst"]
    program.load(dst, Access(Space.GLOBAL, transfer.size, is_scalar=True), address, 0, alignment)
    if transfer.signed:
        program.first("extract_i32", dst, dst, program.constant(0), program.constant(8 * transfer.size))
    context.wrote(dst, -(-transfer.size // 4))
