"""Names the lanes that take part in each sub-group function that not all of them need reach.

From sm_70 on, lanes that have parted need not meet again, so `activemask` may give only some of those that are on their
way to a shuffle. An instruction waits for the lanes in its mask, so the masks are worked out from the branches: by a
ballot where lanes part, and from the mask that they had before where they join. Mostly that is a constant. Where
ways join that others pass by, as in `if (a || b)`, all are first led through one block, which then branches again.
"""

from __future__ import annotations

from dataclasses import replace

from clcbuild.ir import (
    BINARY,
    CASTS,
    COMPARISONS,
    I1,
    I32,
    Blocks,
    Builder,
    Function,
    Instruction,
    Module,
    Value,
    constant,
)
from clcbuild.llvm import Machine
from clcbuild_nvptx.paths import Paths, reached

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


def fill_in(module: Module, machine: Machine) -> Module:
    """Rewrites optimised IR."""
    names = [name for name, function in module.functions.items() if _has_blanks(function)]
    if tangled := [name for name in names if _tangle(module.functions[name])]:
        module = machine.transform(module, ["register_to_memory", "instruction_namer"])
        for name in tangled:
            module.add(_untangled(module.functions[name]))
        module = machine.transform(module, ["sroa", "instruction_namer"])
    for name in names:
        module.add(_Masks(module.functions[name]).filled_in())
    return module


def _blank_operand(call: Instruction) -> int | None:
    at = next((at for start, at in _MASKED.items() if call.callee.startswith(start)), None)
    return at if at is not None and call.operands[at] == _BLANK else None


def _has_blanks(function: Function) -> bool:
    return any(_blank_operand(call) is not None for call in function.find(*(f"@{start}*" for start in _MASKED)))


def _with_blanks(blocks: Blocks) -> list[str]:
    return [label for label, block in blocks.items() if any(_blank_operand(each) is not None for each in block)]


def _tangle(function: Function) -> str | None:
    return Paths(function).first_tangle(_with_blanks(function.blocks_reading("call")))


def _untangled(function: Function) -> Function:
    """A jump into the middle of a loop may never come right, so the attempts are limited."""
    for _ in range(0 if function.has("phi") else len(function.blocks_reading("br"))):
        if (label := _tangle(function)) is None:
            break
        function = Paths(function).untangled(label)
    return function


class _Masks:
    """The lanes that run each block of a function together, worked out as they are asked for."""

    def __init__(self, function: Function) -> None:
        self._function, self._paths, self._out = function, Paths(function), Builder(function)
        self._blocks = self._out.blocks = function.blocks
        self._homes = {each.result: label for label, block in self._blocks.items() for each in block}
        self._known: dict[str, Value] = {}

    def filled_in(self) -> Function:
        for label in _with_blanks(self._blocks):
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
        paths = self._paths
        if not paths.previous[label] and paths.is_kernel:
            return _WHOLE_WARP
        if twin := paths.twin(label):
            return self._of(twin)
        if not paths.is_plain(label):
            return self._active(label)
        (before,), latches = paths.entries(label), paths.latches(label)
        return self._in_loop(label, before, latches[0]) if latches else self._along(before, label)

    def _along(self, source: str, target: str) -> Value:
        """The lanes that take one way at a branch."""
        mask, out, (*_, branch) = self._of(source), self._out, self._blocks[source]
        if set(self._paths.next[source]) == {target} or self._is_uniform(branch.operands[0], source, set()):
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
        """Where a function starts, only the hardware knows."""
        block, active = self._blocks[label], Value(I32, f"%{self._out.fresh()}")
        start = next(index for index, each in enumerate(block) if each.op not in ("phi", "alloca"))
        block.insert(start, Instruction("call", (), *active, callee="llvm.nvvm.activemask"))
        return active

    def _is_uniform(self, value: Value, user: str, seen: set[Value]) -> bool:
        """Whether lanes that run the block `user` together are sure to agree on it."""
        if not value.is_local or value in seen:
            return True
        if (source := self._function.definition(value)) is None:
            return self._paths.is_kernel
        seen.add(value)
        if source.op == "phi":  # A loop's counter will do, but only inside: lanes may leave in different rounds.
            header = self._homes[value]
            entries = self._paths.entries(header)
            if (
                len(source.labels) != 2
                or len(entries) != 1
                or header not in reached(self._paths.next, [user], entries[0])
            ):
                return False
        elif source.op not in _PLAIN and not source.callee.startswith(_UNIFORM_CALLS):
            return False
        return all(self._is_uniform(each, user, seen) for each in source.operands)
