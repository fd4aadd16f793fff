"""Takes `pyopencl.array.Array` as it is: in its context, on its queue, and in the order of its events.

Such an array has no address. It gets a number in place of one, which tells its alignment and whether it is the same as
in the last call, and a launch looks at the array itself. A buffer's handle would not do, since those are used again.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import c_void_p
from typing import Any

from clcbuild.runtime.devices import Array, Found, Range
from clcbuild.runtime.memory import Traits, traits_of

from . import opencl_repeating
from .opencl_api import handle_bytes
from .opencl_memory import Place, Queue
from .opencl_queues import Queues
from .opencl_repeating import Bound, Form

_PARENT_BUFFER = 0x1107
_ALIGNMENT = 128  # The most that a type asks for.
_REMEMBERED_TRAITS, _REMEMBERED_EVENTS = 1024, 64


def is_array(owner: object) -> bool:
    return isinstance(owner, getattr(sys.modules.get("pyopencl.array"), "Array", ()))


class Reader:
    def __init__(self, find_device: Callable[[int], tuple[str, Queues]]) -> None:
        """`find_device` takes the handle of one."""
        self._find_device = find_device
        self._known: dict[tuple[Any, ...], tuple[Traits, object]] = {}
        """Each with the queue or context that keeps the handle in its key from passing to another."""
        self._seen: dict[int, tuple[tuple[Any, ...], int, Traits, object]] = {}
        """By the id of each array that is alive: its fields, what they gave, and what removes this entry."""
        self._serials = itertools.count(1)

    def read(self, array: Any) -> Found:
        fields = array.base_data, array.offset, array.queue, array.dtype, array.shape, array.strides
        seen = self._seen.get(id(array))
        if seen is None or seen[0] != fields:
            seen = self._first_sight(array, fields)
        return array, seen[1], seen[2]

    def _first_sight(self, array: Any, fields: tuple[Any, ...]) -> tuple[tuple[Any, ...], int, Traits, object]:
        key = array.dtype, array.shape, array.strides, (array.queue or array.context).int_ptr, type(array.base_data)
        known = self._known.get(key) or self._describe(array, key)
        address = next(self._serials) * _ALIGNMENT + array.offset % _ALIGNMENT
        kept = known, weakref.ref(array, functools.partial(self._seen.pop, id(array)))
        seen = self._seen[id(array)] = fields, address, known[0], kept
        return seen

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
    buffer, start = array.owner.base_data.int_ptr, array.owner.offset - array.offset
    return Place(buffer, start, array.size), not queue.api.number("MemObject", buffer, _PARENT_BUFFER)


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


def bind(form: Form, work: Range, pointers: Mapping[int, int], written: Sequence[int]) -> Bound:
    """What launches with arrays that are all in buffers, and all have the form's queue.

    `pointers` has each array's place among a call's arrays, by its parameter's number. `written` has some of those.
    """
    queue, places = form.queue, list(pointers.values())
    followed, adopt = queue.followed, sys.modules["pyopencl"].Event.from_int_ptr
    finders = {number: functools.partial(_buffer_at, place) for number, place in pointers.items()}
    repeat = opencl_repeating.bind(form, work, {}, finders, with_event=bool(written))

    def launch(packed: bytes, arrays: Sequence[Found]) -> None:
        for place in places:
            if (events := arrays[place][0].events) and id(events[-1]) not in followed:
                _follow(queue, events)
        if handle := repeat(packed, arrays):  # The slow way has dealt with the events itself.
            _note_followed(queue, event := adopt(handle, False))
            for place in written:
                arrays[place][0].events[:] = (event,)

    return launch


def _buffer_at(place: int, address: bytes, arrays: Sequence[Found]) -> bytes | None:
    array = arrays[place][0]
    return None if array.offset else handle_bytes(array.base_data.int_ptr)
