"""The sub-group extensions, called by only some work-items, against models of their specification."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from pathlib import Path

from compiled import programs

from machine import FAIL, OK, Lines, Machine, Part
from workloads import sub_groups


def _check(machine: Machine, kind: str, cases: list[sub_groups.Case]) -> Lines:
    wrong = sub_groups.wrong_calls(programs["sub_groups"], kind, cases, device=machine.device)
    yield from [(FAIL, line) for line in wrong] or [(OK, f"sub-group functions of {kind}: {len(cases)} calls")]


def parts(machine: Machine) -> Iterator[Part]:
    for kind, cases in sub_groups.once_each(Path(__file__).with_name("functions.txt").read_text()).items():
        yield f"sub-group functions of {kind}", functools.partial(_check, machine, kind, cases)
