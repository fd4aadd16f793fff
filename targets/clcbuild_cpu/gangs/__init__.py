"""Vectorises a kernel across its work-items. A *gang* is the neighbours that share vector registers."""

from __future__ import annotations

from dataclasses import replace

from clcbuild.ir import Module
from clcbuild.llvm import Machine
from clcbuild.signatures import Kernel
from clcbuild_cpu import Vectors, items
from clcbuild_cpu.gangs import directions
from clcbuild_cpu.gangs.forms import Forms, may_be_wide, tile_width
from clcbuild_cpu.gangs.preparing import PREPARING_PASSES, flatten
from clcbuild_cpu.gangs.steps import Unsupported
from clcbuild_cpu.workers import Worker

__all__ = ["CLEANING_PASSES", "PREPARING_PASSES", "add_gangs", "flatten", "may_be_wide", "tile_width"]

#: These turn a gang's variables into values, so that only those that are needed are saved at barriers.
CLEANING_PASSES = ("sroa", "sccp", "aggressive_dce", "simplify_cfg", "instruction_combine", "instruction_namer")


def add_gangs(
    module: Module, kernel: Kernel, item: Worker, vectors: Vectors, machine: Machine, tile: int | None
) -> list[Worker]:
    """Returns the workers that the kernel needs, the widest last. `tile` is from `tile_width`."""
    original, axes = module.functions[item.name], directions.other_axes(kernel, has_tiles=tile is not None)
    try:
        along, plan = directions.best(module, original, axes, vectors, machine)
        module.add(items.turned(original, along))
        workers = Forms(plan, kernel, replace(item, in_unison=plan.in_unison), tile).workers(along)
        if plan.in_unison and workers[-1].lanes == 1:
            plan.mark_item()
        for gang in (each for each in workers if each.lanes > 1):
            plan.widen(gang.name, gang.form)
        workers[-1].gains_from_avx512 = workers[-1].lanes > 1 and plan.gains_from_avx512()
    except Unsupported:
        module.add(original)
        return [item]
    if workers[0].lanes > 1:
        del module.functions[item.name]
    return [replace(each, along=along) for each in workers]
