"""Orders a long run of arithmetic so that independent chains of it, such as two calls of `exp`, advance together.

A processor looks only a little way ahead for work, and LLVM keeps to the order that it is given. This is for AVX-512,
where a gang's value is only a register or two. Elsewhere its parts are chains enough.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from clcbuild.ir import DIVISIONS
from clcbuild_cpu.gangs.steps import OPAQUE, Step, bits
from clcbuild_cpu.gangs.strides import Strides

_FIXED = {"phi", "alloca", "load", "store", "br", "ret", *OPAQUE, *DIVISIONS}
_FREE = {"bitcast", "freeze", "fneg"}
_FEWEST_FLOATS = 40
"""The steps of a run that give a float. The processor sees to the end of a shorter one."""
_FURTHEST = 128
"""How many steps one may be moved past. The longest math functions have about as many."""
_REGISTER_BITS, _MOST_HELD, _STARTS_PER_CYCLE = 512, 24, 2


def has_long_run(block: Sequence[Step]) -> bool:
    return any(is_long for _, is_long in _runs(block))


def interleaved(block: Sequence[Step], strides: Strides) -> Iterator[Step]:
    for run, is_long in _runs(block):
        yield from _scheduled(run, strides) if is_long else run


def _runs(block: Sequence[Step]) -> Iterator[tuple[list[Step], bool]]:
    for is_fixed, steps in itertools.groupby(block, lambda each: each.op in _FIXED):
        run = list(steps)
        yield run, not is_fixed and sum(map(_gives_float, run)) >= _FEWEST_FLOATS


def _scheduled(run: list[Step], strides: Strides) -> Iterator[Step]:
    """Each time it takes the first step whose operands have arrived, while there are registers for another chain."""
    registers = {
        value: strides.lanes * max(bits(value.type), 8) / _REGISTER_BITS if strides.stride(value) is None else 0
        for each in run
        for value in each.results
    }
    uses = Counter(value for each in run for value in set(each.operands))
    arrivals = dict.fromkeys(registers, math.inf)
    clock = held = 0.0

    def start(step: Step) -> float:
        return max(clock, *(arrivals.get(each, 0) for each in step.operands))

    while run:
        choices = range(min(len(run), _FURTHEST) if held < _MOST_HELD else 1)
        place = next((at for at in choices if start(run[at]) == clock), None)
        yield (step := run.pop(min(choices, key=lambda at: start(run[at])) if place is None else place))
        result = step.results[0]
        arrivals[result] = clock = start(step)
        if registers[result] and step.op not in _FREE:
            arrivals[result] += _latency(step)
            clock += registers[result] / _STARTS_PER_CYCLE
        uses.subtract(operands := set(step.operands))
        held += registers[result] - sum(registers.get(each, 0) for each in operands if not uses[each])


def _gives_float(step: Step) -> bool:
    return step.results[0].type.kind == "float" and step.op not in (*_FREE, "select")


def _latency(step: Step) -> int:
    """In cycles."""
    if step.op == "fdiv" or step.model.callee == "llvm.sqrt":
        return 16
    return 4 if _gives_float(step) or step.op == "mul" else 2
