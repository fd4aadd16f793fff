"""Where the lanes of a warp part in a function, and where they are together again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from clcbuild.ir import I32, Builder, Function, constant

Graph = Mapping[str, Sequence[str]]


def reached(graph: Graph, starts: Iterable[str], avoided: str) -> set[str]:
    found: set[str] = set()
    pending = list(starts)
    while pending:
        if (label := pending.pop()) != avoided and label not in found:
            found.add(label)
            pending += graph[label]
    return found


def _dominators(previous: Graph) -> dict[str, set[str]]:
    """For each block, those on every path to it, itself included."""
    found = {label: set(previous) if before else {label} for label, before in previous.items()}
    changed = True
    while changed:
        changed = False
        for label, before in previous.items():
            if before and (common := set.intersection(*(found[each] for each in before)) | {label}) != found[label]:
                found[label], changed = common, True
    return found


class Paths:
    """No instruction waits for a lane that has ended, so the ways out of a kernel are left out."""

    def __init__(self, function: Function) -> None:
        self._function, self.is_kernel = function, not function.is_internal
        blocks = function.blocks_reading("br", "switch", "ret")
        ends = {label for label, block in blocks.items() if self.is_kernel and block[0].op == "ret"}
        ends |= {label for label, (first, *_) in blocks.items() if first.op == "br" and ends >= {*first.labels}}
        self.next = {label: [each for each in block[-1].labels if each not in ends] for label, block in blocks.items()}
        self.previous: dict[str, list[str]] = {label: [] for label in blocks}
        for label, targets in self.next.items():
            for target in dict.fromkeys(targets):
                self.previous[target].append(label)
        self.dominators = _dominators(self.previous)

    def latches(self, label: str) -> list[str]:
        """If it is the header of a loop, the blocks that lead back to it."""
        return [each for each in self.previous[label] if label in self.dominators[each]]

    def entries(self, label: str) -> list[str]:
        return [each for each in self.previous[label] if label not in self.dominators[each]]

    def _above(self, label: str) -> list[str]:
        """Its other dominators, the nearest last."""
        return sorted(self.dominators[label] - {label}, key=lambda each: len(self.dominators[each]))

    def _loops_left(self, source: str, target: str) -> list[str]:
        """The headers of the loops that hold `source` and not `target`."""
        headers = (each for each in self.dominators[source] if self.latches(each))
        bodies = {each: reached(self.previous, self.latches(each), each) | {each} for each in headers}
        return [header for header, body in bodies.items() if source in body and target not in body]

    def twin(self, label: str) -> str | None:
        """The first block that a lane runs once before each time that it runs this one, and at no other time."""
        leading_here = reached(self.previous, self.previous[label], label)
        for other in self._above(label):
            between = reached(self.next, self.next[other], label)
            if between <= leading_here - {other} and label not in reached(self.next, self.next[label], other):
                return other
        return None

    def is_plain(self, label: str) -> bool:
        """Whether its lanes are those that take one edge, or for a loop one edge in and one back.

        Lanes that end a loop wait for the others. Those that take a branch to a `break` are still in their own round.
        """
        entries = self.entries(label)
        if len(entries) != 1 or len(self.latches(label)) > 1:
            return False
        return not any(entries[0] in (header, *self.latches(header)) for header in self._loops_left(entries[0], label))

    def first_tangle(self, wanted: Iterable[str]) -> str | None:
        """Among the blocks that the lanes of `wanted` follow from, the first that has no twin and is not plain."""
        pending, seen, tangles = list(wanted), set(), []
        while pending:
            if (label := pending.pop()) not in seen and self.previous[label]:
                seen.add(label)
                if twin := self.twin(label):
                    pending.append(twin)
                else:
                    pending += self.previous[label]
                    tangles += [] if self.is_plain(label) else [label]
        leading = {label: reached(self.previous, self.entries(label), label) for label in tangles}
        return min(sorted(tangles), key=lambda label: len(self.dominators[label]) + len(leading[label]), default=None)

    def untangled(self, label: str) -> Function:
        """With a new block at which all that may be on their way to `label` meet. The function may have no phis."""
        out = Builder(self._function)
        blocks = out.blocks = self._function.blocks
        if len(latches := self.latches(label)) > 1:
            edges = [(latch, label) for latch in latches]
        else:
            start = next(each for each in reversed(self._above(label)) if not self._loops_left(each, label))
            region = reached(self.previous, self.entries(label), start) - {label} | {start}
            edges = [
                (each, to) for each in blocks if each in region for to in self.next[each] if to not in region - {start}
            ]
        numbers = {target: number for number, target in enumerate(dict.fromkeys(to for _, to in edges))}
        out.start(first := next(iter(blocks)))
        choice = out.alloca(I32)
        blocks[first].insert(0, blocks[first].pop())
        out.start(meeting := out.fresh())
        default, *others = numbers
        out.switch(out.load(I32, choice), default, {numbers[target]: target for target in others})
        for source, target in dict.fromkeys(edges):
            out.start(edge := out.fresh())
            out.store(constant(I32, numbers[target]), choice)
            out.jump(meeting)
            branch = blocks[source][-1]
            blocks[source][-1] = replace(branch, labels=tuple(edge if to == target else to for to in branch.labels))
        return self._function.with_blocks(blocks)
