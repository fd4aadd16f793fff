"""Reads the words of an ALU clause, which is groups of up to five instructions, each followed by its literals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clcbuild_emulator.program import lacking
from clcbuild_emulator.r600.opcodes import LOCAL, THREE_SOURCES, Opcode, Unit, name_of

#: What a source selects. Registers come first, and then two banks of 32 cached constants.
CACHED, CACHED_END, QUEUE_POP, FIRST_INLINE, LITERAL, PREVIOUS_VECTOR, PREVIOUS_SCALAR = (
    128,
    192,
    221,
    248,
    253,
    254,
    255,
)
TRANS_SLOT = 4
_LOCAL_OPERATION = 0x11


class UndefinedError(Exception):
    """The code breaks a rule of the hardware, so there is no telling what it would do."""


def bits(word: int, start: int, count: int = 1) -> int:
    return word >> start & (1 << count) - 1


class Source(NamedTuple):
    select: int
    channel: int
    relative: int
    negate: int
    absolute: int


class Instruction(NamedTuple):
    opcode: Opcode
    sources: tuple[Source, ...]
    register: int
    channel: int
    writes: int
    relative: int
    predicate: int
    """0 for all active lanes, 2 for those whose predicate is clear, and 3 for those where it is set."""
    updates_mask: int
    updates_predicate: int
    swizzle: int
    """In which cycle each source is read."""


class Group(NamedTuple):
    slots: dict[int, Instruction]
    literals: Sequence[int]
    start: int
    """The number of its first word in its clause."""


def _instruction(word: int, opcodes: Mapping[int, Opcode]) -> Instruction:
    three = bits(word, 47, 3) != 0
    number = THREE_SOURCES + bits(word, 45, 5) if three else bits(word, 39, 11)
    local = number == THREE_SOURCES + _LOCAL_OPERATION
    number = LOCAL + bits(word, 53, 6) if local else number
    opcode = opcodes.get(number)
    # An output's clamp and multiplier, and indexing by anything but AR.x.
    if opcode is None or word >> 63 or bits(word, 26, 3) or (not three and bits(word, 37, 2)):
        raise lacking(f"{name_of(number)} {word:#018x}")
    flags = 0 if three else word >> 32
    sources = tuple(
        Source(field & 511, field >> 10 & 3, field >> 9 & 1, field >> 12 & 1, absolute & 1)
        for field, absolute in ((word, flags), (word >> 13, flags >> 1), (word >> 32, 0))[: opcode.sources]
    )
    output = bits(word, 53, 7), bits(word, 61, 2), not local if three else flags >> 4 & 1, bits(word, 60)
    return Instruction(opcode, sources, *output, bits(word, 29, 2), flags >> 2 & 1, flags >> 3 & 1, bits(word, 50, 3))


def groups(words: Sequence[int], opcodes: Mapping[int, Opcode], has_trans: bool) -> Iterator[Group]:
    slots: dict[int, Instruction] = {}
    stream, start = iter(words), 0
    for word in stream:
        instruction = _instruction(word, opcodes)
        unit, slot = instruction.opcode.unit, instruction.channel
        if has_trans and (unit is Unit.TRANS or (unit is Unit.ANY and slot in slots)):
            slot = TRANS_SLOT
        if slots and slot <= max(slots):
            raise UndefinedError(f"{instruction.opcode.name} has no slot in its group")
        slots[slot] = instruction
        if bits(word, 31):
            used = [each.channel for one in slots.values() for each in one.sources if each.select == LITERAL]
            pairs = [next(stream, 0) for _ in range(max(used, default=-1) // 2 + 1)]
            yield Group(slots, [bits(pair, low, 32) for pair in pairs for low in (0, 32)], start)
            slots, start = {}, start + len(slots) + len(pairs)
    if slots:
        raise UndefinedError("a clause ends within a group")
