"""The memory of a CUDA or HIP context."""

from __future__ import annotations

import weakref
from contextlib import AbstractContextManager
from ctypes import byref, c_float, c_void_p
from typing import Any

from .arrays import LEGACY_STREAM
from .gpu_context import Context, GpuContexts
from .memory import Memory

_POOLED_SHARE = 4  # At most a quarter of a GPU lies unused in the pool.


class _Mark:
    def __init__(self, event: int) -> None:
        self.event = event


class GpuMemory(Memory):
    """Its queue is the context's default stream."""

    is_process_wide = True

    def __init__(self, gpu: GpuContexts, context: Context) -> None:
        self._gpu, self._library, self.context = gpu, gpu.library, context
        self._spare_events: list[int] = []
        self.stream, self.pool_bytes = context.own_stream, gpu.memory_bytes // _POOLED_SHARE
        self.dlpack_device = (gpu.library.dlpack_type, gpu.ordinal) if gpu.library.dlpack_type else None

    @classmethod
    def of(cls, gpu: GpuContexts, context: Context) -> GpuMemory:
        memory: GpuMemory = context.memory or cls(gpu, context)
        context.memory = memory
        return memory

    def _current(self) -> AbstractContextManager[None]:
        return self._library.current(self._gpu.require_alive(self.context).handle)

    def allocate(self, size: int) -> int:
        with self._current(), self._library.despite_capture():
            return self._library.ask("allocate", size, kind=c_void_p)

    def free(self, address: int) -> None:
        with self._current(), self._library.despite_capture():
            # Neither vendor promises that freeing waits.
            self._library.call("synchronize", 0)
            self._library.call("free", address)

    def upload(self, address: int, host: int, size: int) -> None:
        self._transfer("upload", address, host, size)

    def download(self, host: int, address: int, size: int) -> None:
        self._transfer("download", host, address, size)

    def _transfer(self, direction: str, to: int, source: int, size: int) -> None:
        with self._current(), self._library.despite_capture():
            try:
                self._library.call(direction, to, source, size, 0)
            finally:  # Even after Ctrl-C, the host's memory must not be freed under the copy.
                self._library.call("synchronize", 0)

    def copy(self, address: int, source: int, size: int) -> None:
        with self._current():
            self._library.call("copy", address, source, size, 0)

    def fill(self, address: int, pattern: bytes, size: int) -> None:
        with self._current():
            value = int.from_bytes(pattern, "little")
            self._library.call(f"fill_{8 * len(pattern)}", address, value, size // len(pattern), 0)

    def synchronize(self) -> None:
        # Launches with other libraries' arrays follow the thread's context.
        for context in {self._gpu.require_alive(self.context), self._gpu.context_for(0)}:
            with self._library.current(context.handle):
                self._library.call("synchronize_all")
                context.release_finished()

    def mark(self) -> _Mark:
        with self._current():
            try:
                event = self._spare_events.pop()
            except IndexError:
                event = self._library.ask("create_event", 0, kind=c_void_p)
            weakref.finalize(mark := _Mark(event), self._spare_events.append, event).atexit = False
            self._library.call("record_event", event, 0)
        return mark

    def seconds_between(self, first: Any, second: Any) -> float:
        milliseconds = c_float()
        with self._current(), self._library.despite_capture():
            self._library.call("synchronize_event", second.event)
            self._library.call("elapsed_time", byref(milliseconds), first.event, second.event)
        return milliseconds.value / 1000

    def share(self, stream: int | None) -> None:
        self._gpu.require_alive(self.context)
        handle = 0 if stream is None or stream == LEGACY_STREAM else stream
        context = self._gpu.context_for(handle)
        if handle or context is not self.context:
            with self._library.current(context.handle):
                if self._library.is_capturing(handle):  # A graph cannot wait for work outside it.
                    return
            self.context.order(0, context, handle)


class LaunchMemory(GpuMemory):
    """The same memory and pool, for the copies of one launch on its stream.

    That launch has made the context current, allows calls during a capture, and waits before it returns.
    """

    def __init__(self, memory: GpuMemory, stream: int) -> None:
        vars(self).update(vars(memory), _pool=memory._pool)
        self._queue = stream

    def upload(self, address: int, host: int, size: int) -> None:
        self._library.call("upload", address, host, size, self._queue)

    def download(self, host: int, address: int, size: int) -> None:
        try:
            self._library.call("download", host, address, size, self._queue)
        finally:
            self._library.call("synchronize", self._queue)
