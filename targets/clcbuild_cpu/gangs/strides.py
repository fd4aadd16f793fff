"""Finds the values that all lanes share, and those that probably step evenly from lane to lane.

A stride is a guess, which progressions.py has checked at run time. It is 0 for a value that most gangs agree on,
such as `i / width` or `i < n`.
"""

from __future__ import annotations

from collections.abc import Mapping

from clcbuild.ir import DIVISIONS, Type, Value
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.steps import CLAMPS, EACH, Step, bits
from clcbuild_cpu.items import LOCAL_IDS

SHIFTS = frozenset(["shl", "lshr", "ashr"])

_MOST_STRIDE = 1 << 40
_LINEAR = frozenset(["add", "sub", "or", "xor", "mul", "shl", "trunc", "addrspacecast", "getelementptr", "freeze"])
"""If these have a stride, it holds whenever their operands' do."""
_HARMLESS = (_LINEAR - SHIFTS) | {"and", "icmp", "select", "sext", "zext", "llvm.abs", *CLAMPS}
"""These give neither poison nor a trap for any operands."""


class Strides:
    """`sizes` has the bytes of each type that is indexed or allocated. A stacked gang has its strides in each row."""

    def __init__(
        self, flow: Flow, lanes: int, sizes: Mapping[Type, int], rows: int = 1, *, is_packed: bool = False
    ) -> None:
        self.lanes, self.sizes, self.rows, self.is_packed = lanes, sizes, rows, is_packed
        self.width = lanes // rows
        self.sources = {value: each for block in flow.code.values() for each in block for value in each.results}
        self._varying: dict[Value, int | None] = dict.fromkeys(LOCAL_IDS) if is_packed else {LOCAL_IDS[0]: 1}
        self._varying |= {LOCAL_IDS[1]: 0} if rows > 1 else {}
        self._unseen = set(self.sources)
        self._bounds = self._find_bounds(flow)
        self.divergent: set[str] = set()
        self.schedule = flow.schedule(self.divergent)
        while self._propagate(flow):
            divergent = {label for label, block in flow.code.items() if any(map(self.varies, block[-1].operands))}
            if divergent != self.divergent:
                self.divergent, self.schedule = divergent, flow.schedule(divergent)
        self._inexact = self._find_inexact()
        self._by_row = self._find_by_row() if rows > 1 else set()
        self._uneven = {
            loop
            for label in self.divergent
            for loop in flow.loops[label]
            if not self.progresses(flow.code[label][-1].operands[0])
            and any(loop not in flow.loops[target] for target in flow.successors[label])
        }

    def varies(self, value: Value) -> bool:
        return value in self._varying

    def stride(self, value: Value) -> int | None:
        return self._varying.get(value, 0)

    def progresses(self, value: Value) -> bool:
        """Whether it varies and has a stride."""
        return self._varying.get(value) is not None

    def is_exact(self, value: Value) -> bool:
        """Whether it varies and is sure to keep its stride."""
        return self.varies(value) and value not in self._inexact

    def rows_of(self, value: Value) -> int:
        """How many progressions it takes: one for each row, or one for all."""
        return self.rows if value in self._by_row else 1

    def is_uneven(self, header: str) -> bool:
        """Whether the lanes probably leave that loop at different times."""
        return header in self._uneven

    def ragged_blocks(self, flow: Flow) -> set[str]:
        """Those that run while lanes wait that a branch without a pattern has sent elsewhere."""
        waiting = self.schedule.waiting
        partings = (label for label in self.divergent if not self.progresses(flow.code[label][-1].operands[0]))
        return {
            label
            for parting in partings
            for label in flow.ahead(flow.successors[parting])
            if waiting[label] - waiting[parting] or not waiting[label].isdisjoint(flow.successors[parting])
        }

    def is_shared(self, step: Step) -> bool:
        """Whether running it once serves all the lanes."""
        return step.op != EACH and not any(map(self.varies, (*step.results, *step.operands)))

    def span(self, value: Value) -> int:
        """From the first lane of a row to the last."""
        return (self.stride(value) or 0) * (self.width - 1)

    def _propagate(self, flow: Flow) -> bool:
        changed = False
        for label, block in flow.code.items():
            for each in block:
                gathers = flow.gathers(each, label, self.schedule)
                varies = gathers or each.op in (EACH, "alloca") or any(map(self.varies, each.operands))
                for result in each.results:
                    stride = None if gathers or not varies else self._find(each)
                    if result in self._unseen:
                        self._unseen.remove(result)
                        self._varying |= {result: stride} if varies else {}
                        changed = True
                    elif varies and self.stride(result) is not None and self._varying.get(result, "") != stride:
                        self._varying[result] = None
                        changed = True
        return changed

    def _find_bounds(self, flow: Flow) -> set[Value]:
        """The values that loops' counters start from or are compared with."""
        phis = [each for header in flow.headers for each in flow.code[header] if each.op == "phi"]
        counters = {value for each in phis for value in (*each.results, *each.operands)}
        tests = (each for each in self.sources.values() if each.op == "icmp" and not counters.isdisjoint(each.operands))
        # What comes round a loop is no bound.
        later = {
            value
            for each in phis
            for value, label in zip(each.operands, each.labels, strict=True)
            if flow.is_latch(label)
        }
        return counters.union(*(each.operands for each in tests)) - later

    def _find_inexact(self) -> set[Value]:
        inexact, size = {value for value, stride in self._varying.items() if stride is None}, -1
        while size < (size := len(inexact)):
            for value in self._varying.keys() - inexact - set(LOCAL_IDS):
                step = self.sources[value]
                widens_id = step.op in ("sext", "zext") and step.operands[0] == LOCAL_IDS[0]
                is_level = not any(map(self.stride, step.operands))
                keeps = step.op in _LINEAR or step.op in ("phi", "alloca") or widens_id or is_level
                if not keeps or not inexact.isdisjoint(step.operands):
                    inexact.add(value)
        return inexact

    def _find_by_row(self) -> set[Value]:
        found, size = {LOCAL_IDS[1], *(value for value, step in self.sources.items() if step.op == "alloca")}, 0
        while size < (size := len(found)):
            found.update(value for value, step in self.sources.items() if not found.isdisjoint(step.operands))
        return found

    def _find(self, step: Step) -> int | None:
        op, operands, kind = step.op, step.operands, step.results[0].type
        if op == "alloca":
            return self.sizes[step.model.element] + -self.sizes[step.model.element] % step.model.align
        if op == "phi":
            known = {self.stride(each) for each in operands if each not in self._unseen}
            return known.pop() if len(known) == 1 else None
        if kind.kind == "float" or not operands:
            return None
        if op == "select":
            condition, *choices = map(self.stride, operands)
            # A filter's loop is cut short only at an edge.
            is_bound = condition == 0 and 0 in choices and step.results[0] in self._bounds
            return 0 if is_bound else self._of_select(condition, *choices)
        strides = [stride for stride in map(self.stride, operands) if stride is not None]
        if len(strides) < len(operands):
            return None
        if not any(strides):
            by_shared = (op in SHIFTS or op in DIVISIONS) and not self.varies(operands[1])
            return 0 if by_shared or (step.model.callee if op == "call" else op) in _HARMLESS else None
        stride = self._combine(step, strides)
        fits = stride is not None and abs(stride) * self.lanes < min(1 << bits(kind) - 1, _MOST_STRIDE)
        return stride if fits and (bits(kind) >= 16 or not stride) else None

    def _of_select(self, condition: int | None, first: int | None, second: int | None) -> int | None:
        """Where the choices differ, the one that runs forwards is taken for the rule, and the other for an edge."""
        if condition is None:
            return None
        return first if first == second else min((each for each in (first, second) if each and each > 0), default=None)

    def _combine(self, step: Step, strides: list[int]) -> int | None:
        operands, first = step.operands, strides[0]
        constant, span = operands[-1].integer, self.span(operands[0])
        is_amount = constant is not None and 0 <= constant < bits(operands[0].type)
        match step.op:
            case "add":
                return first + strides[1]
            case "or" if "disjoint" in step.model.flags:
                return first + strides[1]
            case "sub":
                return first - strides[1]
            case "xor" if constant == -1:
                return -first
            case "mul" if constant is not None:
                return first * constant
            case "shl" if constant is not None and is_amount:
                return first << constant
            case "ashr" | "lshr" if constant is not None and is_amount:
                if not first % (1 << constant):
                    return first >> constant
                return 0 if self._is_row(1 << constant, span) else None
            case "ashr" | "lshr" if constant is None and not self.varies(operands[1]):
                return 0
            case "and" if sum(map(self.varies, operands)) == 1:
                return self._of_masked(*sorted(operands, key=self.varies))
            case "udiv" | "sdiv" | "urem" | "srem" if first > 0 and not self.varies(operands[1]):
                if constant is None or self._is_row(constant, span):
                    return first if step.op.endswith("rem") else 0
            case "icmp" if operands[0].type.kind == "integer":
                return 0
            case "trunc" | "sext" | "zext" | "addrspacecast" | "freeze":
                return first
            case "call" if step.model.callee in CLAMPS and 0 in strides:
                return sum(strides)
            case "getelementptr" if len(operands) == 2 and operands[1].type == "i64":
                return first + strides[1] * self.sizes[step.model.element]
            case "getelementptr" if not any(map(self.varies, operands[1:])):
                return first
        return None

    def _is_row(self, width: int, span: int) -> bool:
        """Whether most gangs lie within one row of that width."""
        whole = span // (self.width - 1) * self.width
        return span > 0 and width > span and (width > 2 * span or not width % whole)

    def _of_masked(self, mask: Value, value: Value) -> int | None:
        """A mask keeps either the bits that step, or only higher ones."""
        stride, span = self.stride(value) or 0, self.span(value)
        if stride <= 0:
            return None
        if mask.integer is None:
            source = self.sources.get(mask)  # As in `size - 1`, or `~(-1 << bits)`.
            return stride if source and source.op in ("add", "xor") and source.operands[1].integer == -1 else 0
        kept = mask.integer % (1 << mask.type.bits)
        lowest = kept & -kept
        if kept and not kept & (kept + lowest) and not stride % lowest and span <= kept:
            return stride
        return 0 if self._is_row(lowest, span) else None
