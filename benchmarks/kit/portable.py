"""`device="opencl:N"` on each GPU that has an OpenCL driver, or on the OpenCL device that was asked for."""

from __future__ import annotations

import contextlib
import functools
import io
from collections.abc import Iterator
from typing import Any

import compiled
import numpy as np

import arrays
import opencl_launch
from machine import FIGURE, Lines, Machine, Part, Unavailable, optional
from workloads.classic_kernels import PROBLEMS

_CHECKED_SCALE = 0.1


class _Checks:
    """Each public method is one, and its docstring is its title."""

    def __init__(self, device: Any) -> None:
        self._device = device

    def route(self) -> str:
        """what it loads"""
        built = [each for each in compiled.blas.saxpy._binaries if each.device_kind == "opencl"]
        return f"{compiled.programs.devices.get(self._device.name).choose(built).spec} on {self._device.description}"

    def arguments(self) -> bool:
        """host arrays, structs, a vector and local memory"""
        kernel, out = compiled.portable.kinds, np.zeros(4, np.float32)
        items = np.array([(0, 0.5), (0, 1.5)], kernel.dtype("items"))
        kernel(out, items, items[0], -3, (0, 0, 4), compiled.Local(4), global_size=1, device=self._device)
        return out.tolist() == [1.5, 0.5, -3, 4]

    def slices(self) -> bool:
        """small and large slices that start anywhere, over a prime range"""
        expected, values = np.zeros(300_000, np.float32), np.arange(300_000, dtype=np.float32)
        y, x = self._device.array(expected), self._device.array(values)
        for start, size in ((1024, 1009), (1, 1009), (3, 270_001)):
            compiled.blas.saxpy(y[start:][:size], x[start:][:size], 2, size, global_size=size)
            expected[start:][:size] += 2 * values[start:][:size]
        return np.array_equal(y.get(), expected)

    def overlap(self) -> bool:
        """slices that overlap"""
        x = self._device.array(np.arange(6, dtype=np.int32))
        compiled.portable.relay(x[1:], x[2:], global_size=2)
        return bool(x.get().tolist() == [0, 20, 2, 40, 4, 5])

    def images(self) -> bool:
        """images of 1, 3 and 4 channels"""
        right = True
        for channels in (1, 3, 4):
            pixels = np.arange(6 * channels, dtype=np.uint8).reshape(2, 3, channels)
            out = self._device.zeros((3, 2, channels), np.uint8)
            compiled.portable.flip(out, self._device.array(pixels), compiled.Sampler(), global_size=(3, 2))
            right &= np.array_equal(out.get(), pixels.swapaxes(0, 1))
        return right

    def printf(self) -> bool:
        """printf"""
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            compiled.portable.greet(42, global_size=1, device=self._device)
        return printed.getvalue() == "number 42\n"

    def launches(self) -> Lines:
        """the cost of a launch beside PyOpenCL's"""
        optional("pyopencl")
        return ((FIGURE, line) for line in opencl_launch.launches(compiled.blas.saxpy, self._device))


def _classic(device: Any, name: str) -> bool:
    problem = PROBLEMS[name](_CHECKED_SCALE)
    sizes = {"global_size": problem.global_size, "local_size": problem.local_size}
    compiled.programs[name][name](*problem.arguments, **sizes, device=device)
    return problem.is_solved_by(list(problem.arguments))


def _parts_on(machine: Machine) -> Iterator[Part]:
    device = compiled.Device(machine.device)
    for name in vars(_Checks):
        if not name.startswith("_"):
            check = getattr(_Checks(device), name)
            yield check.__doc__, check
    # That image's kernel is in a program with features that few OpenCL drivers have.
    yield from (part for part in arrays.parts(machine) if "image" not in part[0])
    for name in PROBLEMS:
        yield f"{name} matches NumPy", functools.partial(_classic, device, name)


def _no_device() -> None:
    raise Unavailable("no GPU has an OpenCL driver; --device opencl:N takes any other device")


def parts(machine: Machine) -> Iterator[Part]:
    names = [machine.device]
    if machine.kind != "opencl":
        try:
            names = [each.name for each in compiled.programs.devices.of_kind("opencl") if each.hardware.is_gpu]
        except compiled.DeviceError:
            names = []
    if not names:
        yield "OpenCL devices", _no_device
    for name in names:
        for title, check in _parts_on(Machine(name, machine.scale)):
            yield f"{name}: {title}", check
