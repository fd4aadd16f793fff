"""Launches one kernel on an OpenCL device."""

from __future__ import annotations

import contextlib
import functools
import itertools
import struct
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from clcbuild.runtime import abi, staging
from clcbuild.runtime.devices import HOST, Array, Call, Found, Limits, Range, refusal

from . import opencl_pyopencl, opencl_repeating
from .opencl_api import handle_bytes
from .opencl_code import BinaryCode, SourceCode
from .opencl_kernel import Argument, Kernel
from .opencl_memory import Context, Queue
from .opencl_queues import Queues
from .opencl_repeating import Bound, Form
from .opencl_slices import Slice, Slices, Tangled

if TYPE_CHECKING:
    from .opencl_images import Image

_PREFERRED_LOCAL_SIZE = 256
_REMEMBERED_DEFINES = 64
_NULL = handle_bytes(0)


class Launcher:
    """A call with arrays that all start buffers of one queue is quick. Any other goes through `launch`."""

    def __init__(self, device: str, queues: Queues, code: BinaryCode | SourceCode, signature: abi.Signature) -> None:
        self._device, self._queues, self._code, self._signature = device, queues, code, signature
        self._name, self._hardware, self._parameters = signature.name, queues.hardware, code.parameters(signature)
        self._prints = bool(code.binary.kernels[signature.name].get("prints"))
        layouts = [struct.Struct(f"<{each.layout()[0]}") for each in self._parameters]
        self._sizes = [layout.size for layout in layouts]
        self._places = list(itertools.accumulate((len(each.unpack(bytes(each.size))) for each in layouts), initial=0))
        """Where each parameter starts in a call's values."""
        self._format, self._split = signature.arguments_format(), _splitter(signature, self._sizes)
        self._buffers = self._numbers_of(abi.BUFFER)
        self._kernels: weakref.WeakKeyDictionary[Queue, Kernel] = weakref.WeakKeyDictionary()
        self._shifting: weakref.WeakKeyDictionary[Queue, Kernel | None] = weakref.WeakKeyDictionary()
        self._specialised: dict[str, Launcher] = {}

    def _numbers_of(self, *kinds: str) -> list[int]:
        return [number for number, each in enumerate(self._parameters) if each.kind in kinds]

    def specialised(self, defines: Mapping[str, tuple[str, Any]]) -> Launcher:
        if isinstance(self._code, BinaryCode):
            return self
        if (launcher := self._specialised.get(key := repr(defines))) is None:  # Unlike `==`, this tells -0.0 from 0.0.
            if len(self._specialised) >= _REMEMBERED_DEFINES:
                self._specialised.clear()
            code = SourceCode(self._code.binary, defines)
            launcher = self._specialised[key] = Launcher(self._device, self._queues, code, self._signature)
        return launcher

    @functools.cached_property
    def limits(self) -> Limits:
        """Asking is what compiles the source, by when the run-time defines are known."""
        hardware, kernel = self._hardware, self._new_kernel(self._queues.any_context())
        self._first = kernel  # It keeps the program for the kernels that follow.
        # NVIDIA's driver answers 256 for kernels that it runs in larger groups.
        most = hardware.max_group_size if hardware.vendor.startswith("NVIDIA") else kernel.max_group_size
        preferred = min(_PREFERRED_LOCAL_SIZE, kernel.max_group_size)
        partial_axes = self._code.partial_axes(self._name)
        return Limits(kernel.required_size, most, hardware.max_local_size, preferred, partial_axes=partial_axes)

    def _new_kernel(self, context: Context) -> Kernel:
        return self._code.kernel(context, self._signature)

    def _kernel(self, queue: Queue) -> Kernel:
        return self._kernels.get(queue) or self._kernels.setdefault(queue, self._new_kernel(queue.context))

    def _queue(self, call: Call, stream: int | None) -> Queue:
        """The queue that a call runs on, once it is checked that it can."""
        if stream and type(stream) is int:  # A driver crashes on a handle that is not its own.
            raise TypeError(f"{self._name}: on {self._device}, stream must be a pyopencl.CommandQueue")
        call.require_aligned(self._name)
        on_device = [(parameter, array) for _, parameter, array in call.arrays if array.device != HOST]
        handle = stream or next((array.stream for _, array in on_device if array.stream), None)
        if on_device and not handle:
            problem = "has no queue; use with_queue(), or name one in stream="
            raise refusal(self._name, on_device[0][0], ValueError(problem))
        try:
            queue = self._queues.with_handle(handle) if handle else self._queues.own
        except ValueError:
            raise ValueError(f"{self._name}: stream is not a queue of {self._device}") from None
        for parameter, array in on_device:
            if self._context_of(array) != queue.context.handle:
                problem = "is in another OpenCL context than the launch's queue; Device has a context of its own"
                raise refusal(self._name, parameter, ValueError(problem))
        needed = self._kernel(queue).static_local_bytes + call.local_bytes
        if needed > (most := self._hardware.local_memory_bytes):
            raise ValueError(f"{self._name}: needs {needed} bytes of local memory; {self._device} has {most}")
        return queue

    def _context_of(self, array: Array) -> int:
        lent = opencl_pyopencl.is_array(array.owner)
        return int(array.owner.context.int_ptr) if lent else self._queues.own.context.handle

    def _local_sizes(self, call: Call) -> dict[int, int]:
        """OpenCL has no local memory of 0 bytes."""
        values = self._split(self._format.pack(*call.values))
        ends = zip(self._numbers_of(abi.LOCAL), call.local_ends, strict=True)
        return {number: max(1, end - int.from_bytes(values[number], "little")) for number, end in ends}

    def _numbers(self, call: Call) -> list[int]:
        """For each of a call's arrays, that of its parameter."""
        return [self._places.index(place) for place, _, _ in call.arrays]

    def bind_call(self, call: Call, work: Range, stream: int | None) -> Bound | None:
        queue, arrays = self._queue(call, stream), [array for *_, array in call.arrays]
        if self._prints or not queue.is_in_order or self._numbers_of(abi.IMAGE, abi.SAMPLER):
            return None
        if any(each.stream != queue.handle or not each.pooled or not each.size or each.offset for each in arrays):
            return None
        again = call.repeater(self._format)

        def slowly(packed: bytes, found: Sequence[Found]) -> None:
            self.launch(again(packed, found), work, stream)

        form = Form(queue, self._kernel(queue), self._split, self._sizes, self._local_sizes(call), slowly)
        numbers = self._numbers(call)
        if arrays and opencl_pyopencl.is_array(arrays[0].owner):
            written = [self._buffers.index(number) for number in numbers if self._parameters[number].writable]
            return opencl_pyopencl.bind(form, work, {each: self._buffers.index(each) for each in numbers}, written)
        finders = {
            number: functools.partial(queue.window, each.size) for number, each in zip(numbers, arrays, strict=True)
        }
        return opencl_repeating.bind(form, work, queue.table.starts, finders)

    def launch(self, call: Call, work: Range, stream: int | None) -> None:
        self._hardware.api.refuse_fork()  # The queue's lock may be held for ever.
        queue = self._queue(call, stream)
        waits = self._prints or any(array.device == HOST for *_, array in call.arrays)
        lent = [(array.owner, each.writable) for _, each, array in call.arrays if opencl_pyopencl.is_array(array.owner)]
        with contextlib.ExitStack() as stack:
            if self._prints:
                from .opencl_printf import redirected

                stack.enter_context(redirected())
            if waits:
                stack.callback(queue.synchronize)
            if lent:
                others = {array.stream for *_, array in call.arrays if array.stream} - {queue.handle}
                stack.enter_context(opencl_pyopencl.in_order(queue, lent, list(map(self._queues.with_handle, others))))
            values = stack.enter_context(staging.staged(self._name, call, queue)) if waits else call.values
            # Bringing back a copy of a slice or an image would undo what another thread had queued since it was made.
            stack.enter_context(queue.table.lock)
            kernel, arguments = self._gather(queue, call, values, stack)
            kernel.assign(arguments)
            if status := kernel.enqueuer(queue, work)():
                raise kernel.failure(status)
            queue.keep_order()

    def _gather(
        self, queue: Queue, call: Call, values: Sequence[Any], stack: contextlib.ExitStack
    ) -> tuple[Kernel, dict[int, Argument]]:
        """The kernel to launch and its arguments. The end of `stack` brings back what had to be copied for it."""
        given, slices = self._split(self._format.pack(*values)), []
        arguments: dict[int, Argument] = {**dict(enumerate(given)), **self._local_sizes(call)}
        samplers = {number: int.from_bytes(given[number], "little") for number in self._numbers_of(abi.SAMPLER)}
        for number, (place, parameter, array) in zip(self._numbers(call), call.arrays, strict=True):
            if not array.size:
                arguments[number] = _NULL
                continue
            if not opencl_pyopencl.is_array(array.owner):
                where, has_windows = queue.place(values[place] - array.offset, array.size), True
            elif array.pooled:
                where, has_windows = opencl_pyopencl.place(queue, array)
            elif parameter.kind == abi.BUFFER:
                arguments[number] = opencl_pyopencl.shared_pointer(array.owner)
                continue
            else:
                raise refusal(self._name, parameter, TypeError("must be in a buffer, not in shared virtual memory"))
            if parameter.kind == abi.BUFFER:
                is_stray = array.offset or (where.offset % self._hardware.alignment if has_windows else where.offset)
                has_gaps = bool(array.strides) and array.device != HOST
                is_written = parameter.may_change(array.writable)
                slices.append(Slice(where, array.offset, bool(is_stray), is_written, has_gaps, number))
            else:
                image = self._image(queue, parameter, given[number], samplers.values())
                arguments[number] = handle_bytes(stack.enter_context(image.of(where)))
        for number, bits in samplers.items():
            from .opencl_images import sampler

            arguments[number] = handle_bytes(sampler(queue.context, bits))
        try:
            shifting = functools.partial(self._shifting_kernel, queue)
            kernel = Slices(queue, arguments, stack).fill_in(slices, self._buffers, shifting)
        except Tangled as error:
            problem = (
                f"overlaps another argument or has a negative stride, and {self._device} has no way to give this "
                f"kernel such an array unless it starts at a multiple of {self._hardware.alignment} bytes"
            )
            raise refusal(self._name, self._parameters[error.args[0]], ValueError(problem)) from None
        return kernel or self._kernel(queue), arguments

    def _image(self, queue: Queue, parameter: abi.Parameter, packed: bytes, samplers: Iterable[int]) -> Image:
        from .opencl_images import Image

        try:
            return Image(queue, parameter, packed, self._code.text, samplers)
        except ValueError as error:
            raise refusal(self._name, parameter, error) from None

    def _shifting_kernel(self, queue: Queue) -> Kernel | None:
        if queue not in self._shifting:
            self._shifting[queue] = self._code.shifting_kernel(self._kernel(queue), self._name)
        return self._shifting[queue]


def _splitter(signature: abi.Signature, sizes: Sequence[int]) -> Callable[[bytes], tuple[bytes, ...]]:
    """What takes the bytes of the first parameters, which have these sizes, from a block."""
    codes, end = [], 0
    for size, offset in zip(sizes, signature.block()[1], strict=False):
        codes.append(f"{offset - end}x{size}s")
        end = offset + size
    return struct.Struct("".join(codes)).unpack_from
