"""Times a work-item on the CPU over awkward ranges and in narrow groups, as a multiple of its time in a round shape.

    python benchmarks/cpu_shapes.py [--target SPEC]

Each figure is the least CPU time of a launch, on one core. Every result is checked against NumPy.
"""

import argparse
import functools
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import clcbuild
from clcbuild.execution.columns import table
from cpu_kernels import best_times

Shape = tuple[int, int, int]
#: A range, and the size of its groups if one is given.
Launch = tuple[Shape, Shape | None]

SOURCE = Path(__file__).parent / "workloads" / "shapes.cl"
#: Each range, after the round one that it is compared with.
RANGES: list[tuple[Shape, Shape]] = [
    ((2**18, 1, 1), (262_139, 1, 1)),
    ((512, 512, 1), (509, 521, 1)),
    ((64, 64, 64), (67, 67, 67)),
    ((64, 64, 64), (61, 61, 61)),
    ((32, 32, 256), (37, 29, 251)),
    ((16, 16, 1024), (13, 17, 1021)),
]
WIDE_GROUP: Shape = (32, 2, 1)
NARROW_GROUPS: list[Shape] = [(16, 4, 1), (8, 8, 1), (4, 4, 4)]


def smooth(values: np.ndarray) -> np.ndarray:
    edged = np.pad(values, [(0, 0), (1, 1), (1, 1)], "edge")
    return np.asarray(
        values / 2 + (edged[:, 1:-1, 2:] + edged[:, 1:-1, :-2] + edged[:, 2:, 1:-1] + edged[:, :-2, 1:-1]) / 8
    )


def waves(values: np.ndarray) -> np.ndarray:
    _, y, x = np.indices(values.shape, np.float32)
    return np.asarray(np.exp(-values) * np.sin(0.01 * x + values) + np.log(1 + values) * np.cos(0.01 * (y % 256)))


def orbit(values: np.ndarray) -> np.ndarray:
    return functools.reduce(lambda old, _: 0.9 * old * (1 - old) + 0.05, range(20 + len(values) % 2), values)


EXPECTED: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "scale": lambda values: 2 * values + 1,
    "smooth": smooth,
    "waves": waves,
    "orbit": orbit,
}


def checked_launch(program: Any, name: str, size: Shape, group: Shape | None) -> Callable[[], None]:
    values = np.random.default_rng(0).random(size[::-1], np.float32)
    out = np.zeros_like(values)
    launch = functools.partial(program[name], out, values, *size, global_size=size, local_size=group, device="cpu")
    launch()
    if not np.allclose(out, EXPECTED[name](values), rtol=0, atol=1e-3):
        sys.exit(f"{name} is wrong over {size}")
    return launch


def row(program: Any, title: Shape, launches: Sequence[Launch]) -> list[str]:
    """Each kernel's time for a work-item in the second launch, over that in the first."""
    ratios = []
    for name in EXPECTED:
        times = best_times([checked_launch(program, name, *each) for each in launches], time.process_time, 5)
        usual, other = (seconds / math.prod(size) for seconds, (size, _) in zip(times, launches, strict=True))
        ratios.append(other / usual)
    return [" x ".join(map(str, title)), *(f"{each:.2f}" for each in (*ratios, statistics.geometric_mean(ratios)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--target", default="cpu")
    target = parser.parse_args().target
    os.environ["CLCBUILD_THREADS"] = "1"
    blind, grouped = (clcbuild.compile(SOURCE.read_text(), defines={"GROUPED": on}, targets=target) for on in (0, 1))
    rows = [["range", *EXPECTED, "mean"]]
    rows += (row(blind, odd, [(even, None), (odd, None)]) for even, odd in RANGES)
    rows.append([f"group, against {' x '.join(map(str, WIDE_GROUP))}", *EXPECTED, "mean"])
    rows += (row(grouped, each, [((256, 256, 4), group) for group in (WIDE_GROUP, each)]) for each in NARROW_GROUPS)
    print(*table(rows), sep="\n")


if __name__ == "__main__":
    main()
