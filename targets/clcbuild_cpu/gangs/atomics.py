"""Makes one atomic operation for a gang whose lanes all name the same place, as they do with a counter or a total.

It acts as theirs would one after the other, with no other thread's between them.
"""

from __future__ import annotations

from clcbuild.ir import Value, constant
from clcbuild_cpu.gangs.steps import Step
from clcbuild_cpu.gangs.strides import Strides
from clcbuild_cpu.gangs.writer import Mask, Writer

#: For each operation, the one that joins its operands.
_JOINING = {"sub": "add", "min": "smin", "max": "smax"} | {op: op for op in ("add", "and", "or", "xor", "umin", "umax")}


def is_combined(step: Step, strides: Strides) -> bool:
    update = step.model
    if update.op != "atomicrmw" or update.predicate not in _JOINING or len(step.code) > 1:
        return False
    return not strides.varies(update.operands[0]) and update.type.kind == "integer"


def combine(out: Writer, step: Step, mask: Mask) -> None:
    """Each lane's result is the old value joined with the operands of the lanes before it."""
    update, (place, operand) = step.model, step.model.operands
    op, top = _JOINING[update.predicate], 1 << update.type.bits - 1
    neutral = constant(out.wide(update.type), {"and": -1, "umin": -1, "smin": top - 1, "smax": top}.get(op, 0))

    def applied(op: str, first: Value, second: Value) -> Value:
        is_intrinsic = op.endswith(("min", "max"))
        return out.call(f"llvm.{op}", first.type, first, second) if is_intrinsic else out.op(op, first, second)

    def from_before(distance: int, vector: Value) -> Value:
        return out.shuffle([*[out.lanes] * distance, *range(out.lanes - distance)], vector, neutral)

    operands = out.op("select", out.flags(mask.word, update.type), out.op("freeze", out.vector(operand)), neutral)
    old = out.like(update, place, out.call(f"llvm.vector.reduce.{op}", update.type, operands))
    for result in step.results:
        earlier = from_before(1, operands)
        for power in range(out.lanes.bit_length() - 1):
            earlier = applied(op, earlier, from_before(1 << power, earlier))
        out.vectors[result] = applied("sub" if update.predicate == "sub" else op, out.splat(old, out.lanes), earlier)
