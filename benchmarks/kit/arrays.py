"""The arrays that a `Device` makes: transfers, views, the pool, running out of memory, the queries and the timer."""

from __future__ import annotations

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import compiled
import numpy as np

from launch_timing import per_call
from machine import Machine, Part, Unavailable

_STEPS = 50
_FILLS = {"u1": 200, "i2": -300, "f4": 1.5, "f8": 0.1, "c16": 1 - 2j, "u1, u1, u1": (1, 2, 3)}


class _Checks:
    """Each public method is one, and its docstring is its title."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._size = machine, max(64, int(machine.scale * (1 << 18)))

    @property
    def _device(self) -> Any:
        return compiled.Device(self._machine.device)

    def _add(self, y: Any, x: Any, factor: float = 1) -> None:
        compiled.blas.saxpy(y, x, factor, y.size, global_size=y.size)

    def queries(self) -> str:
        """its queries"""
        names = "compute_units", "memory_bytes", "local_memory_bytes", "max_work_group_size", "sub_group_size"
        return ", ".join(f"{name} {getattr(self._device, name):,}" for name in names)

    def views(self) -> bool:
        """slices as arguments, and copies that overlap"""
        expected = np.arange(self._size, dtype=np.float32) % 1000
        found = self._device.array(expected)
        self._add(found[1:21], found[33:53])
        expected[1:21] += expected[33:53]
        for each in (found, expected):
            each[3:] = each[:-3]
        return np.array_equal(found.copy().get(), expected)

    def fills(self) -> bool:
        """fills with items of 1 to 16 bytes"""
        right = True
        for dtype, value in _FILLS.items():
            found, expected = self._device.zeros(self._size, dtype), np.zeros(self._size, dtype)
            found[1:-2] = expected[1:-2] = value
            right &= np.array_equal(found.get(), expected)
        return right

    def images(self) -> bool:
        """an array as an image"""
        image = self._device.zeros((3, 5, 4), np.uint8)
        compiled.features.paint(image, global_size=(5, 3))
        return np.array_equal(image.get(), [[(x, y, 255, 7) for x in range(5)] for y in range(3)])

    def reuse(self) -> bool:
        """memory that is reused or freed behind running kernels, from several threads"""

        def work(number: int) -> bool:
            total = self._device.zeros(self._size)
            for step in range(_STEPS):
                (part := self._device.empty(self._size)).fill(number + step)
                self._add(total, part)
                del part
                if step % 10 == 0:
                    self._device.free_unused()
            return bool((total.get() == sum(range(number, number + _STEPS))).all())

        with ThreadPoolExecutor(4) as threads:
            return all(threads.map(work, range(4)))

    def exhaustion(self) -> bool:
        """running out of memory, and going on"""
        if not self._machine.kind.startswith(("cuda", "hip")):
            raise Unavailable("other devices may promise more memory than they have")
        kept, taken = self._device.array(np.ones(8, np.float32)), []
        try:
            for _ in range(64):
                taken.append(self._device.empty(self._device.memory_bytes // 16, np.uint8))
        except MemoryError:
            taken.clear()
            self._add(kept, kept.copy())
            self._device.free_unused()
            return bool((kept.get() == 2).all())
        raise Unavailable("this driver gives more memory than the GPU has")

    def timer(self) -> str:
        """the timer beside the host's clock"""
        y, x = (self._device.zeros(self._size) for _ in range(2))
        self._add(y, x)
        self._device.synchronize()
        start = time.perf_counter()
        with self._device.timer() as timer:
            for _ in range(_STEPS):
                self._add(y, x)
        return f"{1e3 * timer.seconds:.3f} ms of {1e3 * (time.perf_counter() - start):.3f} ms"

    def costs(self) -> str:
        """costs"""
        device, host = self._device, np.zeros(self._size, np.float32)
        array = device.array(host)
        made = per_call({"": lambda: device.empty(self._size)}, device.synchronize, calls=_STEPS)[""]
        moved = per_call({"set": lambda: array.set(host), "get": lambda: array.get(host)}, device.synchronize, calls=1)
        rates = ", ".join(f"{name} {host.nbytes / seconds / 1e9:.2f} GB/s" for name, seconds in moved.items())
        return f"an array from the pool {1e6 * made:.2f} us, {rates}"


def parts(machine: Machine) -> Iterator[Part]:
    checks = _Checks(machine)
    for name in vars(_Checks):
        if not name.startswith("_"):
            check = getattr(checks, name)
            yield check.__doc__, check
