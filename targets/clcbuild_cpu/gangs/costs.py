"""Estimates whether a gang beats the same work-items run one at a time. The unit is a simple scalar instruction."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from clcbuild.ir import CASTS, DIVISIONS, Module
from clcbuild_cpu import Vectors
from clcbuild_cpu.gangs import atomics
from clcbuild_cpu.gangs.accesses import Access, Accesses, Shape
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.scattered import is_gathered
from clcbuild_cpu.gangs.steps import EACH, ONCE, PURE, Code, Step, bits
from clcbuild_cpu.gangs.strides import Strides

_TURNS = 8  # Of a loop, as a guess.
_UNEVEN = 1.5  # A gang goes round a loop as often as its slowest lane.
_CALL = _LOCK = 20
_LONG = 8  # Components.
_GUESS = 3  # For a branch that follows no pattern, which the processor will sometimes get wrong.
_VECTOR = 1.25  # Processors start more scalar instructions at once than vector ones.
_GATHER, _COPY, _PICK = 5, 6, 2  # For each lane: by the instruction, by a loop, and at fixed distances.
_SKIPPING = 10  # For each lane, by a loop that passes over idle lanes, and whose end is hard to guess.
_MOVES = {"extractelement", "insertelement", "shufflevector"}
_SLOW = {ONCE, "fdiv", "llvm.sqrt", *DIVISIONS}
_FREE = {"phi", "getelementptr", "freeze", "alloca", *(op for op in CASTS if "fp" not in op)}


class Costs(NamedTuple):
    alone: float
    """Of one work-item."""
    together: float
    """Of one gang."""


def estimate(module: Module, original: Code, flow: Flow, accesses: Accesses, vectors: Vectors) -> Costs:
    """`original` is the code before its vectors were split."""
    strides, alone, together = accesses.strides, 0.0, 0.0
    ragged = strides.ragged_blocks(flow)
    for label, turns in _frequencies(flow, strides).items():
        called = [name for each in flow.code[label] for name in each.callees if name in module.functions]
        if any("cold" in module.functions[name].attributes for name in called):
            continue
        own = sum(_alone(each) * _share(each, strides) for each in _counted(flow.code, label, flow, strides))
        is_guessed = label in strides.divergent and not strides.progresses(flow.code[label][-1].operands[0])
        alone += turns * (min(own, _with_vectors(original.get(label, flow.code[label]))) + _GUESS * is_guessed)
        turns *= _UNEVEN if any(map(strides.is_uneven, flow.loops[label])) else 1
        steps = _counted(accesses.code, label, flow, strides)
        together += turns * sum(_together(each, accesses, vectors, is_ragged=label in ragged) for each in steps)
    return Costs(alone, together)


def components(blocks: Iterable[list[Step]]) -> int:
    """The length of the longest vector of floats."""
    kinds = (value.type for block in blocks for each in block for value in each.results)
    return max((kind.lanes for kind in kinds if kind.lanes and kind.scalar.kind == "float"), default=1)


def _with_vectors(block: list[Step]) -> float:
    """Built-ins go through a vector's components, and for a long one LLVM puts those steps together again."""
    joined = length if (length := components([block])) >= _LONG else 1
    is_part = [each.op.endswith("element") or not any(one.type.lanes for one in each.operands) for each in block]
    return sum(
        _alone(each) / (joined if part and each.op != "load" else 1) for each, part in zip(block, is_part, strict=True)
    )


def _counted(code: Code, label: str, flow: Flow, strides: Strides) -> list[Step]:
    """Outside loops, what the lanes share would be moved out of the loop over work-items anyway."""
    return [each for each in code[label] if flow.loops[label] or each.op == ONCE or not strides.is_shared(each)]


def _frequencies(flow: Flow, strides: Strides) -> dict[str, float]:
    """How often a gang runs each block. It takes one way where its lanes agree, and else both."""
    found = dict.fromkeys(flow.code, 0.0) | {next(iter(flow.code)): 1.0}
    for label in flow.code:
        loops, targets = flow.loops[label], flow.successors[label]
        if label in flow.twins:
            found[label] = found[flow.twins[label]]
        found[label] = min(found[label] * (_TURNS if label in loops else 1), _TURNS ** len(loops))
        inside = [target for target in targets if flow.loops[target][: len(loops)] == loops]
        for target in targets:
            if target not in inside:
                found[target] += found[label] / _TURNS
            elif flow.place[target] > flow.place[label]:
                found[target] += found[label] / (1 if label in strides.divergent else len(inside))
    return found


def _share(step: Step, strides: Strides) -> float:
    """A compiler steps addresses and counters at little cost."""
    is_regular = any(each.type.kind == "integer" and strides.stride(each) is not None for each in step.results)
    return 0.5 if is_regular and step.op != "load" and step.op not in _SLOW else 1


def _alone(step: Step) -> int:
    if step.op in (PURE, EACH) and any(not name.startswith("llvm.") for name in step.callees):
        return _CALL
    if step.model.op == "atomicrmw":
        return _LOCK
    if step.op in _SLOW or step.model.callee in _SLOW:
        return 8
    if step.op in _FREE or not step.operands:
        return 0
    is_float = step.results and step.results[0].type.scalar.kind == "float"
    return 2 if is_float and step.op != "load" and step.op not in _MOVES else 1


def _together(step: Step, accesses: Accesses, vectors: Vectors, *, is_ragged: bool) -> float:
    strides, lanes = accesses.strides, accesses.strides.lanes
    if strides.is_shared(step):
        return _alone(step)
    if atomics.is_combined(step, strides):
        return _LOCK + lanes * (1 + len(step.results)) / 2
    if step.op in (PURE, EACH):
        return lanes * (_alone(step) + 4 + len(step.code) + len(step.operands) + 2 * len(step.results))
    if step.op in ("load", "store"):
        return sum(_of_access(each, step.op, lanes, vectors, is_ragged=is_ragged) for each in accesses.of(step))
    if step.op in _FREE or not step.results or strides.progresses(step.results[0]):
        return 2 * _alone(step)
    widest = max((bits(each.type) for each in step.operands), default=1)
    lacks = ("ashr", "sitofp", "uitofp", "fptosi", "fptoui") if vectors.is_x86 else ()
    parts = 4 if widest == 64 and step.op in ("mul", *lacks) else _alone(step)
    return _VECTOR * max(1, lanes * widest / vectors.bits) * parts


def _of_access(access: Access, op: str, lanes: int, vectors: Vectors, *, is_ragged: bool) -> float:
    count, registers = len(access.values), max(1, lanes * 8 * access.size / vectors.bits)
    shuffles = 3 * count * registers * (count > 1)
    match access.shape:
        case Shape.SAME:
            return 3 + count
        case Shape.WINDOW:
            step = abs(access.stride) // access.size
            return 3 + registers * step + (shuffles if step == count else 2 * step * count * registers)
        case Shape.PARTNERS:
            return 5 + 8 * count * registers + shuffles
        case Shape.NEAR if is_gathered(access, vectors):
            return 12 * registers
        case Shape.SPACED | Shape.PITCHED if not is_ragged:
            return lanes * _PICK + shuffles
    if op == "load" and is_gathered(access, vectors):
        return lanes * _GATHER
    return lanes * (_SKIPPING if is_ragged else _COPY) + shuffles
