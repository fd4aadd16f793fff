"""Makes a work-item that has barriers resumable.

At barrier number n it saves its live values in scratch memory and returns n; called with n as `RESUME`,
it goes on from there. Inlined with a constant n, it is just the code up to the next barriers, in a loop over
the work-items that LLVM can vectorise. Each saved value has an array of its own for the same reason. A gang keeps
its values together, and what the whole group has in common is kept once, by the loop.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from clcbuild.errors import BuildError
from clcbuild.ir import (
    BINARY,
    CASTS,
    I8,
    I32,
    I64,
    REMOVE,
    Blocks,
    Builder,
    Function,
    Instruction,
    Module,
    Parameter,
    Type,
    Value,
    array,
    constant,
)
from clcbuild.llvm import Machine
from clcbuild.mangling import demangle
from clcbuild_cpu.items import BLOCK, CELL_BYTES, COMMON, DYNAMIC, FINISHED, GROUP_IDS, ITEM, RESUME, SAVED, SCRATCH
from clcbuild_cpu.private_memory import is_brief, without_lifetimes
from clcbuild_cpu.scratch import Scratch

SUSPENDS = SUSPEND, YIELD = "__clc_suspend", "clc.yield"
"""A barrier, and a place where a work-item lets the others have a turn. The latter takes an urgency."""
BARRIER, WAIT = 0, 1
"""The least urgencies. A group goes on from the most urgent place that it has a work-item at."""

#: Inline, and leave few values in memory. None of these carries a local variable into another function.
PREPARING_PASSES = (
    *("always_inliner", "global_dead_code_eliminate", "sroa", "sccp", "simplify_cfg", "instruction_combine"),
    *("sroa", "simplify_cfg", "dead_code_elimination", "instruction_namer"),
)

_ENTRY, _COMMON = "clc.entry", "clc.in.common."
_CACHE_LINE = 64
_HARMLESS = {
    *("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "icmp", "select", "freeze", "getelementptr"),
    *("zext", "sext", "trunc", "addrspacecast", "bitcast", "inttoptr", "ptrtoint"),
    *("extractvalue", "extractelement", "insertelement", "shufflevector"),
}


class Stops(NamedTuple):
    """Where a function is suspended."""

    urgencies: Sequence[int] = ()
    """Of its barriers and turns, in the order of their numbers."""
    common: Sequence[Type] = ()
    """What it keeps in the cells of `COMMON`."""


def mark_common(module: Module, out: Builder, value: Value, name: str) -> None:
    """Give a name to a scalar that all of a group's work-items have alike, so that it is saved only once."""
    marker = _COMMON + (f"p{value.type.space}" if value.type.kind == "pointer" else value.type)
    attributes = ("memory(none)", "nounwind", "willreturn")
    module.add(Function.define(marker, value.type, [Parameter(value.type)], {}, attributes=attributes))
    out.call(marker, value.type, value, name=name)


def make_resumable(
    module: Module, scratches: Mapping[str, Scratch], machine: Machine
) -> tuple[Module, dict[str, Stops]]:
    """Rewrite the work-item functions that `scratches` names."""
    waiting = list(module.users(SUSPENDS))
    if not waiting:
        return module, {}
    for name in waiting:
        if name not in scratches:
            raise BuildError(f"error: '{demangle(name)}' has a barrier, and so cannot be recursive")
    common = {}
    for name in waiting:
        function = without_lifetimes(module.functions[name]).rewrite(_end_block, f"@{SUSPEND}", f"@{YIELD}")
        module.add(_move_arrays(function := _hoist_recomputable(function), scratches[name], module, machine))
        common[name] = _common_values(function)
    # Now every value that crosses a block, and so every one that crosses a barrier, gets a stack slot.
    module = machine.transform(module, ["register_to_memory", "instruction_namer"])
    stops = {}
    for name in waiting:
        function, stops[name] = _save_and_restore(
            module.functions[name], common[name], scratches[name], module, machine
        )
        module.add(function.rewrite(lambda marker, _: marker.operands[0], f"@{_COMMON}*"))
    return module, stops


def _common_values(function: Function) -> set[Value]:
    """Those that are marked, and what follows from them, the arguments and the group's ids."""
    if not function.has(f"@{_COMMON}*"):
        return set()
    blocks, size = function.blocks, 0
    found = {BLOCK, SCRATCH, DYNAMIC, *GROUP_IDS, *(each.result for each in function.find(f"@{_COMMON}*"))}
    found.update(each.result for each in blocks[_ENTRY] if each.op == "load")
    pure = [each for block in blocks.values() for each in block if each.op in _HARMLESS | BINARY | CASTS]
    while size < (size := len(found)):
        found.update(each.result for each in pure if all(one in found or not one.is_local for one in each.operands))
    return {each for each in found if each.type.kind in ("integer", "float", "pointer") and each.type.bits <= 64}


def _end_block(barrier: Instruction, out: Builder) -> Value:
    """Make a barrier the last instruction before a jump."""
    out.add(barrier)
    out.jump(following := out.fresh())
    out.start(following)
    return REMOVE


def _hoist_recomputable(function: Function) -> Function:
    """Move what follows from the arguments and ids alone into a new first block, which every resume runs.

    Recomputing is cheaper than saving, and shows the vectoriser which addresses are consecutive.
    """
    known, in_block = {each.value for each in function.parameters}, {BLOCK}
    hoisted: list[Instruction] = []

    def hoist(instruction: Instruction) -> bool:
        operands = {each for each in instruction.operands if each.is_local}
        from_block = len(operands) == 1 and operands <= in_block
        if not (operands <= known and (instruction.op in _HARMLESS or (instruction.op == "load" and from_block))):
            return False
        if instruction.op == "getelementptr" and from_block:
            in_block.add(instruction.result)
        known.add(instruction.result)
        hoisted.append(instruction)
        return True

    blocks, count = function.blocks, -1
    while count < len(hoisted):
        count = len(hoisted)
        blocks = {label: [each for each in block if not hoist(each)] for label, block in blocks.items()}
    return function.with_blocks({_ENTRY: [*hoisted, Instruction("br", labels=(next(iter(blocks)),))], **blocks})


def _move_arrays(function: Function, scratch: Scratch, module: Module, machine: Machine) -> Function:
    """Put private arrays in scratch memory, where they outlive the return at a barrier."""
    out, arrays = Builder(function), [each for each in function.find("alloca") if not is_brief(each)]
    out.instructions.extend(filter(is_brief, function.find("alloca")))
    for each, size in zip(arrays, machine.sizes(module, [each.element for each in arrays]), strict=True):
        _own_element(out, SCRATCH, scratch, size + -size % each.align, each.align, each.name)
    blocks = {label: [each for each in block if each.op != "alloca"] for label, block in function.blocks.items()}
    blocks[_ENTRY][:0] = out.instructions
    return function.with_blocks(blocks)


def _own_element(out: Builder, base: Value, scratch: Scratch, stride: int, align: int = 1, name: str = "") -> Value:
    """The address of this work-item's element of a new array."""
    start = out.offset(base, constant(I64, scratch.reserve_per_item(stride, align)))
    return out.gep(array(stride, I8), start, ITEM, flags=("inbounds",), name=name)


def _homes(out: Builder, scratch: Scratch, sizes: Sequence[int]) -> list[Value]:
    if not scratch.has_records or not sizes:
        return [_own_element(out, SAVED, scratch, size) for size in sizes]
    # The largest come first, which keeps each aligned.
    order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    offsets = dict(zip(order, itertools.accumulate((sizes[index] for index in order), initial=0), strict=False))
    record = _own_element(out, SAVED, scratch, sum(sizes) + -sum(sizes) % min(max(sizes), _CACHE_LINE))
    return [out.offset(record, offsets[index]) for index in range(len(sizes))]


def _save_and_restore(
    function: Function, common: Collection[Value], scratch: Scratch, module: Module, machine: Machine
) -> tuple[Function, Stops]:
    """Turn each barrier into a return, and add the way back in. They are numbered by rising urgency."""
    out = Builder(function)
    blocks = out.blocks = function.blocks_reading("alloca", "load", "store", "call", "br", "switch")
    slots = {each.result: each.element for each in blocks[_ENTRY] if each.op == "alloca" and not is_brief(each)}
    calls = {label: block[-2] for label, block in blocks.items() if len(block) > 1 and block[-2].callee in SUSPENDS}
    urgencies = {label: call.operands[0].integer or 0 if call.operands else BARRIER for label, call in calls.items()}
    barriers = sorted(urgencies, key=urgencies.__getitem__)
    live = _live_after(blocks, slots)
    saved = [slot for slot in slots if any(slot in live[label] for label in barriers)]
    out.start(_ENTRY)
    (first,) = out.instructions.pop().labels
    stores = [each for block in blocks.values() for each in block if each.op == "store"]
    counts = Counter(each.address for each in stores)
    alike = {each.address for each in stores if each.operands[0] in common and counts[each.address] == 1}
    own, cells = ([slot for slot in saved if (slot in alike) == wanted] for wanted in (False, True))
    households = _households(blocks, slots, own, [live[label] for label in barriers])
    sizes, homes = machine.sizes(module, [slots[each[0]] for each in households]), dict[Value, Value]()
    for household, home in zip(households, _homes(out, scratch, sizes), strict=True):
        homes |= dict.fromkeys(household, home)
    next_homes = homes | {slot: out.offset(COMMON, (2 * at + 1) * CELL_BYTES) for at, slot in enumerate(cells)}
    homes |= {slot: out.offset(COMMON, 2 * at * CELL_BYTES) for at, slot in enumerate(cells)}
    ways_in = {number: out.fresh() for number in range(FINISHED + 1, FINISHED + 1 + len(barriers))}
    out.switch(RESUME, first, ways_in)
    for number, label in zip(ways_in, barriers, strict=True):
        *blocks[label], _, jump = blocks[label]
        needed = [slot for slot in saved if slot in live[label]]
        out.start(label)
        for slot in needed:
            out.store(out.load(slots[slot], slot, align=1), next_homes[slot], align=1)
        out.ret(constant(I32, number))
        out.start(ways_in[number])
        for slot in needed:
            out.store(out.load(slots[slot], homes[slot], align=1), slot, align=1)
        out.add(jump)
    return function.with_blocks(blocks), Stops(sorted(urgencies.values()), [slots[slot] for slot in cells])


def _households(
    blocks: Blocks, every_slot: Collection[Value], slots: Sequence[Value], at_barriers: Sequence[set[Value]]
) -> list[list[Value]]:
    """Slots that are copied into each other share a home if they can, so a value that only passes through stays put."""
    relatives: dict[Value, set[Value]] = {}
    for access in (each for block in blocks.values() for each in block if each.op in ("load", "store")):
        value = access.result if access.op == "load" else access.operands[0]
        if value.is_local and access.address in every_slot:
            family = {value, access.address}.union(relatives.get(value, ()), relatives.get(access.address, ()))
            relatives |= dict.fromkeys(family, family)
    households: list[list[Value]] = []
    for slot in slots:
        together = set().union(*(each for each in at_barriers if slot in each))
        kin = (each for each in households if each[0] in relatives.get(slot, ()) and together.isdisjoint(each))
        if household := next(kin, None):
            household.append(slot)
        else:
            households.append([slot])
    return households


def _live_after(blocks: Blocks, slots: Collection[Value]) -> dict[str, set[Value]]:
    """For each block, the slots that may be read after it before they are written.

    Those that only the first block writes are left out, since every resume runs it.
    """
    reads: dict[str, set[Value]] = {label: set() for label in blocks}
    writes: dict[str, set[Value]] = {label: set() for label in blocks}
    for label, block in blocks.items():
        for each in block:
            if each.op == "load" and each.address not in writes[label]:
                reads[label].add(each.address)
            elif each.op == "store":
                writes[label].add(each.address)
    changing = {slot for label in blocks if label != _ENTRY for slot in writes[label] if slot in slots}
    live: dict[str, set[Value]] = {label: set() for label in blocks}
    changed = True
    while changed:
        changed = False
        for label in reversed(list(blocks)):
            successors = blocks[label][-1].labels
            needed = {slot for to in successors for slot in reads[to] | (live[to] - writes[to])} & changing
            changed |= needed != live[label]
            live[label] = needed
    return live
