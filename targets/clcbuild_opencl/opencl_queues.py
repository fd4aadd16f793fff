"""The queues of one device: our own, and those of PyOpenCL that calls have named."""

from __future__ import annotations

import functools
import weakref

from .opencl_hardware import Hardware
from .opencl_memory import Context, Queue, is_own, own_queue

_QUEUE_CONTEXT, _QUEUE_DEVICE = 0x1090, 0x1091


class Queues:
    """Another library's queue or context is kept only while some remembered call needs it."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self._queues: weakref.WeakValueDictionary[int, Queue] = weakref.WeakValueDictionary()
        self._contexts: weakref.WeakValueDictionary[int, Context] = weakref.WeakValueDictionary()

    @functools.cached_property
    def own(self) -> Queue:
        queue = own_queue(self.hardware)
        self._contexts.setdefault(queue.context.handle, queue.context)
        return self._queues.setdefault(queue.handle, queue)

    def with_handle(self, handle: int) -> Queue:
        """Raises ValueError for a queue of another device."""
        if queue := self._queues.get(handle):
            return queue
        if is_own(self.hardware, handle):  # Another package has made it.
            return self.own
        api = self.hardware.api
        if api.number("CommandQueue", handle, _QUEUE_DEVICE) != self.hardware.handle:
            raise ValueError("the queue is another device's")
        context = self.context(api.number("CommandQueue", handle, _QUEUE_CONTEXT))
        return self._queues.setdefault(handle, Queue(context, handle))

    def context(self, handle: int) -> Context:
        return self._contexts.get(handle) or self._contexts.setdefault(handle, Context(self.hardware, handle))

    def any_context(self) -> Context:
        """A context takes much of a GPU's memory, so a program that has PyOpenCL's gets none of ours."""
        return next(reversed(list(self._contexts.values())), None) or self.own.context
