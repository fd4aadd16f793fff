"""Decides how much of LLVM's time a kernel's functions are worth."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from clcbuild.ir import Function, Module
from clcbuild.llvm import Machine
from clcbuild_cpu import loop_hints
from clcbuild_cpu.workers import Worker

_BASELINE = "x86-64"
_MOST_IN_A_LOOP = 1000
"""Lines. Around more, a loop over work-items saves nothing, and analysing its accesses takes cubic time."""
_MOST_BESIDE_GANGS = 200
"""The same for the single work-items that only serve groups too narrow for gangs."""


def size_tester(module: Module) -> Callable[[str, int], bool]:
    """Gives a test of whether a function stays under so many lines, once all that it calls is inlined."""
    inlined = {name for name, function in module.functions.items() if "noinline" not in function.attributes}

    @functools.cache
    def calls(name: str) -> list[str]:
        function = module.functions[name]
        selectors = [f"@{each}" for each in function.references if each in inlined]
        return [call.callee for call in function.find(*selectors)] if selectors else []

    def is_under(first: str, lines: int) -> bool:
        size, pending = 0, [first]
        while pending and size < lines:  # Recursion gets to the limit too.
            size += module.functions[name := pending.pop()].size
            pending += calls(name)
        return size < lines

    return is_under


def plan_loops(module: Module, kernels: Sequence[Sequence[Worker]], machine: Machine) -> None:
    """Set which workers are copied into their loops, and which loops may be unrolled. A kernel's widest is its last."""
    is_under = size_tester(module)
    for workers in kernels:
        for worker in workers:  # Gangs gain little from it, and it would double the time to compile them.
            worker.is_unrolled = workers[-1].lanes == 1 and machine.arch.cpu != _BASELINE
        if workers[-1].is_unrolled:
            module.add(_without_remainders(module, module.functions[workers[-1].name]))
        item, has_barriers = workers[0], bool(workers[0].stops.urgencies)
        if len(workers) > 1 and item.lanes == 1:
            item.is_inlined = not has_barriers and is_under(item.name, _MOST_BESIDE_GANGS)
        elif item.lanes == 1:
            item.is_inlined = has_barriers or is_under(item.name, _MOST_IN_A_LOOP)


def _without_remainders(module: Module, item: Function) -> Function:
    """Unrolled, a loop of unknown length is two loops. If that depends on data, both ends are guessed wrongly."""
    return loop_hints.hinted(module, item, lambda has_hints, _: None if has_hints else loop_hints.NO_REMAINDER) or item


def economise(machine: Machine, kernels: Sequence[Sequence[Worker]]) -> None:
    """Gangs run no faster after LLVM's long pipeline, and few processors are old enough to need the baseline."""
    if all(workers[-1].lanes > 1 for workers in kernels):
        machine.economise("statements", "loops")
    elif machine.arch.cpu == _BASELINE:
        machine.economise("statements")
