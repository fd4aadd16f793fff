"""Keeps the lines of accesses that the optimiser may make into one, which has only the line of one of them.

It joins those that lie side by side into a vector, and those in the branches of a condition into one after them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from clcbuild import ir
from clcbuild.ir import Function, Instruction, Module, Node, Type
from clcbuild_emulator.notes import Frame
from clcbuild_emulator.tracing.addresses import Sums, size_of
from clcbuild_emulator.tracing.lines import Lines

#: An access's mark has the number of its entry in the table from this bit on.
FIRST_BIT = 17

#: For each access that has any, a list with the distance, the line and the column of each neighbour.
_TABLE = "!clc.neighbours"
_WIDEST_VECTOR = 32
#: In place of a distance, for one in another branch.
_ELSEWHERE = 1 << 20
_MOST_BRANCHES = 8
_MOST_ENTRIES = (1 << 32 - FIRST_BIT) - 1


def moved_by(access: Instruction) -> Type:
    return access.type if access.op == "load" else access.operands[0 if access.op == "store" else -1].type


class Finder:
    def __init__(self, lines: Lines) -> None:
        self._lines, self._sums = lines, Sums()
        self._entries: list[ir.Value] = []

    def marks(self, function: Function) -> dict[Instruction, int]:
        listed: dict[Instruction, list[tuple[int, Instruction]]] = defaultdict(list)
        for run in self._runs(function):
            for offset, access in run.items():
                near = range(offset - _WIDEST_VECTOR + 1, offset + _WIDEST_VECTOR)
                listed[access] += ((other - offset, run[other]) for other in near if other in run)
        for branches in _alternatives(function):
            for access in branches:
                listed[access] += ((_ELSEWHERE, other) for other in branches)
        found = {}
        for access, others in listed.items():
            places = [(distance, self._lines.fields(other.attachment("dbg"))) for distance, other in others]
            numbers = [int(each) for distance, at in places for each in (distance, at["line"], at.get("column", 0))]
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


def _alternatives(function: Function) -> Iterator[list[Instruction]]:
    """The last load, or the last store, of each of the blocks that lead straight to the same one."""
    if not function.has("br"):
        return
    blocks, alike = function.blocks_reading("br", "load", "store"), defaultdict(list)
    for block in blocks.values():
        join, passed = block[-1].labels if block[-1].op == "br" else (), set()
        while (
            len(join) == 1 and len(blocks[join[0]]) == 1 and len(blocks[join[0]][0].labels) == 1 and join not in passed
        ):
            passed.add(join)
            join = blocks[join[0]][0].labels
        last = {each.op: each for each in block if each.op in ("load", "store") and each.attachment("dbg")}
        for access in last.values() if len(join) == 1 else ():
            alike[join, access.op, moved_by(access)].append(access)
    yield from (accesses for accesses in alike.values() if 1 < len(accesses) <= _MOST_BRANCHES)


def merged_into(module: Module, moved: Type, marks: int, frames: tuple[Frame, ...]) -> dict[str, Any]:
    """The `elements` and `alternatives` of the note for an access that has these marks and frames."""
    if not (frames and marks >> FIRST_BIT and (table := module.node(_TABLE))):
        return {}
    entry = module.node(table.items[(marks >> FIRST_BIT) - 1].text) or Node()
    distances, lines, columns = ([each.integer or 0 for each in entry.items[at::3]] for at in range(3))
    others = [frames[0]._replace(line=line, column=column) for line, column in zip(lines, columns, strict=True)]
    places = dict(zip(distances, others, strict=True))
    offsets = range(0, size_of(moved), size_of(moved.element)) if moved.lanes else ()
    own = next((own for own in offsets if all(offset - own in places for offset in offsets)), None)
    return {
        "elements": {} if own is None else {each: (places[each - own], *frames[1:]) for each in offsets},
        "alternatives": tuple(each for each, at in zip(others, distances, strict=True) if at == _ELSEWHERE),
    }
