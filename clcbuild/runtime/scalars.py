"""Turns the argument for a number or a vector into what the block's format packs."""

from __future__ import annotations

import numbers
import operator
import struct
from collections.abc import Sized
from typing import Any

from . import abi


def scalar(element: str, value: Any) -> Any:
    """Raises TypeError or ValueError, with a text that follows the argument's name."""
    if element in abi.SMALL_FLOATS:
        return _small_float(element, value)
    code = f"<{abi.SCALARS[element]}"
    return _floating(element, code, value) if element in abi.FLOATS else _integer(code, value)


def _integer(code: str, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        if _dtype_kind(value) == "b" and value.ndim == 0:
            return int(value)
        raise TypeError(f"must be an integer, not {type(value).__name__}") from None
    try:
        struct.pack(code, number)
    except struct.error:
        count = 256 ** struct.calcsize(code)
        low = 0 if code.isupper() else -count // 2
        raise ValueError(f"must be from {low} to {low + count - 1}, not {number}") from None
    return number


def _floating(element: str, code: str, value: Any) -> Any:
    # NumPy would turn these into a float by dropping a part.
    if isinstance(value, complex) or _dtype_kind(value) in ("c", "m", "S", "U") or getattr(value, "ndim", 0) > 0:
        raise TypeError(f"must be a real number, not {type(value).__name__}")
    try:
        struct.pack(code, value)
    except (OverflowError, struct.error) as error:
        if isinstance(error, OverflowError) or isinstance(value, numbers.Real):
            raise ValueError(f"is too large for a {element}: {value}") from None
        raise TypeError(f"must be a number, not {type(value).__name__}") from None
    return value


def _small_float(element: str, value: Any) -> int:
    from .small_floats import bits_of

    try:
        return bits_of(element, float(_floating(element, "d", value)))
    except OverflowError:
        raise ValueError(f"is too large for a {element}: {value}") from None


def _dtype_kind(value: Any) -> str:
    return getattr(getattr(value, "dtype", None), "kind", "")


def vector(element: str, width: int, value: Any) -> list[Any]:
    if getattr(value, "ndim", None) == 0 and getattr(getattr(value, "dtype", None), "names", None):
        value = value.item()[:width] if width == 3 else value.item()  # PyOpenCL's vectors.
    if (
        isinstance(value, str | dict | set | frozenset)
        or not isinstance(value, Sized)
        or getattr(value, "ndim", 1) != 1
    ):
        raise TypeError(f"must be a sequence of {width} numbers, not {type(value).__name__}")
    if len(value) != width:
        raise ValueError(f"must have {width} components, not {len(value)}")
    return [scalar(element, each) for each in value]  # type: ignore[attr-defined]
