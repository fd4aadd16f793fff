"""A driver's kernel object, which holds its arguments between launches."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from ctypes import c_size_t, c_void_p
from typing import Any

from clcbuild.runtime.devices import DeviceError, Range

from . import opencl_ranges
from .opencl_api import failure, size_array
from .opencl_building import Program
from .opencl_memory import Queue

_MAX_GROUP_SIZE, _REQUIRED_GROUP_SIZE, _LOCAL_MEMORY_BYTES = 0x11B0, 0x11B1, 0x11B2

#: An argument is the bytes of a value or of a handle, the size of local memory, or a pointer to shared memory.
Argument = bytes | int | c_void_p
handle_bytes = struct.Struct("P").pack


class Kernel:
    """It serves one queue, whose table's lock is held from `assign` until the launch is queued."""

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.api, self._name = program, program.api, name
        self.handle = program.new_kernel(name, self)
        question = "KernelWorkGroup", self.handle, program.context.hardware.handle
        self.max_group_size = self.api.number(*question, _MAX_GROUP_SIZE)
        self.required_size = tuple(filter(None, self.api.sizes(*question, _REQUIRED_GROUP_SIZE)))
        self.static_local_bytes = self.api.number(*question, _LOCAL_MEMORY_BYTES)
        self.pointer = c_void_p.from_param(self.handle)
        # It never blocks, so it can keep the GIL.
        self._set = ctypes.cast(self.api.raw("SetKernelArg"), ctypes.PYFUNCTYPE(ctypes.c_int))
        self._enqueue = self.api.raw("EnqueueNDRangeKernel")
        self._sizes: dict[int, Any] = {}
        self._arguments: list[Argument | None] = []
        self.releases: int | None = None
        """The table's count when the arguments were set."""
        self.packed: bytes | None = None
        self.binding: object = None
        """The block that they came from, and what had read it, if that is all that they depend on."""

    def assign(self, arguments: Sequence[Argument], releases: int | None, always: Sequence[int] = ()) -> None:
        """Set those that have changed, and those at the places `always`.

        `releases` is the table's count, or None for objects whose release it does not count.
        """
        self.packed, current = None, self._arguments
        if releases is None or releases != self.releases:
            current, self.releases = [None] * len(arguments), releases
            self._arguments = current
        for index in always:
            current[index] = None
        for index, argument in enumerate(arguments):
            if argument == current[index]:
                continue
            current[index] = None
            if type(argument) is bytes:
                size = self._sizes.get(index) or self._sizes.setdefault(index, c_size_t.from_param(len(argument)))
                status = self._set(self.pointer, index, size, argument)
            elif type(argument) is int:
                status = self._set(self.pointer, index, c_size_t(argument), None)
            else:
                status = self.api.function("SetKernelArgSVMPointer")(self.handle, index, argument)
            if status:
                raise failure("SetKernelArg", status)
            current[index] = argument

    def enqueuer(self, queue: Queue, work: Range) -> Callable[[int, Any, Any], int]:
        """`clEnqueueNDRangeKernel`, of which only the arguments for events are left."""
        *others, last = (self._enqueuer(queue, work.dimensions, part) for part in opencl_ranges.parts(work))

        def enqueue_all(*events: Any) -> int:
            return next(filter(None, (enqueue(0, None, None) for enqueue in others)), 0) or last(*events)

        return enqueue_all if others else last

    def _enqueuer(self, queue: Queue, dimensions: int, part: opencl_ranges.Part) -> Callable[..., int]:
        offset, *sizes = (ctypes.byref(size_array(*each)) if any(each) else None for each in part)
        return functools.partial(
            self._enqueue, c_void_p.from_param(queue.handle), self.pointer, dimensions, offset, *sizes
        )

    def failure(self, status: int) -> DeviceError:
        return DeviceError(f"{self._name}: {failure('EnqueueNDRangeKernel', status)}")
