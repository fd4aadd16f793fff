"""Times builds of inputs that grow tenfold, and of the corpus's largest files, in processor time on an empty cache.

usage: python benchmarks/build_scaling.py [--size N] [--repeat N] [--targets SPECS] [--against PYTHON] [CASE...]
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from build_speed import Bench, processor_time, real
from clcbuild.execution.columns import table


def one_kernel(lines: list[str]) -> str:
    start = "int i = get_global_id(0);\nfloat x = p[i], y = a;"
    return "\n".join(["kernel void k(global float *p, float a, int n) {", start, *lines, "p[i] = x + y;", "}"])


#: Each takes a count of lines.
SHAPES: dict[str, Callable[[int], str]] = {
    "kernels": lambda count: "".join(
        f"kernel void k{n}(global float *p) {{ p[get_global_id(0)] *= {n}.5f; }}\n" for n in range(count)
    ),
    "arithmetic": lambda count: one_kernel(
        [f"x = x * y + {n}.5f;" if n % 2 else f"y = y * a - x * {n}.5f;" for n in range(count)]
    ),
    "branches": lambda count: one_kernel([f"if (x > {n}.5f) x = x * a - p[{n}];" for n in range(count)]),
    "accesses": lambda count: one_kernel([f"p[i + {n + 1} * n] += x * {n}.5f;" for n in range(count)]),
}
LARGEST = {
    "bitonic": "silx/resources/opencl/bitonic.cl",
    "lz4": "silx/resources/opencl/codec/bitshuffle_lz4.cl",
    "preprocess": "silx/resources/opencl/sift/preprocess.cl",
}


def seconds(python: str, source: str, targets: str | None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), python, processor_time, with_peer=False)
        chosen = ["-t", targets] if targets else []
        return bench.cold([bench.clcbuild, "compile", *bench.project([source]), "-o", "out", *chosen])


def cells(case: str, pythons: list[str], request: argparse.Namespace) -> list[str]:
    """For each clcbuild, which take turns: the time of a case, that of ten times its input, and their ratio."""
    sources = real([LARGEST[case]]) if case in LARGEST else [SHAPES[case](request.size * each) for each in (1, 10)]
    runs = [
        [seconds(python, source, request.targets) for python in pythons for source in sources]
        for _ in range(request.repeat)
    ]
    least, found = map(min, zip(*runs, strict=True)), []
    for _ in pythons:
        small, *large = (next(least) for _ in sources)
        found += [f"{small:.2f}", *((f"{large[0]:.2f}", f"{large[0] / small:.1f}") if large else ("", ""))]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join([*SHAPES, *LARGEST]))
    parser.add_argument("--size", type=int, default=200, help="the lines of the smaller input")
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--targets", metavar="SPECS", help="in place of the default ones")
    parser.add_argument("--against", type=os.path.abspath, metavar="PYTHON", help="also time the clcbuild that it has")
    request = parser.parse_args()
    pythons = [sys.executable, *filter(None, [request.against])]
    rows = [[f"{request.size} lines", "s", "ten times, s", "ratio"]]
    rows[0] += ["against, s", "ten times, s", "ratio"] if request.against else []
    rows += ([case, *cells(case, pythons, request)] for case in request.cases or [*SHAPES, *LARGEST])
    print(*table(rows), sep="\n")


if __name__ == "__main__":
    main()
