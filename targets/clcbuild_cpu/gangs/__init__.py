"""Vectorises a kernel across its work-items. A *gang* is the neighbours along x that share vector registers."""

from __future__ import annotations

from dataclasses import replace

from clcbuild.ir import Function, Module
from clcbuild.llvm import Machine
from clcbuild.mangling import split_symbol
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild_cpu import Vectors
from clcbuild_cpu.gangs.plan import Plan
from clcbuild_cpu.gangs.preparing import PREPARING_PASSES, flatten
from clcbuild_cpu.gangs.steps import Unsupported
from clcbuild_cpu.gangs.widths import NARROWEST
from clcbuild_cpu.ranges import joins_groups
from clcbuild_cpu.scratch import MARGIN, Scratch
from clcbuild_cpu.workers import Worker

__all__ = ["CLEANING_PASSES", "PREPARING_PASSES", "add_gangs", "flatten", "has_tiles", "may_be_wide"]

#: These turn a gang's variables into values, so that only those that are needed are saved at barriers.
CLEANING_PASSES = ("sroa", "sccp", "aggressive_dce", "simplify_cfg", "instruction_combine", "instruction_namer")

_TILE = 16
"""The usual width of a group that has several rows. The other is 8."""
_SHORTEST_ROW = 4


def may_be_wide(kernel: Kernel) -> bool:
    return (kernel.signature.required_local_size or (abi.MAX_LOCAL_SIZE,))[0] >= _SHORTEST_ROW


def has_tiles(module: Module, kernel: Kernel) -> bool:
    """Whether its groups probably have short rows. Nothing may have been inlined yet."""

    def is_no_query(function: Function) -> bool:
        return not split_symbol(function.name)[0].startswith("get_")

    reached = filter(None, map(module.functions.get, module.reachable([kernel.function], through=is_no_query)))
    ids = (
        call for each in filter(is_no_query, reached) for call in each.find("@_Z12get_local_idj", "@_Z13get_global_idj")
    )
    return not joins_groups(kernel) and any(call.operands[-1].integer for call in ids)


def add_gangs(
    module: Module, kernel: Kernel, item: Worker, vectors: Vectors, machine: Machine, *, tiled: bool
) -> list[Worker]:
    """Returns the workers that the kernel needs, the widest last."""
    try:
        plan = Plan(module, module.functions[item.name], vectors, machine)
        workers = [replace(item, in_unison=plan.in_unison), *_gangs(plan, kernel, item, tiled=tiled)]
        if required := kernel.signature.required_local_size:
            workers = [next(each for each in reversed(workers) if each.narrowest <= required[0])]
        elif kernel.partial_axes == (0,) and not plan.has_loops:  # A row is short only if the whole launch is.
            workers = workers[-1:]
        if plan.in_unison and workers[-1].lanes == 1:
            plan.mark_item()
        for gang in (each for each in workers if each.lanes > 1):
            plan.widen(gang.name, gang.lanes)
    except Unsupported:
        return [item]
    if workers[0].lanes > 1:
        del module.functions[item.name]
    return workers


def _gangs(plan: Plan, kernel: Kernel, item: Worker, *, tiled: bool) -> list[Worker]:
    def gang(lanes: int, *, is_always_full: bool = False) -> list[Worker]:
        if (needed := plan.lanes_needed(lanes)) > lanes:
            return []
        narrowest = lanes if is_always_full else max(needed, lanes // 4, _SHORTEST_ROW)
        start = item.scratch.size and item.scratch.size + MARGIN
        scratch = Scratch(start, abi.MAX_LOCAL_SIZE // min(narrowest, lanes // 2), has_records=True)
        name = f"gang.{lanes}.{kernel.signature.name}"
        return [Worker(name, scratch, lanes, narrowest, is_always_full, tiled, plan.in_unison)]

    best = plan.best_width()
    if required := kernel.signature.required_local_size:
        while best > NARROWEST and required[0] % best:
            best //= 2
        return gang(best, is_always_full=not required[0] % best)
    if tiled:  # A large kernel is not worth compiling twice.
        return gang(NARROWEST) + (gang(_TILE, is_always_full=True) if best >= _TILE and plan.is_small else [])
    return gang(best)
