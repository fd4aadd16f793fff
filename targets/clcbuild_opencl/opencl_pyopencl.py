"""Takes `pyopencl.array.Array` as it is: in its context, on its queue, and in the order of its events.

Such an array has no address. Its offset into its buffer stands in for one, and a launch looks at the array itself.
"""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_void_p
from typing import Any

from clcbuild.runtime.devices import Array, Found, Range
from clcbuild.runtime.memory import Traits, traits_of

from .opencl_kernel import Kernel, handle_bytes
from .opencl_memory import Place, Queue
from .opencl_queues import Queues

_PARENT_BUFFER = 0x1107
_REMEMBERED_TRAITS, _REMEMBERED_EVENTS = 1024, 64


def is_array(owner: object) -> bool:
    return isinstance(owner, getattr(sys.modules.get("pyopencl.array"), "Array", ()))


class Reader:
    def __init__(self, find_device: Callable[[int], tuple[str, Queues]]) -> None:
        """`find_device` takes the handle of one."""
        self._find_device = find_device
        self._known: dict[tuple[Any, ...], tuple[Traits, object]] = {}
        """Each with the queue or context that keeps the handle in its key from passing to another."""

    def read(self, array: Any) -> Found:
        key = array.dtype, array.shape, array.strides, (array.queue or array.context).int_ptr, type(array.base_data)
        return array, array.offset, (self._known.get(key) or self._describe(array, key))[0]

    def _describe(self, array: Any, key: tuple[Any, ...]) -> tuple[Traits, object]:
        queue, context = array.queue, array.context
        name, queues = self._find_device((queue.device if queue else context.devices[0]).int_ptr)
        kept = queues.with_handle(queue.int_ptr) if queue else queues.context(context.int_ptr)
        # A buffer outlives the commands that use it, on any queue. Shared virtual memory does not.
        is_buffer = not hasattr(array.base_data, "svm_ptr")
        traits = traits_of(array, name, queue.int_ptr if queue else None, is_buffer)
        if len(self._known) >= _REMEMBERED_TRAITS:
            self._known.clear()
        return self._known.setdefault(key, (traits, kept))


def place(queue: Queue, array: Array) -> tuple[Place, bool]:
    """Also whether its buffer can have sub-buffers, which it cannot if it is one."""
    buffer = array.owner.base_data.int_ptr
    return Place(buffer, array.address, array.size), not queue.api.number("MemObject", buffer, _PARENT_BUFFER)


def shared_pointer(array: Any) -> c_void_p:
    return c_void_p(array.base_data.svm_ptr + array.offset)


@contextlib.contextmanager
def in_order(queue: Queue, arrays: Sequence[tuple[Any, bool]], others: Sequence[Queue]) -> Iterator[None]:
    """Put commands between the past and the future of the arrays and of their other queues.

    Each array comes with whether it is written.
    """
    for other in others:
        queue.follow(other)
    queue.keep_order()
    for array, _ in arrays:
        _follow(queue, array.events)
    yield
    event = sys.modules["pyopencl"].Event.from_int_ptr(queue.new_event(), False)
    for other in others:
        other.wait_for([event.int_ptr])
    _note_followed(queue, event)
    for array, is_written in arrays:
        if is_written:
            array.events[:] = [event]  # It follows all that were there.


def _follow(queue: Queue, events: list[Any]) -> None:
    """An array's list only grows, so a queue that follows its last event follows them all."""
    if events and id(events[-1]) not in queue.followed:
        queue.wait_for([event.int_ptr for event in events])
        _note_followed(queue, events[-1])


def _note_followed(queue: Queue, event: object) -> None:
    if len(queue.followed) >= _REMEMBERED_EVENTS:
        queue.followed.clear()
    queue.followed[id(event)] = event


def bind(
    queue: Queue,
    kernel: Kernel,
    work: Range,
    read: Callable[[bytes], list[Any]],
    places: Sequence[tuple[int, int, bool]],
    slowly: Callable[[bytes, Sequence[Found]], None],
) -> Callable[[bytes, Sequence[Found]], None]:
    """What launches with arrays that are all in buffers, and all have this queue, which runs its commands in order.

    `read` gives the arguments in a block. `places` has, for each array, its number among the parameters and among
    the pointers, and whether it is written.
    """
    api, lock, followed, binding = queue.api, queue.table.lock, queue.followed, object()
    enqueue, adopt = kernel.enqueuer(queue, work), sys.modules["pyopencl"].Event.from_int_ptr
    numbers, pointers = [number for number, _, _ in places], [pointer for _, pointer, _ in places]
    written = [pointer for _, pointer, is_written in places if is_written]
    done = c_void_p()
    answer = byref(done) if written else None
    buffers: list[Callable[[], Any]] = [lambda: None] * (max(pointers) + 1)

    def assign(packed: bytes, arrays: Sequence[Found]) -> bool:
        arguments, kernel.packed = read(packed), None
        for number, pointer, _ in places:
            array, offset, _ = arrays[pointer]
            if offset:
                return False
            arguments[number], buffers[pointer] = handle_bytes(array.base_data.int_ptr), _weakly(array.base_data)
        kernel.assign(arguments, 0, numbers)
        kernel.packed, kernel.binding = packed, binding
        return True

    def launch(packed: bytes, arrays: Sequence[Found]) -> None:
        if api.forked:
            api.refuse_fork()
        with lock:
            is_set = packed == kernel.packed and binding is kernel.binding
            for pointer in pointers:
                array = arrays[pointer][0]
                if array.base_data is not buffers[pointer]():
                    is_set = False
                if (events := array.events) and id(events[-1]) not in followed:
                    _follow(queue, events)
            if is_set or assign(packed, arrays):
                if status := enqueue(0, None, answer):
                    raise kernel.failure(status)
                if written:
                    _note_followed(queue, event := adopt(done.value, False))
                    for pointer in written:
                        arrays[pointer][0].events[:] = (event,)
                return
        slowly(packed, arrays)

    return launch


def _weakly(buffer: object) -> Callable[[], Any]:
    """Handles are used again, so only the object tells that an argument is the same. Not all can be referred to."""
    try:
        return weakref.ref(buffer)
    except TypeError:
        return lambda: None
