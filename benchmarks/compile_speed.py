"""From text to a first result on the CPU, and from an edit to its result, beside PyOpenCL on PoCL; and a hook's cost.

    python benchmarks/compile_speed.py [text] [edit] [hook] [--kernels NAME ...] [--runs N]

Each time is taken in a new process that has imported NumPy and has the text and the arrays. It covers the rest: the
import of clcbuild, PyOpenCL or the package, the context, compiling, one launch, and the result in NumPy's arrays.
The sides take turns, and every result is checked. The arrays are small, so that the kernel's own time hardly counts.
"""

import argparse
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from build_speed import BACK_ENDS, SAXPY, Bench, classics, processor_time, real
from workloads import classic_kernels, corpus

_SCALE = 0.001
_CACHES = ("CLCBUILD_CACHE_DIR", "POCL_CACHE_DIR", "XDG_CACHE_HOME")
_TIMED = """
import pickle, time
import numpy as np
with open("problem", "rb") as file:
    texts, name, arguments, total, local = pickle.load(file)
times = []
for text in texts:
    given = [each.copy() for each in arguments]
    start = time.perf_counter()
    {work}
    times.append(time.perf_counter() - start)
with open("result", "wb") as file:
    pickle.dump((times, given), file)
"""
_COMPILE = """import clcbuild
    clcbuild.compile(text)[name](*given, global_size=total, local_size=local)"""
_EDITABLE = """from demo.kernels import p0
    p0[name](*given, global_size=total, local_size=local)"""
_PYOPENCL = """import pyopencl as cl
    if not times:
        context = cl.Context([each for each in cl.get_platforms() if "Portable" in each.name][0].get_devices()[:1])
        queue = cl.CommandQueue(context)
    values = [cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=each) if each.ndim else each for each in given]
    cl.Kernel(cl.Program(context, text).build(), name)(queue, total, local, *values).wait()"""


def in_new_process(folder: Path, work: str, texts: Sequence[str], name: str, problem_name: str) -> list[float]:
    """The seconds for each text. The caches are those in `folder`."""
    problem = classic_kernels.PROBLEMS[problem_name](_SCALE)
    sent = texts, name, problem.arguments, problem.global_size, problem.local_size
    (folder / "problem").write_bytes(pickle.dumps(sent))
    environment = os.environ | dict.fromkeys(_CACHES, str(folder / "cache")) | {"PYTHONPATH": str(folder / "src")}
    subprocess.run([sys.executable, "-c", _TIMED.format(work=work)], cwd=folder, env=environment, check=True)
    times, results = pickle.loads((folder / "result").read_bytes())
    if not problem.is_solved_by(results):
        sys.exit(f"{name} gave a wrong result")
    return times


def show(title: str, ours: Sequence[float], theirs: Sequence[float]) -> float:
    ratio = min(theirs) / min(ours)
    print(f"{title:52} {1e3 * min(ours):7.1f} ms {1e3 * min(theirs):7.1f} ms {ratio:6.1f}", flush=True)
    return ratio


def text_case(folder: Path, request: argparse.Namespace) -> None:
    titles = "empty caches", "another text in that process", "warm caches"
    ratios: dict[str, list[float]] = {title: [] for title in titles}
    for name in request.kernels:
        text = (classic_kernels.FOLDER / f"{name}.cl").read_text()
        # A comment alone would leave the compiler's later stages in the cache.
        second = text.replace("{\n", "{\n  volatile int salt = 1;\n")
        times: dict[str, list[list[float]]] = {_COMPILE: [], _PYOPENCL: []}
        for _ in range(request.runs):
            for work, runs in times.items():
                shutil.rmtree(folder / "cache", ignore_errors=True)
                cold = in_new_process(folder, work, [text, second], name, name)
                runs.append([*cold, min(in_new_process(folder, work, [text], name, name)[0] for _ in range(2))])
        for title, ours, theirs in zip(titles, *(zip(*runs, strict=True) for runs in times.values()), strict=True):
            ratios[title].append(show(f"{name}, {title}", ours, theirs))
    for title, each in ratios.items():
        print(f"{f'geometric mean, {title}':74} {statistics.geometric_mean(each):6.1f}", flush=True)


def edit_case(folder: Path, request: argparse.Namespace) -> None:
    """Both sides have built and run the file before the edit."""
    bench = Bench(folder, sys.executable, time.perf_counter, with_peer=False)
    (path,) = bench.project([classics(3)], keys='targets = ["cpu", "nvptx:sm_80"]')
    bench.run([sys.executable, "-m", "clcbuild", "build"])
    times: dict[str, list[float]] = {_EDITABLE: [], _PYOPENCL: []}
    for edit in range(1, request.runs + 4):
        # The sum starts at a number too small to show, but it is new code.
        path.write_text(text := classics(3, salt=edit).replace(f"sum = {edit}.0f", f"sum = {edit}e-20f", 1))
        for work, runs in times.items():
            runs += in_new_process(folder, work, [text], "convolution_0", "convolution")
    # The first round also fills PoCL's and Python's caches.
    show("one of 30 kernels edited", *(runs[1:] for runs in times.values()))


def hook_case(folder: Path, request: argparse.Namespace) -> None:
    """The processor time that a table adds to the back end's `build_wheel`. That includes packing the files."""
    projects = {"no table": [], "one small file": [SAXPY], "five real files": real(corpus.PEER_FILES[:5])}
    benches = {title: Bench(folder / title, sys.executable, processor_time, with_peer=False) for title in projects}
    for back_end, (module, *_) in BACK_ENDS.items():
        # Once a project names any hook, hatchling loads every installed one. Another's import is not our cost.
        others = "import scikit_build_core.hatch.hooks; " * (back_end == "hatchling")
        command = [sys.executable, "-c", f"{others}import {module} as back_end; back_end.build_wheel('out')"]
        for title, bench in benches.items():
            bench.project(projects[title], back_end=back_end)
            bench.run(command)
        rounds = [{title: bench.time(command) for title, bench in benches.items()} for _ in range(request.runs + 4)]
        for title in list(projects)[1:]:
            added = statistics.median(each[title] - each["no table"] for each in rounds)
            print(f"{f'{back_end} with a full cache, {title}':52} {1e3 * added:7.1f} ms more", flush=True)


CASES: Mapping[str, Callable[[Path, argparse.Namespace], None]] = {
    "text": text_case,
    "edit": edit_case,
    "hook": hook_case,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; the default is all")
    parser.add_argument("--kernels", nargs="+", choices=classic_kernels.PROBLEMS, default=classic_kernels.PROBLEMS)
    parser.add_argument("--runs", type=int, default=1, help="each figure is the best of these")
    request = parser.parse_args()
    print(f"{'':52} {'clcbuild':>10} {'PyOpenCL':>10} {'ratio':>6}")
    for case in request.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[case](Path(folder), request)


if __name__ == "__main__":
    main()
