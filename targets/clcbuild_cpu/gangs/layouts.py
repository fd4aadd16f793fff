"""Turns the lanes' elements, as they lie in memory, into a vector for each component, and back."""

from __future__ import annotations

from collections.abc import Iterable

from clcbuild.ir import I8, I32, I64, Type, Value, constant, integer, vector
from clcbuild_cpu.gangs.steps import bits
from clcbuild_cpu.gangs.writer import Writer


def load(out: Writer, scalar: Type, start: Value, firsts: Iterable[int]) -> Value:
    """A vector from each of those elements on, end to end. LLVM takes apart one whose length is no power of two."""
    places = (out.gep(I8, start, constant(I64, first * bits(scalar) // 8)) for first in firsts)
    return out.joined([out.load(out.wide(scalar), place, align=1) for place in places])


def store(out: Writer, elements: Value, start: Value, length: int) -> None:
    """The first so many, likewise in pieces."""
    piece = length & -length
    for first in range(0, length, piece):
        place = out.gep(I8, start, constant(I64, first * bits(elements.type.scalar) // 8))
        out.store(out.shuffle(range(first, first + piece), elements), place, align=1)


def components(out: Writer, elements: Value, count: int) -> list[Value]:
    if (packed := _in_a_word(scalar := elements.type.scalar, count)) > 1:
        words = out.cast("bitcast", out.op("freeze", elements), vector(elements.type.lanes // packed, I32))
        shifts = range(0, 32, scalar.bits)
        parts = [out.op("lshr", word, at) for word in components(out, words, count // packed) for at in shifts]
        narrow = (out.cast("trunc", each, out.wide(integer(scalar.bits))) for each in parts)
        return [out.cast("bitcast", each, out.wide(scalar)) for each in narrow]
    if not _is_square(elements, count):
        return [out.shuffle(range(first, count * out.lanes, count), elements) for first in range(count)]
    starts = range(0, 4 * out.lanes, 16)
    rows = [out.shuffle((start + 4 * row + at for start in starts for at in range(4)), elements) for row in range(4)]
    return _transposed(out, rows)


def elements(out: Writer, components: list[Value]) -> Value:
    """For three components, the vector is padded to the length of four."""
    lanes, count = out.lanes, len(components)
    if (packed := _in_a_word(scalar := components[0].type.scalar, count)) > 1:
        words = [_word(out, components[first : first + packed]) for first in range(0, count, packed)]
        return out.cast("bitcast", elements(out, words), vector(count * lanes, scalar))
    if not _is_square(components[0], count):
        places = [at * lanes + lane for lane in range(lanes) for at in range(count)]
        return out.shuffle(places + places[:lanes] * (count == 3), out.joined(components))
    order = (lane % 4 * lanes + lane // 4 * 4 + at for lane in range(lanes) for at in range(4))
    return out.shuffle(order, out.joined(_transposed(out, components)))


def _in_a_word(scalar: Type, count: int) -> int:
    """How many components fill 32 bits. Shifts take those apart more quickly than shuffles do."""
    return 1 if bits(scalar) >= 32 or count * scalar.bits % 32 else 32 // scalar.bits


def _word(out: Writer, parts: list[Value]) -> Value:
    """One component that is poison must not spoil the others."""
    word, width = constant(out.wide(I32), 0), parts[0].type.scalar.bits
    for at, part in enumerate(parts):
        narrow = out.cast("bitcast", out.op("freeze", part), out.wide(integer(width)))
        word = out.op("or", word, out.op("shl", out.cast("zext", narrow, word.type), at * width))
    return word


def _is_square(some: Value, count: int) -> bool:
    """Whether an element fills 128 bits, within which processors shuffle quickly."""
    return count == 4 and some.type.scalar.bits == 32


def _transposed(out: Writer, rows: list[Value]) -> list[Value]:
    """Each square of four by four, in eight quick shuffles. LLVM finds only a way with three times as many."""

    def woven(pair: list[Value], *pattern: int) -> Value:
        return out.shuffle((start + at for start in range(0, out.lanes, 4) for at in pattern), *pair)

    other = out.lanes
    halves = [woven(pair, at, other + at, at + 1, other + at + 1) for at in (0, 2) for pair in (rows[:2], rows[2:])]
    return [woven(pair, at, at + 1, other + at, other + at + 1) for pair in (halves[:2], halves[2:]) for at in (0, 2)]
