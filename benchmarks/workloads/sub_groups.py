"""Calls of the sub-group extensions, each with a model of Khronos's specification. It needs only NumPy.

Only some work-items make the calls, and the last sub-group is partial.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from workloads.round_trips import DTYPES

FLOATS = ("half", "float", "double")
INTEGERS = tuple(name for name in DTYPES if name not in FLOATS)
GROUP, GROUPS = 149, 4


class Lane(NamedTuple):
    """What a work-item knows. The arrays are its sub-group's, and have the names of the kernel's variables."""

    id: int
    size: int
    active: list[int]
    x: np.ndarray
    factor: np.ndarray
    bit: np.ndarray
    source: np.ndarray
    p: np.ndarray

    def read(self, lane: int) -> Any:
        return self.x[lane] if lane in self.active else None

    def cluster(self, size: int) -> list[int]:
        return [each for each in self.active if each // size == self.id // size]

    def voters(self) -> list[int]:
        return [each for each in self.active if self.p[each]]


class Case(NamedTuple):
    call: str
    model: Callable[[Lane], Any]
    """It gives None where the result is undefined."""
    types: Sequence[str] = (*INTEGERS, *FLOATS)


def _bits(lanes: Any) -> int:
    return sum(1 << each for each in lanes)


def _across(mask: int, me: Lane) -> Any:
    return me.read(me.id ^ mask % me.size)


def _moves() -> Iterator[Case]:
    yield Case("sub_group_shuffle(x, source)", lambda me: me.read(me.source[me.id]))
    yield Case("sub_group_shuffle_xor(x, source)", lambda me: me.read(me.id ^ me.source[me.id]))
    yield Case("sub_group_shuffle_up(x, source / 4)", lambda me: me.read(me.id - me.source[me.id] // 4))
    yield Case("sub_group_shuffle_down(x, source / 4)", lambda me: me.read(me.id + me.source[me.id] // 4))
    for mask in (1, 2, 4, 8, 16, 32):
        yield Case(f"sub_group_shuffle_xor(x, {mask} % size)", functools.partial(_across, mask))
    yield Case("sub_group_rotate(x, -3)", lambda me: me.read((me.id - 3) % me.size))
    yield Case(
        "sub_group_clustered_rotate(x, 5, AT_MOST(4))",
        lambda me: me.read(me.id // 4 * 4 + (me.id + 5) % min(4, me.size)) if me.size >= 4 else me.read(me.id),
    )
    yield Case("sub_group_broadcast_first(x)", lambda me: me.read(me.active[0]))
    yield Case("sub_group_non_uniform_broadcast(x, size / 3)", lambda me: me.read(me.size // 3))
    yield Case("sub_group_non_uniform_broadcast((VECTOR(3))(bit, factor, x), 0).z", lambda me: me.read(0))
    yield Case(
        "sub_group_non_uniform_broadcast((VECTOR(8))((VECTOR(4))bit, (VECTOR(4))x), 0).s5", lambda me: me.read(0)
    )


def _votes() -> Iterator[Case]:
    def mask(call: str, model: Callable[[Lane], Any]) -> Case:
        return Case(f"FLAT({call})", lambda me: _bits(model(me)), ["ulong"])

    def number(call: str, model: Callable[[Lane], Any]) -> Case:
        return Case(call, model, ["ulong"])

    yield number("!!sub_group_elect()", lambda me: me.id == me.active[0])
    yield number("!!sub_group_non_uniform_all(p)", lambda me: me.voters() == me.active)
    yield number("!!sub_group_non_uniform_any(p)", lambda me: bool(me.voters()))
    yield Case("!!sub_group_non_uniform_all_equal((T)p)", lambda me: len(set(me.p[me.active])) == 1)
    yield Case(
        "!!sub_group_non_uniform_all_equal((T)(p ? NAN : source % 2 ? -0.0f : 0))", lambda me: not me.voters(), FLOATS
    )
    yield mask("sub_group_ballot(p)", Lane.voters)
    yield mask("get_sub_group_eq_mask()", lambda me: [me.id])
    yield mask("get_sub_group_lt_mask()", lambda me: range(me.id))
    yield mask("get_sub_group_le_mask()", lambda me: range(me.id + 1))
    yield mask("get_sub_group_gt_mask()", lambda me: range(me.id + 1, me.size))
    yield mask("get_sub_group_ge_mask()", lambda me: range(me.id, me.size))
    yield number("!!sub_group_inverse_ballot(BALLOT)", lambda me: me.id in me.voters())
    yield number("!!sub_group_ballot_bit_extract(BALLOT, source)", lambda me: me.source[me.id] in me.voters())
    yield number("sub_group_ballot_bit_count(BALLOT)", lambda me: len(me.voters()))
    yield number("sub_group_ballot_inclusive_scan(BALLOT)", lambda me: sum(each <= me.id for each in me.voters()))
    yield number("sub_group_ballot_exclusive_scan(BALLOT)", lambda me: sum(each < me.id for each in me.voters()))
    yield number("sub_group_ballot_find_lsb(BALLOT)", lambda me: min(me.voters(), default=None))
    yield number("sub_group_ballot_find_msb(BALLOT)", lambda me: max(me.voters(), default=None))


#: For each operation, its operand and the types that it takes.
_OPERATIONS: dict[str, tuple[np.ufunc, str, Sequence[str]]] = {
    "add": (np.add, "x", INTEGERS + FLOATS),
    "mul": (np.multiply, "factor", INTEGERS + FLOATS),
    "min": (np.minimum, "x", INTEGERS + FLOATS),
    "max": (np.maximum, "x", INTEGERS + FLOATS),
    "and": (np.bitwise_and, "(T)~bit", INTEGERS),
    "or": (np.bitwise_or, "bit", INTEGERS),
    "xor": (np.bitwise_xor, "x", INTEGERS),
    **{f"logical_{name}": (getattr(np, f"logical_{name}"), "p", ["int"]) for name in ("and", "or", "xor")},
}

#: The lanes whose values each form combines.
_AMONG: dict[str, Callable[[Lane], list[int]]] = {
    "non_uniform_reduce_{}({})": lambda me: me.active,
    "non_uniform_scan_inclusive_{}({})": lambda me: [each for each in me.active if each <= me.id],
    "non_uniform_scan_exclusive_{}({})": lambda me: [each for each in me.active if each < me.id],
    "clustered_reduce_{}({}, AT_MOST(4))": lambda me: me.cluster(4),
    "clustered_reduce_{}({}, AT_MOST(32))": lambda me: me.cluster(32),
}


def _combined(operation: np.ufunc, operand: str, among: Callable[[Lane], list[int]], me: Lane) -> Any:
    values = (~me.bit if "~" in operand else getattr(me, operand))[among(me)]
    if operation in (np.minimum, np.maximum):
        limits = (
            (-np.inf, np.inf) if values.dtype.kind == "f" else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
        )
        return operation.reduce(values, initial=limits[operation is np.minimum])
    return operation.reduce(values, dtype=bool if operand == "p" else values.dtype)


def _arithmetic() -> Iterator[Case]:
    for name, (operation, operand, types) in _OPERATIONS.items():
        for form, among in _AMONG.items():
            call = "!!" * (operand == "p") + "sub_group_" + form.format(name, operand)
            yield Case(call, functools.partial(_combined, operation, operand, among), types)


CASES = (*_moves(), *_votes(), *_arithmetic())

Choice = dict[str, list[Case]]
"""The cases of each type's kernel."""


def choose(pick: Callable[[int, Sequence[str]], Sequence[str]], cases: Sequence[Case]) -> Choice:
    """`pick(number, types)` gives those to try the case of that number with."""
    chosen: Choice = {}
    for number, case in enumerate(cases):
        for kind in pick(number, case.types):
            chosen.setdefault(kind, []).append(case)
    return chosen


def once_each(functions: str = ".*") -> Choice:
    """The cases whose function's whole name matches, each with one type."""
    cases = [case for case in CASES if re.fullmatch(functions, re.findall(r"\w*sub_group\w+", case.call)[0])]
    return choose(lambda number, types: [types[number % len(types)]], cases)


_HEADING = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define JOINED(a, b) a##b
#define VECTOR_OF(T, N) JOINED(T, N)
#define VECTOR(N) VECTOR_OF(T, N)
#define AT_MOST(count) min(count##u, size)
#define FLAT(ballot) (as_ulong2(ballot).x + as_ulong2(ballot).y)
// Bits beyond the sub-group's size must be ignored.
#define BALLOT (sub_group_ballot(p) | as_uint4((ulong2)(-2UL << (size - 1), -1)))
kernel void full_size(global uint *out) { *out = get_max_sub_group_size(); }
"""


def source(chosen: Choice) -> str:
    """OpenCL C 2.0 or later. A result is stored only where it is wanted, which is where it is defined."""
    kernels = []
    for kind, cases in chosen.items():
        calls = "".join(f"  {{ T r = {case.call}; if (*wanted++) *out = r; out++; }}\n" for case in cases)
        kernels.append(f"""
#define T {kind}
kernel void with_{kind}(global T *out, global const uchar *wanted, global const T *values,
                        global const uint *steering) {{
  size_t me = get_global_id(0);
  out += {len(cases)} * me, wanted += {len(cases)} * me, values += 3 * me, steering += 3 * me;
  T x = values[0], factor = values[1], bit = values[2];
  uint size = get_max_sub_group_size(), source = steering[1], p = steering[2];
  if (!steering[0]) return;
{calls}}}
#undef T""")
    return _HEADING + "".join(kernels) + "\n"


def _inputs(kind: str, size: int) -> tuple[np.ndarray, np.ndarray]:
    """In the first group all are active. Floats are such that no result depends on the order of the operations."""
    random, dtype, count = np.random.default_rng(7), np.dtype(DTYPES[kind]), GROUP * GROUPS
    if dtype.kind == "f":
        factors = random.choice([1, -1, 2, 0.5], count, p=[0.44, 0.44, 0.06, 0.06])
        values = [random.integers(-30, 30, count), factors, np.ones(count)]
    else:
        bits = (random.random(count) < 0.2).astype(dtype) << random.integers(0, 8 * dtype.itemsize, count).astype(dtype)
        any_bits = np.frombuffer(random.bytes(count * dtype.itemsize), dtype)
        values = [any_bits, any_bits | 1, bits]
    active = random.random(count) < np.repeat([1, 0.9, 0.5, 0.1], GROUP)
    truth = random.random(count) < np.tile(np.repeat([0.5, 1, 0], [64, 64, GROUP - 128]), GROUPS)
    steering = np.column_stack([active, random.integers(0, size, count), 4 * truth]).astype(np.uint32)
    return np.column_stack([each.astype(dtype) for each in values]), steering


def wrong_calls(program: Any, kind: str, cases: Sequence[Case], **launch: Any) -> list[str]:
    """Run one type's kernel, and say where it differs from the models."""
    program.full_size(found_size := np.zeros(1, np.uint32), global_size=1, **launch)
    size = int(found_size[0])
    values, steering = _inputs(kind, size)
    expected = np.zeros((len(values), len(cases)), values.dtype)
    wanted = np.zeros(expected.shape, np.uint8)
    for group in range(0, len(values), GROUP):
        for first in range(group, group + GROUP, size):
            rows = slice(first, min(first + size, group + GROUP))
            is_active, *others = steering[rows].T.astype(int)
            active = np.flatnonzero(is_active).tolist()
            for lane in active:
                for column, case in enumerate(cases):
                    if (result := case.model(Lane(lane, size, active, *values[rows].T, *others))) is not None:
                        expected[first + lane, column], wanted[first + lane, column] = result, True
    found = np.zeros_like(expected)
    program[f"with_{kind}"](found, wanted, values, steering, global_size=len(values), local_size=GROUP, **launch)
    wrong = {column: row for row, column in np.argwhere(found != expected)[::-1]}
    return [
        f"{kind} {cases[column].call} gave {found[row, column]} for work-item {row}, not {expected[row, column]}"
        for column, row in wrong.items()
    ]
