"""The combinations of a program's `variants`."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from clcbuild.errors import BuildError, unknown
from clcbuild.execution.limits import MAX_VARIANTS
from clcbuild.project.settings import ProgramSettings, Value

Choice = dict[str, Value]
_Axes = Mapping[str, Mapping[Value, dict[str, Value]]]
_Table = Mapping[str, Value | tuple[Value, ...]]


def combinations(name: str, program: ProgramSettings, *, on_demand: bool) -> Iterator[tuple[Choice, dict[str, Value]]]:
    """Each choice of variant values that is built ahead, with the macros that it sets."""
    axes, where = _axes(name, program, on_demand), f"tool.clcbuild.programs.{name}"
    excluded = _rules(f"{where}.exclude-variants", program.exclude_variants, axes)
    wanted = [{}] if program.only_variants is None else _rules(f"{where}.only-variants", program.only_variants, axes)
    grids = [[[each for each in axes[key] if each in rule.get(key, [each])] for key in axes] for rule in wanted]
    count = sum(math.prod(map(len, grid)) for grid in grids)
    if count > MAX_VARIANTS:
        raise BuildError(
            f"the program {name!r} has {count} variants; the limit is {MAX_VARIANTS}. "
            "Name those to build in `only-variants`, and have the others compiled at run time with `on-demand = true`"
        )
    found = dict.fromkeys(labels for grid in grids for labels in itertools.product(*grid))
    choices = [dict(zip(axes, labels, strict=True)) for labels in found]
    kept = [each for each in choices if not any(all(each[key] in rule[key] for key in rule) for rule in excluded)]
    if not (kept or on_demand):
        raise BuildError(f"{where}.{'exclude' if choices else 'only'}-variants leaves out every variant")
    for choice in kept:
        yield choice, {macro: value for key in axes for macro, value in axes[key][choice[key]].items()}


def _axes(name: str, program: ProgramSettings, on_demand: bool) -> _Axes:
    """By key and then by value, the macros that are set."""
    axes: dict[str, Mapping[Value, dict[str, Value]]] = {}
    setters: dict[str, str] = {}
    for key, values in program.variants.items():
        where = f"tool.clcbuild.programs.{name}.variants.{key}"
        if not values and (isinstance(values, dict) or not on_demand):
            raise BuildError(f"{where} is empty")
        axes[key] = {label: values[label] if isinstance(values, dict) else {key: label} for label in values}  # type: ignore[index]
        if len(axes[key]) != len(set(map(repr, values))):
            raise BuildError(f"{where} has values that variant() cannot tell apart, such as 1 and 1.0; use strings")
        for macro in (macro for macros in axes[key].values() for macro in macros):
            if setters.setdefault(macro, key) != key:
                raise BuildError(f"{where} sets {macro}, which variants.{setters[macro]} sets too")
    return axes


def _rules(where: str, tables: Sequence[_Table], axes: _Axes) -> list[dict[str, tuple[Value, ...]]]:
    return [_rule(f"{where}[{index}]", table, axes) for index, table in enumerate(tables)]


def _rule(where: str, table: _Table, axes: _Axes) -> dict[str, tuple[Value, ...]]:
    rule = {key: values if isinstance(values, tuple) else (values,) for key, values in table.items()}
    for key, values in rule.items():
        if key not in axes:
            raise BuildError(f"{where}: {unknown('variant key', key, axes)}")
        if strays := [value for value in values if value not in axes[key]]:
            raise BuildError(f"{where}: {key} is never {strays[0]!r}; it is {' or '.join(map(repr, axes[key]))}")
    return rule
