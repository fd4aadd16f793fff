"""Finds the fences and sub-group barriers before each access, for which machine code may have no instruction.

The code generator keeps them in their place only among accesses, so that is where the emulator must act on them.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clcbuild.ir import Instruction
from clcbuild_emulator.vocabulary import Ordering, Trait

_MEETS = Ordering.MEETS_IN_GLOBAL | Ordering.MEETS_IN_LOCAL
_IN_GROUP = Ordering.ACQUIRES_FROM_GROUP | Ordering.RELEASES_TO_GROUP
_IN_DEVICE = Ordering.ACQUIRES_FROM_DEVICE | Ordering.RELEASES_TO_DEVICE
_ACQUIRES = Ordering.ACQUIRES_FROM_GROUP | Ordering.ACQUIRES_FROM_DEVICE
_SUB_GROUP_BARRIERS = ("llvm.amdgcn.wave.barrier", "llvm.nvvm.bar.warp.sync")
#: The selectors of all that `orderings_of` knows.
SELECTORS = ("fence", "@llvm.nvvm.membar.*", *(f"@{name}" for name in _SUB_GROUP_BARRIERS))


def meeting(marks: int) -> int:
    """What a barrier with these marks does within a wave."""
    skipped = Ordering.MEETS_IN_GLOBAL * bool(marks & Trait.SKIPS_GLOBAL)
    return _MEETS & ~(skipped | Ordering.MEETS_IN_LOCAL * bool(marks & Trait.SKIPS_LOCAL))


def orderings_of(instruction: Instruction, marks: int) -> int:
    if instruction.callee in _SUB_GROUP_BARRIERS:
        return meeting(marks)
    if instruction.callee.startswith("llvm.nvvm.membar."):
        return _IN_GROUP if instruction.callee.endswith(".cta") else _IN_GROUP | _IN_DEVICE
    if instruction.asm:
        return _MEETS | _IN_GROUP | _IN_DEVICE if "memory" in instruction.asm.constraints else 0
    if not instruction.orderings or instruction.orderings[0] in ("unordered", "monotonic"):
        return 0
    within_group = instruction.scope.startswith(("singlethread", "wavefront", "workgroup", "block"))
    reach = _IN_GROUP if within_group else _IN_GROUP | _IN_DEVICE
    return {"acquire": reach & _ACQUIRES, "release": reach & ~_ACQUIRES}.get(instruction.orderings[0], reach)


class Step(NamedTuple):
    """What an instruction means for the order of accesses."""

    orderings: int = 0
    acts: bool = False
    """Whether the emulator is sure to act here on those that came before, so that they need not be passed on."""
    is_stop: bool = False
    """Whether no access is merged across it, though it may have no orderings."""


def _pending_after(pending: int, step: Step) -> int:
    return step.orderings | (0 if step.acts else pending)


def stretches(
    blocks: Mapping[str, Sequence[Step]], successors: Mapping[str, Sequence[str]], at_entry: int
) -> Iterator[tuple[int, int]]:
    """For each step in turn: the number of its stretch, and the orderings that may come just before that."""
    entering = dict.fromkeys(blocks, 0) | {next(iter(blocks)): at_entry}
    waiting = list(blocks)
    while waiting:
        label = waiting.pop()
        leaving = functools.reduce(_pending_after, blocks[label], entering[label])
        for target in (each for each in successors[label] if leaving & ~entering[each]):
            entering[target] |= leaving
            waiting.append(target)

    number = 0
    for label, steps in blocks.items():
        number, pending = number + 1, entering[label]
        due = pending
        for step in steps:
            yield number, due | step.orderings
            pending = _pending_after(pending, step)
            if step.orderings or step.is_stop:
                number, due = number + 1, pending
