"""Finds the points in a kernel after which a work-item can miss a barrier only by a fault, and not by returning.

To skip a barrier is to *return* if nothing is done afterwards that those who pass the barrier may do too. So an `if`
around all the rest of a kernel counts as a return, and `if (c) barrier(); out[i] = 0;` does not. This looks at the
program before it is optimised, since the optimiser turns either form into the other.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence

from clcbuild import ir
from clcbuild.ir import Function, Instruction, Module, Value
from clcbuild.mangling import split_symbol
from clcbuild.signatures import TWIN
from clcbuild_emulator.tracing.lines import attached

#: The kind of metadata for such a store or entry point. LLVM drops it from a store that it merges with another.
COMMITS = "clc.commits"

_BARRIERS = ("barrier", "work_group_all", "work_group_any")
_SAME_IN_GROUP = ("get_local_size", "get_enqueued_local_size", "get_group_id", "get_num_groups", "get_global_size")


def _has_effect(instruction: Instruction) -> bool:
    return instruction.op in ("store", "call") and not instruction.callee.startswith("llvm.lifetime")


class _Flow:
    """A function's blocks. A set of them is the bits of an integer."""

    def __init__(self, function: Function) -> None:
        self.function, self.blocks = function, function.blocks
        self.bit = {label: 1 << index for index, label in enumerate(self.blocks)}
        self.effects = sum(self.bit[label] for label, block in self.blocks.items() if any(map(_has_effect, block)))
        self.successors = {label: self._successors(label) for label in self.blocks}
        self.reach = self._closure()
        """For each block, those that may run from its start on."""

    def _successors(self, label: str) -> list[str]:
        onward = dict.fromkeys(self._past_cleanups(label, each) for each in self.blocks[label][-1].labels)
        return [each for each in onward if self.blocks[each][0].op != "unreachable"]

    def _past_cleanups(self, source: str, label: str) -> str:
        """Clang sends every way out of a scope through one block, which a number then tells where to go on."""
        known: dict[str, int | None] = {}
        for _ in self.blocks:
            *body, end = self.blocks[label]
            if self.bit[label] & self.effects or any(each.op not in ("phi", "call") for each in body):
                break
            for phi in (each for each in body if each.op == "phi"):
                value = phi.operands[phi.labels.index(source)]
                known[phi.name] = known.get(value.text, value.integer)
            if end.op == "switch" and (number := known.get(end.operands[0].text)) is not None:
                cases = {case.integer: target for case, target in zip(end.operands[1:], end.labels[1:], strict=True)}
                source, label = label, cases.get(number, end.labels[0])
            elif len(end.labels) == 1:
                source, label = label, end.labels[0]
            else:
                break
        return label

    def _closure(self) -> dict[str, int]:
        reach, changed = dict(self.bit), True
        while changed:
            before = list(reach.values())
            for label in reversed(self.blocks):
                reach[label] |= self.beyond(label, reach)
            changed = before != list(reach.values())
        return reach

    def beyond(self, label: str, reach: Mapping[str, int]) -> int:
        """The blocks that may run after one."""
        return functools.reduce(int.__or__, (reach[each] for each in self.successors[label]), 0)

    @functools.cached_property
    def inevitable(self) -> dict[str, int]:
        """For each block, those that are on every way from it to the end."""
        found, changed = dict.fromkeys(self.blocks, -1), True
        while changed:
            before = list(found.values())
            for label in reversed(self.blocks):
                shared = [found[each] for each in self.successors[label]]
                found[label] = self.bit[label] | (functools.reduce(int.__and__, shared) if shared else 0)
            changed = before != list(found.values())
        return found

    def returns_past(self, barrier: str, parameters_agree: bool) -> Iterator[tuple[str, str]]:
        """The edges by which a work-item may return without reaching the barrier in a block."""
        bit, common = self.bit[barrier], 0
        for label in self.blocks:
            if self.bit[label] & self.inevitable[barrier] and not self.reach[label] & bit:
                common |= self.reach[label] & self.effects
        for label in self.blocks:
            if self.bit[label] & self.reach[next(iter(self.blocks))] and self.beyond(label, self.reach) & bit:
                leaving = [each for each in self.successors[label] if not self.reach[each] & (bit | common)]
                if leaving and not self._agrees(self.blocks[label][-1].operands, label, parameters_agree):
                    yield from ((label, each) for each in leaving)

    def _agrees(self, values: Sequence[Value], test: str, parameters_agree: bool) -> bool:
        """Whether they are plainly the same in a whole group, as the counter of the loop that `test` ends may be."""
        waiting, seen = list(values), set()
        while waiting:
            if not (value := waiting.pop()).is_local or value in seen:
                continue
            seen.add(value)
            if (made := self.function.definition(value)) is None:
                if not parameters_agree:
                    return False
            elif made.op == "call" and split_symbol(made.callee)[0] in _SAME_IN_GROUP:
                waiting.append(made.operands[-1])
            elif made.op in ir.BINARY | ir.CASTS | ir.COMPARISONS or self._is_counter(made, test):
                waiting += made.operands
            else:
                return False
        return bool(values)

    def _is_counter(self, phi: Instruction, test: str) -> bool:
        """Whether it has one value from before the loop and one from the last trip, whichever way a work-item went."""
        in_loop = [bool(self.reach[test] & self.bit[label]) for label in phi.labels]
        return phi.op == "phi" and phi in self.blocks[test] and sorted(in_loop) == [False, True]


class Commitments:
    def __init__(self, module: Module) -> None:
        self._module = module
        barriers = [name for name in module.functions if split_symbol(name)[0] in _BARRIERS]
        self._waiting = {*barriers, *module.users(barriers)}
        self._may_return: dict[str, bool] = {}

    def mark(self, kernel: str) -> bool:
        """Mark the stores of a kernel's body that commit. Returns whether its start does, which makes that needless."""
        functions = self._module.functions
        if kernel not in self._waiting:
            return False
        body = next((name for name in functions[kernel].references if name.startswith(TWIN)), kernel)
        flow = _Flow(functions[body])
        if not (exits := self._exits(flow, is_kernel=True)):
            return True
        if body != kernel and sum(body in each.references for each in functions.values()) > 1:
            return False  # Another kernel calls it, and may return later.
        before, after = sum({flow.bit[label] for label, _ in exits}), 0
        for _, target in exits:
            after |= flow.reach[target] if target else 0

        def commit(label: str, instruction: Instruction) -> Instruction:
            commits = instruction.op == "store" and not (flow.reach[label] & before or flow.bit[label] & after)
            return attached(instruction, COMMITS, "!{}") if commits else instruction

        blocks = {label: [commit(label, each) for each in block] for label, block in flow.blocks.items()}
        self._module.add(flow.function.with_blocks(blocks))
        return False

    def _exits(self, flow: _Flow, *, is_kernel: bool) -> list[tuple[str, str]]:
        """The edges that are returns. One within a helper that nothing follows is its call's block, and no label."""
        exits: list[tuple[str, str]] = []
        for label, block in flow.blocks.items():
            if not (calls := [each for each in block if each.callee in self._waiting]):
                continue
            exits += flow.returns_past(label, is_kernel)
            is_last = calls[-1] is [each for each in block if _has_effect(each)][-1]
            if is_last and not flow.beyond(label, flow.reach) & flow.effects and self._returns(calls[-1].callee):
                exits.append((label, ""))
        return exits

    def _returns(self, helper: str) -> bool:
        if helper not in self._may_return:
            self._may_return[helper] = function_is_users = "dbg" in self._module.functions[helper].attachments
            if function_is_users:
                self._may_return[helper] = bool(self._exits(_Flow(self._module.functions[helper]), is_kernel=False))
        return self._may_return[helper]
