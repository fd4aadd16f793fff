"""Reads a call's arguments. This is the part of a launch that every call pays for.

Each kernel gets a function with one statement for each parameter, since a loop over them would take longer than all
the rest of a launch. Those statements only call the readers and converters, which hold the checks.
"""

from __future__ import annotations

import contextlib
import functools
import numbers
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from . import abi
from .arguments import check_contents, checked_number, refusal, require_defines
from .arrays import Found, stream_handle
from .ranges import sizes
from .readers import READERS, read_array, read_struct
from .scalars import scalar, vector
from .tracing import STAND_INS, Traced

#: Takes the arguments, the run-time defines and `stream=`, and then perhaps the three sizes and `device=`. It gives the
#: packed block, each pointer's or image's array, and all else that the checks depend on, which starts with
#: `Call.local_ends` and the stream.
Read = Callable[..., tuple[bytes, tuple[Found, ...], tuple[Any, ...]]]

# 4.0 equals 4 and must not pass for it, so only integers are sizes as they are. Each statement has a line, whose number
# tells which argument an error is about.
_FUNCTION = """\
def read(arguments, defines, stream, total=0, local=None, offset=None, device=None):
    try:
        [{names}] = arguments; local_ends = ()
        if stream is not None: stream = stream_handle(stream)
        {statements}
        if type(total) is not int: total = sizes("global_size", total)
        if local is not None and type(local) is not int: local = sizes("local_size", local)
        if offset is not None: offset = sizes("global_offset", offset)
        return pack({values}), ({arrays}), (local_ends, stream, {traits} total, local, offset, device)
    except (TypeError, ValueError, OverflowError, KeyError, StructError) as error:
        raise explain(arguments, defines, error.__traceback__.tb_lineno - FIRST_LINE, error) from None
"""
_FIRST_LINE = 1 + _FUNCTION[: _FUNCTION.index("{statements}")].count("\n")


class _Step(NamedTuple):
    """A parameter's part of that function. `$` stands for its number."""

    statement: str
    values: str = "value$,"
    arrays: str = ""
    traits: str = ""


_DESTINATION = "partial(destination, arguments, stream)"
_STEPS = {
    abi.BUFFER: _Step(
        "_, value$, traits$ = found$ = READERS.get(type(given$), unread)(given$) or "
        f"read_array(given$, {_DESTINATION})",
        arrays="found$,",
        traits="traits$, value$ & low_bits$,",
    ),
    abi.IMAGE: _Step(
        f"found$, fields$ = convert$(given$, {_DESTINATION}); _, value$, traits$ = found$",
        "value$, *fields$,",
        arrays="found$,",
        traits="traits$, value$ & low_bits$,",
    ),
    abi.NUMBER: _Step("if type(given$) not in plain$: given$ = convert$(given$)", "given$,"),
    abi.LOCAL: _Step("value$, local_ends = convert$(local_ends, given$)"),
    abi.STRUCT: _Step("value$ = convert$(given$)"),
    abi.SAMPLER: _Step("value$ = convert$(given$)"),
}
_VECTOR = _Step("value$ = convert$(given$)", "*value$,")


def reader(title: str, signature: abi.Signature, is_capturing: Callable[[str, int], bool]) -> Read:
    """`is_capturing` takes a kind of GPU and a stream."""
    parameters = signature.arguments()
    defines = signature.parameters[len(parameters) :]
    steps = [_VECTOR if each.kind == abi.NUMBER and each.width > 1 else _STEPS[each.kind] for each in parameters]
    namespace: dict[str, Any] = {"READERS": READERS, "read_array": read_array, "stream_handle": stream_handle}
    namespace.update(
        StructError=struct.error,
        FIRST_LINE=_FIRST_LINE,
        sizes=sizes,
        unread=lambda _: None,
        pack=signature.arguments_format().pack,
        explain=functools.partial(_explain, title, signature),
    )
    namespace.update(partial=functools.partial, destination=functools.partial(_destination, parameters, is_capturing))
    for number, parameter in enumerate(parameters):
        plain = _plain_types(parameter.element)
        constants = {"low_bits": parameter.align - 1, "plain": plain, "convert": _converter(parameter, plain)}
        namespace |= {f"{name}{number}": value for name, value in constants.items()}

    def joined(parts: Sequence[str], between: str = " ") -> str:
        return between.join(part.replace("$", str(number)) for number, part in enumerate(parts))

    source = _FUNCTION.format(
        names=joined(["given$,"] * len(steps)),
        statements=joined([step.statement for step in steps], "\n        "),
        values=joined([step.values for step in steps]) + "".join(f"defines[{each.name!r}]," for each in defines),
        arrays=joined([step.arrays for step in steps]),
        traits=joined([step.traits for step in steps]),
    )
    exec(source, namespace)
    return namespace["read"]  # type: ignore[no-any-return]


def _plain_types(element: str) -> set[type]:
    """Those that can be packed as they are."""
    return set() if element in abi.SMALL_FLOATS else {float, int} if element in abi.FLOATS else {int}


def _destination(
    parameters: Sequence[abi.Parameter],
    is_capturing: Callable[[str, int], bool],
    arguments: Sequence[Any],
    stream: int | None,
    kind: str,
) -> tuple[int | None, bool]:
    """Without `stream=`, any of the arrays may be what names the kernel's stream."""
    if stream is not None:
        return stream, is_capturing(kind, stream)
    for parameter, value in zip(parameters, arguments, strict=True):
        if parameter.kind in (abi.BUFFER, abi.IMAGE):
            with contextlib.suppress(TypeError, ValueError):
                array = value.array if type(value).__name__ == "Image" else value
                owner, address, traits = read_array(array, _names_no_stream)
                if own := traits.of(owner, address).stream:
                    return None, is_capturing(kind, own)
    return None, False


def _names_no_stream(kind: str) -> NoReturn:
    raise TypeError


def _explain(
    title: str,
    signature: abi.Signature,
    arguments: Sequence[Any],
    defines: Mapping[str, Any],
    at: int,
    error: Exception,
) -> Exception:
    """Raise or return the user's error for one that arose in reading the argument `at`, or outside them all."""
    parameters = signature.arguments()
    if 0 <= at < len(parameters):
        return refusal(title, parameters[at], error) if isinstance(error, TypeError | ValueError) else error
    if len(arguments) != len(parameters):
        from .names import order

        order(title, parameters, len(arguments), ())
    require_defines(title, signature, defines)
    for parameter, value in zip(parameters, arguments, strict=True):
        if parameter.kind == abi.NUMBER and parameter.width == 1:  # Packing is what tests a plain number's range.
            checked_number(title, parameter, value)
    return type(error)(f"{title}: {error}")


def _converter(parameter: abi.Parameter, plain: set[type]) -> Callable[..., Any]:
    if parameter.kind in (abi.IMAGE, abi.SAMPLER):
        from .images import read_image, sampler_bits

        return sampler_bits if parameter.kind == abi.SAMPLER else functools.partial(read_image, parameter)
    if parameter.kind == abi.LOCAL:
        return functools.partial(_local, max(parameter.align, 16))
    if parameter.kind == abi.STRUCT:
        check = functools.lru_cache(maxsize=8)(lambda traits: check_contents(parameter, traits.of(None, 0)))
        return functools.partial(read_struct, check, parameter.size)
    if parameter.width > 1:
        return functools.partial(vector, parameter.element, parameter.width)
    return functools.partial(_number, parameter.element, plain)


def _number(element: str, plain: set[type], value: Any) -> Any:
    """`plain` has the types that can be packed as they are. It learns those of NumPy's scalars."""
    if type(value).__name__ in STAND_INS:
        raise Traced
    number = scalar(element, value)
    if plain and isinstance(value, numbers.Real):
        plain.add(type(value))
    return number


def _local(align: int, ends: tuple[int, ...], value: Any) -> tuple[int, tuple[int, ...]]:
    """Where it starts in local memory, and `ends` with its own."""
    # Each generated package has its own class Local, and any of them will do.
    if type(value).__name__ != "Local":
        raise TypeError(f"must be Local(size_in_bytes), not {type(value).__name__}")
    if type(value.size) is not int:
        raise Traced
    start = ends[-1] + -ends[-1] % align if ends else 0
    if start + value.size >= 1 << 31:
        raise ValueError(f"asks for too much local memory: {value.size} bytes")
    return start, (*ends, start + value.size)
