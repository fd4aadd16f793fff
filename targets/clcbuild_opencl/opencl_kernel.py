"""A driver's kernel object, which holds its arguments between launches."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping
from ctypes import byref, c_void_p
from typing import Any

from clcbuild.runtime.devices import DeviceError, Range

from . import opencl_ranges
from .opencl_api import failure, size_array
from .opencl_building import Program
from .opencl_memory import Queue

_MAX_GROUP_SIZE, _REQUIRED_GROUP_SIZE, _LOCAL_MEMORY_BYTES = 0x11B0, 0x11B1, 0x11B2

#: An argument is the bytes of a value or of a handle, the size of local memory, or a pointer to shared memory.
Argument = bytes | int | c_void_p


class Kernel:
    """It serves one queue, whose table's lock is held from setting its arguments until the launch is queued."""

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.api, self._name = program, program.api, name
        self.handle = program.new_kernel(name, self)
        question = "KernelWorkGroup", self.handle, program.context.hardware.handle
        self.max_group_size = self.api.number(*question, _MAX_GROUP_SIZE)
        self.required_size = tuple(filter(None, self.api.sizes(*question, _REQUIRED_GROUP_SIZE)))
        self.static_local_bytes = self.api.number(*question, _LOCAL_MEMORY_BYTES)
        self.pointer = c_void_p.from_param(self.handle)
        self.set_argument = self.api.quick("SetKernelArg")
        self._enqueue = self.api.quick("EnqueueNDRangeKernel")
        self.binding: object = None
        """What set the arguments last, if it has left its record of them in the next three."""
        self.packed = b""
        self.values: tuple[bytes, ...] = ()
        self.releases = 0

    def assign(self, arguments: Mapping[int, Argument]) -> None:
        """Set some arguments, by their numbers."""
        self.binding = None
        for number, argument in arguments.items():
            if isinstance(argument, c_void_p):
                self.api.call("SetKernelArgSVMPointer", self.handle, number, argument)
            else:
                size, value = (argument, None) if isinstance(argument, int) else (len(argument), argument)
                self.api.call("SetKernelArg", self.handle, number, size, value)

    def enqueuer(self, queue: Queue, work: Range, event: c_void_p | None = None) -> Callable[[], int]:
        """What queues the kernel and gives the status. It writes the handle of a new event to `event`."""
        *others, last = opencl_ranges.parts(work)
        commands = [self._command(queue, work.dimensions, part, None) for part in others]
        commands.append(self._command(queue, work.dimensions, last, None if event is None else byref(event)))
        if not others:
            return commands[0]
        return lambda: next(filter(None, map(operator.call, commands)), 0)

    def _command(self, queue: Queue, dimensions: int, part: opencl_ranges.Part, event: Any) -> Callable[[], int]:
        offset, size, local_size = (byref(size_array(*each)) if any(each) else None for each in part)
        handle = c_void_p.from_param(queue.handle)
        return functools.partial(
            self._enqueue, handle, self.pointer, dimensions, offset, size, local_size, 0, None, event
        )

    def failure(self, status: int) -> DeviceError:
        return DeviceError(f"{self._name}: {failure('EnqueueNDRangeKernel', status)}")
