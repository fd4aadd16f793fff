"""The contexts of a CUDA or HIP device, and what launches in one share: events, and the arrays that are in use."""

from __future__ import annotations

import contextlib
import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from ctypes import c_void_p
from typing import Any, ClassVar

from .errors import DeviceError
from .gpu_library import Library

# The two vendors give these the same values.
_NOT_READY = 600
_EVENT_DISABLE_TIMING = 2

#: An event costs more than a launch, so one serves this many bytes of arrays, and at most 256 launches.
_BATCH_BYTES = 64 << 20
_BYTES_PER_LAUNCH = _BATCH_BYTES // 256

_own_streams = itertools.count(-1, -1)


class Context:
    """Modules, events and streams belong to one of these. Its methods need it to be current, unless they say not."""

    def __init__(self, library: Library, handle: int, identity: int) -> None:
        self.library, self.handle, self.identity = library, handle, identity
        self.is_alive = library.watcher(handle, identity)
        self.own_stream = next(_own_streams)
        """A negative number for its default stream, whereas 0 means that of whichever context the thread has."""
        self.memory: Any = None
        """Its `GpuMemory`, once that is needed."""
        self.modules: dict[str, tuple[int, bytes]] = {}
        """By path, each with its image."""
        self.functions: dict[object, int] = {}
        """By launcher."""
        self.held: deque[tuple[int, object]] = deque()
        """What kernels may still be using, each after the event that follows its kernel."""
        self._events: list[int] = []

    def order(self, first: int, context: Context, then: int) -> None:
        """Make the stream `then` of `context` wait for what is now on the stream `first`. Neither need be current."""
        with self.library.current(self.handle):
            event = self._record(first)
        with self.library.current(context.handle):
            self.library.call("wait_for_event", then, event, 0)
        self._events.append(event)

    def order_within(self, first: int, then: int) -> None:
        """`order`, for two of its own streams."""
        event = self._record(first)
        self.library.call("wait_for_event", then, event, 0)
        self._events.append(event)

    def hold(self, stream: int, arrays: object) -> None:
        """Keep `arrays` alive until what is now on the stream is done."""
        self.held.append((self._record(stream), arrays))

    def release_finished(self) -> None:
        """Stops at the first kernel that is still running, and moves it to the back so that it holds up no other."""
        if not self.held:
            return
        query: Callable[[int], int] = self.library.function("query_event")
        with contextlib.suppress(IndexError):
            while True:
                entry = self.held.popleft()
                if status := query(entry[0]):
                    if status != _NOT_READY:
                        raise self.library.error("query_event", status)
                    self.held.append(entry)
                    self.library.forget_error()
                    return
                self._events.append(entry[0])

    def _record(self, stream: int) -> int:
        try:
            event = self._events.pop()
        except IndexError:
            event = self.library.ask("create_event", _EVENT_DISABLE_TIMING, kind=c_void_p)
        self.library.call("record_event", event, stream)
        return event


class GpuContexts(ABC):
    max_local_size: ClassVar[tuple[int, ...]]
    """The most work-items of a group on each axis."""
    max_items_in_x: ClassVar[int]
    local_memory: int
    """The most bytes that a work-group can have."""

    def __init__(self, library: Library, ordinal: int) -> None:
        self.library, self.ordinal = library, ordinal
        self.name = f"{library.kind}:{ordinal}"
        self._contexts: dict[int, Context] = {}
        self._batch: deque[tuple[int, object]] = deque()
        self._batch_bytes = 0

    @property
    @abstractmethod
    def context(self) -> int:
        """What `set_current` takes for this device, when nothing asks for another of its contexts."""

    @property
    @abstractmethod
    def memory_bytes(self) -> int: ...

    def preferred_contexts(self, stream: int) -> Iterator[int]:
        """What to try before `context`, for work on a stream. Those of other devices are passed over."""
        return iter(())

    def is_current(self) -> bool:
        """Whether the thread's context is one of this device's."""
        return True

    def allow_local_memory(self, function: int, size: int) -> None:  # noqa: B027
        """Let launches of a kernel add up to this many bytes."""

    def keep(self, stream: int, size: int, arrays: object) -> None:
        """`Context.hold`, for many launches at once."""
        self._batch.append((stream, arrays))
        self._batch_bytes += size + _BYTES_PER_LAUNCH
        if self._batch_bytes >= _BATCH_BYTES:
            self._batch_bytes = 0
            self._hold_batch()

    def _hold_batch(self) -> None:
        by_stream: dict[int, list[object]] = {}
        with contextlib.suppress(IndexError):
            while True:
                stream, arrays = self._batch.popleft()
                by_stream.setdefault(stream, []).append(arrays)
        for stream, kept in by_stream.items():
            context = self.context_for(stream)
            with self.library.current(context.handle), self.library.despite_capture():
                if self.library.is_capturing(stream):
                    self._batch.extend((stream, arrays) for arrays in kept)
                else:
                    context.hold(stream, kept)

    def require_alive(self, context: Context | None) -> Context:
        """For the context of arrays."""
        if self.library.forked:
            raise self.library.fork_error()
        if context is None or not context.is_alive():
            raise DeviceError(f"an array's memory ended when {self.name} was reset, or when a kernel failed there")
        return context

    def queue_for(self, stream: int) -> tuple[Context, int]:
        """The stream's context, and the handle that the driver knows it by."""
        return self.context_for(stream), max(stream, 0)

    def context_for(self, stream: int) -> Context:
        if stream < 0:
            known = {each.own_stream: each for each in list(self._contexts.values())}
            return self.require_alive(known.get(stream))
        for handle in self.preferred_contexts(stream):
            if found := self._look_up(handle):
                return found
        return self._own_context()

    def _own_context(self) -> Context:
        if found := self._look_up(self.context):
            return found
        raise DeviceError(f"{self.name} has no usable context; a kernel may have failed in it")

    def _look_up(self, handle: int) -> Context | None:
        known = self._contexts.get(handle)
        if known and not self.library.forked and known.is_alive():
            return known
        with self.library.current(handle):
            if (identity := self.library.identity()) is None or not self.is_current():
                return None
        if known:  # It was reset or destroyed, with all that it held, and the handle has been used again.
            self._contexts.pop(handle, None)
        return self._contexts.setdefault(handle, Context(self.library, handle, identity))
