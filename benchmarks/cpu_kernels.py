"""Times kernels on the cpu target, Intel's OpenCL CPU runtime and PoCL, in turns, and checks every side's results.

    python benchmarks/cpu_kernels.py --intel PREFIX [--cores one] [--set tuned] [--chart FILE.svg] [NAME...]

Install Intel's runtime with `pip install --prefix PREFIX intel-opencl-rt intel-cmplr-lib-rt`.
A time runs from the launch until the kernel has finished, with the data already in place. On one core it is CPU time.
"""

import argparse
import functools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cpu_chart import Row, draw
from workloads.assorted import CASES, Case, LocalBytes, built, launcher
from workloads.classic_kernels import Problem

Launch = Callable[[], object]

PEERS = {"Intel": "Intel", "PoCL": "The pocl project"}
CORES = {"one": "on one core", "all": "on all cores"}
TURN_SECONDS = 0.02


def check(side: str, case: Case, problem: Problem, arguments: Sequence[Any]) -> None:
    if not problem.is_solved_by([arguments[place] for place in case.outputs]):
        sys.exit(f"{side}'s result for {case.name} is wrong")


class Peer:
    def __init__(self, name: str, platform: Any) -> None:
        import pyopencl as cl

        self.name, self._cl, self._programs = name, cl, dict[Path, Any]()
        device = platform.get_devices(cl.device_type.CPU)[0]
        self._context = cl.Context([device])  # Intel's is freed under its queue unless it is kept.
        self._queue = cl.CommandQueue(self._context)
        print(f"{name} {device.driver_version} on {device.name}, {device.max_compute_units} threads")

    def _argument(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            flags = self._cl.mem_flags.READ_WRITE | self._cl.mem_flags.COPY_HOST_PTR
            return self._cl.Buffer(self._context, flags, hostbuf=value)
        return self._cl.LocalMemory(*value) if isinstance(value, LocalBytes) else value

    def prepare(self, case: Case, problem: Problem) -> Launch | None:
        """None if it lacks what the kernel needs."""
        cl, has_collectives = self._cl, case.path.stem == "collectives"
        if has_collectives and self.name == "PoCL":
            return None
        if case.path not in self._programs:
            with warnings.catch_warnings(action="ignore"):
                program = cl.Program(self._context, case.path.read_text())
                self._programs[case.path] = program.build(["-w", *["-cl-std=CL2.0"] * has_collectives])
        kernel, arguments = cl.Kernel(self._programs[case.path], case.name), [*map(self._argument, problem.arguments)]
        kernel.set_args(*arguments)

        def launch() -> list[Any]:
            cl.enqueue_nd_range_kernel(self._queue, kernel, problem.global_size, problem.local_size).wait()
            return arguments  # They must live as long as this does.

        launch()
        found = {place: np.empty_like(problem.arguments[place]) for place in case.outputs}
        for place, array in found.items():
            cl.enqueue_copy(self._queue, array, arguments[place])
        check(self.name, case, problem, [found.get(place) for place in range(len(arguments))])
        return launch


def best_times(launches: Sequence[Launch | None], clock: Callable[[], float], rounds: int) -> list[float]:
    """Each side runs several times in a row, so that its data is in the cache."""

    def least(launch: Launch | None) -> float:
        times: list[float] = []
        while launch and (len(times) < 2 or sum(times) < TURN_SECONDS):
            start = clock()
            launch()
            times.append(clock() - start)
        return min(times, default=math.inf)

    times = [list(map(least, launches)) for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def measure(cases: Sequence[Case], options: argparse.Namespace, folder: Path) -> list[Row]:
    package, kernels = built(cases, folder, targets=[options.target])
    import pyopencl as cl

    platforms = {name: each for name in PEERS for each in cl.get_platforms() if each.vendor.startswith(PEERS[name])}
    if missing := [name for name in PEERS if name not in platforms]:
        sys.exit(f"{missing[0]}'s OpenCL runtime is not installed")
    peers, rows = [Peer(*each) for each in platforms.items()], []
    clock = time.process_time if options.cores == "one" else time.perf_counter
    print(f"\n{'ms, ' + CORES[options.cores]:26}{'clcbuild':>9}{'Intel':>9}{'PoCL':>9}{'x Intel':>9}{'x better':>9}")
    for case in cases:
        problem = case.problem()
        problem = replace(problem, expected=functools.cache(problem.expected))
        ours = launcher(package, kernels[case.name], problem)
        check("clcbuild", case, problem, ours())
        times = best_times([ours, *(peer.prepare(case, problem) for peer in peers)], clock, options.rounds)
        rows.append(row := Row(case.name, case.held_out, *times))
        figures = *(1e3 * each for each in times), row.over_intel, row.over_better
        print(f"{case.name:26}" + "".join(f"{each:9.2f}" for each in figures).replace("inf", "  -"), flush=True)
    return rows


def summarise(rows: Sequence[Row]) -> None:
    for label, held_out in (("tuned", False), ("held out", True)):
        if some := [row for row in rows if row.held_out == held_out]:
            intel = statistics.geometric_mean(row.over_intel for row in some)
            pocl = statistics.geometric_mean([row.pocl / row.ours for row in some if row.pocl < math.inf] or [math.nan])
            worst = min(some, key=lambda row: row.over_better)
            print(
                f"{len(some)} {label}: geometric means {intel:.2f} x Intel and {pocl:.2f} x PoCL; "
                f"the least is {worst.name}, {worst.over_better:.2f} x the better"
            )
    print(flush=True)


def environment(prefix: Path | None, cores: str, folder: Path) -> dict[str, str]:
    """The runtimes read these when they load, so each measurement has a process of its own."""
    changes = {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"} if cores == "one" else {}
    if prefix:
        if not (library := prefix.resolve() / "lib" / "libintelocl.so").exists():
            sys.exit(f"Intel's OpenCL runtime is not installed in {prefix}")
        (folder / "intel.icd").write_text(f"{library}\n")
        for vendor in Path("/etc/OpenCL/vendors").glob("pocl*.icd"):
            (folder / vendor.name).write_bytes(vendor.read_bytes())
        path = os.pathsep.join(filter(None, [str(library.parent), os.environ.get("LD_LIBRARY_PATH")]))
        changes |= {"OCL_ICD_VENDORS": str(folder), "LD_LIBRARY_PATH": path}
    return os.environ | changes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all of the set")
    parser.add_argument("--intel", metavar="PREFIX", type=Path, help="where Intel's runtime is, if OpenCL lacks it")
    parser.add_argument("--set", choices=["tuned", "held-out"], help="default: both. Tune with the first alone")
    parser.add_argument("--cores", choices=list(CORES), help="default: each in turn")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", metavar="FILE", type=Path, help="draw the ratios as SVG")
    parser.add_argument("--rows-to", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"no kernel {', '.join(unknown)}; there are: {', '.join(CASES)}")
    if options.rows_to:
        if options.cores == "one":
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        chosen = [case for case in CASES.values() if options.set in (None, "held-out" if case.held_out else "tuned")]
        cases = [CASES[name] for name in options.names] or sorted(chosen, key=lambda case: case.held_out)
        options.rows_to.write_text(json.dumps(measure(cases, options, options.rows_to.parent)))
        return
    results = {}
    for cores in [options.cores] if options.cores else CORES:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, *sys.argv, "--cores", cores, "--rows-to", str(rows := Path(folder, "rows.json"))]
            if failure := subprocess.call(command, env=environment(options.intel, cores, Path(folder))):
                sys.exit(failure)
            results[CORES[cores]] = [Row(*each) for each in json.loads(rows.read_text())]
        summarise(results[CORES[cores]])
    if options.chart:
        options.chart.write_text(draw(results))


if __name__ == "__main__":
    main()
