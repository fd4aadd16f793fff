"""Lets a group's work-items take turns between barriers, where code that was written for GPUs counts on that.

A *step* keeps accesses of volatile local memory in the order that they have in a warp's lockstep. A *wait* ends
each round of a loop that may be waiting for another work-item. Both suspend the work-item as a barrier does.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from clcbuild.ir import I32, REMOVE, VOID, Blocks, Builder, Function, Instruction, Module, Node, Parameter, constant
from clcbuild_cpu import graphs
from clcbuild_cpu.barriers import SUSPEND, WAIT, YIELD

#: Selects the instructions that `synchronises` is true of.
SYNCHRONISING = ("atomicrmw", "cmpxchg", "load atomic", "store atomic", "load volatile", "store volatile")

#: These follow `barriers.PREPARING_PASSES`, and leave a loop with one edge back, so that its work-items stay together.
PREPARING_PASSES = ("lower_switch", "loop_simplify", "instruction_namer")

TAKE_TURNS = "__clc_take_turns"
"""A step that the library asks for, where the work-items of a sub-group exchange values."""

_PRINTS = "clc.prints"
"""Marks the atomic operations that only claim room for output. Inlining keeps the mark."""

MAYBE_LOCAL_SPACES = (3, 4)
_NOTHING, _LOADED, _STORED = range(3)

_Place = tuple[str, int]
"""A block and an index in it."""


def synchronises(instruction: Instruction) -> bool:
    """Whether it is an access by which work-items may talk to each other."""
    return "volatile" in instruction.flags or (bool(instruction.orderings) and instruction.op != "fence")


def prepare(module: Module) -> list[str]:
    """Returns the functions through which work-items may talk, which `add_turns` needs inlined."""
    if (printf := module.functions.get("printf")) and not printf.is_variadic:  # A variadic one is the program's own.
        for function in filter(None, map(module.functions.get, module.reachable([printf.name]))):
            module.add(function.rewrite(lambda each, _: replace(each, metadata=((_PRINTS, str(Node())),)), "atomicrmw"))
    return [name for name, function in module.functions.items() if _may_take_turns(function)]


def _may_take_turns(function: Function) -> bool:
    return function.has(f"@{TAKE_TURNS}") or any(map(_talks, function.find(*SYNCHRONISING)))


def _talks(instruction: Instruction) -> bool:
    return synchronises(instruction) and instruction.address.type.space != 0 and not instruction.attachment(_PRINTS)


def add_turns(module: Module, item: Function) -> bool:
    """Returns whether the work-item needs any."""
    if not _may_take_turns(item):
        return False
    blocks = item.blocks
    successors = {label: block[-1].labels for label, block in blocks.items()}
    ranks = graphs.reverse_postorder(successors)
    loops = graphs.loops(successors, ranks)
    steps = _hazards(blocks, ranks)
    waits = [header for header, body in loops.items() if _ends_on_a_read(blocks, body)]
    # Trying again after a lost race is no wait, unless the winner can be suspended while it holds a lock.
    if not steps and all(_retries(blocks, loops[header]) for header in waits):
        return False
    out = Builder(item)
    out.blocks = blocks
    # The earliest step goes first, so work-items that took different ways meet again. Loops come before their exits.
    around = {label: [ranks[header] for header, body in loops.items() if label in body] for label in ranks}
    order = {(label, index): [*around[label], ranks[label], index] for label, index in steps}
    for header, body in loops.items():
        has_barrier = any(each.callee == SUSPEND for label in body for each in blocks[label])
        if header in waits:
            for edge in _split_back_edges(out, header, body):
                blocks[edge].insert(0, _yield(WAIT))
        elif not has_barrier and any(label in body for label, _ in steps):
            order |= {(edge, 0): [*around[header], len(ranks)] for edge in _split_back_edges(out, header, body)}
    urgencies = dict(zip(sorted(order, key=order.__getitem__, reverse=True), itertools.count(WAIT + 1)))
    for label, index in sorted(order, reverse=True):
        blocks[label].insert(index, _yield(urgencies[label, index]))
    module.add(item.with_blocks(blocks).rewrite(lambda *_: REMOVE, f"@{TAKE_TURNS}"))
    module.add(Function.define(YIELD, VOID, [Parameter(I32)], {}, attributes=("nomerge", "nounwind")))
    return True


def _yield(urgency: int) -> Instruction:
    return Instruction("call", (constant(I32, urgency),), callee=YIELD)


def _split_back_edges(out: Builder, header: str, body: set[str]) -> Iterator[str]:
    """Gives a new block on each."""

    def relabel(instruction: Instruction, old: str, new: str) -> Instruction:
        return replace(instruction, labels=tuple(new if label == old else label for label in instruction.labels))

    for latch in [label for label, block in out.blocks.items() if label in body and header in block[-1].labels]:
        out.start(edge := out.fresh())
        out.jump(header)
        out.blocks[latch][-1] = relabel(out.blocks[latch][-1], header, edge)
        out.blocks[header] = [relabel(each, latch, edge) if each.op == "phi" else each for each in out.blocks[header]]
        yield edge


def _hazards(blocks: Blocks, ranks: Mapping[str, int]) -> set[_Place]:
    """The volatile accesses of local memory that can follow another with no barrier between, one of them a store.

    The steps that the library asks for count too.
    """
    found: set[_Place] = set()
    before, pending = dict.fromkeys(ranks, _NOTHING), list(ranks)
    while pending:
        last = before[label := pending.pop()]
        for index, each in enumerate(blocks[label]):
            if each.callee == SUSPEND:
                last = _NOTHING
            elif each.callee == TAKE_TURNS:
                found.add((label, index))
            elif "volatile" in each.flags and not each.orderings and each.address.type.space in MAYBE_LOCAL_SPACES:
                this = _STORED if each.op == "store" else _LOADED
                if last and _STORED in (last, this):
                    found.add((label, index))
                last = this
        for target in blocks[label][-1].labels:
            if last > before[target]:
                before[target] = last
                pending.append(target)
    return found


def _ends_on_a_read(blocks: Blocks, body: set[str]) -> bool:
    """Whether leaving a loop may depend on what other work-items write meanwhile."""
    code = [each for label in body for each in blocks[label]]
    tainted, size = {each.result for each in code if each.name and _talks(each)}, 0
    while size < (size := len(tainted)):
        steered = any(not tainted.isdisjoint(blocks[label][-1].operands) for label in body)
        for each in code:
            ways = {value for value, label in zip(each.operands, each.labels, strict=False) if label in body}
            if not tainted.isdisjoint(each.operands) or (steered and each.op == "phi" and len(ways) > 1):
                tainted.update([each.result] if each.name else [each.address] if each.op == "store" else [])
    exits = (blocks[label][-1] for label in body if not body.issuperset(blocks[label][-1].labels))
    return any(not tainted.isdisjoint(each.operands) for each in exits)


def _retries(blocks: Blocks, body: set[str]) -> bool:
    """Whether a loop has a compare-and-swap that expects another value in each round."""
    code = [each for label in body for each in blocks[label]]
    changing = {each.result for each in code}
    # In local memory that is a load, a comparison and a store.
    updated = {each.address for each in code if each.op == "store" and each.orderings}
    old = {each.result for each in code if each.op == "load" and each.orderings and each.address in updated}
    return any(
        (each.op == "cmpxchg" and each.operands[1] in changing)
        or (each.predicate in ("eq", "ne") and not old.isdisjoint(each.operands) and changing.issuperset(each.operands))
        for each in code
    )
