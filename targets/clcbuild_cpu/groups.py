"""Generates the loops over work-groups and over their work-items."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clcbuild import ir
from clcbuild.entry import LOCAL_POINTER
from clcbuild.ir import I32, I64, VOID, Builder, Function, Module, Node, Parameter, Value, constant
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel
from clcbuild_cpu.barriers import WAIT
from clcbuild_cpu.items import BLOCK, FINISHED, SCRATCH
from clcbuild_cpu.private_memory import has_arrays
from clcbuild_cpu.scratch import Scratch

#: Groups that are narrower than this along x would leave too much of a gang idle.
NARROWEST_FOR_GANGS = 8

_INHERITED = ('"', "nounwind", "optsize")
_FIRST_GROUP, _END_GROUP = Value(I64, "%first"), Value(I64, "%end")

_Metadata = tuple[tuple[str, str], ...]


@dataclass
class Worker:
    """A function that takes one work-item, or one gang, to its next barrier."""

    name: str
    scratch: Scratch
    lanes: int = 1
    narrowest: int = 1
    """The least size along x of the groups that it is for."""
    urgencies: Sequence[int] = ()
    """Of its barriers and turns, in the order of their numbers."""


def add_exported(module: Module, kernel: Kernel, workers: Sequence[Worker]) -> int:
    """Add the kernel's exported function, and return its bytes of scratch memory. Of two workers, the gang is last."""
    signature = kernel.signature
    waits = [worker.scratch.reserve_per_item(4) if worker.urgencies else 0 for worker in workers]
    scratch_size = max(worker.scratch.size for worker in workers)
    hints: _Metadata = ()
    if workers[-1].lanes > 1:
        # Gangs gain little from having their loops copied or unrolled, and it would double the time to compile them.
        hints = loop_hints(module, "unroll.disable")
        for worker in workers:
            if worker.lanes > 1 or not has_arrays(module.functions[worker.name]):
                module.add(module.functions[worker.name].with_attributes("optsize"))
    runs = [
        _Run(kernel, worker, offset, scratch_size, hints).define(module)
        for worker, offset in zip(workers, waits, strict=True)
    ]
    exported = replace(runs[-1], name=f"clc_run_{signature.name}")
    if len(runs) > 1:
        out = Builder()
        width, _, _ = _load_triple(out, signature, abi.LOCAL_SIZE_OFFSET, abi.MAX_LOCAL_SIZE)
        out.branch(out.op("icmp uge", width, workers[-1].narrowest), "gangs", "items")
        for label, run in zip(("items", "gangs"), runs, strict=True):
            module.add(run.with_linkage("internal").with_attributes("noinline"))
            out.start(label)
            out.call(run.name, VOID, *(each.value for each in run.parameters))
            out.ret()
        exported = exported.with_blocks(out.blocks)
    module.add(exported)
    return scratch_size


def loop_hints(module: Module, hint: str) -> _Metadata:
    """The metadata for a loop's branch."""
    loop, wish = module.new_reference(), Node((ir.metadata_string(f"llvm.loop.{hint}"),))
    module.set_node(loop, Node((ir.metadata(loop), ir.metadata(wish)), distinct=True))
    return (("llvm.loop", loop),)


def _load_triple(out: Builder, signature: abi.Signature, offset: int, limit: int) -> list[Value]:
    """From the launch record. The limit changes nothing, but tells the optimiser that ids do not overflow."""
    start = signature.block()[1][-1] + offset
    found = (out.load(I32, out.offset(BLOCK, start + 4 * axis), align=1) for axis in range(3))
    return [out.call("llvm.umin", I64, out.cast("zext", each, I64), constant(I64, limit)) for each in found]


class _Run:
    """Writes the function that takes a span of groups through one worker."""

    def __init__(self, kernel: Kernel, worker: Worker, waits: int, scratch_size: int, hints: _Metadata) -> None:
        self._signature = signature = kernel.signature
        self._worker, self._hints, self._partial_axes = worker, hints, kernel.partial_axes
        self._out = out = Builder()
        self._next = out.alloca(I32)
        """The barrier that the group goes on from."""
        self._waits = out.offset(SCRATCH, constant(I64, waits))
        """The one that each work-item is at, since kernels written for GPUs often return before a barrier."""
        self._dynamic = out.cast("addrspacecast", out.offset(SCRATCH, constant(I64, scratch_size)), LOCAL_POINTER)
        self._counts = _load_triple(out, signature, abi.GROUP_COUNT_OFFSET, 2**32 - 1)
        required = [constant(I64, size) for size in signature.required_local_size]
        self._sizes = required or _load_triple(out, signature, abi.LOCAL_SIZE_OFFSET, abi.MAX_LOCAL_SIZE)
        if self._partial_axes:
            self._ends = [self._end(*each) for each in zip(self._counts, self._sizes, strict=True)]
            self._counts = [self._parts(*each) for each in zip(self._ends, self._sizes, strict=True)]

    def _end(self, count: Value, size: Value) -> Value:
        """The global size along one axis, which the launch record has in place of `count` if the range is ragged."""
        out = self._out
        ragged = out.load(I32, out.offset(BLOCK, self._signature.block()[1][-1] + abi.RAGGED_OFFSET), align=1)
        return out.op("select", out.op("icmp ne", ragged, 0), count, out.op("mul nuw nsw", count, size))

    def _parts(self, size: Value, part: Value) -> Value:
        out = self._out
        return out.op("udiv", out.op("add nuw nsw", size, out.op("sub nuw nsw", part, 1)), part)

    def _sizes_in_range(self, group: Sequence[Value]) -> list[Value]:
        out, sizes = self._out, list(self._sizes)
        for axis in self._partial_axes:
            start = out.op("mul nuw nsw", out.cast("zext", group[axis], I64), sizes[axis])
            sizes[axis] = out.call("llvm.umin", I64, sizes[axis], out.op("sub nuw nsw", self._ends[axis], start))
        return sizes

    def define(self, module: Module) -> Function:
        with self._loop(_FIRST_GROUP, _END_GROUP) as number:
            self._group(number)
        self._out.ret()
        block = Parameter(*BLOCK, ("noalias", "readonly", f"dereferenceable({self._signature.block()[0].size})"))
        parameters = (block, Parameter(*SCRATCH, ("noalias", "align 128")), _FIRST_GROUP, _END_GROUP)
        attributes = (word for word in module.functions[self._worker.name].attributes if word.startswith(_INHERITED))
        return Function.define(f"run.{self._worker.name}", VOID, parameters, self._out.blocks, attributes=attributes)

    def _enter(self, label: str) -> str:
        self._out.jump(label)
        self._out.start(label)
        return label

    @contextlib.contextmanager
    def _loop(self, start: Value, end: Value) -> Iterator[Value]:
        """Runs at least once."""
        out = self._out
        before, body, latch, done = self._enter(out.fresh()), self._enter(out.fresh()), out.fresh(), out.fresh()
        following = Value(I64, f"%{out.fresh()}")
        yield (counter := out.phi({before: start, latch: following}))
        self._enter(latch)
        out.op("add nuw nsw", counter, 1, name=following.text)
        out.branch(out.op("icmp ult", following, end), body, done, metadata=self._hints)
        out.start(done)

    def _group(self, number: Value) -> None:
        out, (across, down, _) = self._out, self._counts
        x, row = out.op("urem", number, across), out.op("udiv", number, across)
        ids = [out.cast("trunc nuw", each, I32) for each in (x, out.op("urem", row, down), out.op("udiv", row, down))]
        if not self._worker.urgencies:
            self._sweep(FINISHED, ids)
            return
        regions = {region: out.fresh() for region in range(FINISHED, FINISHED + 1 + len(self._worker.urgencies))}
        waits = {region for region, urgency in enumerate(self._worker.urgencies, FINISHED + 1) if urgency == WAIT}
        out.jump(regions[FINISHED])
        for region, label in regions.items():
            out.start(label)
            out.store(constant(I32, FINISHED), self._next)
            self._sweep(region, ids)
            # Waits all get a turn, since a work-item at one may be waiting for a work-item at another.
            out.jump(regions[region - 1] if {region, region - 1} <= waits else "dispatch")
        del regions[FINISHED]
        out.start("dispatch")
        out.switch(out.load(I32, self._next), "finished", regions)
        out.start("finished")

    def _sweep(self, region: int, group: Sequence[Value]) -> None:
        """Take every work-item through one region."""
        out, (width, height, depth), zero = self._out, self._sizes_in_range(group), constant(I64, 0)
        columns = self._parts(width, constant(I64, self._worker.lanes))
        with self._loop(zero, depth) as z, self._loop(zero, height) as y, self._loop(zero, columns) as column:
            x = out.op("mul nuw nsw", column, self._worker.lanes)
            local = [out.cast("trunc nuw nsw", each, I32) for each in (x, y, z)]
            left = out.cast("trunc nuw nsw", out.op("sub nuw nsw", width, x), I32)
            row = out.op("add nuw nsw", out.op("mul nuw nsw", z, height), y)
            item = out.op("add nuw nsw", out.op("mul nuw nsw", row, columns), column)
            arguments = (BLOCK, SCRATCH, self._dynamic, *group, *local, item, left, constant(I32, region))
            if self._worker.urgencies:
                self._call_if_waiting(region, item, arguments)
            else:
                out.call(self._worker.name, I32, *arguments)

    def _call_if_waiting(self, region: int, item: Value, arguments: Sequence[Value]) -> None:
        out, run, ran = self._out, self._out.fresh(), self._out.fresh()
        wait = out.gep(I32, self._waits, item, flags=("inbounds",))
        if region != FINISHED:
            out.branch(out.op("icmp eq", out.load(I32, wait), region), run, ran)
            out.start(run)
        out.store(out.call(self._worker.name, I32, *arguments), wait)
        self._enter(ran)
        out.store(out.call("llvm.umax", I32, out.load(I32, wait), out.load(I32, self._next)), self._next)
