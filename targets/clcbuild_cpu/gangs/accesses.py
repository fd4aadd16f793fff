"""Decides how a gang makes each of its loads and stores."""

from __future__ import annotations

import enum
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from clcbuild.ir import DIVISIONS, Value
from clcbuild_cpu.gangs.addresses import Address, Addresses
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.steps import CLAMPS, MOST_COMPONENTS, OPAQUE, Step, Unsupported, bits
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.gangs.writer import fits_memory

_WIDEST_WINDOW = 4
"""In elements from one lane to the next. Beyond that, picking them out of vectors costs more than loading each."""


_GENTLE = {
    *("add", "or", "and", "lshr", "ashr", *DIVISIONS, *CLAMPS, "freeze", "trunc", "sext", "zext"),
    *(
        "sitofp",
        "uitofp",
        "llvm.fptosi.sat",
        "llvm.fptoui.sat",
        "fadd",
        "fsub",
        "fmul",
        "fdiv",
        "llvm.fmuladd",
        "llvm.floor",
    ),
}
_DEEPEST = 8
_CUTS = frozenset(["and", "lshr", "ashr", *DIVISIONS])


class Shape(enum.Enum):
    """How the lanes' addresses lie, if their strides hold."""

    SAME = enum.auto()
    WINDOW = enum.auto()
    """Close enough to be moved as whole vectors, upwards or downwards. For a store, they have no gaps."""
    PARTNERS = enum.auto()
    """Consecutive, but swapped by an exclusive or."""
    SPACED = enum.auto()
    """Further apart, by a constant."""
    PITCHED = enum.auto()
    """Apart by a shared number, which may turn out to make them consecutive."""
    NEAR = enum.auto()
    """A load of words whose index has no stride, but probably rises more slowly than the ids, as `i / 2` does."""
    SCATTERED = enum.auto()


class Access(NamedTuple):
    address: Address
    values: tuple[Value, ...]
    """What a work-item loads or stores: a scalar, or the components of a vector."""
    shape: Shape
    stride: int
    is_guessed: bool = False
    """Whether its stride rests on a mask that is not constant. The first steps of a butterfly break that."""
    is_butterfly: bool = False
    """Whether its index may be that of butterflies.py."""

    @property
    def size(self) -> int:
        """Of one component."""
        return _size(self.values[0])

    @property
    def runs_up(self) -> bool:
        """Whether each lane's values directly follow those of the lane before."""
        return self.shape is Shape.WINDOW and self.stride == len(self.values) * self.size


def _size(value: Value) -> int:
    return bits(value.type) // 8


def _moved(step: Step) -> tuple[Value, ...]:
    return step.results or step.operands[:-1]


class Accesses:
    def __init__(self, flow: Flow, strides: Strides) -> None:
        self.addresses, self.strides = Addresses(strides), strides
        everything = [each for block in flow.code.values() for each in block]
        for step in (each for each in everything if each.op in ("load", "store") and not strides.is_shared(each)):
            if not fits_memory(kind := _moved(step)[0].type):
                raise Unsupported(f"it has {kind} in memory")
        self._interleaved = self._find_interleaved(everything)
        self.code = {label: self._merged(block) for label, block in flow.code.items()}
        """The function's blocks, where accesses of neighbouring scalars have become one."""
        self.wings = {second: first for block in self.code.values() for first, second in self._wings(block)}
        """For a store that may fill the holes that the one before it leaves, that one."""

    def of(self, step: Step) -> Iterator[Access]:
        """For a load or a store that is not shared."""
        address, values = self.addresses.of(step.operands[-1]), _moved(step)
        if address.root not in self._interleaved:
            yield self._shaped(step, address, values)
            return
        for component, value in enumerate(values):
            own = replace(address, offset=address.offset + component * _size(value))
            yield self._shaped(step, own.interleaved(_size(value), self.strides.lanes), (value,))

    def has_any(self, *shapes: Shape) -> bool:
        steps = (each for block in self.code.values() for each in block if each.op in ("load", "store"))
        varying = (each for each in steps if not self.strides.is_shared(each))
        return any(access.shape in shapes for each in varying for access in self.of(each))

    def _wings(self, block: list[Step]) -> Iterator[tuple[Step, Step]]:
        steps = [each for each in block if each.op in ("load", "store", *OPAQUE)]
        while len(steps) > 1:
            first, second = steps.pop(0), steps[0]
            if all(each.op == "store" and not self.strides.is_shared(each) for each in (first, second)):
                one, other = next(self.of(first)), next(self.of(second))
                is_alike = one[2:] == other[2:] and one.values[0].type == other.values[0].type
                if is_alike and one.is_butterfly and one.address.root == other.address.root:
                    yield first, steps.pop(0)

    def _shaped(self, step: Step, address: Address, values: tuple[Value, ...]) -> Access:
        stride, size, is_load = self.addresses.stride(address), _size(values[0]), step.op == "load"
        whole = size * len(values)
        if stride is None:
            if self.addresses.partner(address) and address.varying[0].scale == whole and size >= 4:
                return Access(address, values, Shape.PARTNERS, whole)
            is_word = is_load and size == whole == 4 and not address.is_private and address.root_stride == 0
            if is_word and all(each.scale == size and self._is_gentle(each.value) for each in address.varying):
                return Access(address, values, Shape.NEAR, whole)
            return Access(
                address, values, Shape.PITCHED if self.addresses.has_pitch(address) else Shape.SCATTERED, whole
            )
        if not stride:
            return Access(address, values, Shape.SAME if is_load else Shape.SCATTERED, stride)
        has_small_gaps = not stride % size and whole < stride <= _WIDEST_WINDOW * size
        is_window = abs(stride) == whole or (is_load and has_small_gaps)
        is_guessed = any(self._has_variable_cut(each.value, ("and",)) for each in address.varying)
        is_butterfly = (
            stride == whole
            and size >= 4
            and whole in (4, 8, 16)
            and self._may_have_holes(address, is_guessed=is_guessed)
        )
        return Access(address, values, Shape.WINDOW if is_window else Shape.SPACED, stride, is_guessed, is_butterfly)

    def _may_have_holes(self, address: Address, *, is_guessed: bool) -> bool:
        """Outside local memory, a sum of a quotient and a remainder is more often a place in a matrix."""
        if len(address.varying) != 1 or address.root_stride != 0 or not (is_guessed or address.is_own):
            return False
        index = address.varying[0].value
        return index.type.bits >= 32 and self.strides.stride(index) == 1 and self._joins_parts(index)

    def _joins_parts(self, index: Value, depth: int = _DEEPEST // 2) -> bool:
        """Whether it has a sum of two parts of the id, split at a place that is not constant."""
        if not depth or not self.strides.progresses(index) or self.strides.is_exact(index):
            return False
        step = self.strides.sources[index]
        if step.op in ("add", "sub", "or") and all(map(self.strides.varies, step.operands)):
            return self._has_variable_cut(index)
        return any(self._joins_parts(each, depth - 1) for each in step.operands)

    def _has_variable_cut(self, index: Value, ops: Container[str] = _CUTS, depth: int = _DEEPEST // 2) -> bool:
        if not depth or not self.strides.varies(index) or not (step := self.strides.sources.get(index)):
            return False
        if step.op in ops and step.operands[1].integer is None:
            return True
        return any(self._has_variable_cut(each, ops, depth - 1) for each in step.operands)

    def _is_gentle(self, index: Value, depth: int = _DEEPEST) -> bool:
        if (stride := self.strides.stride(index)) is not None:
            return stride in (0, 1)
        step = self.strides.sources[index]
        is_gentle = (step.model.callee if step.op == "call" else step.op) in _GENTLE
        return is_gentle and depth > 0 and all(self._is_gentle(each, depth - 1) for each in step.operands)

    def _find_interleaved(self, everything: Iterable[Step]) -> set[Value]:
        """The private arrays that are only indexed, and always for elements of one size."""
        sizes: dict[Value, set[int]] = {}
        for step in everything:
            for place, operand in enumerate(step.operands):
                if operand.type.kind != "pointer" or not (address := self.addresses.of(operand)).is_private:
                    continue
                if step.op in ("load", "store") and place == len(step.operands) - 1:
                    size = _size(_moved(step)[0])
                    sizes.setdefault(address.root, set()).add(0 if address.unit % size else size)
                elif step.op != "getelementptr" or len(step.operands) != 2:
                    sizes.setdefault(address.root, set()).add(0)
        return {root for root, found in sizes.items() if len(found) == 1 and 0 not in found}

    def _merged(self, block: list[Step]) -> list[Step]:
        """Loads move up to the first of them, and stores down to the last."""
        steps: list[Step | None] = []
        open_ends: dict[tuple[str, Address, str], int] = {}
        for step in block:
            steps.append(step)
            if step.op in OPAQUE:
                open_ends.clear()
            if step.op not in ("load", "store"):
                continue
            address, values = self.addresses.of(step.operands[-1]), _moved(step)
            place = open_ends.pop((step.op, address, values[0].type), None)
            open_ends = {key: at for key, at in open_ends.items() if not _conflict(step.op, address, *key[:2])}
            if not self.strides.varies(step.operands[-1]) or not self._may_merge(address, values):
                continue
            earlier = None if place is None else steps[place]
            if place is None or not earlier or len(_moved(earlier)) + len(values) > MOST_COMPONENTS:
                place = len(steps) - 1
            elif step.op == "load":
                steps[place], steps[-1] = replace(earlier, results=earlier.results + values), None
            else:
                operands = (*_moved(earlier), *values, earlier.operands[-1])
                steps[place], steps[-1], place = None, replace(earlier, operands=operands), len(steps) - 1
            end = replace(address, offset=address.offset + len(values) * _size(values[0]))
            open_ends[step.op, end, values[0].type] = place
        return list(filter(None, steps))

    def _may_merge(self, address: Address, values: tuple[Value, ...]) -> bool:
        """Only within an element that is the work-item's own. Its neighbours' may come from whole vectors."""
        stride, size = self.addresses.stride(address), _size(values[0])
        return not address.is_private and (stride is None or abs(stride) > size * len(values))


def _conflict(op: str, address: Address, other_op: str, other: Address) -> bool:
    """Whether the order of two accesses may matter."""
    spaces = {address.root.type.space, other.root.type.space}
    return "store" in (op, other_op) and spaces != {1, 3}
