"""Launches calls that differ only in their numbers and buffers. This is the part that every such call pays for."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from ctypes import c_size_t, c_void_p
from typing import Any, NamedTuple

from clcbuild.runtime.devices import Found, Range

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


def bind(
    form: Form, work: Range, known: Mapping[bytes, bytes], finders: Mapping[int, Finder], with_event: bool = False
) -> Callable[[bytes, Sequence[Found]], Any]:
    """A launch sets only the arguments that have changed, so one that repeats the last is one call into the driver.

    `known` has the handles of the buffers that start at some addresses. Each array's parameter has a finder too.
    `with_event`, a launch gives the handle of a new event, unless it went the slow way. Otherwise it gives None.
    """
    queue, kernel, split, sizes, local_sizes, slowly = form
    api, table, lock, event = queue.api, queue.table, queue.table.lock, c_void_p()
    enqueue = kernel.enqueuer(queue, work, event if with_event else None)
    set_argument, pointer, unset = kernel.set_argument, kernel.pointer, (b"",) * len(sizes)
    slots = [
        (number, c_size_t.from_param(size), finders.get(number))
        for number, size in enumerate(sizes)
        if number not in local_sizes
    ]

    def set_changed(packed: bytes, arrays: Sequence[Found]) -> bool:
        """False if an array starts where no buffer can."""
        last, releases, values = kernel.values, table.releases, split(packed)
        if kernel.binding is not slots or kernel.releases != releases:
            kernel.assign(local_sizes)
            last = unset
        kernel.binding = None
        for number, size, find in slots:
            if (value := values[number]) != last[number]:
                if find and not (value := known.get(value) or find(value, arrays) or b""):
                    return False
                if status := set_argument(pointer, number, size, value):
                    raise failure("SetKernelArg", status)
        kernel.packed, kernel.values, kernel.releases = packed, values, releases
        kernel.binding = slots
        # Making a sub-buffer may release another, and then all start again.
        return table.releases == releases or set_changed(packed, arrays)

    def launch(packed: bytes, arrays: Sequence[Found]) -> int | None:
        if api.forked:
            api.refuse_fork()
        with lock:
            is_repeat = kernel.packed == packed and kernel.binding is slots and kernel.releases == table.releases
            if not (is_repeat or set_changed(packed, arrays)):
                return slowly(packed, arrays)
            if status := enqueue():
                raise kernel.failure(status)
            return event.value

    return launch
