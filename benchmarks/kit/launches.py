"""The cost of a launch and of a first result, beside CuPy's and PyTorch's where they are installed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import compiled
import numpy as np

import gpu_launch
from launch_timing import SIZE, per_call
from machine import FIGURE, Lines, Machine, Part, Unavailable, optional


def _timed(machine: Machine, contenders: Mapping[str, Callable[[], object]]) -> Lines:
    for name, seconds in per_call(contenders, machine.wait, calls=max(1, int(30 * machine.scale))).items():
        yield FIGURE, f"{name:50}{1e6 * seconds:8.2f} us"


def _call(y: Any, x: Any) -> Callable[[], None]:
    saxpy = compiled.blas.saxpy
    return lambda: saxpy(y, x, 2.0, SIZE, global_size=SIZE)


def _on_a_gpu(machine: Machine, name: str) -> Any:
    if machine.kind == "cpu":
        raise Unavailable("this needs a GPU")
    return optional(name)


def _torch(machine: Machine) -> Lines:
    torch = _on_a_gpu(machine, "torch")
    if not torch.cuda.is_available():
        raise Unavailable("this PyTorch sees no GPU")
    torch.cuda.set_device(machine.ordinal)
    y, x = (torch.zeros(SIZE, device="cuda") for _ in range(2))
    return _timed(machine, {"PyTorch's own add_": lambda: y.add_(x, alpha=2.0), "its tensors, checked": _call(y, x)})


def _cupy(machine: Machine, measure: Callable[[Path], None]) -> Lines:
    _on_a_gpu(machine, "cupy").cuda.Device(machine.ordinal).use()
    measure(Path(compiled.__file__).parent)
    return iter(())


def _own(machine: Machine) -> Lines:
    arrays = [machine.put(np.zeros(SIZE, np.float32)) for _ in range(2)]
    prepared = compiled.blas.saxpy.prepare(*arrays, 2.0, SIZE, global_size=SIZE)
    contenders = {"a Device's arrays, checked": _call(*arrays), "prepared": prepared}
    if hasattr(arrays[0], "__cuda_array_interface__"):
        foreign = [SimpleNamespace(__cuda_array_interface__=each.__cuda_array_interface__) for each in arrays]
        contenders["__cuda_array_interface__, checked"] = _call(*foreign)
    return _timed(machine, contenders)


def parts(machine: Machine) -> Iterator[Part]:
    yield "a launch beside PyTorch's", functools.partial(_torch, machine)
    yield "a launch beside CuPy's", functools.partial(_cupy, machine, gpu_launch.launches)
    yield "a launch with no framework", functools.partial(_own, machine)
    yield "a first result beside CuPy's", functools.partial(_cupy, machine, gpu_launch.first_results)
