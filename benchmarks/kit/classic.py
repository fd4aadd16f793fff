"""The ten classic kernels, checked against NumPy and timed beside their CUDA twins."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from compiled import programs

from machine import FAIL, OK, Comparison, Lines, Machine, Part
from workloads.classic_kernels import FOLDER, PROBLEMS, Problem

_CHECKED_SCALE = 0.1  # NumPy would take too long at the size that is timed.


def compare(
    machine: Machine,
    comparison: Comparison,
    title: str,
    program: Any,
    name: str,
    twin: Any,
    make: Callable[[float], Problem],
) -> Lines:
    """`twin` is a loaded module that has a kernel of the same name, or None. `make` takes the problem's scale."""

    def prepare(who: str, arguments: list[Any], problem: Problem) -> Callable[[], None]:
        if who == "nvcc":
            return machine.launcher(twin, name, arguments, problem.global_size, problem.local_size)
        sizes = {"global_size": problem.global_size, "local_size": problem.local_size}
        launch: Callable[[], None] = program[name].prepare(*arguments, **sizes)
        return launch

    small, contenders = make(_CHECKED_SCALE), ("clcbuild", "nvcc") if twin else ("clcbuild",)
    for who in contenders:
        arguments = list(map(machine.put, small.arguments))
        prepare(who, arguments, small)()
        right = small.is_solved_by(list(map(machine.get, arguments)))
        yield OK if right else FAIL, f"{title} from {who} {'matches' if right else 'differs from'} NumPy"
    problem = make(machine.scale)
    arguments = list(map(machine.put, problem.arguments))
    yield comparison.line(title, {who: prepare(who, arguments, problem) for who in contenders})


def _compare(machine: Machine, comparison: Comparison, name: str) -> Lines:
    twin = comparison.twin((FOLDER / f"{name}.cu").read_text())
    return compare(machine, comparison, name, programs[name], name, twin, PROBLEMS[name])


def parts(machine: Machine) -> Iterator[Part]:
    comparison = Comparison(machine)
    for name in PROBLEMS:
        yield name, functools.partial(_compare, machine, comparison, name)
    yield "the summary", functools.partial(comparison.summary, "the goal is none below 1")
