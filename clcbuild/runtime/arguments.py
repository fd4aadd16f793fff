"""Checks a call's arrays against the kernel's parameters.

A kernel does this once for all calls whose arrays have the same traits, so a check here must depend on nothing else.
"""

from __future__ import annotations

import math
import operator
import re
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsIndex

from . import abi
from .arrays import HOST, UNTYPED, Array, Found, is_jaxs
from .scalars import scalar
from .tracing import STAND_INS

__all__ = ["Local"]

_IMAGE_VALUES = len(abi.IMAGE_DESCRIPTOR.unpack(bytes(abi.IMAGE_DESCRIPTOR.size)))


class Local:
    """The argument for a `__local` pointer: this many bytes for each work-group."""

    __slots__ = ("size",)

    def __init__(self, size: SupportsIndex) -> None:
        # `index` would tie a graph of PyTorch's to the size that it was traced with.
        self.size: int = size if type(size) is int or type(size).__name__ in STAND_INS else operator.index(size)  # type: ignore[assignment]
        if self.size < 0:
            raise ValueError(f"Local needs a size in bytes that is not negative, not {self.size}")

    def __repr__(self) -> str:
        return f"Local({self.size})"


class Call:
    """The checked arguments of one launch."""

    __slots__ = ("arrays", "local_bytes", "local_ends", "stream", "values")

    def __init__(
        self, values: list[Any], local_bytes: int, stream: int | None, local_ends: tuple[int, ...] = ()
    ) -> None:
        self.values = values
        """What the block's format packs, up to the launch record."""
        self.arrays: list[tuple[int, abi.Parameter, Array]] = []
        """Each array, after the place of its address in `values` and its parameter."""
        self.local_bytes = local_bytes
        """What its `__local` arguments take together."""
        self.local_ends = local_ends
        """Where each of them ends. Its start is in `values`."""
        self.stream = stream
        """The handle of the stream that the caller asked for."""

    def repeater(self, block: struct.Struct) -> Callable[[bytes, Iterable[Found]], Call]:
        """What makes a later call with the same traits from its packed block and its arrays. It keeps no array alive.

        `block` is the signature's `arguments_format()`.
        """
        rest = self.local_bytes, self.stream, self.local_ends
        pointers = [(place, parameter, array.offset, array[2:]) for place, parameter, array in self.arrays]

        def repeat(packed: bytes, arrays: Iterable[Found]) -> Call:
            call, remaining = Call(list(block.unpack(packed)), *rest), iter(pointers)
            for owner, address, _ in arrays:
                if owner is not None:
                    place, parameter, offset, fields = next(remaining)
                    call.arrays.append((place, parameter, Array._make((owner, address - offset, *fields))))
            return call

        return repeat

    def require_aligned(self, kernel: str) -> None:
        """For a device whose code counts on each pointer's alignment. Host arrays are aligned as they are copied."""
        for place, parameter, array in self.arrays:
            if self.values[place] % parameter.align and array.device != HOST:
                problem = f"must be aligned to {parameter.align} bytes on {array.device}"
                raise refusal(kernel, parameter, ValueError(problem))


def refusal(title: str, parameter: abi.Parameter, error: Exception) -> Exception:
    """`error`, with the kernel and the argument named."""
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"{title}: the argument '{parameter.declaration}' {error}")


def checked_number(title: str, parameter: abi.Parameter, value: Any) -> Any:
    try:
        return value if type(value).__name__ in STAND_INS else scalar(parameter.element, value)
    except (TypeError, ValueError) as error:
        raise refusal(title, parameter, error) from None


def require_defines(title: str, signature: abi.Signature, defines: Mapping[str, Any]) -> None:
    if missing := [each.name for each in signature.parameters if each.define >= 0 and each.name not in defines]:
        raise TypeError(f"{title} needs run-time defines: call variant({'=..., '.join(missing)}=...) first") from None


def add_arrays(title: str, parameters: Sequence[abi.Parameter], arrays: Iterable[Found], call: Call) -> None:
    """`arrays` has an entry for each pointer and image."""
    place, remaining = 0, iter(arrays)
    for parameter in parameters:
        if parameter.kind in (abi.BUFFER, abi.IMAGE):
            owner, address, traits = next(remaining)
            if owner is not None:
                array = traits.of(owner, address)
                try:
                    traits.require_contiguous()
                    _check(parameter, array)
                except (TypeError, ValueError) as error:
                    raise refusal(title, parameter, error) from None
                call.arrays.append((place, parameter, array))
        place += {abi.NUMBER: parameter.width, abi.IMAGE: _IMAGE_VALUES}.get(parameter.kind, 1)


def _check(parameter: abi.Parameter, array: Array) -> None:
    if parameter.kind == abi.BUFFER:
        check_elements(
            parameter, array._replace(size=array.itemsize * math.prod(array.shape)) if array.strides else array
        )
    if parameter.writable and not array.writable:
        given = array.owner[0] if isinstance(array.owner, tuple) else getattr(array.owner, "obj", None)
        raise ValueError("must be writable" + "; for JAX's arrays, call the kernel's jax(...)" * is_jaxs(given))


def check_elements(parameter: abi.Parameter, array: Array) -> None:
    if array.element != parameter.element and parameter.element and array.element != UNTYPED:
        raise TypeError(f"must hold {parameter.element}, not {array.element}")
    if not parameter.element:
        _check_untyped(parameter, array)
    if parameter.width == 3 and _holds_triples(array):
        raise ValueError(f"must have 4 numbers for each vector, not 3: a {parameter.element}3 is padded")


def _check_untyped(parameter: abi.Parameter, array: Array) -> None:
    """For a pointer to void or to a struct."""
    if not array.shape and re.match(r"format '[<@]?[PzZ&](?![fdg])", array.element):
        # The kernel would get the address of the pointer itself.
        raise TypeError(f"must be an array, not the pointer {type(array.owner.obj).__name__}")
    check_contents(parameter, array)


def check_contents(parameter: abi.Parameter, array: Array) -> None:
    """For a struct, or a pointer to what is neither a number nor a vector."""
    if parameter.record and array.element != UNTYPED:
        from . import records

        records.check(parameter, array)


def _holds_triples(array: Array) -> bool:
    if array.element == UNTYPED or not array.size:
        return False
    per_item = array.size // math.prod(array.shape) // struct.calcsize(abi.CODES[array.element])
    return per_item == 3 or (per_item == 1 and len(array.shape) > 1 and array.shape[-1] == 3)
