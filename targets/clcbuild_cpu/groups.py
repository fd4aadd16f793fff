"""Generates the loops over work-groups and over their work-items."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence

from clcbuild import ir
from clcbuild.entry import LOCAL_POINTER
from clcbuild.ir import I8, I32, I64, VOID, Builder, Function, Module, Parameter, Value, constant
from clcbuild.signatures import Kernel
from clcbuild_cpu import loop_hints
from clcbuild_cpu.barriers import WAIT
from clcbuild_cpu.items import BLOCK, CELL_BYTES, FINISHED, SAVED, SCRATCH
from clcbuild_cpu.private_memory import has_arrays
from clcbuild_cpu.ranges import END_GROUP, FIRST_GROUP, Range, joins_groups, parts
from clcbuild_cpu.workers import Worker

_INHERITED = ('"', "nounwind", "optsize")


def add_exported(module: Module, kernel: Kernel, workers: Sequence[Worker]) -> int:
    """Add the kernel's exported function, and return its bytes of scratch memory. The widest worker is the last."""
    waits = [each.scratch.reserve_per_item(4) if each.stops.urgencies and not each.in_unison else 0 for each in workers]
    scratch_size = max(worker.scratch.size for worker in workers)
    hints = () if workers[-1].is_unrolled else loop_hints.hints(module, loop_hints.NO_UNROLLING)
    if workers[-1].lanes > 1:  # Nor are the kernel's own loops copied or unrolled then.
        for worker in workers:
            if worker.lanes > 1 or not has_arrays(module.functions[worker.name]):
                module.add(module.functions[worker.name].with_attributes("optsize"))
    sharing = workers[-1] if workers[-1].left_over else None
    runs = [
        _Run(kernel, worker, offset, scratch_size, hints).define(module, sharing)
        for worker, offset in zip(workers, waits, strict=True)
    ]
    out = Builder()
    width, height = Range(kernel, out, workers[-1].along).largest_plane()
    for worker, run in reversed(list(zip(workers, runs, strict=True))):
        module.add(run.with_linkage("internal").with_attributes("noinline"))
        call = functools.partial(out.call, run.name, VOID, BLOCK, SCRATCH, FIRST_GROUP, END_GROUP, SCRATCH)
        if sharing or worker is workers[0]:
            call()
            continue
        out.branch(_suits(worker, width, height, out), suits := out.fresh(), narrower := out.fresh())
        out.start(suits)
        call()
        out.ret()
        out.start(narrower)
    out.ret()
    name, parameters = f"clc_run_{kernel.signature.name}", (BLOCK, SCRATCH, FIRST_GROUP, END_GROUP)
    module.add(Function.define(name, VOID, parameters, out.blocks, attributes=runs[-1].attributes))
    return scratch_size


def _suits(worker: Worker, width: Value, height: Value, out: Builder) -> Value:
    if not worker.is_always_full:
        return out.op("icmp uge", width, worker.narrowest)
    rests = out.op("or", out.op("urem", width, worker.form.width), out.op("urem", height, worker.form.rows))
    fits = out.op("icmp eq", rests, 0)
    return out.op("and", fits, out.op("icmp ne", out.op("urem", width, worker.leaves), 0)) if worker.leaves else fits


class _Run:
    """Writes the function that takes a span of groups through one worker."""

    def __init__(self, kernel: Kernel, worker: Worker, waits: int, scratch_size: int, hints: loop_hints.Hints) -> None:
        self._kernel, self._worker, self._hints = kernel, worker, hints
        self._out = out = Builder()
        self._next = out.alloca(I32)
        """The barrier that the group goes on from."""
        self._common = out.alloca(ir.array(2 * CELL_BYTES * len(worker.stops.common), I8), align=CELL_BYTES)
        self._local_ids = [out.alloca(I64) for _ in range(3)]
        self._waits = out.offset(SCRATCH, constant(I64, waits))
        """The one that each work-item is at, since kernels written for GPUs often return before a barrier."""
        self._dynamic = out.cast("addrspacecast", out.offset(SCRATCH, constant(I64, scratch_size)), LOCAL_POINTER)
        self._range = Range(kernel, out, worker.along)
        self._first_column = constant(I64, 0)

    def define(self, module: Module, widest: Worker | None) -> Function:
        """With `widest`, this worker shares each row with another."""
        out, (across, down, _) = self._out, self._range.counts
        step = Value(I64, f"%{out.fresh()}")
        with self._loop(FIRST_GROUP, END_GROUP, step) as number:
            x, row = out.op("urem", number, across), out.op("udiv", number, across)
            group = [x, out.op("urem", row, down), out.op("udiv", row, down)]
            joins = joins_groups(self._kernel) and not self._worker.stops.urgencies
            joined = self._range.joined(number, group) if joins else [constant(I64, 1)] * 2
            out.op("mul nuw nsw", *joined, name=step.text)
            width, *others = self._range.sizes(group, joined)
            done = out.fresh()
            if widest:
                self._first_column, width = self._share_of(width, widest)
                out.branch(out.op("icmp eq", width, 0), done, some := out.fresh())
                out.start(some)
            self._group([out.cast("trunc nuw", each, I32) for each in group], [width, *others])
            self._enter(done)
        out.ret()
        size = self._kernel.signature.block()[0].size
        block = Parameter(*BLOCK, ("noalias", "readonly", f"dereferenceable({size})"))
        scratch, saved = (Parameter(*each, ("noalias", "align 128")) for each in (SCRATCH, SAVED))
        parameters = (block, scratch, FIRST_GROUP, END_GROUP, saved)
        attributes = (word for word in module.functions[self._worker.name].attributes if word.startswith(_INHERITED))
        return Function.define(f"run.{self._worker.name}", VOID, parameters, out.blocks, attributes=attributes)

    def _share_of(self, width: Value, widest: Worker) -> tuple[Value, Value]:
        """The first column and their number. The widest worker leaves those that would fill too little of a gang."""
        out = self._out
        table = ir.aggregate(ir.vector(len(widest.left_over), I8), [constant(I8, each) for each in widest.left_over])
        like = out.call("llvm.umin", I64, width, out.op("or", out.op("urem", width, widest.lanes), widest.lanes))
        rest = out.cast("zext", out.op("extractelement", table, like), I64)
        kept = out.op("sub nuw nsw", width, rest)
        return (constant(I64, 0), kept) if self._worker is widest else (kept, rest)

    def _enter(self, label: str) -> str:
        self._out.jump(label)
        self._out.start(label)
        return label

    @contextlib.contextmanager
    def _loop(self, start: Value, end: Value, step: Value | int = 1) -> Iterator[Value]:
        """Runs at least once."""
        out = self._out
        before, body, latch, done = self._enter(out.fresh()), self._enter(out.fresh()), out.fresh(), out.fresh()
        following = Value(I64, f"%{out.fresh()}")
        yield (counter := out.phi({before: start, latch: following}))
        self._enter(latch)
        out.op("add nuw nsw", counter, step, name=following.text)
        out.branch(out.op("icmp ult", following, end), body, done, metadata=self._hints)
        out.start(done)

    def _group(self, ids: Sequence[Value], sizes: Sequence[Value]) -> None:
        out, urgencies = self._out, self._worker.stops.urgencies
        if not urgencies:
            self._sweep(constant(I32, FINISHED), ids, sizes)
            return
        if not self._worker.is_inlined and not self._worker.stops.common and WAIT not in urgencies:
            self._sweep_until_finished(ids, sizes)
            return
        regions = {region: out.fresh() for region in range(FINISHED, FINISHED + 1 + len(urgencies))}
        waits = {region for region, urgency in enumerate(urgencies, FINISHED + 1) if urgency == WAIT}
        out.jump(regions[FINISHED])
        for region, label in regions.items():
            out.start(label)
            out.store(constant(I32, FINISHED), self._next)
            self._sweep(constant(I32, region), ids, sizes)
            for at, kind in enumerate(self._worker.stops.common):
                old, new = (out.offset(self._common, cell * CELL_BYTES) for cell in (2 * at, 2 * at + 1))
                out.store(out.load(kind, new), old)
            # Waits all get a turn, since a work-item at one may be waiting for a work-item at another.
            out.jump(regions[region - 1] if {region, region - 1} <= waits else "dispatch")
        del regions[FINISHED]
        out.start("dispatch")
        out.switch(out.load(I32, self._next), "finished", regions)
        out.start("finished")

    def _sweep_until_finished(self, ids: Sequence[Value], sizes: Sequence[Value]) -> None:
        """One loop for all the regions."""
        out, finished = self._out, constant(I32, FINISHED)
        out.store(finished, self._next)
        again = self._enter(out.fresh())
        region = out.load(I32, self._next)
        out.store(finished, self._next)
        self._sweep(region, ids, sizes)
        out.branch(out.op("icmp eq", out.load(I32, self._next), finished), done := out.fresh(), again)
        out.start(done)

    def _sweep(self, region: Value, group: Sequence[Value], sizes: Sequence[Value]) -> None:
        """Take every work-item through one region."""
        out, worker = self._out, self._worker
        with (self._packed_places if worker.form.is_packed else self._places)(*sizes) as (item, left, x, y, z):
            x = out.op("add nuw nsw", self._first_column, x)
            left = constant(I64, worker.lanes) if worker.is_always_full else left
            local = [out.cast("trunc nuw nsw", each, I32) for each in (x, y, z)]
            extent = [out.cast("trunc nuw nsw", each, I32) for each in (left, *sizes[:2])]
            arguments = (BLOCK, SCRATCH, self._dynamic, SAVED, self._common, *group, *local, item, *extent, region)
            if worker.stops.urgencies and not worker.in_unison:
                self._call_if_waiting(region, item, arguments)
            else:
                out.store(out.call(worker.name, I32, *arguments), self._next)

    @contextlib.contextmanager
    def _packed_places(self, width: Value, height: Value, depth: Value) -> Iterator[tuple[Value, ...]]:
        out, zero, lanes = self._out, constant(I64, 0), self._worker.lanes
        total = out.op("mul nuw nsw", out.op("mul nuw nsw", width, height), depth)
        with self._loop(zero, parts(out, total, constant(I64, lanes))) as item:
            yield item, out.op("sub nuw nsw", total, out.op("mul nuw nsw", item, lanes)), zero, zero, zero

    @contextlib.contextmanager
    def _places(self, width: Value, height: Value, depth: Value) -> Iterator[tuple[Value, ...]]:
        """Loops over the gangs or work-items of a group, with the number, what is left and the local ids of each."""
        out, zero, lanes, stacked = self._out, constant(I64, 0), self._worker.form.width, self._worker.form.rows
        columns = parts(out, width, constant(I64, lanes))
        rows = out.op("mul nuw nsw", out.op("udiv", height, stacked), depth)
        for place in self._local_ids:
            out.store(zero, place)
        if self._worker.has_short_rows:  # What LLVM would move out of a loop over one row would only wait in memory.
            with self._loop(zero, out.op("mul nuw nsw", rows, columns)) as item:
                x, y, z = (out.load(I64, place) for place in self._local_ids)
                yield item, out.op("sub nuw nsw", width, x), x, y, z
                self._count_on(self._local_ids, (width, height), (lanes, stacked))
            return
        with self._loop(zero, rows) as row:
            with self._loop(zero, columns) as column:
                item = out.op("add nuw nsw", out.op("mul nuw nsw", row, columns), column)
                x = out.op("mul nuw nsw", column, lanes)
                yield item, out.op("sub nuw nsw", width, x), x, *(out.load(I64, each) for each in self._local_ids[1:])
            self._count_on(self._local_ids[1:], (height,), (stacked,))

    def _count_on(self, places: Sequence[Value], ends: Sequence[Value], steps: Sequence[int]) -> None:
        """Add to the first of some counters, each of which carries into the next at its end."""
        out, carry = self._out, constant(I64, 1)
        for place, end, step in zip(places, ends, steps, strict=False):
            value = out.op("add nuw nsw", out.load(I64, place), out.op("mul nuw nsw", carry, step))
            is_over = out.op("icmp uge", value, end)
            out.store(out.op("select", is_over, 0, value), place)
            carry = out.cast("zext", is_over, I64)
        out.store(out.op("add nuw nsw", out.load(I64, places[-1]), carry), places[-1])

    def _call_if_waiting(self, region: Value, item: Value, arguments: Sequence[Value]) -> None:
        out, run, ran = self._out, self._out.fresh(), self._out.fresh()
        wait = out.gep(I32, self._waits, item, flags=("inbounds",))
        is_due = out.op("icmp eq", out.load(I32, wait), region)
        out.branch(out.op("select", out.op("icmp eq", region, FINISHED), True, is_due), run, ran)
        out.start(run)
        out.store(out.call(self._worker.name, I32, *arguments), wait)
        self._enter(ran)
        out.store(out.call("llvm.umax", I32, out.load(I32, wait), out.load(I32, self._next)), self._next)
