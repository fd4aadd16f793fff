"""Takes addresses apart, to tell which are a constant away from each other."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from clcbuild import ir
from clcbuild.ir import Function, Instruction, Type, Value

_DEEPEST = 50


def size_of(kind: Type) -> int:
    """The bytes that a load or a store of it touches, or 0 for a struct."""
    if kind.kind == "pointer":
        return 4 if kind.space in (3, 5) else 8
    return -(-kind.bits // 8) or kind.length * (size_of(kind.element) if kind.length else 0)


def stride_of(kind: Type) -> int:
    if kind.kind == "array":
        return kind.length * stride_of(kind.element)
    return 1 << (size_of(kind) - 1).bit_length() if size_of(kind) else 0


def definition(function: Function, value: Value) -> Instruction | None:
    return function.definition(value) if value.is_local else ir.expression(value)


class Sum(NamedTuple):
    """An address or an index: a constant, and a multiple of each of some values."""

    terms: dict[str, int]
    constant: int = 0

    def plus(self, other: Sum, factor: int = 1) -> Sum:
        terms = dict(self.terms)
        for name, multiple in other.terms.items():
            terms[name] = terms.get(name, 0) + multiple * factor
        return Sum(terms, self.constant + other.constant * factor)


class Sums:
    """Remembers those of one module."""

    def __init__(self) -> None:
        self._sums: dict[tuple[str, str], Sum] = {}

    def of(self, function: Function, value: Value, depth: int = 0) -> Sum:
        if (number := value.integer) is not None:
            return Sum({}, number)
        if (key := (function.name, value.text)) not in self._sums:
            self._sums[key] = Sum({value.text: 1})  # Unreachable code may define a value by itself.
            if (made := definition(function, value)) and not made.type.lanes and depth < _DEEPEST:
                self._sums[key] = _sum_of(made, lambda each: self.of(function, each, depth + 1)) or self._sums[key]
        return self._sums[key]


def _sum_of(made: Instruction, of: Callable[[Value], Sum]) -> Sum | None:
    """Overflow is ignored: the code generator merges accesses only where it has shown that there is none."""
    op, operands = made.op, made.operands
    if op in ("addrspacecast", "bitcast", "freeze", "sext", "zext", "trunc"):
        return of(operands[0])
    if op in ("add", "sub") or (op == "or" and "disjoint" in made.flags):
        return of(operands[0]).plus(of(operands[1]), -1 if op == "sub" else 1)
    if op in ("mul", "shl") and (number := operands[1].integer) is not None and number.bit_length() < 32:
        factor = number if op == "mul" else 1 << number % 64
        return Sum({}).plus(of(operands[0]), factor)
    if op != "getelementptr":
        return None
    total, kind = of(made.address), made.element
    for index in operands[1:]:
        if stride := stride_of(kind):
            total = total.plus(of(index), stride)
        else:
            total = total.plus(Sum({f"{index.text if index.is_local else f'@{index.text}'} of {kind}": 1}))
        kind = kind.element
    return total
