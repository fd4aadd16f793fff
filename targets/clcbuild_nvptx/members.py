"""Names the lanes that take part in each sub-group function that not all of them need reach.

From sm_70 on, lanes that have parted need not meet again, so `activemask` may give only some of those that are on their
way to a shuffle. An instruction waits for the lanes in its mask, so the masks are worked out from the branches: by a
ballot where lanes part, and from the mask that they had before where they join. Mostly that is a constant.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from clcbuild.ir import BINARY, CASTS, COMPARISONS, I1, I32, Builder, Function, Instruction, Module, Value, constant

#: The library gives this for a mask to be filled in. It is never a real one, since a lane must name itself.
_BLANK = constant(I32, 0)
_WHOLE_WARP = constant(I32, -1)

#: The instructions that take a mask, and which operand that is.
_MASKED = {"llvm.nvvm.shfl.sync.": 0, "llvm.nvvm.vote.": 0, "llvm.nvvm.redux.sync.": 1}
_PLAIN = {*BINARY, *CASTS, *COMPARISONS, "select", "freeze", "extractvalue", "extractelement"}
_UNIFORM_CALLS = (
    *(f"llvm.nvvm.read.ptx.sreg.{name}." for name in ("ntid", "ctaid", "nctaid")),
    *("llvm.nvvm.move.", "llvm.smin.", "llvm.smax.", "llvm.umin.", "llvm.umax."),
)

_Graph = Mapping[str, Sequence[str]]


def fill_in(module: Module) -> None:
    """Rewrites optimised IR."""
    for function in list(module.functions.values()):
        if any(_blank_operand(call) is not None for call in function.find(*(f"@{start}*" for start in _MASKED))):
            module.add(_Masks(function).filled_in())


def _blank_operand(call: Instruction) -> int | None:
    at = next((at for start, at in _MASKED.items() if call.callee.startswith(start)), None)
    return at if at is not None and call.operands[at] == _BLANK else None


def _reached(graph: _Graph, starts: Iterable[str], avoided: str) -> set[str]:
    found: set[str] = set()
    pending = list(starts)
    while pending:
        if (label := pending.pop()) != avoided and label not in found:
            found.add(label)
            pending += graph[label]
    return found


def _dominators(earlier: _Graph) -> dict[str, set[str]]:
    """For each block, those on every path to it, itself included. `earlier` has each one's predecessors."""
    found = {label: set(earlier) if before else {label} for label, before in earlier.items()}
    changed = True
    while changed:
        changed = False
        for label, before in earlier.items():
            if before and (common := set.intersection(*(found[each] for each in before)) | {label}) != found[label]:
                found[label], changed = common, True
    return found


class _Masks:
    """The lanes that run each block of a function together, worked out as they are asked for."""

    def __init__(self, function: Function) -> None:
        self._function, self._out = function, Builder(function)
        self._blocks = self._out.blocks = function.blocks
        self._is_kernel = not function.is_internal
        self._homes = {each.result: label for label, block in self._blocks.items() for each in block}
        # No instruction waits for a lane that has ended, so the ways out of a kernel part no lanes.
        ends = {label for label, block in self._blocks.items() if self._is_kernel and block[0].op == "ret"}
        self._next = {
            label: [each for each in block[-1].labels if each not in ends] for label, block in self._blocks.items()
        }
        self._previous: dict[str, list[str]] = {label: [] for label in self._blocks}
        for label, targets in self._next.items():
            for target in dict.fromkeys(targets):
                self._previous[target].append(label)
        self._dominators = _dominators(self._previous)
        self._known: dict[str, Value] = {}

    def filled_in(self) -> Function:
        for label in [
            label for label, block in self._blocks.items() if any(_blank_operand(x) is not None for x in block)
        ]:
            mask, block = self._of(label), self._blocks[label]
            for index, call in enumerate(block):
                if (at := _blank_operand(call)) is not None:
                    block[index] = replace(call, operands=(*call.operands[:at], mask, *call.operands[at + 1 :]))
        return self._function.with_blocks(self._blocks)

    def _of(self, label: str) -> Value:
        if label not in self._known:
            self._known[label] = self._work_out(label)
        return self._known[label]

    def _work_out(self, label: str) -> Value:
        previous = self._previous[label]
        if not previous and self._is_kernel:
            return _WHOLE_WARP
        if twin := self._run_as_often(label):
            return self._of(twin)
        if len(previous) == 1:
            return self._along(previous[0], label)
        latches = [each for each in previous if label in self._dominators[each]]
        if len(previous) == 2 and len(latches) == 1:
            return self._in_loop(label, next(each for each in previous if each not in latches), latches[0])
        return self._active(label)

    def _run_as_often(self, label: str) -> str | None:
        """The first block that a lane runs once before each time that it runs this one, and at no other time."""
        leading_here = _reached(self._previous, self._previous[label], label)
        for other in sorted(self._dominators[label] - {label}, key=lambda each: len(self._dominators[each])):
            between = _reached(self._next, self._next[other], label)
            if between <= leading_here - {other} and label not in _reached(self._next, self._next[label], other):
                return other
        return None

    def _along(self, source: str, target: str) -> Value:
        """The lanes that take one way at a branch."""
        mask, out, (*_, branch) = self._of(source), self._out, self._blocks[source]
        if set(self._next[source]) == {target} or self._is_uniform(branch.operands[0], source, set()):
            return mask
        out.start(source)
        out.instructions.pop()
        tested, *cases = branch.operands
        if cases:  # A switch, whose first label is the default.
            taken = constant(I1, branch.labels[0] == target)
            for case, label in zip(cases, branch.labels[1:], strict=True):
                taken = out.op("select", out.op("icmp eq", tested, case), constant(I1, label == target), taken)
        else:
            taken = tested if branch.labels[0] == target else out.op("xor", tested, constant(I1, True))
        ballot = out.call("llvm.nvvm.vote.ballot.sync", I32, mask, taken)
        out.instructions.append(branch)
        return ballot

    def _in_loop(self, header: str, before: str, latch: str) -> Value:
        first = self._along(before, header)
        current = self._known[header] = Value(I32, f"%{self._out.fresh()}")
        following = self._along(latch, header)
        if following != current:
            self._blocks[header].insert(0, Instruction("phi", (first, following), *current, labels=(before, latch)))
            return current
        # No lane leaves early, so what has been told of `current` gets the first mask instead.
        self._known = {label: first if mask == current else mask for label, mask in self._known.items()}
        for block in self._blocks.values():
            block[:] = [each.map_operands(lambda used: first if used == current else used) for each in block]
        return first

    def _active(self, label: str) -> Value:
        """Where paths join that did not part at one branch, or a function starts, only the hardware knows."""
        block, active = self._blocks[label], Value(I32, f"%{self._out.fresh()}")
        start = next(index for index, each in enumerate(block) if each.op not in ("phi", "alloca"))
        block.insert(start, Instruction("call", (), *active, callee="llvm.nvvm.activemask"))
        return active

    def _is_uniform(self, value: Value, user: str, seen: set[Value]) -> bool:
        """Whether lanes that run the block `user` together are sure to agree on it."""
        if not value.is_local or value in seen:
            return True
        if (source := self._function.definition(value)) is None:
            return self._is_kernel
        seen.add(value)
        if source.op == "phi":  # A loop's counter will do, but only inside: lanes may leave in different rounds.
            header = self._homes[value]
            entries = [each for each in source.labels if header not in self._dominators[each]]
            if len(source.labels) != 2 or len(entries) != 1 or header not in _reached(self._next, [user], entries[0]):
                return False
        elif source.op not in _PLAIN and not source.callee.startswith(_UNIFORM_CALLS):
            return False
        return all(self._is_uniform(each, user, seen) for each in source.operands)
