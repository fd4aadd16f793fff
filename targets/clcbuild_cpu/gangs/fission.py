"""Runs a loop once for each few of its sums, if together they would not fit the registers.

A sum that comes round a loop through memory is several times as slow. Matrix products keep a block of 4 x 4 or more.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from clcbuild.ir import Value, affixed
from clcbuild_cpu.gangs.steps import Code, Step, is_reading_loop, made_from, renamed

_FULL, _OVERFULL = 0.5, 0.75
"""The share of the registers that the sums of one part may fill, and from which a loop is worth splitting."""
_MOST_GROWTH = 1.25
"""In arithmetic, since what the sums share is done again in each part."""


def split_loops(code: Code, lane_bytes: int) -> Code:
    """Only loops of one block that write nothing. What a part does not need is left for `without_unused`.

    `lane_bytes` is each lane's share of the registers.
    """
    for label in list(code):
        block = code[label]
        if is_reading_loop(label, block):
            outside = {value for other in code if other != label for each in code[other] for value in each.operands}
            wanted = [value for each in block for value in each.results if value in outside]
            parts = _parts(block, wanted, lane_bytes)
            if len(parts) > 1:
                code = _in_sequence(code, label, parts)
    return code


def _parts(block: list[Step], wanted: list[Value], lane_bytes: int) -> list[list[Value]]:
    sources = {value: each for each in block for value in each.results}

    def needed(values: Iterable[Value]) -> set[Value]:
        return {each for each in made_from([*values, *block[-1].operands], sources) if each.type.kind == "float"}

    def carried(values: Iterable[Value]) -> int:
        return sum(each.type.bits // 8 for each in needed(values) if sources[each].op == "phi")

    def work(values: Iterable[Value]) -> int:
        return sum(sources[each].op not in ("phi", "load") for each in needed(values))

    if carried(wanted) < _OVERFULL * lane_bytes:
        return [wanted]
    parts: list[list[Value]] = [[]]
    for value in wanted:
        if parts[-1] and carried([*parts[-1], value]) > _FULL * lane_bytes:
            parts.append([])
        parts[-1].append(value)
    return parts if sum(map(work, parts)) <= _MOST_GROWTH * work(wanted) else [wanted]


def _in_sequence(code: Code, label: str, parts: list[list[Value]]) -> Code:
    """Copies of the loop, each followed by a block that holds its results. The first keeps the loop's name."""
    block, (after,) = code[label], set(code[label][-1].labels) - {label}
    (before,) = set(block[0].labels) - {label}
    copies: Code = {}
    results: dict[Value, Value] = {}
    for number, part in enumerate(parts):
        own, end = affixed(label, f"clc.{number}.") if number else label, affixed(label, f"clc.end.{number}.")
        names = {value: renamed(value, f"clc.{number}.") for each in block for value in each.results}
        results |= {value: renamed(value, "clc.kept.") for value in part}
        labels = {label: own, after: end} | ({before: affixed(label, f"clc.end.{number - 1}.")} if number else {})
        copies[own] = [each.changed(names, labels) for each in block]
        following = affixed(label, f"clc.{number + 1}.") if number + 1 < len(parts) else after
        copies[end] = [
            replace(block[0], results=(results[each],), operands=(names[each],), labels=(own,)) for each in part
        ]
        copies[end].append(replace(block[-1], operands=(), labels=(following,)))
    # In loop-closed form, only the phis that follow the loop use its values.
    return (
        code
        | copies
        | {after: [each.changed(results, {label: end}) if each.op == "phi" else each for each in code[after]]}
    )
