"""A launch as a pure function of JAX's arrays. XLA calls back with its buffers, and on a GPU with its stream."""

from __future__ import annotations

import copy
import ctypes
import importlib
import math
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import abi
from .arguments import add_arrays, refusal
from .arrays import HOST, SOME_GPU, Found, remember, stream_handle, traits
from .dtypes import described
from .images import Image
from .interchange import tensor_in
from .ranges import Limits
from .readers import READERS

jax: Any = importlib.import_module("jax")
numpy: Any = importlib.import_module("numpy")
_buffer_callback = importlib.import_module("jax.experimental.buffer_callback").buffer_callback

_DLPACK_CPU = 1
_C_LIBRARY = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
_Environment = ctypes.c_uint64 * 8  # Room for any system's fenv_t.

_functions: dict[tuple[Any, ...], Callable[..., Any]] = {}


class _Read:
    """An argument that is already as a reader would give it."""

    __slots__ = ("found",)

    def __init__(self, found: Found) -> None:
        self.found = found


READERS[_Read] = operator.attrgetter("found")


class _Slot(NamedTuple):
    """An argument that XLA holds."""

    place: int
    shape: tuple[int, ...]
    dtype: Any
    is_number: bool
    is_written: bool
    is_fresh: bool
    image: tuple[str | None, str | None] | None
    """The channel order and type, if it came as an `Image`."""

    def array(self, address: int, stream: int | None) -> Any:
        """XLA reuses a buffer only behind the work on its stream. Its buffers do not tell NVIDIA's GPUs from AMD's."""
        element, _ = described(self.dtype) or ("", None)
        size, device = math.prod(self.shape) * self.dtype.itemsize, HOST if stream is None else SOME_GPU
        array = _Read((self, address, traits(size, self.shape, element, self.is_written, device, stream, True)))
        return Image(array, *self.image) if self.image else array


def call(kernel: Any, arguments: Sequence[Any], ranges: Any, device: Any) -> Any:
    """`ranges` has the three sizes. All that does not depend on the device is checked now, as the call is traced."""
    compiled, defines = kernel._compiled, kernel._defines
    slots, operands, samples = [], [], list(arguments)
    for place, (parameter, value) in enumerate(zip(compiled.parameters, arguments, strict=False)):
        try:
            slot, operand = _slot(place, parameter, value)
        except (TypeError, ValueError) as error:
            raise refusal(compiled.title, parameter, error) from None
        if slot is None:
            samples[place] = operand
            continue
        slots.append(slot)
        operands += [] if slot.is_fresh else [operand]
        samples[place] = numpy.zeros(slot.shape, slot.dtype)[()] if slot.is_number else slot.array(0, None)
    packed, arrays, facts = compiled.read(samples, defines, None)
    add_arrays(compiled.title, compiled.parameters, arrays, compiled.call(packed, facts))
    most = abi.MAX_LOCAL_SIZE
    total, local, offset = ranges
    compiled.range_for(total, local, offset, Limits(compiled.signature.required_local_size, most, (most,) * 3, most))
    if not any(slot.is_written for slot in slots):
        raise TypeError(f"{compiled.title} writes no array, so it has no result for JAX")
    keywords = dict(zip(("global_size", "local_size", "global_offset"), _on_the_host(ranges), strict=True))
    keywords["device"] = None if device is None else compiled.name_of(device)
    key = compiled, packed, facts, tuple(slots), repr((keywords, defines))
    if (function := _functions.get(key)) is None:
        function = _function(_Launch(kernel, samples, slots, keywords), slots)
        remember(_functions, key, function)
    results = function(*operands)
    return results[0] if len(results) == 1 else results


def _slot(place: int, parameter: abi.Parameter, value: Any) -> tuple[_Slot | None, Any]:
    """Its slot and what XLA gets for it; or None, and the constant that it is."""
    if parameter.kind not in (abi.BUFFER, abi.IMAGE) or value is None:
        if not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value)):
            return None, _on_the_host(value)
        value = jax.numpy.asarray(value)
        return _Slot(place, value.shape, value.dtype, True, False, False, None), value
    image = (value.order, value.type) if type(value).__name__ == "Image" and parameter.kind == abi.IMAGE else None
    is_strided = type(value).__name__ == "Strided"
    value = value.array if image or is_strided else value
    if is_strided and isinstance(value, numpy.ndarray) and not value.flags.c_contiguous:
        raise ValueError("would lose its strides, since XLA packs each array; pass it without Strided")
    is_fresh = isinstance(value, jax.ShapeDtypeStruct)
    if not (is_fresh or isinstance(value, jax.Array | numpy.ndarray)):
        raise TypeError(f"must be an array of JAX or NumPy, or a jax.ShapeDtypeStruct, not {type(value).__name__}")
    if is_fresh and not parameter.writable:
        raise TypeError("must be an array, since the kernel only reads it")
    if not isinstance(value.dtype, numpy.dtype) or value.dtype.names:
        raise TypeError(f"must hold numbers, not {value.dtype}")
    if jax.dtypes.canonicalize_dtype(value.dtype) != value.dtype:
        raise TypeError(f"holds {value.dtype}, which JAX would narrow; convert it, or turn on jax_enable_x64")
    return _Slot(place, tuple(value.shape), value.dtype, False, parameter.writable, is_fresh, image), value


def _on_the_host(value: Any) -> Any:
    """A copy that does not change later, and that XLA's thread can read without calling JAX."""
    return jax.tree.map(lambda leaf: numpy.array(leaf) if isinstance(leaf, jax.Array) else copy.deepcopy(leaf), value)


def _function(launch: _Launch, slots: Sequence[_Slot]) -> Callable[..., Any]:
    """An array that the kernel writes is both an operand and a result, in one buffer; XLA copies it if it must."""
    operands, results = [slot for slot in slots if not slot.is_fresh], [slot for slot in slots if slot.is_written]
    return jax.jit(  # type: ignore[no-any-return]
        _buffer_callback(
            launch,
            tuple(jax.ShapeDtypeStruct(slot.shape, slot.dtype) for slot in results),
            input_output_aliases={at: results.index(slot) for at, slot in enumerate(operands) if slot.is_written},
            vmap_method="sequential",  # The sizes and the numbers that the kernel is given are those of one item.
        )
    )


class _Launch:
    """What XLA calls."""

    def __init__(self, kernel: Any, arguments: list[Any], slots: Sequence[_Slot], keywords: dict[str, Any]) -> None:
        self._kernel, self._arguments, self._keywords = kernel, arguments, keywords
        self._results = [slot for slot in slots if slot.is_written]
        self._operands = [slot for slot in slots if not slot.is_fresh]
        _C_LIBRARY.fegetenv(environment := _Environment())
        self._environment = environment

    def __repr__(self) -> str:
        return repr(self._kernel)

    def __call__(self, context: Any, results: Sequence[Any], *operands: Any) -> None:
        # XLA's threads flush denormal numbers to zero. A kernel does not, nor must the threads that it starts.
        _C_LIBRARY.fegetenv(theirs := _Environment())
        _C_LIBRARY.fesetenv(self._environment)
        try:
            stream = None if results[0].__dlpack_device__()[0] == _DLPACK_CPU else stream_handle(context.stream)
            arguments = list(self._arguments)
            for slot, buffer in zip(self._operands, operands, strict=True):
                if not slot.is_written:
                    arguments[slot.place] = self._argument(slot, buffer, stream)
            for slot, buffer in zip(self._results, results, strict=True):
                arguments[slot.place] = self._argument(slot, buffer, stream)
            self._kernel(*arguments, **self._keywords)
        finally:
            _C_LIBRARY.fesetenv(theirs)

    def _argument(self, slot: _Slot, buffer: Any, stream: int | None) -> Any:
        if slot.is_number and stream is None:
            return numpy.asarray(buffer)
        capsule = buffer.__dlpack__()
        address = ctypes.c_size_t.from_address(tensor_in(capsule)[0]).value  # A DLTensor starts with it.
        if not slot.is_number:
            return slot.array(address, stream)
        # A launch takes its numbers from the host, which so has to wait for the stream.
        devices, number = self._kernel._compiled.devices, numpy.empty(slot.shape, slot.dtype)
        devices.get(devices.holding(address)).fetch(number.ctypes.data, address, number.nbytes, stream)
        return number
