"""Makes kernels into the ordinary functions that `clcbuild.entry` calls, which take the context first."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

from clcbuild import ir
from clcbuild.entry import CONTEXT, LOCAL_POINTER
from clcbuild.ir import Builder, Function, Instruction, Module, Parameter, Value
from clcbuild.runtime import abi
from clcbuild.signatures import TWIN, Kernel

_SCRATCH_PER_SUB_GROUP = 16
_TURN = "__clc_group_turn"


def prepare(module: Module, kernels: Sequence[Kernel], sub_group_size: int) -> list[Kernel]:
    """This also hides every symbol."""
    _define_group_scratch(module, _SCRATCH_PER_SUB_GROUP * abi.MAX_LOCAL_SIZE // sub_group_size)
    _provide_group_turn(module, kernels)
    context = Parameter(module.stack_pointer, CONTEXT)
    users = pass_as_parameter(module, "__clc_context", context)
    for name, function in list(module.functions.items()):
        function = function.with_linkage("internal")
        if name.startswith(TWIN):
            function = function.keeping_attachments("dbg").inlined()
        elif name in users and "noinline" not in function.attributes:
            function = function.inlined()
        module.add(function)
    prepared = []
    for kernel in kernels:
        function = module.functions.pop(kernel.function)
        parameters = function.parameters if function.name in users else (context, *function.parameters)
        function = replace(function, name=f"kernel.{function.name}", parameters=parameters)
        module.add(function.with_result(ir.VOID, "internal").inlined())
        prepared.append(replace(kernel, function=function.name))
    for variable in module.variables.values():
        if variable.initialiser and {"internal", "private", "appending"}.isdisjoint(variable.flags):
            module.add(variable.with_linkage("internal"))
    return prepared


def _define_group_scratch(module: Module, size: int) -> None:
    """Local memory for work-group functions: OpenCL C can declare it only in a kernel."""
    if module.remove("__clc_group_scratch"):
        kind, builder = ir.array(size, ir.I8), Builder()
        module.add(scratch := ir.Variable("clc.scratch", kind, Value(kind, "undef"), LOCAL_POINTER.space, align=32))
        builder.ret(scratch.address)
        module.add(Function.define("__clc_group_scratch", LOCAL_POINTER, (), builder.blocks).inlined())


def _provide_group_turn(module: Module, kernels: Sequence[Kernel]) -> None:
    """A private variable that lasts from one work-group function to the next, and so belongs to the kernel."""
    if _TURN not in module.declared():
        return
    turn = Parameter(module.stack_pointer, "%clc.turn")
    users = pass_as_parameter(module, _TURN, turn)
    for name in users:
        if "noinline" not in module.functions[name].attributes:
            module.add(module.functions[name].inlined())
    for function in (module.functions[kernel.function] for kernel in kernels if kernel.function in users):
        start, blocks = Builder(function), function.blocks
        start.store(ir.constant(ir.I32, 0), start.alloca(ir.I32, turn.type, name=turn.name))
        next(iter(blocks.values()))[:0] = start.instructions
        module.add(replace(function.with_blocks(blocks), parameters=function.parameters[1:]))


def pass_as_parameter(module: Module, source: str, parameter: Parameter) -> set[str]:
    """Replace each call of `source()` by a new first parameter of every function that leads to it.

    OpenCL C has no function pointers, so every use of a function is a call. Returns those functions.
    """
    module.remove(source)
    users = set(module.users([source]))
    for name in users:
        function = module.functions[name].with_attributes(without=("memory(", "speculatable"))
        module.add(replace(function, parameters=(parameter, *function.parameters)))
    for name in users:
        function = module.functions[name]
        callees = tuple(
            (each, module.functions[each].variadic_signature) for each in function.references if each in users
        )
        module.add(_passing_on(function, source, parameter, callees))
    return users


@functools.lru_cache(maxsize=512)  # The same built-ins come up in job after job.
def _passing_on(
    function: Function, source: str, parameter: Parameter, callees: tuple[tuple[str, ir.Type], ...]
) -> Function:
    """`callees` has the name and the variadic signature of each that takes the parameter."""
    signatures = dict(callees)

    def pass_on(call: Instruction, _: Builder) -> Instruction | Value:
        if call.callee == source:
            return parameter.value
        return replace(
            call,
            operands=(parameter.value, *call.operands),
            argument_attributes=((), *call.argument_attributes),
            element=signatures[call.callee],
            attributes=(),  # They may promise that it reads no memory.
        )

    return function.rewrite(pass_on, *(f"@{name}" for name in (source, *signatures)))
