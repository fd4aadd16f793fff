"""Rounds a number to `bfloat16`, `float8_e4m3` or `float8_e5m2`, which the struct module lacks."""

from __future__ import annotations

import math
from typing import NamedTuple


class _Format(NamedTuple):
    fraction_bits: int
    least_exponent: int
    """That of the smallest normal number."""
    largest: int
    """The bits of the largest finite number."""
    sign: int
    has_infinity: bool = True


_FORMATS = {
    "bfloat16": _Format(7, -126, 0x7F7F, 0x8000),
    "float8_e4m3": _Format(3, -6, 0x7E, 0x80, has_infinity=False),
    "float8_e5m2": _Format(2, -14, 0x7B, 0x80),
}


def bits_of(element: str, number: float) -> int:
    """The nearest value, with ties to even. Raises OverflowError if it is out of range, as `struct` does."""
    form = _FORMATS[element]
    sign = form.sign if math.copysign(1, number) < 0 else 0
    if math.isnan(number):
        return sign | form.sign - 1
    if math.isinf(number) and form.has_infinity:
        return sign | form.largest + 1
    exponent = max(math.frexp(number)[1] - 1, form.least_exponent) if number else form.least_exponent
    # The leading digit adds one to the exponent's field, and so does a carry out of the fraction.
    digits = round(math.ldexp(abs(number), form.fraction_bits - exponent))
    size = (exponent - form.least_exponent << form.fraction_bits) + digits
    if size > form.largest:
        raise OverflowError(number)
    return sign | size
