"""The function that runs one work-item. It returns the number of the barrier that it stopped at, or FINISHED.

A gang's function takes the same parameters, with the x of its first work-item and its place among the gangs. A packed
gang takes the x at which its rows start, and works out its ids.
"""

from __future__ import annotations

from clcbuild import entry
from clcbuild.ir import I1, I32, I64, PTR, VOID, Builder, Function, Module, Parameter, Value, constant
from clcbuild.signatures import Kernel

FINISHED = 0
"""What a work-item returns at its end. It is also where one starts."""

BLOCK, SCRATCH = Value(PTR, "%clc.block"), Value(PTR, "%clc.scratch")
DYNAMIC = Value(entry.LOCAL_POINTER, "%clc.dynamic")
GROUP_IDS, LOCAL_IDS = (tuple(Value(I32, f"%{kind}.{axis}") for axis in "xyz") for kind in ("group", "local"))
ITEM = Value(I64, "%clc.item")
"""Its place in the group, counted through all three axes."""
LEFT = Value(I32, "%clc.lanes")
"""The work-items from it to the end of its row, or of all the packed rows. They may be fewer than a gang."""
WIDTH, HEIGHT = Value(I32, "%clc.width"), Value(I32, "%clc.height")
"""The length of the rows that are being run, and how many a plane has."""
RESUME = Value(I32, "%clc.resume")
"""The barrier that it goes on from."""
SAVED = Value(PTR, "%clc.saved")
"""The scratch memory again, for values that are kept across barriers. LLVM is told that nothing else reaches them."""
COMMON = Value(PTR, "%clc.common")
"""What the whole group keeps across a barrier. Each value has two cells: as it was there, and as it is at the next."""
CELL_BYTES = 8

PARAMETERS = (BLOCK, SCRATCH, DYNAMIC, SAVED, COMMON, *GROUP_IDS, *LOCAL_IDS, ITEM, LEFT, WIDTH, HEIGHT, RESUME)


def name_for(kernel: Kernel) -> str:
    return f"item.{kernel.signature.name}"


def add_work_item(module: Module, kernel: Kernel) -> None:
    context, out = {0: entry.LAUNCH}, Builder()
    for axis in range(3):
        context[entry.LOCAL_ID_OFFSET + 4 * axis] = LOCAL_IDS[axis]
        context[entry.GROUP_ID_OFFSET + 4 * axis] = GROUP_IDS[axis]
    _unpack(kernel, out)
    entry.call_kernel(module, kernel, context, DYNAMIC, out)
    out.ret(constant(I32, FINISHED))
    attributes = entry.inherited_attributes(module, kernel)
    module.add(module.functions[kernel.function].with_attachments({}))
    module.add(Function.define(name_for(kernel), I32, PARAMETERS, out.blocks, attributes=attributes))


def turned(item: Function, along: int) -> Function:
    """The same work-item, for a caller whose x is the axis `along`."""
    pairs = [(ids[0].text, ids[along].text) for ids in (GROUP_IDS, LOCAL_IDS)]
    return item.substituted(dict(pairs) | {second: first for first, second in pairs}) if along else item


def _unpack(kernel: Kernel, out: Builder) -> None:
    """Load the arguments and the launch record from the block."""
    _, offsets = kernel.signature.block()
    for index, (slot, offset) in enumerate(zip([*entry.slots(kernel), Parameter(*entry.LAUNCH)], offsets, strict=True)):
        place = out.offset(BLOCK, constant(I64, offset))
        if slot.by_value:
            declared = kernel.signature.parameters[index]
            copy = out.alloca(slot.by_value, align=declared.align, name=slot.name)
            out.call("llvm.memcpy", VOID, copy, place, constant(I64, declared.size), constant(I1, False))
        else:
            out.load(slot.type, place, align=1, name=slot.name)
