"""Finds the kernels that cannot tell how they are grouped, and so may run a range that their groups do not divide."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

from clcbuild.entry import LOCAL_POINTER
from clcbuild.ir import I32, Builder, Function, Module, constant
from clcbuild.mangling import split_symbol
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel

#: These are made from the group's ids and sizes, but give nothing of them away.
_OF_THE_RANGE = ("get_global_id", "get_global_linear_id", "get_global_offset", "get_global_size")
#: How the names of the built-ins start that see the group, or that its work-items must all reach.
_OF_THE_GROUP = (
    "async_work_group_",
    "barrier",
    "get_enqueued_",
    "get_group_id",
    "get_local_",
    "get_max_sub_group_",
    "get_num_",
    "get_sub_group_",
    "sub_group_",
    "wait_group_events",
    "work_group_",
)
_AXES = (0, 1, 2)


def with_partial_axes(module: Module, kernels: Sequence[Kernel], own: Container[str], intrinsics: str) -> list[Kernel]:
    """`module` is linked and nothing in it is inlined yet. `own` has the program's functions.

    `intrinsics` is how the names of the target's start. Those and assembly can read any register.
    """
    shared = {name for name, variable in module.variables.items() if variable.space == LOCAL_POINTER.space}
    opaque = ("call asm", f"@{intrinsics}*") if intrinsics else ("call asm",)

    def partial_axes(kernel: Kernel) -> tuple[int, ...]:
        signature = kernel.signature
        if signature.required_local_size or any(each.kind == abi.LOCAL for each in signature.parameters):
            return ()
        reached = module.reachable([kernel.function], through=_sees_more_than_the_range)
        if any(name in shared or split_symbol(name)[0].startswith(_OF_THE_GROUP) for name in reached):
            return ()
        functions = [module.functions[name] for name in reached if name in own and name in module.functions]
        if any(function.has(*opaque) for function in functions):
            return ()
        return tuple(sorted({axis for function in functions for axis in _axes_read(function)}))

    return [replace(kernel, partial_axes=partial_axes(kernel)) for kernel in kernels]


def define_is_ragged(module: Module, kernels: Sequence[Kernel]) -> None:
    if not module.remove("__clc_is_ragged"):
        return
    builder = Builder()
    if any(kernel.partial_axes for kernel in kernels):
        context = builder.call("__clc_context", module.stack_pointer)
        builder.ret(builder.load(I32, builder.offset(context, abi.RAGGED_OFFSET), align=4))
    else:
        builder.ret(constant(I32, 0))
    module.add(Function.define("__clc_is_ragged", I32, (), builder.blocks).inlined())


def _sees_more_than_the_range(function: Function) -> bool:
    return split_symbol(function.name)[0] not in _OF_THE_RANGE


def _axes_read(function: Function) -> list[int]:
    """Only those are worth the test at the entry point, since no sensible range is long in another."""
    if function.has("@_Z20get_global_linear_idv"):
        return list(_AXES)
    asked = [call.operands[0].integer for call in function.find("@_Z13get_global_idj")]
    return [axis for axis in _AXES if axis in asked or None in asked]
