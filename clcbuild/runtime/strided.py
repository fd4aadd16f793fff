"""Arrays with gaps, for kernels that take their strides."""

from __future__ import annotations

import ctypes
import itertools
import math
import operator
from typing import Any

from .arrays import Array

__all__ = ["Strided"]

_UNITS = {1: "B", 2: "H", 4: "I", 8: "Q"}


class Strided:
    """The argument for a pointer to the first element of an array that need not be contiguous. Nothing is copied.

    The kernel must be told the strides in its other arguments.
    """

    __slots__ = ("array",)

    def __init__(self, array: Any) -> None:
        self.array = array

    dtype = property(operator.attrgetter("array.dtype"), doc="That of the array.")

    def __repr__(self) -> str:
        return f"Strided(<{type(self.array).__name__}>)"


def copy_items(array: Array, source: Any) -> None:
    """Fill a host array from a buffer that mirrors the memory that it spans. Its gaps may be another thread's."""
    unit = math.gcd(max(_UNITS), array.itemsize, *array.strides)
    # The order of the items does not matter here, so neither do the strides' signs.
    axes = [(length, abs(stride) // unit) for length, stride in zip(array.shape, array.strides, strict=True) if stride]
    *others, (length, step) = sorted([*axes, (array.itemsize // unit, 1)])
    whole = (ctypes.c_char * array.size).from_address(array.address)
    into, out_of = (memoryview(each).cast("B").cast(_UNITS[unit]) for each in (whole, source))  # type: ignore[call-overload]
    for starts in itertools.product(*(range(0, count * stride, stride) for count, stride in others)):
        line = slice(sum(starts), sum(starts) + length * step, step)
        into[line] = out_of[line]
