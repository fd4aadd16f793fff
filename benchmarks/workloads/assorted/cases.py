"""What a benchmark needs to know of a kernel, and the list that the other modules here add theirs to."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workloads.classic_kernels import Problem
from workloads.corpus import corpus_folder


class LocalBytes(NamedTuple):
    """Stands for a `__local` argument."""

    size: int


@dataclass(frozen=True)
class Case:
    name: str
    """The kernel's."""
    file: str
    """Below the folder of workloads, or else of the corpus."""
    problem: Callable[[], Problem]
    held_out: bool = False
    """Whether it is only for the final measurement. Nobody looks at its code or its time while tuning."""
    outputs: tuple[int, ...] = (0,)
    """The places of the arguments that are checked."""

    @property
    def path(self) -> Path:
        own = Path(__file__).parents[1] / self.file
        return own if own.exists() else corpus_folder() / self.file


CASES: dict[str, Case] = {}


def case(file: str, **more: Any) -> Callable[[Callable[[], Problem]], None]:
    def add(problem: Callable[[], Problem]) -> None:
        CASES[problem.__name__] = Case(problem.__name__, file, problem, **more)

    return add


def reals(*shape: int, low: float = 0, high: float = 1, seed: int = 0) -> np.ndarray:
    return low + np.float32(high - low) * np.random.default_rng(seed).random(shape, np.float32)


def integers(end: int, kind: type, *shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, end, shape, kind)


def ints(*numbers: int) -> list[np.int32]:
    return list(map(np.int32, numbers))
