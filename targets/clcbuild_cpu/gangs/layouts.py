"""Turns the lanes' elements, as they lie in memory, into a vector for each component, and back."""

from __future__ import annotations

from collections.abc import Iterable

from clcbuild.ir import I8, I64, Type, Value, constant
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
    if not _is_square(elements, count):
        return [out.shuffle(range(first, count * out.lanes, count), elements) for first in range(count)]
    starts = range(0, 4 * out.lanes, 16)
    rows = [out.shuffle((start + 4 * row + at for start in starts for at in range(4)), elements) for row in range(4)]
    return _transposed(out, rows)


def elements(out: Writer, components: list[Value]) -> Value:
    """For three components, the vector is padded to the length of four."""
    lanes, count = out.lanes, len(components)
    if not _is_square(components[0], count):
        places = [at * lanes + lane for lane in range(lanes) for at in range(count)]
        return out.shuffle(places + places[:lanes] * (count == 3), out.joined(components))
    order = (lane % 4 * lanes + lane // 4 * 4 + at for lane in range(lanes) for at in range(4))
    return out.shuffle(order, out.joined(_transposed(out, components)))


def _is_square(vector: Value, count: int) -> bool:
    """Whether an element fills 128 bits, within which processors shuffle quickly."""
    return count == 4 and vector.type.scalar.bits == 32


def _transposed(out: Writer, rows: list[Value]) -> list[Value]:
    """Each square of four by four, in eight quick shuffles. LLVM finds only a way with three times as many."""

    def woven(pair: list[Value], *pattern: int) -> Value:
        return out.shuffle((start + at for start in range(0, out.lanes, 4) for at in pattern), *pair)

    other = out.lanes
    halves = [woven(pair, at, other + at, at + 1, other + at + 1) for at in (0, 2) for pair in (rows[:2], rows[2:])]
    return [woven(pair, at, at + 1, other + at, other + at + 1) for pair in (halves[:2], halves[2:]) for at in (0, 2)]
