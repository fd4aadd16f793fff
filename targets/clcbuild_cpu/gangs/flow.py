"""Plans the path that a gang takes through a function when its lanes disagree at branches.

The blocks are put in an order in which only a loop's last block jumps backwards. A gang always goes to the first
block that may have lanes waiting, and those are worked out here, so every jump has a fixed target. Branches that all
lanes take together stay branches. The method is partial linearisation (Moll and Hack, 2018), extended to loops.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from clcbuild.ir import Instruction, affixed
from clcbuild_cpu.gangs.steps import Code, Step, Unsupported
from clcbuild_cpu.graphs import reverse_postorder

EXIT = "clc.only.exit"


class Flow:
    """The function's blocks in that order. It must be in loop-simplified and loop-closed form."""

    def __init__(self, code: Code) -> None:
        code = _with_latches(_with_one_exit(code))
        self.successors = {label: block[-1].labels for label, block in code.items()}
        ranks = reverse_postorder(self.successors)
        earlier: dict[str, list[str]] = {label: [] for label in ranks}
        latches = {}
        for label in ranks:
            for target in self.successors[label]:
                if ranks[target] > ranks[label]:
                    earlier[target].append(label)
                else:
                    latches[target] = label
        self.loops: dict[str, tuple[str, ...]] = dict.fromkeys(ranks, ())
        """The headers of the loops around each block, the outermost first."""
        self.headers = sorted(latches, key=ranks.__getitem__)
        for header in self.headers:
            for label in _loop_body(header, latches, earlier):
                self.loops[label] += (header,)
        self._parents = self._dominators(ranks, earlier)
        self.code = {label: code[label] for label in self._ordered(ranks)}
        self.place = {label: index for index, label in enumerate(self.code)}
        if self.place.get(EXIT) != len(self.code) - 1:
            raise Unsupported("it has an endless loop")
        self.twins = {label: twin for label in self.code if (twin := self._twin(label))}
        """For some blocks, an earlier one that has exactly the same lanes."""

    def _dominators(self, ranks: Mapping[str, int], earlier: Mapping[str, list[str]]) -> dict[str, str]:
        """Each block's nearest dominator, where a loop that it is outside of counts as its header alone."""
        parents: dict[str, str] = {}
        for label in list(ranks)[1:]:
            found = set(earlier[label])
            while len(found) > 1:
                found.remove(last := max(found, key=ranks.__getitem__))
                found.add(parents[last])
            parent = found.pop()
            parents[label] = next((loop for loop in self.loops[parent] if loop not in self.loops[label]), parent)
        return parents

    def _ordered(self, ranks: Mapping[str, int]) -> Iterable[str]:
        """What a block dominates follows it without a gap, which keeps definitions on the way to their uses."""
        children: dict[str, list[str]] = {label: [] for label in ranks}
        for label, parent in self._parents.items():
            children[parent].append(label)
        stack = [next(iter(ranks))]
        while stack:
            yield (label := stack.pop())
            stack += sorted(children[label], key=lambda child: (label in self.loops[child], -ranks[child]))

    def _twin(self, label: str) -> str | None:
        above = self._parents.get(label)
        while above and self.loops[above] != self.loops[label] and above not in self.loops[label]:
            above = self._parents[above] if self.loops[above][-1:] == (above,) else None
        if not above or self.loops[above] != self.loops[label]:
            return None
        between = list(self.code)[self.place[above] : self.place[label]]
        passes = any(self.place[target] > self.place[label] for each in between for target in self.successors[each])
        return None if passes else above

    def first(self, labels: Iterable[str]) -> str:
        return min(labels, key=self.place.__getitem__)

    def is_latch(self, label: str) -> bool:
        return any(self.place[target] <= self.place[label] for target in self.successors[label])

    def ahead(self, labels: Iterable[str]) -> set[str]:
        """Those blocks, and all that can follow them."""
        found = set(labels)
        while more := {target for label in found for target in self.successors[label]} - found:
            found |= more
        return found

    @staticmethod
    def gathers(step: Step, label: str, schedule: Schedule) -> bool:
        """Whether it is a phi that lanes reach at different times, and so perhaps with different values."""
        return step.op == "phi" and any(label in schedule.waiting.get(at, ()) for at in step.labels)

    def schedule(self, divergent: Collection[str]) -> Schedule:
        """`divergent` has the blocks at whose ends lanes may part."""
        plan = Schedule({label: set() for label in self.code})
        size = -1
        while size < (size := len(plan.guarded) + sum(map(len, plan.waiting.values()))):
            for label, waiting in plan.waiting.items():
                successors = self.successors[label]
                ways = [set(successors)] if label in divergent else [{target} for target in successors]
                for targets in [*ways, *([set()] if label in plan.guarded else [])]:
                    following = self.first(waiting | targets)
                    plan.waiting[following] |= (waiting | targets) - {following}
                    if targets != {following} and plan.waiting[following] and following not in self.twins:
                        plan.guarded.add(following)
        return plan


@dataclass
class Schedule:
    waiting: dict[str, set[str]]
    """While a block runs, where the other lanes may be."""
    guarded: set[str] = field(default_factory=set)
    """The blocks that may be reached with no lanes, and are then skipped."""


def _jump(label: str) -> Step:
    return Step.of(Instruction("br", labels=(label,)))


def _with_one_exit(code: Code) -> Code:
    blocks = {label: [*block[:-1], _jump(EXIT)] if block[-1].op == "ret" else block for label, block in code.items()}
    return blocks | {EXIT: [Step.of(Instruction("ret"))]}


def _with_latches(code: Code) -> Code:
    """Give each backward edge a block of its own."""
    ranks = reverse_postorder({label: block[-1].labels for label, block in code.items()})
    result = {label: list(code[label]) for label in ranks}

    def relabel(step: Step, old: str, new: str) -> Step:
        return replace(step, labels=tuple(new if label == old else label for label in step.labels))

    for label in ranks:
        targets = code[label][-1].labels
        if len(set(targets)) < len(targets):
            result[label][-1] = _jump(targets[0])
        for header in {target for target in targets if ranks[target] <= ranks[label]}:
            if (latch := affixed(header, "clc.latch.")) in result:
                raise Unsupported("it has a loop with two ends")
            result[latch] = [_jump(header)]
            result[label][-1] = relabel(result[label][-1], header, latch)
            result[header] = [relabel(each, label, latch) if each.op == "phi" else each for each in result[header]]
    return result


def _loop_body(header: str, latches: Mapping[str, str], earlier: Mapping[str, list[str]]) -> set[str]:
    body, pending = {header}, [latches[header]]
    while pending:
        if (label := pending.pop()) not in body:
            if not earlier[label]:
                raise Unsupported("it jumps into the middle of a loop")
            body.add(label)
            pending += [*earlier[label], latches.get(label, header)]
    return body
