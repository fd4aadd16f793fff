"""Turns on the parts of clc/small_floats.h that a program's errors ask for.

Until then the names `bfloat16`, `float8_e4m3` and `float8_e5m2` are free, and nobody pays for their many overloads.
"""

import re
from collections.abc import Iterator, Sequence

from clcbuild.ir import Module

_ANY = "-D__CLC_SMALL_FLOATS"
_TYPES = "(bfloat16|float8_e4m3|float8_e5m2)"
_NAME = rf"(convert_|as_)?{_TYPES}(x?(?:2|3|4|8|16))?(?:_sat)?(?:_rt[ezpn])?"
_MISSED = rf"(?:unknown type name|undeclared identifier|call to undeclared function) '{_NAME}'"
_DEFINED_AGAIN = rf"redefinition.*\n.*\b{_TYPES}x?\d+\b"
_NO_OVERLOAD = r"error: .*call to '(\w+)'"
#: The built-ins that take a small float as a float. None of them has a pointer, or looks at the format.
_WIDENING = (
    r"convert_(?:u?(?:char|short|int|long)|half|double)\w*|convert_float\d*_rt.|(?:native_|half_)?(?:"
    r"a?(?:sin|cos|tan)(?:h|pi)?|atan2(?:pi)?|exp(?:2|10|m1)?|log(?:2|10|1p)?|pow[nr]?|rootn|r?sqrt|cbrt|hypot|"
    r"erfc?|[lt]gamma|recip|divide|ceil|floor|rint|round|trunc|fabs|copysign|sign|f?min|f?max|clamp|fdim|fmod|"
    r"remainder|fma|mad|mix|ldexp|(?:smooth)?step|dot|is(?:nan|inf|finite)|signbit|(?:max|min)mag|i?logb|degrees|"
    r"radians|length|distance|normalize)|"
    r"(?:sub|work)_group_(?:non_uniform_|clustered_)?(?:reduce|scan|broadcast|shuffle|rotate)\w*"
)


def remedies(errors: str, flags: Sequence[str]) -> tuple[str, ...]:
    """Further flags that declare what these errors miss."""
    return tuple(flag for flag in dict.fromkeys(_remedies(errors, flags)) if flag not in flags)


def with_literal_structs(module: Module) -> Module:
    """LLVM's linker confuses named structs of one shape, after which a call's type is not its function's."""
    return module.with_literal_types([name for name in module.types if name.startswith("%struct.__clc_float8_")])


def _remedies(errors: str, flags: Sequence[str]) -> Iterator[str]:
    for function, name, width in re.findall(_MISSED, errors):
        yield from (_ANY, f"-D__CLC_{name.upper()}")
        if function == "convert_" and width.isdigit():
            yield "-D__CLC_PASTED_CONVERSIONS"
    if _ANY not in flags:
        return
    if re.search(_DEFINED_AGAIN, errors):
        yield "-D__CLC_OWN_SMALL_VECTORS"
    for name in filter(re.compile(_WIDENING).fullmatch, re.findall(_NO_OVERLOAD, errors)):
        yield "-D__CLC_WIDENING"
        if not any(flag.startswith(f"-D{name}(") for flag in flags):
            yield f"-D{name}(...)={name}(__CLC_WIDEN_ALL(__VA_ARGS__))"
