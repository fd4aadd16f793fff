"""Reads a work-item's function for gangs, and refuses one that cannot have them."""

from __future__ import annotations

import functools
import math
from dataclasses import replace

from clcbuild.ir import Function, Module, attribute
from clcbuild.llvm import Machine
from clcbuild_cpu import Vectors
from clcbuild_cpu.barriers import SUSPEND
from clcbuild_cpu.gangs import choices, components, costs, fission, hoisting, interleaving, unison, unrolling, widths
from clcbuild_cpu.gangs.accesses import Accesses, Shape
from clcbuild_cpu.gangs.flow import Flow
from clcbuild_cpu.gangs.packing import PackedAccesses
from clcbuild_cpu.gangs.preparing import simplified
from clcbuild_cpu.gangs.stacking import StackedAccesses
from clcbuild_cpu.gangs.steps import EACH, ONCE, PURE, Code, Unsupported, read, without_repeats, without_unused
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.gangs.widening import Widener
from clcbuild_cpu.gangs.writer import Writer
from clcbuild_cpu.turns import SYNCHRONISING, synchronises
from clcbuild_cpu.workers import Form

_MOST_INSTRUCTIONS = 2000
"""Past this, a kernel takes too long to compile twice."""
_MOST_PRIVATE_BYTES = 32 << 10
"""Of a gang. They are on the stack, and should fit the nearest cache."""
_WORTH_NARROWING = 0.9
_PARTIAL_STORE = 60
"""In the unit of costs.py."""
_ALIGNED_STACK = '"stackrealign"'
"""Without it, many of the vectors that are spilled would straddle cache lines."""
_INTRINSICS_WITH_EFFECTS = tuple(
    f"llvm.{start}" for start in ("mem", "x86", "aarch64", "trap", "debugtrap", "ubsantrap", "read", "stack", "frame")
)


class Plan:
    """A work-item's function, read for gangs of any width. This and its methods may raise Unsupported."""

    def __init__(self, module: Module, item: Function, vectors: Vectors, machine: Machine) -> None:
        self._module, self._item, self._vectors = module, item, vectors
        self._source = simplified(module, item, machine)
        if self._source.size > 2 * _MOST_INSTRUCTIONS:
            raise Unsupported("it is too large")
        self._kind_of_call = functools.cache(functools.partial(_kind_of_call, module))
        self._original = read(self._source, self._kind_of_call)
        scalars = without_repeats(choices.without_short_branches(without_repeats(components.split(self._original))))
        self._room = widths.AVX512 if vectors.is_avx512 else widths.USUAL
        split = fission.split_loops(scalars, self._room.register_bytes // self._room.split_lanes)
        self._has_split_loop = split is not scalars
        self._flow = flow = _flow_of(code := without_unused(split))
        everything = [(label, each) for label, block in flow.code.items() for each in block]
        if len(everything) > _MOST_INSTRUCTIONS:
            raise Unsupported("it is too large")
        # Lanes take turns only at barriers, so one that waited for another would wait for ever.
        if any(flow.loops[at] and each.results and any(map(synchronises, each.code)) for at, each in everything):
            raise Unsupported("it has a loop that may wait for another work-item")
        kinds = sorted({each.model.element for _, each in everything if each.op in ("getelementptr", "alloca")})
        self._sizes = dict(zip(kinds, machine.sizes(module, kinds), strict=True))
        self._private_bytes = sum(self._sizes[each.model.element] for _, each in everything if each.op == "alloca")
        if widths.NARROWEST * self._private_bytes > _MOST_PRIVATE_BYTES:
            raise Unsupported("it has large private arrays")
        self.has_barriers, self.at_any_cost = bool(unison.barrier_blocks(flow)), vectors.at_any_cost
        self.has_loops = bool(flow.headers)
        self.is_small = len(everything) <= widths.USUAL.most_steps[widths.WIDEST]
        self._accesses = functools.cache(self._analyse)
        self.costs = functools.cache(self._estimate)
        walking = unrolling.unroll_walks(code, flow.headers, self._accesses(Form(widths.WIDEST)))
        self._has_walks = walking is not code
        if self._has_walks:
            self._flow = _flow_of(without_unused(walking))
            self._accesses.cache_clear()
        self._common = unison.common_phis(self._flow) if self.has_barriers else None
        self.in_unison = self._common is not None

    def _analyse(self, form: Form) -> Accesses:
        strides = Strides(self._flow, form.lanes, self._sizes, form.rows, is_packed=form.is_packed)
        if _writes_late(self._flow, strides):
            raise Unsupported("work-items that skip a barrier would write only after the others had passed it")
        if form.is_packed:
            return PackedAccesses(self._flow, strides, self._accesses(Form(form.lanes)).strides)
        return (StackedAccesses if form.rows > 1 else Accesses)(self._flow, strides)

    def best_width(self) -> int:
        """Only loops are worth the time that it takes to lower a kernel again for AVX-512."""
        return self._width(self._room if self.has_loops else widths.USUAL)

    def gains_from_avx512(self) -> bool:
        if not self._vectors.is_x86 or self._vectors.is_avx512:
            return False
        is_wider = self._has_split_loop or (self.has_loops and self._width(widths.AVX512) > self.best_width())
        return is_wider or any(map(interleaving.has_long_run, self._flow.code.values()))

    def _width(self, room: widths.Room) -> int:
        """A narrower gang may keep within rows that a wider one would straddle, and so gather less."""
        if self._has_split_loop:
            return room.split_lanes
        strides = self._accesses(Form(widths.WIDEST)).strides
        lanes = widths.best(self._flow, strides, costs.components(self._original.values()), room)
        lanes = min(lanes, room.most_uneven_lanes) if self._has_walks else lanes
        while lanes * self._private_bytes > _MOST_PRIVATE_BYTES:
            lanes //= 2
        while lanes > widths.NARROWEST and self._accesses(Form(lanes)).has_any(Shape.SCATTERED, Shape.NEAR):
            if 2 * self.costs(Form(lanes // 2)).together > _WORTH_NARROWING * self.costs(Form(lanes)).together:
                break
            lanes //= 2
        return lanes

    def has_distant_lanes(self, form: Form) -> bool:
        """Whether an access has its lanes a whole row of a matrix apart."""
        return self._accesses(form).has_any(Shape.PITCHED, Shape.SPACED)

    def _estimate(self, form: Form) -> costs.Costs:
        """For a packed gang, as if no rows adjoined."""
        accesses = self._accesses(form)
        accesses = PackedAccesses(self._flow, accesses.strides, None) if form.is_packed else accesses
        return costs.estimate(self._module, self._original, self._flow, accesses, self._vectors)

    def partial_cost(self, form: Form) -> float:
        """Of a gang that has idle lanes, and so cannot store whole vectors."""
        accesses = self._accesses(form)
        stores = (each for block in accesses.code.values() for each in block if each.op == "store")
        places = (accesses.addresses.of(each.operands[-1]) for each in stores if not accesses.strides.is_shared(each))
        return self.costs(form).together + _PARTIAL_STORE * sum(not each.is_own for each in places)

    def lanes_needed(self, form: Form, *, is_partial: bool = False) -> int:
        """How many work-items make a gang of that form pay."""
        alone, together = self.costs(form)
        together = self.partial_cost(form) if is_partial else together
        return 1 if self.at_any_cost else math.ceil(together / max(alone, 1))

    def mark_item(self) -> None:
        """Where there are no gangs, single work-items too can keep what they have in common only once."""
        common = unison.common_phis(Flow(read(self._item, self._kind_of_call))) or ()
        self._module.add(unison.marked(self._module, self._item, common))

    def widen(self, name: str, form: Form) -> None:
        """Add the function that runs a gang."""
        out = Writer(form.lanes, self._source, form.rows, has_mask_registers=self._vectors.is_avx512)
        widener = Widener(self._module, out, self._flow, self._accesses(form), self._vectors, self._common or ())
        self._module.add(replace(self._item.with_attributes(_ALIGNED_STACK).with_blocks(widener.write()), name=name))


def _flow_of(code: Code) -> Flow:
    hoisting.hoist_loads(flow := Flow(code))
    return flow


def _writes_late(flow: Flow, strides: Strides) -> bool:
    """Whether lanes that are waiting elsewhere when a gang reaches a barrier may still have something to write."""
    ahead = flow.ahead(waiting for label in unison.barrier_blocks(flow) for waiting in strides.schedule.waiting[label])
    return any(each.op in ("store", EACH) for label in ahead for each in flow.code[label])


def _kind_of_call(module: Module, name: str) -> str:
    if name == SUSPEND:
        return ONCE
    if name.startswith("llvm."):
        return EACH if name.startswith(_INTRINSICS_WITH_EFFECTS) else PURE
    if name not in module.functions:
        raise Unsupported(f"it calls {name}")
    reached = [module.functions[each] for each in module.reachable([name]) if each in module.functions]
    if any(function.has("call asm", *SYNCHRONISING) for function in reached):
        raise Unsupported(f"it calls {name}, which may wait for another work-item or print")
    effects = attribute(reached[0].attributes, "memory")
    return EACH if effects is None or "write" in effects else PURE
