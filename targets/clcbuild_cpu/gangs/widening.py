"""Writes a work-item's code again for a whole gang."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from clcbuild import ir
from clcbuild.ir import DIVISIONS, I1, I8, I32, Blocks, Instruction, Module, Type, Value, constant
from clcbuild_cpu import Vectors
from clcbuild_cpu.barriers import SUSPEND, mark_common
from clcbuild_cpu.gangs import atomics, division, packing, progressions
from clcbuild_cpu.gangs.accesses import Accesses
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.interleaving import interleaved
from clcbuild_cpu.gangs.memory import Memory
from clcbuild_cpu.gangs.stacking import StackedMemory, agreed
from clcbuild_cpu.gangs.steps import EACH, OPAQUE, PURE, WITH_IMMEDIATE, Step
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.gangs.writer import LIKELY, Mask, Progression, Writer
from clcbuild_cpu.items import FINISHED, LEFT, LOCAL_IDS

_LONGEST_RECIPE = 24
"""In steps. Each use of a recipe writes it out again, with those of its operands."""
_NOBODY = constant(I32, 0)


def _scalar(step: Step) -> Instruction:
    model, (kind, name) = step.model, step.results[0]
    is_unchanged = model.name == name and model.operands == step.operands
    return model if is_unchanged else replace(model, operands=step.operands, type=kind, name=name)


class Widener:
    """`common` has the phis that are the same throughout the group."""

    def __init__(
        self, module: Module, out: Writer, flow: Flow, accesses: Accesses, vectors: Vectors, common: Collection[Value]
    ) -> None:
        self._module, self._out, self._flow, self._code, self._common = module, out, flow, accesses.code, common
        self._strides: Strides = accesses.strides
        self._interleaves = vectors.is_avx512
        memory = packing.PackedMemory if self._strides.is_packed else StackedMemory if out.rows > 1 else Memory
        self._memory = memory(module, out, accesses, vectors)
        self._waiting = self._strides.schedule.waiting
        readers = {
            label for label, block in flow.code.items() if any(each.op in ("load", PURE, EACH) for each in block)
        }
        has_variables = any(each.op == "alloca" for each in self._strides.sources.values())
        self._reading = {label for label in flow.code if has_variables and readers & flow.ahead([label])}
        """The blocks from which a lane may still read its private memory."""
        self._words: dict[str, Value] = {}
        self._ingredients: dict[Value, set[Value]] = {}

    def write(self) -> Blocks:
        out = self._out
        self._define_ids()
        is_whole = out.op("icmp sge", LEFT, out.lanes)
        everyone = out.op("select", is_whole, out.all_lanes, out.op("add", out.op("shl", 1, LEFT), -1))
        for label in filter(self._own, self._code):
            out.store(_NOBODY, self._arrivals(label))
        out.jump(next(iter(self._code)))
        ragged = self._strides.ragged_blocks(self._flow)
        for label, block in self._code.items():
            self._words[label] = self._enter(label, everyone)
            mask = Mask(self._words[label], self._reading.isdisjoint(self._waiting[label]), label in ragged)
            for step in interleaved(block[:-1], self._strides) if self._interleaves else block[:-1]:
                if step.op != "phi":
                    out.location = step.model.attachment("dbg") or out.location
                    self._widen(step, mask)
            self._leave(label, block[-1], mask)
        return out.finished()

    def _define_ids(self) -> None:
        out, (x, y, _) = self._out, LOCAL_IDS
        if self._strides.is_packed:
            packing.define_ids(out)
            return
        self._define_exact(x, [x])
        if out.rows > 1:
            self._define_exact(y, [out.op("add nuw nsw", y, row) for row in range(out.rows)])

    def _by_rows(self, value: Value, make: Callable[[], Progression]) -> list[Progression]:
        """For each row in which the value may be different."""
        return self._out.by_rows([make] * self._strides.rows_of(value))

    def _own(self, label: str) -> bool:
        """Whether a block collects its own mask."""
        return bool(self._waiting[label]) and label not in self._flow.twins

    def _arrivals(self, label: str) -> Value:
        return self._out.variable(I32, key=label)

    def _phis(self, label: str) -> Iterator[Step]:
        return (each for each in self._code[label] if each.op == "phi")

    def _slots(self, phi: Value) -> list[tuple[Type, Value]]:
        """Where it waits: its scalar or its exact bases, or else its vector and then any progressions."""
        kinds = [phi.type] * (rows := self._strides.rows_of(phi))
        if self._strides.varies(phi) and not self._strides.is_exact(phi):
            kinds = [self._out.wide(phi.type), *[phi.type, I1] * rows * self._strides.progresses(phi)]
        return [(kind, self._out.variable(kind, key=(phi, index))) for index, kind in enumerate(kinds)]

    def _enter(self, label: str, everyone: Value) -> Value:
        """Returns the mask's word."""
        out = self._out
        out.start(label)
        out.forget()
        for phi in (each.results[0] for each in self._phis(label)):
            forms, is_plain = [], not self._strides.varies(phi) and phi not in self._common
            for kind, place in self._slots(phi):
                forms.append(out.load(kind, place, name=phi.text if is_plain else ""))
                # Clearing it tells the optimiser that nothing is carried over to the block's next turn.
                out.store(ir.poison(kind), place)
            if phi in self._common:
                mark_common(self._module, out, forms[0], phi.text)
            elif self._strides.is_exact(phi):
                self._define_exact(phi, forms)
            elif not is_plain:
                out.vectors[phi] = forms[0]
                out.progressions |= {phi: list(map(Progression, forms[1::2], forms[2::2]))} if forms[1:] else {}
        if not self._own(label):
            return self._words[self._flow.twins[label]] if self._waiting[label] else everyone
        word = out.load(I32, self._arrivals(label))
        out.store(_NOBODY, self._arrivals(label))
        if label in self._strides.schedule.guarded:
            out.branch(out.op("icmp eq", word, 0), self._flow.first(self._waiting[label]), run := out.fresh())
            out.start(run)
        return word

    def _leave(self, label: str, branch: Step, mask: Mask) -> None:
        out = self._out
        if branch.op == "ret":
            out.ret(constant(I32, FINISHED))
        elif label not in self._strides.divergent:
            self._go_together(label, branch, mask)
        elif not self._strides.progresses(branch.operands[0]):
            self._part(label, branch, mask)
        else:
            base, even = agreed(out.progressions[branch.operands[0]], out)
            out.branch(even, together := out.fresh(), apart := out.fresh(), metadata=LIKELY)
            with out.way(together):
                self._go_together(label, replace(branch, operands=(base,)), mask)
            with out.way(apart):
                out.call("llvm.sideeffect", ir.VOID)  # Or LLVM may do this work on both ways, to save the branch.
                self._part(label, branch, mask)

    def _go_together(self, label: str, branch: Step, mask: Mask) -> None:
        out = self._out
        ways = [out.fresh(), out.fresh()] if branch.operands else [out.label]
        if branch.operands:
            out.branch(branch.operands[0], *ways)
        for way, target in zip(ways, branch.labels, strict=True):
            with out.way(way):
                self._send(label, target, mask.word)
                out.jump(self._flow.first({*self._waiting[label], target}))

    def _part(self, label: str, branch: Step, mask: Mask) -> None:
        out = self._out
        taken = out.op("and", mask.word, out.word(out.vector(branch.operands[0])))
        for target, lanes in zip(branch.labels, (taken, out.op("xor", mask.word, taken)), strict=True):
            self._send(label, target, lanes)
        out.jump(self._flow.first({*self._waiting[label], *branch.labels}))

    def _send(self, label: str, target: str, lanes: Value) -> None:
        """Leave some lanes, with their values, to wait at a block."""
        out, strides, joins_others = self._out, self._strides, target in self._waiting[label]
        flags = functools.cache(lambda kind: out.flags(lanes, kind))
        for phi in self._phis(target):
            result, value = phi.results[0], phi.operands[phi.labels.index(label)]
            rows = self._by_rows(result, functools.partial(out.progression, value))
            if not strides.varies(result) or strides.is_exact(result):
                forms = [each.base for each in rows]
            else:
                forms = [out.vector(value), *(one for each in rows for one in each if strides.progresses(result))]
            for (kind, place), new in zip(self._slots(result), forms, strict=True):
                out.store(
                    out.op("select", flags(result.type), new, out.load(kind, place)) if joins_others else new, place
                )
        if self._own(target):
            place = self._arrivals(target)
            out.store(out.op("or", lanes, out.load(I32, place)) if joins_others else lanes, place)

    def _widen(self, step: Step, mask: Mask) -> None:
        out, op = self._out, step.op
        if self._strides.is_shared(step):
            if op in ("load", "store"):
                self._memory.access_once(step)
            else:
                out.instructions.extend(step.code if op in OPAQUE else [_scalar(step)])
            if SUSPEND in step.callees:
                out.forget()  # Writing a vector again is quicker than saving it.
        elif op in ("load", "store"):
            self._memory.access(step, mask)
        elif atomics.is_combined(step, self._strides):
            atomics.combine(out, step, mask)
        elif op in (PURE, EACH):
            out.in_turn(mask, step)
        elif op == "alloca":
            size = out.lanes * (self._strides.stride(step.results[0]) or 0)
            array = out.variable(ir.array(size, I8), align=max(step.model.align, 32))
            others = (out.gep(I8, array, row * size // out.rows) for row in range(1, out.rows))
            self._define_exact(step.results[0], [array, *others])
        else:
            self._compute(step)

    def _define_exact(self, value: Value, bases: Sequence[Value]) -> None:
        out, stride = self._out, self._strides.stride(value) or 0
        rows = [functools.partial(out.stepping, base, stride) for base in bases]
        out.progressions[value] = list(map(Progression, bases))
        out.recipes[value] = lambda: out.joined(out.by_rows(rows) * (out.rows // len(rows)))

    def _compute(self, step: Step) -> None:
        out, result = self._out, step.results[0]
        if progresses := self._strides.progresses(result):
            out.progressions[result] = self._by_rows(result, lambda: progressions.follow(step, self._strides, out))
        ingredients = {result}.union(*(self._ingredients.get(each, ()) for each in step.operands))
        if self._strides.is_exact(result):
            self._define_exact(result, [each.base for each in out.progressions[result]])
        elif (progresses or step.op == "getelementptr") and len(ingredients) <= _LONGEST_RECIPE:
            self._ingredients[result], out.recipes[result] = ingredients, lambda: self._in_all_lanes(step)
        else:
            out.vectors[result] = self._in_all_lanes(step)

    def _in_all_lanes(self, step: Step) -> Value:
        out, op = self._out, step.op
        if op in DIVISIONS and (step.operands[1].integer or 0) <= 0:
            return division.divide(self._module, out, op, *step.operands)
        kept = [op == "getelementptr" or (op == "select" and index == 0) for index in range(len(step.operands))]
        kept[-1] |= step.model.callee in WITH_IMMEDIATE
        operands = tuple(
            each if may_be_scalar and not out.varies(each) else out.vector(each)
            for each, may_be_scalar in zip(step.operands, kept, strict=True)
        )
        return out.like(step.model, *operands, type=out.wide(step.results[0].type))
