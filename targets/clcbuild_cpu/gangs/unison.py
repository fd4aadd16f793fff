"""Finds whether all of a group's work-items reach its barriers in unison, and what they then have in common."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from clcbuild.ir import Builder, Function, Module, Value
from clcbuild_cpu.barriers import SUSPEND, mark_common
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.steps import EACH, PURE
from clcbuild_cpu.items import BLOCK, LOCAL_IDS


def barrier_blocks(flow: Flow) -> list[str]:
    return [label for label, block in flow.code.items() if any(SUSPEND in each.callees for each in block)]


def common_phis(flow: Flow) -> set[Value] | None:
    """Those that take the same values in every work-item. None if some work-item may miss a barrier.

    Whatever comes from memory may differ, since one gang can change it before the next reads it.
    """
    everything = [(label, each) for label, block in flow.code.items() for each in block]
    arguments = {
        BLOCK,
        *(each.results[0] for _, each in everything if each.op == "getelementptr" and each.operands[0] == BLOCK),
    }
    differing, size = set(LOCAL_IDS), 0
    while size < (size := len(differing)):
        schedule = flow.schedule({label for label, block in flow.code.items() if differing & set(block[-1].operands)})
        for label, each in everything:
            reads = each.op in (PURE, EACH, "alloca") or (each.op == "load" and each.operands[0] not in arguments)
            if reads or flow.gathers(each, label, schedule) or not differing.isdisjoint(each.operands):
                differing.update(each.results)
    if any(schedule.waiting[label] for label in barrier_blocks(flow)):
        return None
    phis = {each.results[0] for label, each in everything if each.op == "phi" and not schedule.waiting[label]}
    return phis - differing


def marked(module: Module, item: Function, common: Collection[Value]) -> Function:
    """With those of its scalar phis marked for barriers.py."""
    out = Builder(item)
    for label, block in item.blocks.items():
        out.start(label)
        phis = [each for each in block if each.op == "phi"]
        names = {each: f"%{out.fresh()}" for each in phis if each.result in common and each.type.bits}
        out.instructions.extend(replace(each, name=names.get(each, each.name)) for each in phis)
        for phi, name in names.items():
            mark_common(module, out, Value(phi.type, name), phi.name)
        out.instructions.extend(block[len(phis) :])
    return item.with_blocks(out.blocks)
