"""Launches one kernel on a CUDA or HIP device."""

from __future__ import annotations

import ctypes
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_int, c_void_p
from typing import Any

from . import abi
from .arguments import Call
from .arrays import HOST, Found, remember
from .devices import Bound
from .errors import DeviceError
from .gpu_context import Context, GpuContexts
from .ranges import Limits, Range

# The two vendors agree on these.
_MAX_GROUPS_IN_X, _MAX_GROUPS_IN_Y_OR_Z = 2**31 - 1, 65535
_FUNCTION_MAX_THREADS, _FUNCTION_STATIC_SHARED = 0, 1
_INVALID_HANDLE = 400

_PREFERRED_LOCAL_SIZE = 256
_CACHED = 256
_NO_ROUTE = None, True, None, None, None


class GpuLauncher:
    def __init__(
        self, gpu: GpuContexts, load: Callable[[Context], int], signature: abi.Signature, details: Mapping[str, Any]
    ) -> None:
        """`load` gives the kernel's function in the current context."""
        library = gpu.library
        self._gpu, self._library, self._load, self._name = gpu, library, load, signature.name
        self._launch, self.keep = library.function("launch"), gpu.keep
        self._get_current, self._set_current = library.quick("get_current"), library.function("set_current")
        block, self._offsets = signature.block()
        self._format, self._block_size = signature.arguments_format(), block.size
        self._prints = bool(details.get("prints"))
        self._takes_local = any(parameter.kind == abi.LOCAL for parameter in signature.parameters)
        self._spare: list[tuple[Any, ...]] = []
        self._routes: dict[int | None, tuple[Any, ...]] = {}
        """By stream: the identity of its last context, what that holds, the driver's function and stream, and for
        our own arrays the context's handle."""
        context = gpu.context_for(0)
        with library.current(context.handle):
            function = self._function(context)
            items = library.ask("function_attribute", _FUNCTION_MAX_THREADS, function)
            self._static_local = library.ask("function_attribute", _FUNCTION_STATIC_SHARED, function)
        required, partial_axes = signature.required_local_size, tuple(details.get("partial_axes", ()))
        self.limits = Limits(required, items, gpu.max_local_size, _PREFERRED_LOCAL_SIZE, partial_axes=partial_axes)

    def _function(self, context: Context) -> int:
        if self not in context.functions:
            with self._library.despite_capture():
                function = self._load(context)
                if self._takes_local:
                    static = self._library.ask("function_attribute", _FUNCTION_STATIC_SHARED, function)
                    self._gpu.allow_local_memory(function, self._gpu.local_memory - static)
            context.functions[self] = function
        return context.functions[self]

    def launch(self, call: Call, work: Range, stream: int | None) -> None:
        self.prepare(call, work, stream)()

    def prepare(self, call: Call, work: Range, stream: int | None) -> Callable[[], None]:
        self._check_limits(work, call.local_bytes)
        call.require_aligned(self._name)
        # A side stream comes first, and then that of our own arrays, which is tied to their context.
        named = sorted((array.stream for _, _, array in call.arrays if array.stream), key=lambda each: each < 0)
        chosen = next(iter(named), 0) if stream is None else stream
        return functools.partial(self._launch_in_order, call, work, chosen, rejoin=stream is None)

    def bind(self, work: Range, local_bytes: int) -> Bound | None:
        """A launch that needs no events or copies is two calls into the driver."""
        self._check_limits(work, local_bytes)
        (record, (x, y, z, width, height, depth)), *more = _grids(work, 0)
        if more or self._prints:
            return None
        library, enqueue, identify, spare, routes = (
            self._library,
            self._launch,
            self._library.identify,
            self._spare,
            self._routes,
        )

        def launch(arguments: bytes, stream: int | None) -> None:
            try:
                block, pointers, current, where = frame = spare.pop()
            except IndexError:
                block, pointers, current, where = frame = self._new_frame()
            identity, held, function, queue, own = routes.get(stream, _NO_ROUTE)
            block.raw, status = arguments + record, _INVALID_HANDLE
            if held or library.forked:
                pass
            elif not identify(where) and current.value == identity:
                status = enqueue(function, x, y, z, width, height, depth, local_bytes, queue, pointers, None)
            elif own is not None:
                previous = self._switch_to(own)
                try:
                    if not identify(where) and current.value == identity:
                        status = enqueue(function, x, y, z, width, height, depth, local_bytes, queue, pointers, None)
                finally:
                    self._switch_back(previous)
            spare.append(frame)
            if status == _INVALID_HANDLE:  # Also when a stream's handle has passed to one of another context.
                self._find_route_and_launch(arguments, work, local_bytes, stream)
            elif status:
                raise library.error("launch", status)

        return launch

    def bind_call(self, call: Call, work: Range, stream: int | None) -> Callable[[bytes, Sequence[Found]], None] | None:
        """For our own arrays in a launch on one other stream, whose framework's pool keeps any other array."""
        arrays = [array for *_, array in call.arrays]
        if not all(array.pooled for array in arrays):
            return None
        streams = sorted({array.stream or 0 for array in arrays} | ({stream} if stream is not None else set()))
        if len(streams) != 2 or not streams[0] < 0 <= streams[1] or any(array.device == HOST for array in arrays):
            return None
        call.require_aligned(self._name)
        if not (bound := self.bind(work, call.local_bytes)):
            return None
        (ours, other), library, again = streams, self._library, call.repeater(self._format)
        context, _ = self._queue_for(ours)

        def launch(arguments: bytes, found: Sequence[Found]) -> None:
            if self._queue_for(other)[0] is context:
                if not other:  # Both are the default stream.
                    return bound(arguments, ours)
                with library.current(context.handle), library.despite_capture():
                    if not library.is_capturing(other):
                        context.order_within(0, other)
                        bound(arguments, other)
                        return context.order_within(other, 0)
            return self.launch(again(arguments, found), work, stream)

        return launch

    def _switch_to(self, context: object) -> c_void_p | c_int:
        self._get_current(byref(previous := self._library.current_type()))
        self._set_current(context)
        return previous

    def _switch_back(self, previous: c_void_p | c_int) -> None:
        """A thread that had no context keeps the first GPU's, which CUDA's runtime would have given it too."""
        if previous.value or self._gpu.ordinal:
            self._set_current(previous)

    def _find_route_and_launch(self, arguments: bytes, work: Range, local_bytes: int, given: int | None) -> None:
        """For a new stream, a thread with another context, or when earlier launches left arrays to release."""
        library, (context, stream) = self._library, self._queue_for(given or 0)
        with library.current(context.handle):
            if context.held and not library.is_capturing(stream):
                with library.despite_capture():
                    context.release_finished()
            self._enqueue(context, arguments, work, local_bytes, stream)
        function, queue = c_void_p.from_param(context.functions[self]), c_void_p.from_param(stream) if stream else None
        own = library.current_type(context.handle) if given == context.own_stream else None
        remember(self._routes, given, (context.identity, context.held, function, queue, own))

    def _queue_for(self, stream: int) -> tuple[Context, int]:
        try:
            return self._gpu.queue_for(stream)
        except DeviceError as error:
            raise type(error)(f"{self._name}: {error}") from None

    def _check_limits(self, work: Range, local_bytes: int) -> None:
        if self._static_local + local_bytes > self._gpu.local_memory:
            raise ValueError(
                f"{self._name}: needs {self._static_local + local_bytes} bytes of local memory; "
                f"{self._gpu.name} has {self._gpu.local_memory}"
            )
        groups = work.group_count[0]
        if groups > _MAX_GROUPS_IN_X or groups * work.local_size[0] > self._gpu.max_items_in_x:
            raise ValueError(
                f"{self._name}: the range is too large for {self._gpu.name}: in the first dimension it allows "
                f"{_MAX_GROUPS_IN_X} work-groups and {self._gpu.max_items_in_x} work-items"
            )

    def _launch_in_order(self, call: Call, work: Range, chosen: int, rejoin: bool) -> None:
        """Wait for the arrays' streams, and keep the arrays alive. With `rejoin`, those streams then wait in turn.

        The stream of our own arrays always does, as their memory is read and reused in its order.
        """
        library, arrays = self._library, [array for _, _, array in call.arrays]
        streams = {chosen, *(array.stream for array in arrays if array.stream is not None)}
        queues = {each: self._queue_for(each) for each in streams}
        context, stream = queues[chosen]
        others = set(queues.values()) - {(context, stream)}
        ours = {queue for each, queue in queues.items() if each < 0}
        foreign = [array for array in arrays if (array.stream or 0) >= 0]
        waits = self._prints or any(array.device == HOST for array in arrays)
        with library.current(context.handle):
            captured = {(its_context, other) for its_context, other in others if other and library.is_capturing(other)}
            if capturing := library.is_capturing(stream):
                if waits:
                    what = "printf" if self._prints else "a host array"
                    raise ValueError(
                        f"{self._name}: {what} needs waiting for the kernel, which a graph capture forbids"
                    )
                others = captured  # A graph cannot depend on work outside it.
            elif captured:
                raise ValueError(f"{self._name}: an array's stream is being captured, and the kernel's stream is not")
            with library.despite_capture():
                if not capturing:
                    context.release_finished()
                for its_context, other in others:
                    its_context.order(other, context, stream)
                if waits or (rejoin and not capturing and not all(array.follows for array in arrays)):
                    self._launch_and_wait(context, call, work, stream)
                    return
                self._enqueue(context, self._format.pack(*call.values), work, call.local_bytes, stream)
                # The arrays of a graph are its owner's to keep.
                if not capturing and any(others or not array.pooled for array in foreign):
                    context.hold(stream, foreign)
                for its_context, other in others if rejoin else others & ours:
                    context.order(stream, its_context, other)

    def _launch_and_wait(self, context: Context, call: Call, work: Range, stream: int) -> None:
        from .gpu_waiting import launch_and_wait

        def enqueue(values: Sequence[Any], printf_buffer: int) -> None:
            self._enqueue(context, self._format.pack(*values), work, call.local_bytes, stream, printf_buffer)

        launch_and_wait(self._name, self._prints, self._gpu, context, stream, call, enqueue)

    def _enqueue(
        self, context: Context, arguments: bytes, work: Range, local_bytes: int, stream: int, printf_buffer: int = 0
    ) -> None:
        function = c_void_p(self._function(context))
        try:
            block, pointers, *_ = frame = self._spare.pop()
        except IndexError:
            block, pointers, *_ = frame = self._new_frame()
        for record, shape in _grids(work, printf_buffer):
            block.raw = arguments + record
            if status := self._launch(function, *shape, local_bytes, c_void_p(stream), pointers, None):
                raise self._library.error("launch", status)
        self._spare.append(frame)

    def _new_frame(self) -> tuple[Any, ...]:
        """What one thread needs for a launch: a block, a pointer to each parameter, and room to identify its context.

        The block is not passed whole, since the drivers have offsets of their own for some types.
        """
        block, current = ctypes.create_string_buffer(self._block_size), ctypes.c_uint64()
        pointers = (c_void_p * len(self._offsets))(*(ctypes.addressof(block) + offset for offset in self._offsets))
        return block, byref(pointers), current, byref(current)


@functools.lru_cache(maxsize=_CACHED)
def _grids(work: Range, printf_buffer: int) -> list[tuple[bytes, tuple[int, ...]]]:
    """For each grid that a range is split into, its launch record, and its sizes in groups and of a group."""
    x, y, z = work.group_count
    most, pack = _MAX_GROUPS_IN_Y_OR_Z, abi.LAUNCH.pack
    return [
        (pack(*work.record(printf_buffer, (0, j, k))), (x, min(most, y - j), min(most, z - k), *work.local_size))
        for j, k in itertools.product(range(0, y, most), range(0, z, most))
    ]
