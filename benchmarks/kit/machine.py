"""The device under test: its arrays, its clock and, on NVIDIA, kernels that nvcc compiles."""

from __future__ import annotations

import ctypes
import functools
import importlib
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import byref, c_int, c_void_p
from pathlib import Path
from types import ModuleType
from typing import Any

import compiled
import numpy as np

#: A line of the report starts with one of these. A figure is neither a pass nor a failure.
OK, FAIL, SKIP, FIGURE = "ok", "FAIL", "skip", ""
Lines = Iterator[tuple[str, str]]
#: A title and a check. That passes by returning a true value; a text that it returns is a finding; or it gives `Lines`.
Part = tuple[str, Callable[[], Any]]

_ROUND_SECONDS, _ROUNDS = 0.02, 5


class Unavailable(Exception):
    """This machine lacks something that a check needs."""


class DriverError(RuntimeError):
    pass


def optional(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Unavailable(f"cannot import {name}: {str(error).strip()[:200]}") from None


class Machine:
    twin_format = "cubin"

    def __init__(self, device: str, scale: float) -> None:
        self.device, self.scale = device, scale
        self.kind, _, number = device.partition(":")
        self.ordinal = int(number or 0)

    @functools.cached_property
    def _library(self) -> ctypes.CDLL:
        """NVIDIA's driver, with the device current."""
        gpu = compiled.programs.devices.get(self.device)
        gpu.library.call("set_current", gpu.library.current_type(gpu.context))
        library: ctypes.CDLL = gpu.library.handle
        return library

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise DriverError(f"{name} gave error {status}")

    def ask(self, name: str, *arguments: Any, kind: Any = c_int) -> Any:
        answer = kind()
        self.call(name, byref(answer), *arguments)
        return answer.value

    def require_cuda(self) -> None:
        if self.kind != "cuda":
            raise Unavailable("this is for NVIDIA GPUs")

    def attribute(self, number: int) -> Any:
        self.require_cuda()
        return self.ask("cuDeviceGetAttribute", number, self.ask("cuDeviceGet", self.ordinal))

    def binary_of(self, kernel: Any) -> Any:
        """The one that the runtime gives this device, if any fits."""
        built = [binary for binary in kernel._binaries if binary.device_kind == self.kind]
        return compiled.programs.devices.get(self.device).choose(built)

    def put(self, value: Any) -> Any:
        """A copy of an array on the device. Anything else stays as it is."""
        return compiled.Device(self.device).array(value) if isinstance(value, np.ndarray) else value

    def get(self, value: Any) -> Any:
        return value.get() if isinstance(value, compiled.DeviceArray) else value

    def wait(self) -> None:
        compiled.Device(self.device).synchronize()

    def seconds(self, launches: Mapping[str, Callable[[], None]]) -> dict[str, float]:
        """The median time of each launch, with several in the queue. They take turns."""

        def timed(launch: Callable[[], None], count: int) -> float:
            self.wait()
            start = time.perf_counter()
            for _ in range(count):
                launch()
            self.wait()
            return (time.perf_counter() - start) / count

        for launch in launches.values():  # The first launch loads the code.
            timed(launch, 1)
        counts = {name: max(1, int(_ROUND_SECONDS / timed(launch, 1))) for name, launch in launches.items()}
        rounds = [{name: timed(launch, counts[name]) for name, launch in launches.items()} for _ in range(_ROUNDS)]
        return {name: statistics.median(each[name] for each in rounds) for name in launches}

    def nvcc(self, source: str) -> c_void_p:
        """A loaded module, compiled with nvcc's defaults."""
        arch = f"sm_{self.attribute(75)}{self.attribute(76)}"
        if not (nvcc := shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")):
            raise Unavailable("nvcc is not installed")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "twin.cu").write_text(source)
            command = [nvcc, f"-arch={arch}", f"-{self.twin_format}", "twin.cu", "-o", "twin"]
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if result.returncode:
                raise Unavailable(f"nvcc failed: {(result.stderr + result.stdout).strip()[:500]}")
            return self.load(Path(folder, "twin").read_bytes())

    def load(self, image: bytes) -> c_void_p:
        self.require_cuda()
        return c_void_p(self.ask("cuModuleLoadData", image, kind=c_void_p))

    def launcher(
        self, module: c_void_p, name: str, arguments: Sequence[Any], total: Sequence[int], block: Sequence[int]
    ) -> Callable[[], None]:
        """`arguments` are device arrays and NumPy scalars, and `total` counts threads."""
        function = c_void_p(self.ask("cuModuleGetFunction", module, name.encode(), kind=c_void_p))
        values = [np.array(_address(each) if isinstance(each, compiled.DeviceArray) else each) for each in arguments]
        pointers = (c_void_p * len(values))(*(each.ctypes.data for each in values))
        vars(pointers)["owners"] = values, arguments
        grid = [size // part for size, part in zip(total, block, strict=True)]
        sizes = *[*grid, 1, 1][:3], *[*block, 1, 1][:3]
        return functools.partial(self.call, "cuLaunchKernel", function, *sizes, 0, None, pointers, None)


def _address(array: Any) -> np.uint64:
    return np.uint64(array.view(np.uint8).__cuda_array_interface__["data"][0])  # It has no name for bfloat16.


class Comparison:
    """Our times beside nvcc's."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._ratios: list[float] = []
        self._problems: set[str] = set()

    def twin(self, source: str) -> Any:
        """A loaded module, or None; the summary then says why."""
        try:
            return self._machine.nvcc(source)
        except (Unavailable, DriverError) as reason:
            self._problems.add(str(reason))
            return None

    def line(self, title: str, launches: Mapping[str, Callable[[], None]]) -> tuple[str, str]:
        times = self._machine.seconds(launches)
        text = f"{title:30}" + "".join(f"{name:>10}{1e6 * each:10.1f} us" for name, each in times.items())
        if "nvcc" in times:
            self._ratios.append(times["nvcc"] / times["clcbuild"])
            text += f"{self._ratios[-1]:8.2f}x as fast"
        return FIGURE, text

    def summary(self, goal: str) -> Lines:
        if ratios := self._ratios:
            mean = statistics.geometric_mean(ratios)
            yield FIGURE, f"geometric mean of {len(ratios)}: {mean:.2f}x, least {min(ratios):.2f}x; {goal}"
        yield from ((SKIP, f"the CUDA twins: {problem}") for problem in sorted(self._problems))
        self._ratios, self._problems = [], set()
