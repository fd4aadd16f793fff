"""What a benchmark needs to know of a kernel, and the list that the other modules here add theirs to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clcbuild_pytest.building import build_files, installed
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


def built(cases: Sequence[Case], folder: Path, **table: Any) -> tuple[Any, dict[str, Any]]:
    """The package that has their files, and their kernels by name."""
    programs = {path: f"file_{at}" for at, path in enumerate(dict.fromkeys(each.path for each in cases))}
    files = {f"{name}.cl": path.read_bytes() for path, name in programs.items()}
    package = build_files(folder, files, installed(), {"std": "CL2.0", "options": ["-w"], **table})
    return package, {each.name: package.programs[programs[each.path]][each.name] for each in cases}


def launcher(package: Any, kernel: Any, problem: Problem) -> Callable[[], list[Any]]:
    """It runs the kernel on the CPU with its own copies of the arrays, and returns the arguments."""
    arguments = [package.Local(*each) if isinstance(each, LocalBytes) else each for each in problem.arguments]
    arguments = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]

    def launch() -> list[Any]:
        kernel(*arguments, global_size=problem.global_size, local_size=problem.local_size, device="cpu")
        return arguments

    return launch


def reals(*shape: int, low: float = 0, high: float = 1, seed: int = 0) -> np.ndarray:
    return low + np.float32(high - low) * np.random.default_rng(seed).random(shape, np.float32)


def integers(end: int, kind: type, *shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, end, shape, kind)


def ints(*numbers: int) -> list[np.int32]:
    return list(map(np.int32, numbers))
