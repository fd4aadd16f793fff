"""Moves what does not change out of loops. LLVM cannot do that for a gang's loads, since each has several ways."""

from __future__ import annotations

from clcbuild.ir import Value
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.steps import OPAQUE, Step


def hoist_loads(flow: Flow) -> None:
    """With their addresses. Only from a loop's first block, which every lane that enters the loop runs."""
    sources = {value: each for block in flow.code.values() for each in block for value in each.results}

    def space(access: Step) -> int | None:
        """None if it may be any."""
        pointer = access.operands[-1]
        while (source := sources.get(pointer)) and source.op == "getelementptr":
            pointer = source.operands[0]
        return pointer.type.space if pointer.type.space in (1, 2, 3) or (source and source.op == "alloca") else None

    for header in reversed(flow.headers):
        inside = [each for label, block in flow.code.items() if header in flow.loops[label] for each in block]
        before = [label for label in flow.code if header in flow.successors[label] and header not in flow.loops[label]]
        # A `__constant` argument may be an array that is also written.
        written = {
            one for each in inside if each.op == "store" for one in ((1, 2) if space(each) == 1 else (space(each),))
        }
        if any(each.op in OPAQUE for each in inside) or None in written or len(before) != 1:
            continue
        if len(flow.successors[before[0]]) != 1:
            continue
        changing, steady = {value for each in inside for value in each.results}, []
        for step in flow.code[header]:
            may_change = step.op == "load" and (space(step) in written or (written and space(step) is None))
            if (
                step.results
                and step.op not in ("phi", "alloca")
                and not may_change
                and changing.isdisjoint(step.operands)
            ):
                changing.difference_update(step.results)
                steady.append(step)
        moved = _needed_by_loads(steady)
        flow.code[header] = [
            each for each in flow.code[header] if not moved.issuperset(each.results) or not each.results
        ]
        flow.code[before[0]][-1:-1] = [each for each in steady if each.results[0] in moved]


def _needed_by_loads(steps: list[Step]) -> set[Value]:
    wanted: set[Value] = set()
    for step in reversed(steps):
        if step.op == "load" or not wanted.isdisjoint(step.results):
            wanted.update(step.results, step.operands)
    return wanted.intersection(value for each in steps for value in each.results)
