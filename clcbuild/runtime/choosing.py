"""Chooses among the variants of a kernel by the types of a call's arguments.

Only the arguments on which the variants' signatures disagree are looked at. The chosen variant checks the whole call.
"""

from __future__ import annotations

import contextlib
import functools
import numbers
from collections.abc import Callable, Mapping, Sequence, Sized
from typing import Any, NamedTuple, NoReturn

from . import abi
from .arguments import check_contents, check_elements
from .arrays import UNTYPED, Array, remember
from .compiled import Compiled
from .dtypes import described, type_name
from .names import Arrange, arranger, order
from .readers import read_any
from .variants import Variant, spell

#: How well an argument suits a parameter. Of the variants that take a call, the one that suits it best is chosen.
_REFUSED, _CONVERTED, _SAME_FAMILY, _SAME_TYPE = range(4)
_MOST_LISTED = 24


class _Candidate(NamedTuple):
    variant: Variant
    parameters: list[abi.Parameter]
    """In the order of the call's arguments."""
    arrange: Arrange


class _Form:
    """What is known of the calls with one count of arguments by position, and the same names."""

    def __init__(self, candidates: list[_Candidate]) -> None:
        self.candidates = candidates
        self.pointers: list[int] = []
        """The places of the deciding arguments that every candidate takes as a pointer. They mostly decide alone."""
        self.others: list[int] = []
        for place, column in enumerate(zip(*(each.parameters for each in candidates), strict=True)):
            if len(set(_types(column))) > 1:
                (self.pointers if all(each.kind == abi.BUFFER for each in column) else self.others).append(place)
        self.chosen: dict[tuple[Any, ...], tuple[Compiled, Arrange]] = {}
        """By the kinds of the pointers, or if those do not decide, of all the deciding arguments."""


def differ(variants: Sequence[Variant], kernel: str) -> bool:
    """Whether a call's types could tell any of them apart."""
    takes = (_types(variant.signature(kernel).arguments()) if kernel in variant.names else None for variant in variants)
    first = next(takes)
    return any(other != first for other in takes)


def _types(parameters: Sequence[abi.Parameter]) -> list[tuple[Any, ...]]:
    return [(each.kind, each.element, each.width, each.size, each.record) for each in parameters]


class Chooser:
    """Stands in for the `Compiled` of each variant that has a kernel. `load` gives that."""

    chooses = True

    def __init__(
        self, program: str, name: str, variants: Sequence[Variant], load: Callable[[Variant], Compiled]
    ) -> None:
        self.name, self.title, self._program, self._load = name, f"{program}.{name}", program, load
        self._signatures = {variant: variant.signature(name) for variant in variants if name in variant.names}
        self._forms: dict[object, _Form] = {}

    @functools.cached_property
    def declaration(self) -> str:
        return "\n".join(dict.fromkeys(signature.declaration() for signature in self._signatures.values()))

    def only(self) -> NoReturn:
        raise TypeError(f"choose a variant first, as in {self._program}.variant(...):{self._listed(self._signatures)}")

    def resolve(self, arguments: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[Compiled, tuple[Any, ...]]:
        """The variant for a call, and all of the call's arguments by position."""
        if named:
            values, name = (*arguments, *named.values()), (len(arguments), *named)
        else:
            values, name = arguments, len(arguments)  # type: ignore[assignment]
        form = self._forms.get(name) or self._form(name, len(arguments), list(named))
        key: tuple[Any, ...] = ()
        for place in form.pointers:
            key += (getattr(values[place], "dtype", None) or _kind(values[place]),)
        compiled, arrange = form.chosen.get(key) or self._by_all(form, key, values)
        return compiled, arrange(values) if arrange else values

    def _by_all(self, form: _Form, key: tuple[Any, ...], values: Sequence[Any]) -> tuple[Compiled, Arrange]:
        whole = (*key, *[_kind(values[place]) for place in form.others])
        if (chosen := form.chosen.get(whole)) is None:
            candidate, by_pointers = self._choose(form, values)
            chosen = self._load(candidate.variant), candidate.arrange
            remember(form.chosen, key if by_pointers else whole, chosen)
        return chosen

    def _form(self, name: object, count: int, names: list[str]) -> _Form:
        candidates, problems = [], list[str]()
        for variant, signature in self._signatures.items():
            parameters = signature.arguments()
            try:
                places = order(self.title, parameters, count, names)
            except TypeError as error:
                problems.append(str(error))
            else:
                as_given = [parameters[places.index(at)] for at in range(len(places))]
                candidates.append(_Candidate(variant, as_given, arranger(places)))
        if not candidates:
            raise TypeError("\n".join(list(dict.fromkeys(problems))[:_MOST_LISTED]))
        remember(self._forms, name, form := _Form(candidates))
        return form

    def _choose(self, form: _Form, values: Sequence[Any]) -> tuple[_Candidate, bool]:
        """Also tells whether the pointers alone left no other."""

        def scores(candidate: _Candidate, places: list[int]) -> list[int]:
            return [_suits(candidate.parameters[place], values[place]) for place in places]

        left = [each for each in form.candidates if all(scores(each, form.pointers))]
        if len(left) == 1:
            return left[0], True
        totals = [(sum(found), each) for each in left if all(found := scores(each, form.pointers + form.others))]
        most = max((total for total, _ in totals), default=0)
        best = [each for total, each in totals if total == most]
        if len(best) == 1:
            return best[0], False
        given = f"arguments of the types ({', '.join(map(_shown, values))})"
        if best:
            listed = self._listed([each.variant for each in best])
            advice = f"choose a variant first, as in {self._program}.variant(...)"
            raise TypeError(f"{self.title}: several variants take {given}; {advice}:{listed}")
        raise TypeError(f"{self.title}: no variant takes {given}; there is:{self._listed(self._signatures)}")

    def _listed(self, variants: Sequence[Variant] | Mapping[Variant, Any]) -> str:
        shown = list(variants)[:_MOST_LISTED]
        lines = [f"\n  {spell(each.choice)}: {self._signatures[each].declaration()}" for each in shown]
        return "".join(lines) + f"\n  and {len(variants) - len(shown)} more" * (len(variants) > len(shown))


def _kind(value: Any) -> Any:
    """All of an argument that `_suits` depends on."""
    if value is None or type(value) in (int, float):
        return type(value)
    if isinstance(value, tuple | list):
        return tuple(map(_kind, value))
    if hasattr(value, "dtype"):
        return type(value), value.dtype, getattr(value, "shape", None)
    array = _as_array(value)
    return type(value), array and (array.element, array.record), isinstance(value, bytes) and len(value)


def _as_array(value: Any) -> Array | None:
    """An empty array of its type. That comes from its dtype where it can, since one that is traced has no memory."""
    value = value.array if type(value).__name__ in ("Strided", "Image") else value
    if found := described(getattr(value, "dtype", None)):
        return Array(None, 0, 0, (0,), found[0], record=found[1])
    with contextlib.suppress(TypeError, ValueError):
        owner, address, traits = read_any(value, lambda _: (None, False))
        return traits.of(owner, address)._replace(size=0, shape=(0,)) if owner is not None else None
    return None


def _suits(parameter: abi.Parameter, value: Any) -> int:
    if parameter.kind in (abi.LOCAL, abi.SAMPLER):
        return _SAME_TYPE if type(value).__name__.lower() == parameter.kind else _REFUSED
    if parameter.kind == abi.NUMBER:
        return _suits_number(parameter, value)
    if value is None:
        return _CONVERTED if parameter.kind == abi.BUFFER else _REFUSED
    if isinstance(value, numbers.Number) or (array := _as_array(value)) is None:
        return _REFUSED
    if parameter.kind == abi.STRUCT and isinstance(value, bytes) and len(value) != parameter.size:
        return _REFUSED
    try:
        if parameter.kind != abi.IMAGE:
            (check_elements if parameter.kind == abi.BUFFER else check_contents)(parameter, array)
    except (TypeError, ValueError):
        return _REFUSED
    is_same = array.record is not None if parameter.record else array.element == parameter.element
    return _SAME_TYPE if is_same and array.element != UNTYPED else _CONVERTED


def _suits_number(parameter: abi.Parameter, value: Any) -> int:
    if isinstance(value, tuple | list):
        components = (_suits_number(parameter._replace(width=1), each) for each in value)
        return min(components) if len(value) == parameter.width > 1 else _REFUSED
    dtype: Any = getattr(value, "dtype", None)
    width = len(value) if getattr(value, "ndim", 0) and isinstance(value, Sized) else 1
    if found := described(dtype):
        if dtype is found[1]:  # One of PyOpenCL's vectors, in which three components have a fourth as padding.
            width = len(dtype.names) - (parameter.width == 3)
        is_integer = _is_integer(found[0])
    elif isinstance(value, numbers.Real):
        is_integer = isinstance(value, numbers.Integral)
    else:
        return _REFUSED
    if width != parameter.width:
        return _REFUSED
    if is_integer != _is_integer(parameter.element):
        return _CONVERTED if is_integer else _REFUSED
    return _SAME_TYPE if found and found[0] == parameter.element else _SAME_FAMILY


def _is_integer(element: str) -> bool:
    return element in abi.SCALARS and element not in abi.FLOATS


def _shown(value: Any) -> str:
    array = None if isinstance(value, numbers.Number) else _as_array(value)
    return f"{array.element} array" if array else type_name(getattr(value, "dtype", None)) or type(value).__name__
