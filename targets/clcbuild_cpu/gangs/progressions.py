"""Computes the scalar companions of a value that has a stride.

Lane 0 may be inactive, so no flag may promise anything about a base.
"""

from __future__ import annotations

from clcbuild.ir import DIVISIONS, I1, Value, constant
from clcbuild_cpu.gangs.steps import Step
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.gangs.writer import TRUE, Progression, Writer


def does_not_wrap(out: Writer, first: Value, span: int, *, signed: bool) -> Value:
    """Whether all the numbers from `first` to `span` further on fit its type."""
    low, sign = (-(1 << first.type.bits - 1), "s") if signed else (0, "u")
    if span > 0:
        return out.op(f"icmp {sign}le", first, low + (1 << first.type.bits) - 1 - span)
    return out.op(f"icmp {sign}ge", first, low - span) if span else TRUE


def follow(step: Step, strides: Strides, out: Writer) -> Progression:
    """That of a step's result, from those of its operands."""
    if step.op == "select":
        return _select(step, strides, out)
    bases, evens = zip(*map(out.progression, step.operands), strict=True)
    spans = [strides.span(each) for each in step.operands]
    if step.model.callee == "llvm.abs":
        bases = bases[0], constant(I1, False)
    if any(spans):
        base, *checks = _stepping(step, list(bases), spans, strides.span(step.results[0]), out)
    else:
        base, checks = out.plainly(step, *bases), []
    even = TRUE if strides.is_exact(step.results[0]) else out.all_of(*evens, *checks)
    return Progression(base, out.op("freeze", even) if step.op == "freeze" and even != TRUE else even)


def _select(step: Step, strides: Strides, out: Writer) -> Progression:
    """The choice that is not taken may be poison, so its conditions are selected too."""
    condition, stride, no = out.progression(step.operands[0]), strides.stride(step.results[0]), constant(I1, False)
    first, second = (out.progression(each) if strides.stride(each) == stride else None for each in step.operands[1:])
    bases = [each.base for each in (first, second) if each]
    even = out.op("select", condition.base, first.even if first else no, second.even if second else no)
    return Progression(
        out.op("select", condition.base, bases[0], bases[-1]), out.op("select", condition.even, even, no)
    )


def _stepping(step: Step, bases: list[Value], spans: list[int], result_span: int, out: Writer) -> list[Value]:
    """The base, and then what must hold besides that the operands are even."""
    op, at = step.op, 0 if spans[0] else len(spans) - 1
    first, span, other = bases[at], spans[at], bases[-1 - at]
    if op == "icmp":
        return _compared(step.model.predicate, bases, spans, out)
    if op == "call":
        clamp = step.model.callee.removeprefix("llvm.")
        is_least = clamp.endswith("min")
        nearest = out.op("add", first, span) if is_least == (span > 0) else first
        within = out.op(f"icmp {clamp[0]}{'le' if is_least else 'ge'}", nearest, other)
        return [first, does_not_wrap(out, first, span, signed=clamp[0] == "s"), within]
    if op in DIVISIONS:
        rest = out.op("urem", *bases)
        base = rest if op.endswith("rem") else out.op("udiv", *bases)
        is_small = out.op("icmp ule", first, (1 << first.type.bits - 1) - 1 - span)
        return [base, is_small, out.op("icmp slt", out.op("add", rest, span), other)]
    if op == "and":
        return _masked(first, span, other, out, keeps_stride=bool(result_span))
    if op in ("sext", "zext"):
        op = "sext" if "nneg" in step.model.flags else op
        return [out.cast(op, first, step.results[0].type), does_not_wrap(out, first, span, signed=op == "sext")]
    base = out.op("add", *bases) if op == "or" else out.plainly(step, *bases)
    if op not in ("ashr", "lshr"):
        return [base]
    same = TRUE if result_span else out.op("icmp eq", base, out.op(op, out.op("add", first, span), other))
    return [base, does_not_wrap(out, first, span, signed=op == "ashr"), same]


def _compared(predicate: str, bases: list[Value], spans: list[int], out: Writer) -> list[Value]:
    if predicate in ("eq", "ne"):
        closing = spans[0] - spans[1]
        if not closing:
            return [out.op(f"icmp {predicate}", *bases)]
        gap = out.op("sub", *(bases[::-1] if closing > 0 else bases))
        fits = abs(closing) < 1 << gap.type.bits
        return [constant(I1, predicate == "ne"), out.op("icmp ugt", gap, abs(closing)) if fits else constant(I1, False)]
    ends = [bases, [out.op("add", *each) if each[1] else each[0] for each in zip(bases, spans, strict=True)]]
    if (spans[0] > spans[1]) == (predicate[1] == "g"):
        ends.reverse()
    for_some, for_all = (out.op(f"icmp {predicate}", *each) for each in ends)
    in_range = (does_not_wrap(out, *each, signed=predicate[0] == "s") for each in zip(bases, spans, strict=True))
    return [for_all, *in_range, out.op("or", for_all, out.op("xor", for_some, True))]


def _masked(first: Value, span: int, mask: Value, out: Writer, *, keeps_stride: bool) -> list[Value]:
    base = out.op("and", first, mask)
    if not keeps_stride:  # The ends differ only below the mask's lowest bit.
        lowest = out.op("and", mask, out.op("sub", 0, mask))
        return [base, out.op("icmp ult", out.op("xor", first, out.op("add", first, span)), lowest)]
    has_room = out.op("icmp uge", out.op("sub", mask, base), span)
    if mask.integer is not None:
        return [base, has_room]
    return [base, has_room, out.op("icmp eq", out.op("and", mask, out.op("add", mask, 1)), 0)]
