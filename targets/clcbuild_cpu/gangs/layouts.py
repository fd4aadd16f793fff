"""Turns the lanes' elements, as they lie in memory, into a vector for each component, and back."""

from __future__ import annotations

from clcbuild.ir import Value
from clcbuild_cpu.gangs.writer import Writer


def components(out: Writer, elements: Value, count: int) -> list[Value]:
    if not _is_square(elements, count):
        return [out.shuffle(range(first, count * out.lanes, count), elements) for first in range(count)]
    starts = range(0, 4 * out.lanes, 16)
    rows = [out.shuffle((start + 4 * row + at for start in starts for at in range(4)), elements) for row in range(4)]
    return _transposed(out, rows)


def elements(out: Writer, components: list[Value]) -> Value:
    lanes, count = out.lanes, len(components)
    if not _is_square(components[0], count):
        return out.shuffle((at * lanes + lane for lane in range(lanes) for at in range(count)), out.joined(components))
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
