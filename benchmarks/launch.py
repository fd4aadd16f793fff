"""The cost of a CPU launch and of a first result, beside PyOpenCL on PoCL; and our own part of a GPU launch.

    python benchmarks/launch.py [--cpu-time]

The kernel is a saxpy over 256 floats, so nearly all of the time is overhead. NumPy is imported before the clock starts.
"""

import argparse
import array
import importlib
import importlib.util
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array

import idle_gpu
from clcbuild.build import build_package, read_settings
from clcbuild_pytest.building import import_package
from launch_timing import SIZE, SOURCE, in_new_process, per_call

_OTHER = "__kernel void other{0}(__global float *y, __global const float *x, float a, int n) {{ *y = {0}; }}\n"
_SETUP = f"import numpy as np\nn = {SIZE}\ny, x = np.ones((2, n), np.float32)"
_OURS = "from {} import blas\nblas.saxpy(y, x, 2.0, n, global_size=n)\nassert y[0] == 3"
_PYOPENCL = f"""
import pyopencl as cl
context = cl.Context([each for each in cl.get_platforms() if "Portable" in each.name][0].get_devices()[:1])
queue = cl.CommandQueue(context)
buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in (y, x)]
cl.Program(context, {SOURCE!r}).build().saxpy(queue, (n,), None, *buffers, np.float32(2), np.int32(n))
cl.enqueue_copy(queue, y, buffers[0])
assert y[0] == 3
"""


def build(folder: Path, name: str, programs: int, kernels_each: int) -> None:
    """A package whose first program is `blas`, and whose first kernel is `saxpy`."""
    sources = folder / f"{name}_sources"
    sources.mkdir()
    text = SOURCE + "".join(_OTHER.format(number) for number in range(1, kernels_each))
    files = [sources / f"blas{number or ''}.cl" for number in range(programs)]
    for file in files:
        file.write_text(text)
    targets = "cpu,nvptx:sm_80" if name == "few" else "cpu"
    subprocess.run(
        [sys.executable, "-m", "clcbuild", "compile", *files, "-t", targets, "-o", folder / name], check=True
    )


def build_typed(folder: Path) -> None:
    """The package `typed`, whose `saxpy` has a variant for each of three types."""
    (sources := folder / "typed_sources").mkdir()
    (sources / "blas.cl").write_text(SOURCE.replace("float", "T"))
    programs = {"blas": {"variants": {"T": ["int", "float", "double"]}}}
    build_package(
        read_settings({"sources": ["*.cl"], "targets": ["cpu"], "programs": programs}), sources, folder / "typed"
    )


def calls_with(folder: Path, y: object, x: object, changing: bool = False) -> Callable[[], None]:
    """Each has its own copy of the package, since a kernel is quickest for one kind of call."""
    saxpy, factors = import_package(folder / "few").blas.saxpy, itertools.count(2.0)
    if changing:
        return lambda: saxpy(y, x, next(factors), SIZE, global_size=SIZE)
    return lambda: saxpy(y, x, 2.0, SIZE, global_size=SIZE)


def other_calls(folder: Path, y: np.ndarray, x: np.ndarray) -> dict[str, Callable[[], None]]:
    by_name, typed, strided = (import_package(folder / name) for name in ("few", "typed", "few"))
    view = np.zeros(2 * SIZE, np.float32)[::2]
    named, chosen, saxpy = by_name.blas.saxpy, typed.blas.saxpy, strided.blas.saxpy
    return {
        "clcbuild, two arguments by name": lambda: named(y, x, a=2.0, n=SIZE, global_size=SIZE),
        "clcbuild, choosing a variant by types": lambda: chosen(y, x, 2.0, SIZE, global_size=SIZE),
        "clcbuild, one array Strided": lambda: saxpy(y, strided.Strided(view), 2.0, SIZE, global_size=SIZE),
    }


def launches(folder: Path, cpu_time: bool) -> None:
    sys.path.insert(0, str(folder))
    y, x = np.ones(SIZE, np.float32), np.zeros(SIZE, np.float32)
    ours = {"clcbuild": calls_with(folder, y, x)}
    ours["clcbuild, a number changing"] = calls_with(folder, y, x, changing=True)
    if importlib.util.find_spec("torch"):
        ours["clcbuild, PyTorch's tensors"] = calls_with(folder, *map(importlib.import_module("torch").tensor, (y, x)))
    ours |= other_calls(folder, y, x)
    ours["clcbuild, array.array"] = calls_with(folder, array.array("f", y), array.array("f", x))
    saxpy = importlib.import_module("few").blas.saxpy
    ours["clcbuild, prepared"] = saxpy.prepare(y, x, 2.0, SIZE, global_size=SIZE)
    idle_gpu.install(folder)
    on_gpu = idle_gpu.Array(SIZE), idle_gpu.Array(SIZE)
    ours["clcbuild, an idle GPU driver"] = calls_with(folder, *on_gpu)
    ours["clcbuild, an idle GPU driver, prepared"] = saxpy.prepare(*on_gpu, 2.0, SIZE, global_size=SIZE)
    platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
    queue = cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
    program = cl.Program(queue.context, SOURCE).build()
    plain, typed = cl.Kernel(program, "saxpy"), cl.Kernel(program, "saxpy")
    typed.set_scalar_arg_dtypes([None, None, np.float32, np.int32])
    their_y, their_x = (cl.array.to_device(queue, each).data for each in (y, x))
    a, n, size = np.float32(2), np.int32(SIZE), (SIZE,)
    contenders = ours | {
        "PyOpenCL, waiting for each": lambda: plain(queue, size, None, their_y, their_x, a, n).wait(),
        "PyOpenCL, waiting once": lambda: plain(queue, size, None, their_y, their_x, a, n),
        "PyOpenCL with dtypes, waiting for each": lambda: typed(queue, size, None, their_y, their_x, 2.0, SIZE).wait(),
        "PyOpenCL with dtypes, waiting once": lambda: typed(queue, size, None, their_y, their_x, 2.0, SIZE),
    }
    times = per_call(contenders, queue.finish, time.process_time if cpu_time else time.perf_counter)
    print("One launch (on the CPU, a clcbuild call always waits)")
    for name, seconds in times.items():
        print(f"  {name:42}{seconds * 1e6:9.2f} us{seconds / times['clcbuild']:8.2f}x")


def first_results(folder: Path, cpu_time: bool) -> None:
    def show(title: str, setup: str, rows: dict[str, tuple[str, int]]) -> None:
        print(title)
        times = [in_new_process(folder, setup, work, runs)[cpu_time] for work, runs in rows.values()]
        for name, seconds in zip(rows, times, strict=True):
            print(f"  {name:42}{seconds * 1e3:9.2f} ms{seconds / times[0]:8.2f}x")

    packages = {"5 kernels": "few", "500 kernels in 50 programs": "spread", "500 kernels in one program": "single"}
    show("Import", _SETUP, {title: (f"import {name}", 9) for title, name in packages.items()})
    ours = {f"clcbuild, {title}": (_OURS.format(name), 9) for title, name in packages.items()}
    show("Import to first result, with empty caches", _SETUP, ours | {"PyOpenCL, 1 kernel": (_PYOPENCL, 3)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: all threads' CPU time")
    cpu_time = parser.parse_args().cpu_time
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, programs, kernels_each in (("few", 1, 5), ("spread", 50, 10), ("single", 1, 500)):
            build(folder, name, programs, kernels_each)
        build_typed(folder)
        launches(folder, cpu_time)
        first_results(folder, cpu_time)


if __name__ == "__main__":
    main()
