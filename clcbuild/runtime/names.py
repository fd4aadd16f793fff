"""Puts the arguments that a call gives by name in their places."""

from __future__ import annotations

import keyword
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .abi import Parameter

#: A parameter with one of these names is given by position.
LAUNCH_KEYWORDS = ("global_size", "local_size", "global_offset", "device", "stream")

#: Puts a call's values, as it gave them, in the order of the parameters. None if they are.
Arrange = Callable[[Sequence[Any]], tuple[Any, ...]] | None


def as_identifier(name: str) -> str:
    """The identifier that Python takes a name for, or nothing."""
    if name.isascii() or not name.isidentifier():
        return name if name.isidentifier() else ""
    import unicodedata

    return unicodedata.normalize("NFKC", name)


def keywords(parameters: Sequence[Parameter]) -> list[str]:
    """How a call names each parameter, or nothing if it cannot. A word of Python's, such as `in`, is `in_`."""
    names = [as_identifier(parameter.name) for parameter in parameters]
    spelled = []
    for name in names:
        if keyword.iskeyword(name) or name == "__debug__":
            spelled.append("" if f"{name}_" in names else f"{name}_")
        else:
            spelled.append("" if name in LAUNCH_KEYWORDS or names.count(name) > 1 else name)
    return spelled


def order(title: str, parameters: Sequence[Parameter], count: int, names: Sequence[str]) -> list[int]:
    """For each parameter, the place of its argument in a call that has `count` by position and then these names."""
    declared = f"{title}({', '.join(parameter.declaration for parameter in parameters)})"
    if count > len(parameters) or (not names and count < len(parameters)):
        raise TypeError(f"{declared} takes {len(parameters)} arguments, not {count + len(names)}")
    known = {each.name: number for number, each in enumerate(parameters)}
    known |= {name: number for number, name in enumerate(keywords(parameters)) if name}
    places = {number: number for number in range(count)}
    for place, name in enumerate(names, count):
        if name not in known:
            raise TypeError(f"{declared} has no parameter {name!r}{_suggestion(name, [*known, *LAUNCH_KEYWORDS])}")
        if places.setdefault(known[name], place) != place:
            raise TypeError(f"{declared} got the argument {name!r} twice")
    if missing := [each.name for number, each in enumerate(parameters) if number not in places]:
        reserved = [
            f"; {name!r} is a launch keyword, so give it by position" for name in LAUNCH_KEYWORDS if name in missing
        ]
        raise TypeError(f"{declared} has no argument for {', '.join(map(repr, missing))}{''.join(reserved)}")
    return [places[number] for number in range(len(parameters))]


def arranger(places: list[int]) -> Arrange:
    """For what `order` gave."""
    return None if places == sorted(places) else operator.itemgetter(*places)


def _suggestion(name: str, known: Sequence[str]) -> str:
    import difflib

    if name in known:  # Only `kernel.jax` lets a launch keyword through, and only `stream`.
        return "; under JAX a kernel runs on XLA's stream"
    return "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(name, known, 1))
