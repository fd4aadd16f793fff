"""Gives a kernel pointers into the middle of buffers.

OpenCL has only sub-buffers for that, which must start at a multiple of 128 bytes or more. Another slice is copied, or
else the kernel is called by a second one, which takes whole buffers and offsets. That costs a compilation, and is for
slices that are large, or that overlap and so must not be copied apart.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from ctypes import c_void_p
from typing import NamedTuple

from clcbuild.runtime import abi, staging
from clcbuild.runtime.memory import OutOfMemory

from .opencl_api import handle_bytes
from .opencl_kernel import Argument, Kernel
from .opencl_memory import READ_WRITE, Place, Queue
from .opencl_signatures import type_of

SHIFTING_KERNEL = "clcbuild_shifted"
_LARGE_BYTES = 1 << 20
_USE_HOST_POINTER = 8


class Slice(NamedTuple):
    place: Place
    start: int
    """Where the kernel's pointer lies in it: not at 0 for a view with a negative stride."""
    is_stray: bool
    """Whether no buffer can start at that pointer."""
    is_written: bool
    has_gaps: bool
    number: int
    """Of the parameter."""


class Tangled(Exception):
    """The device has no way to pass the slice with this number."""


def shifting_kernel(name: str, parameters: Sequence[abi.Parameter], required_size: Sequence[int]) -> bytes:
    """Text to follow the program. The kernel has the same parameters, and then an offset in bytes for each buffer."""
    declarations, offsets, arguments = [], [], []
    for number, parameter in enumerate(parameters):
        value, spelled = f"clcbuild_{number}", parameter.declaration.removesuffix(parameter.name)
        if parameter.kind in (abi.BUFFER, abi.LOCAL):
            space, shift = spelled.split()[0], f" + {value}_offset" * (parameter.kind == abi.BUFFER)
            pointer = f"{space} __typeof__({type_of(parameter)}) *"
            offsets += [f"ulong {value}_offset"] * bool(shift)
            declarations.append(pointer + value)
            arguments.append(f"({pointer})(({space} char *){value}{shift})")
        else:
            declarations.append(spelled + value)
            arguments.append(value)
    attribute = f"__attribute__((reqd_work_group_size{tuple(required_size)}))" if required_size else ""
    head = f"__kernel {attribute} void {SHIFTING_KERNEL}({', '.join(declarations + offsets)})"
    return f"\n{head} {{ {name}({', '.join(arguments)}); }}\n".encode()


class Slices:
    """Those of one launch. The end of `stack` brings back what was copied."""

    def __init__(self, queue: Queue, arguments: dict[int, Argument], stack: contextlib.ExitStack) -> None:
        self._queue, self._arguments, self._stack = queue, arguments, stack

    def fill_in(
        self, slices: Sequence[Slice], buffer_numbers: Sequence[int], shifting: Callable[[], Kernel | None]
    ) -> Kernel | None:
        """Set their arguments. The result is the kernel from `shifting`, if the arguments are for that."""
        groups = list(_overlapping(slices))
        strays = [each for each in slices if each.is_stray]
        is_large = sum(each.place.size for each in strays) >= _LARGE_BYTES
        # A copy that is brought back has the gaps too, which another queue may be writing.
        has_gaps = any(each.has_gaps and each.is_written for each in strays)
        must_shift = any(map(self._is_tangled, groups)) and not self._queue.hardware.has_shared_memory
        if (is_large or has_gaps or must_shift) and (kernel := shifting()):
            offsets = dict.fromkeys(buffer_numbers, 0)
            for place, start, *_, number in slices:
                self._arguments[number], offsets[number] = handle_bytes(place.buffer), place.offset + start
            for number, offset in enumerate(offsets.values(), len(self._arguments)):
                self._arguments[number] = offset.to_bytes(8, "little")
            return kernel
        for group in groups:
            if self._is_tangled(group):
                self._stack.enter_context(self._in_shared_memory(group))
            else:
                self._pass_apart(group)
        return None

    def _is_tangled(self, group: Sequence[Slice]) -> bool:
        """Whether copies that start at the kernel's pointers would change the result."""
        has_shared_writes = len({each.place.offset for each in group}) > 1 and any(each.is_written for each in group)
        return any(each.start for each in group) or (has_shared_writes and any(each.is_stray for each in group))

    def _pass_apart(self, group: Sequence[Slice]) -> None:
        queue = self._queue
        for offset in {each.place.offset for each in group}:
            same = [each for each in group if each.place.offset == offset]
            whole = max(each.place for each in same)
            if same[0].is_stray:
                buffer = queue.place(self._stack.enter_context(staging.borrowed(queue, whole.size)), 0).buffer
                self._stack.enter_context(self._copied(whole, buffer, same))
            elif offset:
                buffer = self._stack.enter_context(queue.temporary("MemObject", queue.context.new_window(whole)))
            else:
                buffer = whole.buffer
            for each in same:
                self._arguments[each.number] = handle_bytes(buffer)

    @contextlib.contextmanager
    def _copied(self, whole: Place, copy: int, slices: Iterable[Slice]) -> Iterator[None]:
        self._queue.copy_between(Place(copy, 0, whole.size), whole)
        yield
        for place in {each.place for each in slices if each.is_written}:
            self._queue.copy_between(place, Place(copy, place.offset - whole.offset, place.size))

    @contextlib.contextmanager
    def _in_shared_memory(self, group: Sequence[Slice]) -> Iterator[None]:
        """From OpenCL 2.0 on, a kernel takes any pointer into memory of this kind."""
        queue, api, context = self._queue, self._queue.api, self._queue.context.handle
        if not queue.hardware.has_shared_memory:
            raise Tangled(next(each.number for each in group if each.is_stray))
        buffer, first, _ = group[0].place
        first -= first % queue.hardware.alignment
        whole = Place(buffer, first, max(each.place.offset + each.place.size for each in group) - first)
        if not (address := api.function("SVMAlloc")(context, READ_WRITE, whole.size, 0)):
            raise OutOfMemory(f"no room for a copy of {whole.size} bytes")
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(api.function("SVMFree"), context, address)
            cleanup.callback(queue.synchronize)
            copy = api.create("Buffer", context, READ_WRITE | _USE_HOST_POINTER, whole.size, address)
            cleanup.enter_context(queue.temporary("MemObject", copy))
            for each in group:
                self._arguments[each.number] = c_void_p(address + each.place.offset + each.start - first)
            with self._copied(whole, copy, group):
                yield


def _overlapping(slices: Iterable[Slice]) -> Iterator[list[Slice]]:
    group: list[Slice] = []
    end = 0, 0
    for each in sorted(slices):
        buffer, offset, size = each.place
        if group and (buffer, offset) >= end:
            yield group
            group = []
        group.append(each)
        end = max(end, (buffer, offset + size))
    if group:
        yield group
