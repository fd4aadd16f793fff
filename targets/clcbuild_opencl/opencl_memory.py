"""Contexts, queues and buffers.

A buffer has no address, so each gets one that is made up: its number in the high bits, above the offset into it.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import itertools
import sys
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from ctypes import byref, c_void_p
from types import SimpleNamespace
from typing import Any, NamedTuple

from clcbuild.runtime.memory import Memory, OutOfMemory

from .opencl_api import Api, failure, handle_array, handle_bytes, size_array
from .opencl_hardware import Hardware

READ_WRITE = 1
_OFFSET_BITS, _NUMBERS = 40, 1 << 24
_CONTEXT_PLATFORM, _QUEUE_PROPERTIES, _OUT_OF_ORDER, _PROFILING = 0x1084, 0x1093, 1, 2
_REGION, _CONTENT_UNDEFINED, _COMMAND_START, _COMMAND_END = 0x1220, 2, 0x1282, 0x1283
_REMEMBERED_WINDOWS = 256  # For each buffer.
_FOREIGN_POOL_BYTES = 64 << 20
_NO_ROOM = (-4, -5, -6)  # For a memory object, among the device's resources, and on the host.


class Place(NamedTuple):
    """A stretch of a buffer."""

    buffer: int
    offset: int
    size: int


class Context:
    def __init__(self, hardware: Hardware, handle: int) -> None:
        self.hardware, self.api, self.handle = hardware, hardware.api, handle
        self.api.call("RetainContext", handle)
        self.api.release_with(self, "Context", handle)
        self.programs: weakref.WeakValueDictionary[object, Any] = weakref.WeakValueDictionary()
        self.building = threading.RLock()
        self.samplers: dict[int, int] = {}
        self.image_formats: dict[tuple[int, int], set[tuple[int, ...]]] = {}

    def new_buffer(self, size: int) -> int:
        return self.api.create("Buffer", self.handle, READ_WRITE, size, None)

    def new_window(self, place: Place) -> int:
        return self.api.create("SubBuffer", place.buffer, 0, _REGION, size_array(place.offset, place.size))

    def new_queue(self, properties: int = 0) -> int:
        return self.api.create("CommandQueue", self.handle, self.hardware.handle, properties)


def _new_table() -> SimpleNamespace:
    """What is known of a queue's buffers. It holds plain values, so that several copies of this module can share it."""
    return SimpleNamespace(
        buffers={},  # By number: the handle, the size, and the sub-buffers by their offset and size.
        starts={},  # The bytes of each handle, by those of its address.
        numbers=itertools.count(),
        used_bytes=0,
        releases=0,  # A new buffer may get the handle of one that was released, and is then another argument.
        lock=threading.RLock(),  # Held while a command is queued, or a launch with its arguments and its copies.
    )


def _release_all(api: Api, table: SimpleNamespace) -> None:
    for buffer, _, windows in table.buffers.values():
        for each in (*windows.values(), buffer):
            api.release("MemObject", each)


def _shared() -> dict[object, Any]:
    """By device, our context, queue and table. The name changes whenever their form does."""
    return vars(sys).setdefault("_clcbuild_opencl_1", {})  # type: ignore[no-any-return]


def is_own(hardware: Hardware, queue: int) -> bool:
    return hardware.handle in _shared() and _shared()[hardware.handle][1] == queue


def own_queue(hardware: Hardware) -> Queue:
    """That of `Device`'s arrays. All packages in a process share it, so that each takes the arrays of the others."""
    api, shared = hardware.api, _shared()
    with shared.setdefault("lock", threading.Lock()):
        if hardware.handle not in shared:
            properties, devices = size_array(_CONTEXT_PLATFORM, hardware.platform, 0), handle_array([hardware.handle])
            context = api.create("Context", properties, 1, devices, None, None)
            shared[hardware.handle] = context, api.create("CommandQueue", context, hardware.handle, 0), _new_table()
            # A driver that is unloaded under a running kernel may crash.
            atexit.register(lambda: api.forked or api.function("Finish")(shared[hardware.handle][1]))
    context, handle, table = shared[hardware.handle]
    queue = Queue(Context(hardware, context), handle, table)
    queue.is_process_wide, queue.pool_bytes = True, min(hardware.memory_bytes // 4, hardware.max_allocation)
    return queue


class Queue(Memory):
    """A command queue, ours or PyOpenCL's, with the buffers that we have made for it."""

    pool_bytes = _FOREIGN_POOL_BYTES

    def __init__(self, context: Context, handle: int, table: SimpleNamespace | None = None) -> None:
        self.context, self.hardware, self.api = context, context.hardware, context.api
        self.handle = self.stream = handle
        self.api.call("RetainCommandQueue", handle)
        self.api.release_with(self, "CommandQueue", handle)
        self.is_in_order = not self.api.number("CommandQueue", handle, _QUEUE_PROPERTIES) & _OUT_OF_ORDER
        self.table = table or _new_table()
        if table is None:
            weakref.finalize(self, _release_all, self.api, self.table).atexit = False
        self._buffers: dict[int, tuple[int, int, dict[tuple[int, int], int]]] = self.table.buffers
        self.followed: dict[int, object] = {}
        """By their ids, some of PyOpenCL's events that all later commands here come after."""
        self._finish = functools.partial(self.api.symbol("Finish"), c_void_p.from_param(handle))
        self._clock: tuple[int, int] | None = None

    def enqueue(self, command: str, *arguments: Any) -> None:
        """Queue a command that all later ones wait for."""
        self.api.refuse_fork()  # The lock may be held for ever.
        with self.table.lock:
            self.api.call(f"Enqueue{command}", self.handle, *arguments, 0, None, None)
            self.keep_order()

    def keep_order(self) -> None:
        """Make later commands wait for the earlier ones."""
        if not self.is_in_order:
            self.wait_for(())

    def wait_for(self, events: Sequence[int]) -> None:
        """Make later commands wait for these events; with none, for the earlier commands."""
        self.api.call("EnqueueBarrierWithWaitList", self.handle, len(events), handle_array(events), None)

    def new_event(self) -> int:
        """One that follows all that is queued. The caller releases it."""
        self.api.call("EnqueueMarkerWithWaitList", self.handle, 0, None, byref(event := c_void_p()))
        self.api.call("Flush", self.handle)  # Another queue cannot wait for it otherwise.
        return event.value or 0

    def follow(self, other: Queue) -> None:
        """Make later commands wait for what is now on another queue of this context."""
        with self.temporary("Event", other.new_event()) as event:
            self.wait_for([event])

    @contextlib.contextmanager
    def temporary(self, what: str, handle: int) -> Iterator[int]:
        """A driver keeps what is released until the commands that use it are done."""
        try:
            yield handle
        finally:
            self.api.release(what, handle)

    def place(self, address: int, size: int) -> Place:
        number, offset = divmod(address, 1 << _OFFSET_BITS)
        return Place(self._buffers[number][0], offset, size)

    def window(self, size: int, address: bytes, arrays: object) -> bytes | None:
        """A sub-buffer that starts at this address, if the device allows one. The caller holds the table's lock."""
        number, offset = divmod(int.from_bytes(address, "little"), 1 << _OFFSET_BITS)
        buffer, _, windows = self._buffers[number]
        if offset % self.hardware.alignment:
            return None
        if (window := windows.pop((offset, size), None)) is None:
            if len(windows) >= _REMEMBERED_WINDOWS:
                self._release([windows.pop(next(iter(windows)))])
            window = self.context.new_window(Place(buffer, offset, size))
        windows[offset, size] = window  # It is now the last to go.
        return handle_bytes(window)

    def _release(self, buffers: Sequence[int]) -> None:
        self.table.releases += 1
        for buffer in buffers:
            self.api.release("MemObject", buffer)

    def allocate(self, size: int) -> int:
        table, hardware = self.table, self.hardware
        if size > hardware.max_allocation:
            raise OutOfMemory(f"the driver allows {hardware.max_allocation} bytes in one allocation, not {size}")
        if table.used_bytes + size > hardware.memory_bytes:  # A driver for a CPU would promise it all the same.
            raise OutOfMemory(f"{table.used_bytes} of the device's {hardware.memory_bytes} bytes are in use")
        buffer = self.context.new_buffer(size)
        # Drivers put off allocating until the first use, where a failure could no longer be mended.
        move = self.api.function("EnqueueMigrateMemObjects")
        if (status := move(self.handle, 1, handle_array([buffer]), _CONTENT_UNDEFINED, 0, None, None)) in _NO_ROOM:
            self.api.release("MemObject", buffer)
            raise OutOfMemory(*failure("EnqueueMigrateMemObjects", status).args)
        self.keep_order()
        with table.lock:
            while not (number := next(table.numbers) % _NUMBERS) or number in table.buffers:
                pass
            table.buffers[number] = buffer, size, {}
            table.starts[(number << _OFFSET_BITS).to_bytes(8, "little")] = handle_bytes(buffer)
            table.used_bytes += size
        return int(number << _OFFSET_BITS)

    def free(self, address: int) -> None:
        self.api.refuse_fork()  # The lock may be held for ever.
        with self.table.lock:
            buffer, size, windows = self._buffers.pop(address >> _OFFSET_BITS)
            del self.table.starts[address.to_bytes(8, "little")]
            self.table.used_bytes -= size
            self._release([*windows.values(), buffer])

    def upload(self, address: int, host: int, size: int) -> None:
        place = self.place(address, size)
        self.enqueue("WriteBuffer", place.buffer, True, place.offset, size, host)

    def download(self, host: int, address: int, size: int) -> None:
        """It changes nothing on the device, so it waits without the lock, and other threads can go on launching."""
        place = self.place(address, size)
        self.api.call("EnqueueReadBuffer", self.handle, place.buffer, True, place.offset, size, host, 0, None, None)

    def copy(self, address: int, source: int, size: int) -> None:
        self.copy_between(self.place(address, size), self.place(source, size))

    def copy_between(self, to: Place, source: Place) -> None:
        self.enqueue("CopyBuffer", source.buffer, to.buffer, source.offset, to.offset, to.size)

    def fill(self, address: int, pattern: bytes, size: int) -> None:
        place = self.place(address, size)
        self.enqueue("FillBuffer", place.buffer, pattern, len(pattern), place.offset, size)

    def synchronize(self) -> None:
        if self.api.forked:
            self.api.refuse_fork()
        if status := self._finish():
            raise failure("Finish", status)

    def mark(self) -> _Mark | float:
        """Profiling slows each launch on its queue, so a second queue has it, and runs a small command between ours."""
        if self.hardware.vendor == "Apple":  # Its profiling gives zeros, or ticks for nanoseconds.
            self.synchronize()
            return time.perf_counter()
        self._clock = queue, buffer = self._clock or (self.context.new_queue(_PROFILING), self.context.new_buffer(4))
        with self.temporary("Event", self.new_event()) as before:
            waiting = 1, handle_array([before]), byref(event := c_void_p())
            self.api.call("EnqueueFillBuffer", queue, buffer, bytes(4), 4, 0, 4, *waiting)
        mark = _Mark()
        mark.event = self.api.release_with(mark, "Event", event.value or 0)
        self.api.call("Flush", queue)
        self.wait_for([mark.event])
        return mark

    def seconds_between(self, first: Any, second: Any) -> float:
        if isinstance(first, float):
            return float(second - first)
        self.api.call("WaitForEvents", 2, handle_array([first.event, second.event]))
        start = self.api.number("EventProfiling", first.event, _COMMAND_END)
        return max(0, self.api.number("EventProfiling", second.event, _COMMAND_START) - start) / 1e9


class _Mark:
    event: int
