"""Finds the fences and sub-group barriers before each access, for which machine code may have no instruction.

The code generator keeps them in their place only among accesses, so that is where the emulator must act on them.
"""

from __future__ import annotations

import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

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


def stretches(
    blocks: Mapping[str, Sequence[Instruction]],
    orderings: Callable[[Instruction], int],
    acts: Callable[[Instruction], bool],
    ends: Callable[[Instruction], bool],
    at_entry: int,
) -> Iterator[tuple[str, int, int, int]]:
    """For each instruction: its block, its index, the number of its stretch, and the orderings that may precede that.

    `acts` says whether the emulator is sure to act on them at an instruction, so that they need not be passed on.
    `ends` says whether a call ends a stretch though it has no orderings, as a barrier does.
    """
    steps = {label: [(orderings(each), acts(each)) for each in block] for label, block in blocks.items()}
    sources = defaultdict(list)
    for label, block in blocks.items():
        for target in block[-1].labels:
            sources[target].append(label)
    leaving = dict.fromkeys(blocks, 0)

    def entering(label: str) -> int:
        return functools.reduce(
            operator.or_, (leaving[each] for each in sources[label]), 0 if sources[label] else at_entry
        )

    changed = at_entry or any(ordering for block in steps.values() for ordering, _ in block)
    while changed:
        before = list(leaving.values())
        for label, own in steps.items():
            leaving[label] = functools.reduce(lambda due, step: step[0] | (0 if step[1] else due), own, entering(label))
        changed = before != list(leaving.values())

    number = 0
    for label, own in steps.items():
        number, pending = number + 1, entering(label)
        due = pending
        for index, (ordering, does_act) in enumerate(own):
            yield label, index, number, due | ordering
            pending = ordering | (0 if does_act else pending)
            if ordering or (blocks[label][index].op == "call" and ends(blocks[label][index])):
                number, due = number + 1, pending
