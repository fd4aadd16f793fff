"""Chooses the axis that a kernel's gangs lie along.

Many kernels take `get_global_id(0)` for the row of a matrix, so that their neighbours in memory are along y or z.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from clcbuild.ir import Function, Module
from clcbuild.llvm import Machine
from clcbuild.signatures import Kernel
from clcbuild_cpu import Vectors, items
from clcbuild_cpu.gangs.plan import Plan
from clcbuild_cpu.gangs.steps import Unsupported
from clcbuild_cpu.gangs.widths import NARROWEST
from clcbuild_cpu.ranges import joins_groups
from clcbuild_cpu.workers import Form

_FORM = Form(16)
_WORTH_TURNING = 0.7
"""Of the cost along x, where a range is more often long."""


def other_axes(kernel: Kernel, *, has_tiles: bool) -> Sequence[int]:
    """Those along which its groups are probably as long as along x, or can be made so."""
    if size := kernel.signature.required_local_size:
        return [axis for axis in (1, 2) if size[axis] >= min(size[0], NARROWEST) and size[axis] > 1]
    if kernel.partial_axes:  # Two axes may change places only if both or neither may be ragged.
        return kernel.partial_axes[1:] if joins_groups(kernel) else []
    return [1] * has_tiles


def best(module: Module, item: Function, axes: Sequence[int], vectors: Vectors, machine: Machine) -> tuple[int, Plan]:
    """Which of x and `axes` it is, and the plan for that."""
    chosen = 0, (plan := Plan(module, item, vectors, machine))
    if not axes or not plan.has_distant_lanes(_FORM):
        return chosen
    least = _WORTH_TURNING * plan.costs(_FORM).together
    for axis in axes:
        with contextlib.suppress(Unsupported):
            other = Plan(module, items.turned(item, axis), vectors, machine)
            if (cost := other.costs(_FORM).together) < least:
                chosen, least = (axis, other), cost
    return chosen
