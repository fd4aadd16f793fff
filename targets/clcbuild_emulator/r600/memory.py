"""Translates vertex fetches, which read global memory, and the operations on a RAT, which change it."""

from __future__ import annotations

from collections.abc import Mapping

from clcbuild_emulator.merging import Access
from clcbuild_emulator.program import Program, lacking
from clcbuild_emulator.r600.decoding import bits
from clcbuild_emulator.r600.opcodes import ATOMICS, RETURNING
from clcbuild_emulator.r600.registers import ADDRESS, DISCARDED, FETCHED, Registers
from clcbuild_emulator.vocabulary import Space

#: The bytes of each data format.
_FORMATS = {0x01: 1, 0x05: 2, 0x0D: 4, 0x1D: 8, 0x22: 16}
_MASKED = 7
#: A fetch of unsigned integers with no index offset, no relative register, and its format in the instruction.
_FETCH_FIELDS, _PLAIN_FETCH = 0xF020_0080_0080_007F, 0x1000_0000_0000_0040

_STORE_RAW, _COMPARE_EXCHANGE, _MASKED_OR, _STORE_WORDS = 2, 4, 17, 20
_ATOMICS = {number: function for _, number, function in ATOMICS.values()}
#: The RAT's number and how it is indexed, a relative register, and a burst.
_RAT_FIELDS = 0x000F_0000_0040_180F


def fetch(program: Program, file: Registers, buffers: Mapping[int, int], word: int, second: int) -> None:
    """`buffers` has the address of each vertex buffer, whose stride is one byte."""
    base, size = buffers.get(bits(word, 8, 8)), _FORMATS.get(bits(word, 54, 6))
    if base is None or size is None or word & _FETCH_FIELDS != _PLAIN_FETCH:
        raise lacking(f"VTX_READ {word:#018x}")
    _address(program, file.row(bits(word, 16, 7), bits(word, 24, 2)), 1, base + bits(second, 0, 16))
    program.load(FETCHED, Access(Space.GLOBAL, size), ADDRESS, 0, min(size, 4))
    for channel in range(4):
        if (chosen := bits(word, 41 + 3 * channel, 3)) != _MASKED:
            if 4 * chosen >= size:
                raise lacking(f"VTX_READ {word:#018x}")
            program.lanes("mov_b32", file.row(bits(word, 32, 7), channel), FETCHED + chosen)


def change(program: Program, file: Registers, word: int, cayman: bool) -> None:
    """RAT 0 is global memory, and its index counts words. The buffer for what operations return is left out."""
    operation, mask, values = bits(word, 4, 6), bits(word, 44, 4), file.row(bits(word, 15, 7), 0)
    _address(program, file.row(bits(word, 23, 7), 0), 4, 0)
    if word & _RAT_FIELDS:
        raise lacking(f"MEM_RAT {word:#018x}")
    if operation == (_STORE_WORDS if cayman else _STORE_RAW) and mask in (1, 3, 7, 15):
        program.store(values, Access(Space.GLOBAL, 4 * mask.bit_length()), ADDRESS, 0, 4)
    elif operation == _MASKED_OR:
        site = program.site_of(Access(Space.GLOBAL, 1), writes=True)
        program.call("store_masked", values, values + 3, ADDRESS, DISCARDED, site)
    elif operation == RETURNING + _STORE_RAW:
        program.atomic("atomic_swap_b32", DISCARDED, Space.GLOBAL, ADDRESS, 0, values)
    elif operation % RETURNING == _COMPARE_EXCHANGE:
        expected = values + (2 if cayman else 3)
        program.atomic("atomic_compare_swap_b32", DISCARDED, Space.GLOBAL, ADDRESS, 0, expected, values)
    elif function := _ATOMICS.get(operation % RETURNING):
        program.atomic(function, DISCARDED, Space.GLOBAL, ADDRESS, 0, values)
    else:
        raise lacking(f"MEM_RAT {word:#018x}")


def _address(program: Program, index: int, stride: int, base: int) -> None:
    program.lanes("mad_wide_u32", ADDRESS, index, program.constant(stride), program.constant(base, 2))
