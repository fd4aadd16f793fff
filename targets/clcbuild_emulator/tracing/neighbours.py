"""Keeps the lines of accesses that the optimiser may make into one vector, which has only the line of one of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from clcbuild import ir
from clcbuild.ir import Function, Instruction, Module, Node, Type
from clcbuild_emulator.notes import Frame
from clcbuild_emulator.tracing.addresses import Sums, size_of
from clcbuild_emulator.tracing.lines import Lines

#: An access's mark has the number of its entry in the table from this bit on.
FIRST_BIT = 17

#: For each access that has any, a list with the distance, the line and the column of each neighbour on another line.
_TABLE = "!clc.neighbours"
_WIDEST_VECTOR = 32
_MOST_ENTRIES = (1 << 32 - FIRST_BIT) - 1


def moved_by(access: Instruction) -> Type:
    return access.type if access.op == "load" else access.operands[0 if access.op == "store" else -1].type


class Finder:
    def __init__(self, lines: Lines) -> None:
        self._lines, self._sums = lines, Sums()
        self._entries: list[ir.Value] = []

    def marks(self, function: Function) -> dict[Instruction, int]:
        found = {}
        for run in self._runs(function):
            places = {offset: self._lines.fields(each.attachment("dbg")) for offset, each in run.items()}
            for offset, access in run.items():
                numbers = [
                    int(number)
                    for other in range(offset - _WIDEST_VECTOR + 1, offset + _WIDEST_VECTOR)
                    if (place := places.get(other))
                    for number in (other - offset, place["line"], place.get("column", 0))
                ]
                if len(set(numbers[1::3])) > 1 and len(self._entries) < _MOST_ENTRIES:
                    entry = Node(tuple(ir.constant(ir.I32, number) for number in numbers))
                    self._entries.append(ir.metadata(self._lines.define(str(entry))))
                    found[access] = len(self._entries) << FIRST_BIT
        return found

    def _runs(self, function: Function) -> Iterator[dict[int, Instruction]]:
        """Accesses of one kind that are a constant apart, by that constant."""
        alike = defaultdict(list)
        for access in function.find("load", "store"):
            if (kind := moved_by(access)).bits and access.attachment("dbg"):
                alike[access.op, kind].append(access)
        for accesses in alike.values():
            if len({self._lines.fields(each.attachment("dbg"))["line"] for each in accesses}) > 1:
                runs: dict[object, dict[int, Instruction]] = defaultdict(dict)
                for access in accesses:
                    terms, offset = self._sums.of(function, access.address)
                    runs[frozenset(terms.items())].setdefault(offset, access)
                yield from (run for run in runs.values() if len(run) > 1)

    def add_table(self, module: Module) -> None:
        if self._entries:
            module.set_node(_TABLE, Node(tuple(self._entries)))


def of_elements(module: Module, vector: Type, marks: int, frames: tuple[Frame, ...]) -> dict[int, tuple[Frame, ...]]:
    """By their offsets, the frames of the accesses that a vector with these marks and frames was made of."""
    if not (vector.lanes and frames and marks >> FIRST_BIT and (table := module.node(_TABLE))):
        return {}
    entry = module.node(table.items[(marks >> FIRST_BIT) - 1].text) or Node()
    numbers = [each.integer or 0 for each in entry.items]
    places = {
        distance: (line, column) for distance, line, column in zip(*(numbers[at::3] for at in range(3)), strict=True)
    }
    offsets = range(0, size_of(vector), size_of(vector.element))
    own = next((own for own in offsets if all(offset - own in places for offset in offsets)), None)
    if own is None:
        return {}
    return {each: (Frame(frames[0].file, *places[each - own], frames[0].function), *frames[1:]) for each in offsets}
