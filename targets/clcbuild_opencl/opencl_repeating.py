"""Launches calls that differ only in their numbers and buffers. This is the part that every such call pays for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from ctypes import c_size_t
from typing import NamedTuple

from clcbuild.runtime.devices import Found

from .opencl_api import failure
from .opencl_kernel import Kernel
from .opencl_memory import Queue

Bound = Callable[[bytes, Sequence[Found]], None]
#: Gives the handle of a buffer that starts at an address, if there can be one. It also gets the call's arrays.
Finder = Callable[[bytes, Sequence[Found]], bytes | None]


class Form(NamedTuple):
    """What such calls have in common."""

    queue: Queue
    kernel: Kernel
    split: Callable[[bytes], tuple[bytes, ...]]
    """Takes the bytes of each parameter from a block."""
    sizes: Sequence[int]
    """How many those are."""
    local_sizes: Mapping[int, int]
    """For the `__local` pointers, by their numbers."""
    slowly: Bound
    """Launches a call with an array that starts where no buffer can."""


def bind(form: Form, enqueue: Callable[[], int], known: Mapping[bytes, bytes], finders: Mapping[int, Finder]) -> Bound:
    """A launch sets only the arguments that have changed, so one that repeats the last is one call into the driver.

    `known` has the handles of the buffers that start at some addresses. Each array's parameter has a finder too.
    """
    queue, kernel, split, sizes, local_sizes, slowly = form
    api, table, lock = queue.api, queue.table, queue.table.lock
    set_argument, pointer, binding = kernel.set_argument, kernel.pointer, object()
    slots = [
        (number, c_size_t.from_param(size), finders.get(number))
        for number, size in enumerate(sizes)
        if number not in local_sizes
    ]

    def launch(packed: bytes, arrays: Sequence[Found]) -> None:
        if api.forked:
            api.refuse_fork()
        with lock:
            # Making a sub-buffer may release another, and then all start again.
            while True:
                if kernel.binding is not binding or kernel.releases != table.releases:
                    kernel.assign(local_sizes)
                    kernel.releases, kernel.values = table.releases, (b"",) * len(sizes)
                elif kernel.packed == packed:
                    if status := enqueue():
                        raise kernel.failure(status)
                    return None
                kernel.binding, last, values = None, kernel.values, split(packed)
                for number, size, find in slots:
                    value: bytes | None = values[number]
                    if value != last[number]:
                        if find and not (value := known.get(values[number]) or find(values[number], arrays)):
                            return slowly(packed, arrays)
                        if status := set_argument(pointer, number, size, value):
                            raise failure("SetKernelArg", status)
                kernel.binding, kernel.packed, kernel.values = binding, packed, values

    return launch
