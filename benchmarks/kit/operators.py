"""The kernels of examples/torch_op in each type, checked against NumPy and timed beside their CUDA twins."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from compiled import programs

from classic import compare
from machine import Comparison, Lines, Machine, Part, optional
from workloads import torch_op


def parts(machine: Machine) -> Iterator[Part]:
    comparison = Comparison(machine)

    @functools.cache
    def twins(element: str) -> Any:
        return comparison.twin(f"#define ELEMENT {element}\n{torch_op.TWINS.read_text()}")

    def check(name: str, element: str) -> Lines:
        if element == "bfloat16":
            optional("ml_dtypes")
        program, make = programs[f"operators_{element}"], functools.partial(torch_op.problem, name, element)
        return compare(machine, comparison, f"{name} {element}", program, name, twins(element), make)

    for element in (each for each in torch_op.ELEMENTS if f"operators_{each}" in programs):
        for name in torch_op.KERNELS:
            yield f"{name} {element}", functools.partial(check, name, element)
    yield "the summary", functools.partial(comparison.summary, "the goal is none below 1")
