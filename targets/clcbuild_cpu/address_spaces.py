"""Tells which address space a generic pointer is in, by where it points.

Private memory is the stack, and the arrays in scratch memory that outlive barriers. Local memory is the rest of
the scratch memory, whose size the driver keeps in the 8 bytes before it.
"""

from clcbuild.errors import BuildError
from clcbuild.ir import I64, PTR, Builder, Function, Instruction, Module, Value
from clcbuild_cpu.items import SCRATCH

QUERIES = _IS_LOCAL, _IS_PRIVATE = ("__clc_is_local", "__clc_is_private")

_RED_ZONE = 128  # A function that calls no other may use this much below the stack pointer.
_ABOVE_RETURN = 512
"""A variable may lie above the return address: among AArch64's saved registers, or where an argument was passed."""


def answer_queries(item: Function, local_size: int, fixed_size: int) -> Function:
    """Scratch memory has local variables up to `local_size`, and private ones from there to `fixed_size`."""

    def answer(query: Instruction, out: Builder) -> Value:
        address, start = (out.cast("ptrtoint", each, I64) for each in (query.operands[0], SCRATCH))
        offset = out.op("sub", address, start)
        is_saved = out.op("icmp ult", out.op("sub", offset, local_size), fixed_size - local_size)
        if query.callee == _IS_LOCAL:
            size = out.load(I64, out.cast("inttoptr", out.op("sub", start, 8), PTR))
            return out.op("select", is_saved, False, out.op("icmp ult", offset, size))
        low = out.cast("ptrtoint", out.call("llvm.stacksave", PTR), I64)
        # The frame pointer would not do: on Windows it is at the bottom.
        high = out.cast("ptrtoint", out.offset(out.call("llvm.addressofreturnaddress", PTR), _ABOVE_RETURN), I64)
        is_above = out.op("icmp uge", address, out.op("sub", low, _RED_ZONE))
        return out.op("or", is_saved, out.op("and", is_above, out.op("icmp ule", address, high)))

    return item.rewrite(answer, f"@{_IS_LOCAL}", f"@{_IS_PRIVATE}")


def check_all_answered(module: Module) -> None:
    """Only a recursive function can have escaped being inlined into a work-item."""
    if any(module.users(QUERIES)):
        raise BuildError("error: on the cpu target, a recursive function cannot use to_global, its kin or get_fence")
