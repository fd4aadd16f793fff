"""Builds kernels' entry points, which unpack a launch and call the kernel as an ordinary function.

What work-items need besides their arguments is in the *context*, a private struct that the library reads
through `__clc_context()`; see libclc/include/clc/context.h. Inlining dissolves it into registers.
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping, Sequence

from clcbuild import ir
from clcbuild.errors import BuildError
from clcbuild.ir import Builder, Function, Instruction, Module, Parameter, Value
from clcbuild.runtime import abi
from clcbuild.signatures import Kernel

__all__ = [
    "CONTEXT",
    "GROUP_ID_OFFSET",
    "IMAGE_TYPE",
    "LAUNCH",
    "LAUNCH_TYPE",
    "LOCAL_ID_OFFSET",
    "LOCAL_POINTER",
    "add_gpu_entry",
    "call_kernel",
    "check_group_size",
    "inherited_attributes",
    "slots",
    "uses_context",
]

#: The context starts with the launch record. The ids are there for targets with no registers for them.
LOCAL_ID_OFFSET = abi.LAUNCH.size
GROUP_ID_OFFSET = LOCAL_ID_OFFSET + 12
_DEFINES_OFFSET = GROUP_ID_OFFSET + 12

LOCAL_POINTER = ir.pointer(3)
CONTEXT = "%clc.context"
"""The name of the parameter that points to the context."""


def _record_type(record: struct.Struct) -> ir.Type:
    """The IR type of a record of unsigned integers."""
    fields = re.findall(r"(\d*)([IQ])", record.format)
    return ir.struct(*({"I": ir.I32, "Q": ir.I64}[code] for count, code in fields for _ in range(int(count or 1))))


LAUNCH_TYPE = _record_type(abi.LAUNCH)
IMAGE_TYPE = _record_type(abi.IMAGE_DESCRIPTOR)
LAUNCH = Value(LAUNCH_TYPE, "%clc.launch")
"""The launch record, as an entry point names it."""


def check_group_size(kernel: Kernel) -> None:
    if (size := math.prod(kernel.signature.required_local_size)) > abi.MAX_LOCAL_SIZE:
        raise BuildError(
            f"error: the kernel '{kernel.signature.name}' requires work-groups of {size}, "
            f"and the limit is {abi.MAX_LOCAL_SIZE}"
        )


def slots(kernel: Kernel, local_offsets: bool = True) -> list[Parameter]:
    """How each of a kernel's arguments arrives at its entry point."""
    kinds = {abi.IMAGE: IMAGE_TYPE, abi.SAMPLER: ir.I32, **({abi.LOCAL: ir.I32} if local_offsets else {})}
    received = []
    for index, (declared, parameter) in enumerate(zip(kernel.signature.parameters, kernel.parameters, strict=True)):
        # Our own values all have a dot in their names, so the user's cannot clash with them.
        name = f'%"{declared.name}"' if declared.name else f"%unnamed.{index}"
        received.append(Parameter(kinds[declared.kind], name) if declared.kind in kinds else parameter.named(name))
    return received


def call_kernel(
    module: Module, kernel: Kernel, context: Mapping[int, Value], dynamic_local: Value | None, builder: Builder
) -> None:
    """Write instructions that fill the context, and last call the kernel with the values named by `slots`.

    `context` has values by their offset. Each `__local` argument is an offset from `dynamic_local`,
    or a plain pointer if that is None.
    """
    builder.add(_prepare_call(module, kernel, context, dynamic_local, builder))


def _prepare_call(
    module: Module, kernel: Kernel, context: Mapping[int, Value], dynamic_local: Value | None, builder: Builder
) -> Instruction:
    """Fill the context, and return the call, whose first operand it is."""
    signature, stores = kernel.signature, dict(context)
    if not (context and kernel.partial_axes):  # So a kernel that is never launched so does not pay for the test.
        stores[abi.RAGGED_OFFSET] = ir.constant(ir.I32, 0)
    for axis, extent in enumerate(signature.required_local_size):
        stores[abi.LOCAL_SIZE_OFFSET + 4 * axis] = ir.constant(ir.I32, extent)
    size = _DEFINES_OFFSET + 8 * (1 + max((each.define for each in signature.parameters), default=-1))
    arguments, attributes = [], []
    received = slots(kernel, dynamic_local is not None)
    for declared, parameter, slot in zip(signature.parameters, kernel.parameters, received, strict=True):
        value = slot.value
        if declared.define >= 0:
            stores[_DEFINES_OFFSET + 8 * declared.define] = value
            continue
        if declared.kind == abi.IMAGE:
            # An image's handle is the offset of its descriptor in the context.
            stores[size], value = value, builder.cast("inttoptr", ir.constant(ir.I32, size), parameter.type)
            size += abi.IMAGE_DESCRIPTOR.size
        elif declared.kind == abi.SAMPLER:
            value = builder.cast("inttoptr", value, parameter.type)
        elif declared.kind == abi.LOCAL and dynamic_local is not None:
            value = builder.offset(dynamic_local, value)
        arguments.append(value)
        attributes.append(parameter.attributes if parameter.by_value else ())
    start = builder.alloca(ir.array(size, ir.I8), module.stack_pointer, align=8, name=CONTEXT)
    for offset, value in stores.items():
        builder.store(value, builder.offset(start, offset), align=math.gcd(offset, 8))
    return Instruction("call", (start, *arguments), callee=kernel.function, argument_attributes=((), *attributes))


def _call_within_range(module: Module, call: Instruction, axes: Sequence[int], builder: Builder) -> None:
    """Work-items that are past the end of a ragged range skip the call."""
    context, within, done = call.operands[0], builder.fresh(), builder.fresh()

    def field(offset: int) -> Value:
        return builder.load(ir.I32, builder.offset(context, offset), align=4)

    def ask(name: str, axis: int) -> Value:
        function = module.functions[f"_Z{len(name)}{name}j"]
        arguments = (context, ir.constant(ir.I32, axis))[-len(function.parameters) :]
        return builder.call(function.name, function.result, *arguments)

    def item(axis: int) -> Value:
        first = builder.op("mul", ask("get_group_id", axis), ask("get_local_size", axis))
        return builder.op("add", first, ask("get_local_id", axis))

    ragged = field(abi.RAGGED_OFFSET)
    if tuple(axes) == (0,):
        # One comparison, which no id fails if `ragged` is 0. It is of the kernel's own id, so the kernel's own test of
        # that can share the branch.
        global_id = builder.op("add", item(0), ask("get_global_offset", 0))
        past = builder.op("icmp ugt", builder.cast("trunc", global_id, ir.I32), builder.op("xor", ragged, -1))
    else:
        past = ir.constant(ir.I1, False)
        for axis in axes:
            size = field(abi.GROUP_COUNT_OFFSET + 4 * axis)
            past = builder.op("or", past, builder.op("icmp uge", builder.cast("trunc", item(axis), ir.I32), size))
        past = builder.op("and", past, builder.op("icmp ne", ragged, 0))
    builder.branch(past, done, within)
    builder.start(within)
    builder.add(call)
    builder.jump(done)
    builder.start(done)


def uses_context(module: Module, kernel: Kernel) -> bool:
    """Whether a kernel, or anything that it calls, reads the context."""
    return any(module.functions[kernel.function].uses(CONTEXT))


def inherited_attributes(module: Module, kernel: Kernel) -> tuple[str, ...]:
    """What an entry point must share with its kernel, such as the floating-point mode."""
    attributes = module.functions[kernel.function].attributes
    return ("convergent", "nounwind", *(word for word in attributes if word.startswith('"')))


def add_gpu_entry(
    module: Module, kernel: Kernel, convention: str, attributes: Sequence[str] = (), *, plain: bool = False
) -> None:
    """Add an entry point with the kernel's name and parameters, followed by the launch record.

    It leaves out the work-items that are past the range along `kernel.partial_axes`.
    `__local` arguments arrive as offsets into dynamic local memory. With `plain` they stay pointers and
    there is no launch record, so the target must override every work-item function that reads it.
    """
    function, builder = module.functions[kernel.function], Builder()
    module.add(function.keeping_attachments("dbg"))
    attachments = function.keeping_attachments("reqd_work_group_size").attachments
    if reference := function.attachments.get("dbg"):
        # Unless the entry point and its call have lines too, the kernel's are lost.
        scope, attachments["dbg"] = module.node(reference), module.new_reference()
        assert scope is not None
        module.set_node(attachments["dbg"], scope)
        place = (("line", dict(scope.fields).get("line", "0")), ("scope", attachments["dbg"]))
        builder.location = str(ir.Node(kind="DILocation", fields=place))
    context = {} if plain else {0: LAUNCH}
    call = _prepare_call(module, kernel, context, None if plain else _dynamic_local(module, kernel), builder)
    if kernel.partial_axes and not plain:
        _call_within_range(module, call, kernel.partial_axes, builder)
    else:
        builder.add(call)
    builder.ret()
    replaced = tuple(attribute.partition("=")[0] for attribute in attributes)
    inherited = [word for word in inherited_attributes(module, kernel) if not word.startswith(replaced)]
    name, parameters = kernel.signature.name, slots(kernel, not plain) + [Parameter(*each) for each in context.values()]
    entry = Function.define(name, ir.VOID, parameters, builder.blocks, convention, (*inherited, *attributes))
    module.add(entry.with_attachments(attachments))


def _dynamic_local(module: Module, kernel: Kernel) -> Value:
    """The start of the local memory that a launch adds, aligned for each argument that points into it."""
    align = max([16, *(each.align for each in kernel.signature.parameters if each.kind == abi.LOCAL)])
    start = ir.Variable(f"__clc_dynamic_local_{align}", ir.array(0, ir.I8), None, 3, align, flags=("external",))
    module.add(start)
    return start.address
