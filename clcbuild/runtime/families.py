"""The variants of a program that is compiled on demand, which may have any values that a caller gives."""

from __future__ import annotations

import itertools
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .demand import Compiler
from .demanded import DemandedVariant, Source
from .variants import Variant, spell

if TYPE_CHECKING:
    from .devices import Devices

#: A type such as `unsigned char`, a name or a number. None of them can end a statement or start a directive.
_PLAIN_TEXT = r"[A-Za-z_]\w*(?: [A-Za-z_]\w*)*|-?\.?\d(?:[eEpP][+-]|[\w.])*"
#: The most variants that the types of a call may have to choose between. Clang must read each of them.
_MOST_COMPLETIONS = 16


class Family(Source):
    """It makes each variant once."""

    def __init__(
        self, facts: Mapping[str, Any], recipe: Callable[[], dict[str, Any]], compiler: Compiler, devices: Devices
    ) -> None:
        super().__init__(facts, recipe, compiler, devices)
        self._variants: dict[str, Variant] = {}

    def listed(self, built: Sequence[Variant] | None = None) -> list[Variant]:
        """The variants that the table lists. `built` are the same ones, if they were built ahead."""
        if built is None:
            return [self._variant(choice, None) for choice in self.facts["choices"]]
        return [self._variant(each.choice, each) for each in built]

    def completions(self, title: str, choice: Mapping[str, Any]) -> list[Variant]:
        """The variants with any values that a caller gives. Each key that is left out takes its listed ones."""
        given = self.checked(title, choice)
        axes = [[given[key]] if key in given else listed for key, listed in self.axes.items()]
        if not 0 < math.prod(map(len, axes)) <= _MOST_COMPLETIONS:
            missing = (key for key, listed in self.axes.items() if key not in given and len(listed) != 1)
            raise ValueError(f"{title}.variant({spell(choice)}) also needs {', '.join(missing)}")
        return [self._variant(dict(zip(self.axes, each, strict=True)), None) for each in itertools.product(*axes)]

    def elsewhere(self, choice: Mapping[str, Any]) -> Any:
        """The program for a variant that another runtime must run, if this is one."""
        return None

    def _variant(self, choice: dict[str, Any], built: Variant | None) -> Variant:
        key = repr(sorted(choice.items()))
        return self._variants.get(key) or self._variants.setdefault(key, self.new_variant(choice, built))

    def new_variant(self, choice: dict[str, Any], built: Variant | None) -> Variant:
        return DemandedVariant(self, choice, built)

    @property
    def axes(self) -> dict[str, Any]:
        """The table's `variants`."""
        return self.recipe()["table"].get("variants", {})  # type: ignore[no-any-return]

    def checked(self, title: str, choice: Mapping[str, Any]) -> dict[str, Any]:
        """With each value as it would stand in the table."""
        call = f"{title}.variant({spell(choice)})"
        if strays := [key for key in choice if key not in self.axes]:
            known = ", ".join([*self.axes, *self.runtime_defines]) or "none"
            raise ValueError(f"{call}: there is no key {strays[0]!r}; there is: {known}")
        return {key: _value(f"{call}: {key}", value, self.axes[key]) for key, value in choice.items()}


def _value(title: str, value: Any, listed: Sequence[Any] | Mapping[str, Any]) -> Any:
    """It becomes a macro, so it must not be able to hold code."""
    for each in listed:
        if each == value:
            return each
    if isinstance(listed, Mapping):
        raise ValueError(f"{title} must be {' or '.join(map(repr, listed))}")
    kinds = set(map(type, listed))
    if isinstance(value, str):
        if kinds and str not in kinds:
            raise TypeError(f"{title} must be a number, as those in the table are")
        if not re.fullmatch(_PLAIN_TEXT, value, re.ASCII):
            raise ValueError(f"{title} must be a number, a name or a type, unless the table lists it")
        return str.__str__(value)
    number = value.item() if getattr(value, "shape", None) == () else value  # One of NumPy's.
    if not isinstance(number, float) and not hasattr(number, "__index__"):
        raise TypeError(f"{title} must be a number or a string, not {type(value).__name__}")
    # In C, 2 and 2.0 divide differently, so the table's own values say which is meant.
    if kinds == {float}:
        return float(number)
    if not isinstance(number, float):
        return number if isinstance(number, bool) and int not in kinds else operator.index(number)
    if kinds == {int} and not number.is_integer():
        raise TypeError(f"{title} must be an integer, as those in the table are")
    return int(number) if kinds == {int} else float(number)
