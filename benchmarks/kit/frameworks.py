"""Launches on PyTorch's and CuPy's own arrays: in order with their operations, and in a captured graph."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

import numpy as np
from compiled import Device, blas

from machine import Machine, Part, Unavailable, optional

_STEPS = 20  # Enough for the later calls to take the shortcut.


class _Framework:
    """The checks. Each public method is one, and its docstring is its title."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._size = max(4, int(machine.scale * (1 << 16)))

    def _full(self, size: int, value: float) -> Any:
        raise NotImplementedError

    def _host(self, array: Any) -> np.ndarray:
        """After the current stream's work."""
        raise NotImplementedError

    def _new_stream(self) -> Any:
        """One that the default stream does not wait for."""
        raise NotImplementedError

    def _on(self, stream: Any) -> contextlib.AbstractContextManager[Any]:
        raise NotImplementedError

    def _captured(self, work: Callable[[], None]) -> Callable[[], None]:
        raise NotImplementedError

    def _from_dlpack(self, array: Any) -> Any:
        raise NotImplementedError

    def _stream(self) -> Any:
        if self._machine.kind == "cpu":
            raise Unavailable("this needs a GPU")
        return self._new_stream()

    def _add(self, y: Any, x: Any, factor: float, **keywords: Any) -> None:
        blas.saxpy(y, x, factor, self._size, global_size=self._size, **keywords)

    def _interleaved(self, add: Callable[[Any, Any, float], None]) -> bool:
        """y ends at zero only if the framework's operations and ours ran in order."""
        y, x, ballast = self._full(self._size, 0), self._full(self._size, 1), self._full(64 * self._size, 0)
        for _ in range(2):  # The first round compiles and loads everything, which makes the host wait.
            # With this ahead of the framework's operations, a kernel on another stream would overtake them.
            for _ in range(2 if self._machine.kind == "cpu" else 100):
                ballast += 1
            for _ in range(_STEPS):
                y += 3
                add(y, x, -1.0)
                y *= y
                add(y, x, -4.0)
        return not self._host(y).any()

    def arrays(self) -> bool:
        """in order with its own operations"""
        return self._interleaved(self._add)

    def current_stream(self) -> bool:
        """on its current stream"""
        with self._on(self._stream()):
            return self._interleaved(self._add)

    def given_stream(self) -> bool:
        """on another stream, which waits for the current one"""
        other = self._stream()

        def add(y: Any, x: Any, factor: float) -> None:
            self._add(y, x, factor, stream=other)
            other.synchronize()

        with self._on(self._stream()):
            return self._interleaved(add)

    def dlpack(self) -> bool:
        """through DLPack alone"""

        def hidden(array: Any) -> Any:
            return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)

        return self._interleaved(lambda y, x, factor: self._add(hidden(y), hidden(x), factor))

    def our_arrays(self) -> bool:
        """sharing a Device's array while kernels are writing it"""
        self._host(self._full(1, 0))  # The framework starts first.
        device = Device(self._machine.device)
        y, x = device.zeros(self._size), device.array(np.ones(self._size, np.float32))
        for _ in range(_STEPS):
            self._add(y, x, 1.0)
        with contextlib.nullcontext() if self._machine.kind == "cpu" else self._on(self._stream()):
            shared = self._from_dlpack(y)
            shared += 1
            return bool((self._host(shared) == _STEPS + 1).all() and (y.get() == _STEPS + 1).all())

    def threads(self) -> bool:
        """from new threads, which have no current device"""
        y, x = [self._full(self._size, 0) for _ in range(4)], self._full(self._size, 1)
        self._host(x)

        def work(own: Any) -> None:
            for _ in range(_STEPS):
                self._add(own, x, 1.0)

        with ThreadPoolExecutor(len(y)) as threads:
            list(threads.map(work, y))
        return all((self._host(own) == _STEPS).all() for own in y)

    def graph(self) -> bool:
        """in a graph"""
        with self._on(self._stream()):
            y, x = self._full(self._size, 0), self._full(self._size, 1)
            replay = self._captured(lambda: self._add(y, x, 2.0))
            for _ in range(3):
                replay()
            return bool((self._host(y) == 6).all())


class _Torch(_Framework):
    @functools.cached_property
    def _torch(self) -> Any:
        torch = optional("torch")
        if self._machine.kind != "cpu":
            if not torch.cuda.is_available():
                raise Unavailable("this PyTorch sees no GPU")
            torch.cuda.set_device(self._machine.ordinal)
        return torch

    def _full(self, size: int, value: float) -> Any:
        device = "cpu" if self._machine.kind == "cpu" else "cuda"
        return self._torch.full((size,), value, dtype=self._torch.float32, device=device)

    def _host(self, array: Any) -> np.ndarray:
        return np.asarray(array.cpu().numpy())

    def _from_dlpack(self, array: Any) -> Any:
        return self._torch.from_dlpack(array)

    def _new_stream(self) -> Any:
        return self._torch.cuda.Stream()

    def _on(self, stream: Any) -> Any:
        return self._torch.cuda.stream(stream)

    def _captured(self, work: Callable[[], None]) -> Any:
        with self._torch.cuda.graph(graph := self._torch.cuda.CUDAGraph()):
            work()
        return graph.replay


class _CuPy(_Framework):
    @functools.cached_property
    def _cupy(self) -> Any:
        if self._machine.kind == "cpu":
            raise Unavailable("this needs a GPU")
        cupy = optional("cupy")
        cupy.cuda.Device(self._machine.ordinal).use()
        return cupy

    def _full(self, size: int, value: float) -> Any:
        return self._cupy.full(size, value, np.float32)

    def _host(self, array: Any) -> np.ndarray:
        return np.asarray(array.get())

    def _from_dlpack(self, array: Any) -> Any:
        return self._cupy.from_dlpack(array)

    def _new_stream(self) -> Any:
        return self._cupy.cuda.Stream(non_blocking=True)

    def _on(self, stream: Any) -> Any:
        return stream

    def _captured(self, work: Callable[[], None]) -> Any:
        stream = self._cupy.cuda.get_current_stream()
        stream.begin_capture()
        work()
        return stream.end_capture().launch

    def interface(self) -> bool:
        """through __cuda_array_interface__ alone, on the stream that it names"""

        def hidden(array: Any) -> Any:
            return SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__)

        with self._on(self._stream()):
            return self._interleaved(lambda y, x, factor: self._add(hidden(y), hidden(x), factor))


def parts(machine: Machine) -> Iterator[Part]:
    for name, framework in (("PyTorch", _Torch(machine)), ("CuPy", _CuPy(machine))):
        for method in vars(_Framework) | vars(type(framework)):
            if not method.startswith("_"):
                check = getattr(framework, method)
                yield f"{name}, {check.__doc__}", check
