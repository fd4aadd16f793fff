"""Chooses the axis that a kernel's gangs lie along.

Many kernels take `get_global_id(0)` for the row of a matrix, so that their neighbours in memory are along y or z.
"""

from __future__ import annotations

import contextlib

from clcbuild.ir import Function, Module
from clcbuild.llvm import Machine
from clcbuild.signatures import Kernel
from clcbuild_cpu import Vectors, items
from clcbuild_cpu.gangs.plan import Plan
from clcbuild_cpu.gangs.steps import Unsupported
from clcbuild_cpu.ranges import joins_groups
from clcbuild_cpu.workers import Form

_FORM = Form(16)
_WORTH_TURNING = 0.7
"""Of the cost along x, where a range is more often long."""


def best(module: Module, kernel: Kernel, item: Function, vectors: Vectors, machine: Machine) -> tuple[int, Plan]:
    """The axis, and the plan for it. Only a kernel that cannot tell how it is grouped has a choice."""
    chosen = 0, (plan := Plan(module, item, vectors, machine))
    if not joins_groups(kernel) or len(kernel.partial_axes) < 2 or not plan.has_distant_lanes(_FORM):
        return chosen
    least = _WORTH_TURNING * plan.costs(_FORM).together
    for axis in kernel.partial_axes[1:]:
        with contextlib.suppress(Unsupported):
            other = Plan(module, items.turned(item, axis), vectors, machine)
            if (cost := other.costs(_FORM).together) < least:
                chosen, least = (axis, other), cost
    return chosen
