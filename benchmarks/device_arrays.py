"""The cost of making a device array, of a launch with such arrays, and of moving their bytes.

    python benchmarks/device_arrays.py [--cpu-time]

The GPU's driver here does nothing, so its rows are clcbuild's own part. An array is made and dropped in each call.
"""

import argparse
import ctypes
import functools
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import idle_gpu
from clcbuild.build import build_package, read_settings
from clcbuild_pytest.building import import_package
from launch_timing import SIZE, SOURCE, per_call

_LARGE = 1 << 22
Contenders = Mapping[str, Callable[[], object]]


def allocations(cpu: Any, gpu: Any) -> Contenders:
    identify = ctypes.PyDLL(os.environ["CLCBUILD_CUDA_LIBRARY"]).cuCtxGetId
    return {
        "NumPy's empty": lambda: np.empty(SIZE, np.float32),
        "cpu": lambda: cpu.empty(SIZE, np.float32),
        "cpu, two axes and a dtype's name": lambda: cpu.empty((2048, 2048), "float32"),
        "an idle GPU driver": lambda: gpu.empty(SIZE, np.float32),
        "its one driver call alone": lambda: identify(ctypes.c_void_p(1), ctypes.byref(ctypes.c_uint64())),
    }


def launches(saxpy: Any, cpu: Any, gpu: Any) -> Contenders:
    def call(make: Callable[[int], object]) -> Callable[[], None]:
        y, x = make(SIZE), make(SIZE)
        return lambda: saxpy(y, x, 2.0, SIZE, global_size=SIZE)

    host = functools.partial(np.zeros, dtype=np.float32)
    y, x, ours, theirs = host(SIZE), host(SIZE), gpu.zeros(SIZE), idle_gpu.Array(SIZE)
    return {
        "cpu, NumPy's arrays": call(host),
        "cpu, a Device's arrays": call(cpu.zeros),
        "an idle GPU driver, arrays like CuPy's": call(idle_gpu.Array),
        "an idle GPU driver, a Device's arrays": call(gpu.zeros),
        "an idle GPU driver, one of each": lambda: saxpy(ours, theirs, 2.0, SIZE, global_size=SIZE),
        "an idle GPU driver, a Device's and stream=": lambda: saxpy(ours, ours, 2.0, SIZE, global_size=SIZE, stream=64),
        "an idle GPU driver, NumPy's arrays": lambda: saxpy(y, x, 2.0, SIZE, global_size=SIZE, device=gpu),
    }


def small_operations(gpu: Any) -> Contenders:
    array, host = gpu.zeros((16, 16)), np.zeros((16, 16), np.float32)
    return {
        "a slice": lambda: array[2:5],
        "reshape": lambda: array.reshape(-1),
        "zeros": lambda: gpu.zeros(SIZE),
        "fill": lambda: array.fill(1.5),
        "copy": array.copy,
        "array": lambda: gpu.array(host),
        "set": lambda: array.set(host),
        "get": array.get,
        "synchronize": gpu.synchronize,
    }


def large_operations(cpu: Any) -> Contenders:
    array, wide, host = cpu.zeros(_LARGE), cpu.zeros(_LARGE // 2, "float64"), np.ones(_LARGE, np.float32)
    return {
        "NumPy's copy": host.copy,
        "array": lambda: cpu.array(host),
        "copy": array.copy,
        "get": array.get,
        "NumPy's fill": lambda: host.fill(1.5),
        "fill": lambda: array.fill(1.5),
        "fill, with doubles": lambda: wide.fill(0.1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    clock = time.process_time if parser.parse_args().cpu_time else time.perf_counter

    def show(title: str, contenders: Contenders, calls: int) -> None:
        print(title)
        for name, seconds in per_call(contenders, lambda: None, clock, calls).items():
            print(f"  {name:44}{seconds * 1e6:9.2f} us", flush=True)

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "blas.cl").write_text(SOURCE)
        settings = read_settings({"sources": ["blas.cl"], "targets": ["cpu", "nvptx:sm_80"]})
        build_package(settings, folder, folder / "kernels")
        idle_gpu.install(folder)
        package = import_package(folder / "kernels")
        cpu, gpu = package.Device("cpu"), package.Device("cuda")
        show("An array from the pool", allocations(cpu, gpu), 2000)
        show("One launch", launches(package.blas.saxpy, cpu, gpu), 200)
        show("On 1 KiB, with an idle GPU driver", small_operations(gpu), 200)
        show("On 16 MiB, on the CPU", large_operations(cpu), 2)


if __name__ == "__main__":
    main()
