"""Indices that step from lane to lane by a shared number, as the starts of a matrix's rows do."""

from __future__ import annotations

from typing import NamedTuple

from clcbuild.ir import Value, constant
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.gangs.writer import Writer

_DEEPEST = 4


class Line(NamedTuple):
    """Where `even` holds, each active lane has base + lane * pitch, which may wrap."""

    base: Value
    pitch: Value
    even: Value


def has_pitch(value: Value, strides: Strides, depth: int = _DEEPEST) -> bool:
    if strides.stride(value) is not None:
        return True
    step = strides.sources[value]
    is_sum = step.op in ("add", "sub") or (step.op == "or" and "disjoint" in step.model.flags)
    is_product = step.op in ("mul", "shl") and not strides.varies(step.operands[1])
    is_product |= step.op == "mul" and not strides.varies(step.operands[0])
    return bool(depth) and (is_sum or is_product) and all(has_pitch(each, strides, depth - 1) for each in step.operands)


def line(value: Value, strides: Strides, out: Writer) -> Line:
    """For a value that has a pitch."""
    if (stride := strides.stride(value)) is not None:
        base, even = out.progression(value)
        return Line(base, constant(value.type, stride), even)
    step = strides.sources[value]
    op, (first, second) = "add" if step.op == "or" else step.op, (line(each, strides, out) for each in step.operands)
    if op in ("add", "sub"):
        pitches = first.pitch, second.pitch
    else:
        pitches = (first.pitch, second.base) if strides.varies(step.operands[0]) else (first.base, second.pitch)
    return Line(out.op(op, first.base, second.base), out.op(op, *pitches), out.all_of(first.even, second.even))
