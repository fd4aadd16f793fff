"""Loads and stores whose index is the id with a zero bit put in, as in Fourier transforms and sorting networks.

Runs of `gap` lanes then lie `gap` elements apart, and their partners fill the holes. A gap of a gang or more makes
whole vectors. This is for the smaller ones. People spell the index in many ways, so its lanes are compared at run time.
"""

from __future__ import annotations

from collections.abc import Iterable

from clcbuild import ir
from clcbuild.ir import I8, I32, I64, Value, affixed, constant
from clcbuild_cpu.gangs.accesses import Access
from clcbuild_cpu.gangs.progressions import does_not_wrap
from clcbuild_cpu.gangs.writer import Mask, Writer

_WORDS = ir.vector(8, I32)


def gap(out: Writer, access: Access, mask: Mask) -> Value:
    """In words, or 0 unless all the lanes are active and lie so."""
    (term,) = access.address.varying
    (first, even), last = out.progression(term.value), out.lanes - 1

    def compared() -> Value:
        indices, lanes = out.op("freeze", out.vector(term.value)), out.steps(first.type)
        skipped = out.op("sub", out.op("sub", out.extract(indices, last), first), last)
        places = out.op("add", lanes, out.op("and", lanes, out.splat(skipped, out.lanes)))
        expected = out.op("add", out.splat(first, out.lanes), places)
        strays = out.call("llvm.vector.reduce.or", first.type, out.op("xor", indices, expected))
        found = out.op("and", skipped, out.op("sub", 0, skipped))
        holds = out.all_of(
            out.op("icmp eq", strays, 0),
            out.op("icmp eq", out.op("add", skipped, found), out.lanes),
            does_not_wrap(out, first, 2 * out.lanes, signed=term.signed),
            out.is_full(mask),
        )
        return out.op("freeze", out.op("select", holds, out.cast("trunc", found, I32), 0))

    def in_lanes() -> Value:
        return out.choose(([lambda: even], lambda: constant(I32, 0)), ([], compared)) or constant(I32, 0)

    # As a recipe, it is worked out once for the accesses of a block that share the index.
    key = Value(I32, f"%{affixed(term.value.text[1:], f'gap.{term.signed}.')}")
    out.recipes[key] = in_lanes
    return out.op("mul", out.vector(key), access.stride // 4)


def load(out: Writer, access: Access, start: Value, gap: Value) -> Value:
    """The lanes' elements, end to end. Each eight words come from two vectors, which end with the last of them."""
    places, skipped = _numbers(range(8)), out.op("and", out.op("sub", 0, gap), 7)
    is_hole = out.op("icmp ne", out.op("and", places, out.splat(gap, 8)), 0)
    spread = out.op("add", places, out.op("and", places, out.splat(skipped, 8)))
    order = out.op("sub", spread, out.op("and", _numbers([0] * 4 + [-1] * 4), out.splat(skipped, 8)))
    parts = []
    for at in _starts(out, access, start, gap):
        low, high = (out.load(_WORDS, each, align=1) for each in (at, _words_on(out, at, skipped)))
        parts.append(_picked(out, out.op("select", is_hole, high, low), order))
    return out.cast("bitcast", out.joined(parts), ir.vector(len(access.values) * out.lanes, access.values[0].type))


def store(out: Writer, access: Access, start: Value, gap: Value, elements: Value, partners: Value) -> None:
    """Both are the lanes' elements end to end. The partners go in the holes."""
    kind = ir.vector(out.lanes * access.stride // 4, I32)
    words = [out.cast("bitcast", out.op("freeze", each), kind) for each in (elements, partners)]
    run, halves = out.splat(out.call("llvm.umin", I32, gap, constant(I32, 8)), 8), []
    for places, distance in (
        (range(8), constant(I32, 0)),
        (range(8, 16), out.call("llvm.umax", I32, gap, constant(I32, 8))),
    ):
        within = out.op("and", _numbers(places), out.op("sub", run, 1))
        order = out.op("or", within, out.op("and", _numbers(each // 2 for each in places), out.op("sub", 0, run)))
        halves.append((order, out.op("icmp ne", out.op("and", _numbers(places), run), 0), distance))
    for part, at in enumerate(_starts(out, access, start, gap)):
        own, theirs = (out.shuffle(range(8 * part, 8 * part + 8), each) for each in words)
        for order, is_hole, distance in halves:
            woven = out.op("select", is_hole, _picked(out, theirs, order), _picked(out, own, order))
            out.store(woven, _words_on(out, at, distance), align=1)


def _starts(out: Writer, access: Access, start: Value, gap: Value) -> list[Value]:
    """The address of the first of each eight words."""
    firsts, upper_bits = range(0, out.lanes * access.stride // 4, 8), out.op("sub", 0, gap)
    return [_words_on(out, start, out.op("add", out.op("and", upper_bits, first), first)) for first in firsts]


def _words_on(out: Writer, start: Value, count: Value) -> Value:
    return out.gep(I8, start, out.op("shl", out.cast("zext", count, I64), 2))


def _picked(out: Writer, words: Value, order: Value) -> Value:
    return out.call("llvm.x86.avx2.permd", _WORDS, words, order)


def _numbers(words: Iterable[int]) -> Value:
    return ir.aggregate(_WORDS, [constant(I32, each) for each in words])
