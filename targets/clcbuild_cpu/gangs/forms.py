"""Chooses a kernel's workers, for the shapes that its groups are likely to have. Each one costs time to build."""

from __future__ import annotations

import math
from dataclasses import replace

from clcbuild.entry import LOCAL_POINTER
from clcbuild.ir import Function, Module
from clcbuild.mangling import split_symbol
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild_cpu.gangs.plan import Plan
from clcbuild_cpu.gangs.steps import Unsupported
from clcbuild_cpu.gangs.widths import NARROWEST
from clcbuild_cpu.ranges import joins_groups, required_size
from clcbuild_cpu.scratch import MARGIN, Scratch
from clcbuild_cpu.workers import Form, Worker

_TILE = 16
"""The usual width of a group that has several rows. The other is 8."""
_SHORTEST_ROW = 4
_MOST_ROWS = 4
"""Of a stacked gang, each of which has scalars of its own."""
_WORTH_PACKING = 3
"""How many times as fast as single work-items a packed gang must be, even if it always gathers. Where it is a kernel's
only worker, half of that will do."""
_NEARLY = 1.6
"""If its lanes are then no more times as dear as a narrow gang's, the kernel mostly computes."""


def may_be_wide(kernel: Kernel) -> bool:
    return math.prod(kernel.signature.required_local_size or (abi.MAX_LOCAL_SIZE,)) >= _SHORTEST_ROW


def tile_width(module: Module, kernel: Kernel) -> int | None:
    """None unless its groups probably have short rows. Then the longest side of its local tiles, or 0 if it has none.

    Nothing may have been inlined yet.
    """

    def is_no_query(function: Function) -> bool:
        return not split_symbol(function.name)[0].startswith("get_")

    reached = module.reachable([kernel.function], through=is_no_query)
    own = filter(is_no_query, filter(None, map(module.functions.get, reached)))
    ids = (call for each in own for call in each.find("@_Z12get_local_idj", "@_Z13get_global_idj"))
    if joins_groups(kernel) or not any(call.operands[-1].integer for call in ids):
        return None
    variables = filter(None, map(module.variables.get, reached))
    arrays = [each.type for each in variables if each.space == LOCAL_POINTER.space and each.type.length]
    return max((max(each.length, each.element.length) for each in arrays if each.element.length), default=0)


class Forms:
    def __init__(self, plan: Plan, kernel: Kernel, item: Worker, tile: int | None) -> None:
        self._plan, self._kernel, self._item, self._tile = plan, kernel, item, tile
        self._best = plan.best_width()

    def workers(self, along: int) -> list[Worker]:
        """A launch takes the last that suits it."""
        if required := required_size(self._kernel, along):
            return [self._for_size(*required)]
        if self._tile is not None:
            return list(filter(None, self._for_tiles(self._tile)))
        if not (row := self._row(self._best)):
            return [self._item]
        if self._kernel.partial_axes == (0,) and not self._plan.has_loops:  # A row is short only if the launch is.
            return [row]
        if len(self._kernel.partial_axes) < 2:
            return [self._item, row]
        other = self._packed(self._best) or self._item
        return [other, replace(row, left_over=self._left_over(row, other))]

    def _left_over(self, row: Worker, other: Worker) -> tuple[int, ...]:
        lanes, (alone, together) = row.lanes, self._plan.costs(row.form)
        each = self._per_item(other) if other.lanes > 1 else alone
        partial = self._plan.partial_cost(row.form)

        def cheapest(width: int) -> int:
            rest = width % lanes
            if other.lanes > 1 and width < lanes:  # Whole rows may well adjoin.
                return rest
            options = {0: partial, rest: rest * each}
            if lanes == 2 * _TILE and rest >= _TILE:  # Such a gang stores its first half quickly.
                options[rest - _TILE] = together + (rest - _TILE) * each
            return min(options, key=options.__getitem__)

        return tuple(map(cheapest, range(2 * lanes)))

    def _for_size(self, width: int, height: int, depth: int) -> Worker:
        lanes, across = self._best, math.gcd(width, self._best)
        while lanes > NARROWEST and width % lanes:
            lanes //= 2
        may_stack = across == _SHORTEST_ROW or (_SHORTEST_ROW < across < self._best and height > 1 and self._is_busy())
        if may_stack and (stacked := self._stacked(across, height)):
            return stacked
        row = self._row(lanes, is_always_full=not width % lanes)
        found = [row] if row and row.narrowest <= width else []
        if across < NARROWEST and height * depth > 1:
            found += filter(None, [self._packed(self._best, _WORTH_PACKING / 2)])

        def cost(gang: Worker) -> float:
            items = width * height * depth if gang.form.is_packed else width
            whole, rest = divmod(items, gang.lanes)
            return (
                whole * self._plan.costs(gang.form).together + bool(rest) * self._plan.partial_cost(gang.form)
            ) / items

        return min(found, key=cost, default=self._item)

    def _for_tiles(self, side: int) -> list[Worker | None]:
        item, narrow = self._item, self._row(NARROWEST)
        if self._best < _TILE or not self._plan.is_small:  # A large kernel is not worth compiling twice.
            return [item, narrow]
        has_small_tiles = _SHORTEST_ROW <= side < _TILE
        width = _SHORTEST_ROW if has_small_tiles and side < NARROWEST else NARROWEST
        if not (has_small_tiles or (side < _TILE and self._is_busy())) or not (stacked := self._stacked(width)):
            return [item, narrow, self._row(_TILE, is_always_full=True)]
        if has_small_tiles:
            return [item, narrow, stacked]
        row = self._row(_TILE)
        if row and self._mostly_computes() and (packed := self._packed(_TILE)):
            needed = self._per_item_in_rows(_TILE, packed.form) * _TILE / self._per_item(packed)
            item, row = packed, replace(row, narrowest=min(max(math.ceil(needed), row.narrowest), _TILE))
        return [item, row, replace(stacked, leaves=_TILE * self._plan.has_barriers)]

    def _is_busy(self) -> bool:
        """Whether it has more to do than to move memory, and so gains from more operations at once."""
        return self._plan.has_loops or self._mostly_computes()

    def _mostly_computes(self) -> bool:
        packed = self._packed(min(self._best, _TILE))
        return bool(packed and self._per_item(packed) <= _NEARLY * self._per_item_in_rows(NARROWEST, packed.form))

    def _per_item(self, gang: Worker) -> float:
        return self._plan.costs(gang.form).together / gang.lanes

    def _per_item_in_rows(self, width: int, rival: Form) -> float:
        """In rows of one gang. Its estimate leaves out the work for a whole row, which the rival's has.

        That counts twice, since the gang waits for it.
        """
        alone, together = self._plan.costs(Form(max(width, NARROWEST)))
        return (together + 2 * max(self._plan.costs(rival).alone - alone, 0)) / width

    def _row(self, lanes: int, *, is_always_full: bool = False) -> Worker | None:
        if self._plan.lanes_needed(form := Form(lanes)) > lanes:
            return None
        needed = max(self._plan.lanes_needed(form, is_partial=self._tile is not None), lanes // 4, _SHORTEST_ROW)
        return self._gang(form, lanes if is_always_full else min(needed, lanes), is_always_full=is_always_full)

    def _stacked(self, width: int, height: int = _MOST_ROWS) -> Worker | None:
        lanes = min(self._best, _TILE) if self._plan.has_barriers else self._best
        form = Form(width * (rows := math.gcd(height, max(lanes // width, 1), _MOST_ROWS)), rows)
        if rows == 1 or not self._pays(form, 1):
            return None
        gang = self._gang(form, width, is_always_full=True)
        return gang if self._plan.at_any_cost or self._per_item(gang) <= self._per_item_in_rows(width, form) else None

    def _packed(self, lanes: int, gain: float = _WORTH_PACKING) -> Worker | None:
        form = Form(lanes, is_packed=True)
        return self._gang(form, 1) if self._pays(form, gain) else None

    def _pays(self, form: Form, gain: float) -> bool:
        """Lanes from several rows may disagree where those of one do not, which rules some kernels out."""
        try:
            alone, together = self._plan.costs(form)
        except Unsupported:
            return False
        return self._plan.at_any_cost or gain * together <= form.lanes * alone

    def _gang(self, form: Form, narrowest: int, *, is_always_full: bool = False) -> Worker:
        start = self._item.scratch.size and self._item.scratch.size + MARGIN
        fewest = form.lanes if is_always_full or form.is_packed else min(narrowest, form.lanes // 2)
        shape = "packed" if form.is_packed else f"{form.rows}.rows"
        return Worker(
            f"gang.{form.lanes}.{shape}.{self._kernel.signature.name}",
            Scratch(start, abi.MAX_LOCAL_SIZE // fewest, has_records=True),
            form,
            narrowest,
            is_always_full=is_always_full,
            has_short_rows=self._tile is not None,
            in_unison=self._plan.in_unison,
        )
