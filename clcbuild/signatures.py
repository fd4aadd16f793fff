"""Reads kernels' signatures from the IR that clang gives them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from clcbuild.errors import BuildError
from clcbuild.ir import Function, Module, Parameter, Type, unquote
from clcbuild.runtime import abi

__all__ = ["TWIN", "Kernel", "kernel_functions"]

#: Clang gives each kernel `k` a callable twin with this prefix, which holds its body.
TWIN = "__clang_ocl_kern_imp_"

_SPACES = {"1": "__global", "2": "__constant", "3": "__local"}
_VECTOR = re.compile(r"(\w+) __attribute__\(\(ext_vector_type\((\d+)\)\)\)")
_FLOAT8 = re.compile(r"(?:struct )?__clc_(float8_e\dm\d)(?:x(\d+))?")
_QUALIFIERS = re.compile(r"^((const|volatile|__global|__constant|__local) )+(?=[^*]*$)")  # Kept for arrays alone.
_IMAGE_FUNCTION = re.compile(r"_Z\d+(?:(?:read|write)_image(f|h|i|ui)\d|get_image_)")
_ENUM_TYPES = {"i8": "char", "i16": "short", "i32": "int", "i64": "long"}

_IR_TYPES = {"float": "float", "double": "double", **{name: kind for kind, name in _ENUM_TYPES.items()}}


@dataclass(frozen=True)
class Kernel:
    """A kernel in a module."""

    signature: abi.Signature
    function: str
    """The IR function that holds it."""
    parameters: tuple[Parameter, ...]
    """Their IR types and attributes, without names."""
    partial_axes: tuple[int, ...] = ()
    """If it cannot tell how it is grouped, the axes along which the last group may reach past the range."""


def kernel_functions(module: Module) -> list[Function]:
    return [
        function
        for function in module.functions.values()
        if "kernel_arg_addr_space" in function.attachments and not function.name.startswith(TWIN)
    ]


def _struct_type(parameter: Parameter) -> Type | None:
    """AMD's targets pass a struct of one member as that member. Unlike an enum, it then lacks `noundef`."""
    bare = "noundef" not in parameter.attributes and parameter.type.kind != "other"
    return parameter.by_value or (parameter.type if bare else None)


def _holds_one_value(kind: Type, module: Module) -> bool:
    kind = module.resolve(kind)
    if kind.kind not in ("struct", "array"):
        return True
    return (len(kind.members) or kind.length) == 1 and _holds_one_value(kind.member(0), module)


def _received(parameter: Parameter, module: Module, struct_sizes: Mapping[Type, int]) -> Parameter:
    """Passed as its one member, even a packed struct has that member's alignment. So it has on every target."""
    struct = parameter.by_value
    if struct and parameter.align and struct_sizes[struct] and _holds_one_value(struct, module):
        parameter = parameter.with_attributes(f"align {struct_sizes[struct]}", without=("align ",))
    return parameter.named("")


def read_kernels(
    module: Module, sizes: Callable[[Sequence[Type]], list[int]], runtime_defines: Mapping[str, str]
) -> list[Kernel]:
    """`sizes` measures IR types. The run-time defines that a kernel reads become its last parameters."""
    functions = kernel_functions(module)
    structs = sorted({kind for each in functions for kind in map(_struct_type, each.parameters) if kind})
    struct_sizes = dict(zip(structs, sizes(structs), strict=True))
    kernels = [_read_kernel(function, module, struct_sizes) for function in functions]
    return [_with_defines(kernel, module, runtime_defines) for kernel in kernels] if runtime_defines else kernels


def _with_defines(kernel: Kernel, module: Module, runtime_defines: Mapping[str, str]) -> Kernel:
    reached = (module.functions[name] for name in module.reachable([kernel.function]) if name in module.functions)
    read = {call.operands[0].integer for function in reached for call in function.find("@__clc_runtime_define")}
    parameters = tuple(
        abi.Parameter(name, abi.NUMBER, f"{kind} {name}", kind, define=index)
        for index, (name, kind) in enumerate(runtime_defines.items())
        if index in read
    )
    types = tuple(Parameter(Type(_IR_TYPES[parameter.element.removeprefix("u")])) for parameter in parameters)
    signature = kernel.signature._replace(parameters=kernel.signature.parameters + parameters)
    return Kernel(signature, kernel.function, kernel.parameters + types)


def _read_kernel(function: Function, module: Module, struct_sizes: Mapping[Type, int]) -> Kernel:
    if function.name.startswith('"'):
        raise BuildError(f"the kernel {unquote(function.name)!r} needs an ASCII name of letters, digits and _")
    if mangled := re.match(r"_Z(\d+)", function.name):
        name = function.name[mangled.end() :][: int(mangled[1])]
        raise BuildError(f"the kernel {name!r} is launched by its name, so it cannot be `overloadable`")
    lists = {
        key: [item.text if item.string is None else item.string for item in node.items]
        for key, reference in function.attachments.items()
        if key.startswith(("kernel_arg_", "reqd_")) and (node := module.node(reference))
    }
    bare = tuple(_received(parameter, module, struct_sizes) for parameter in function.parameters)
    parameters = tuple(
        _with_pixels(each, function, place, module) if each.kind == abi.IMAGE else each
        for place, each in enumerate(_parameters(bare, lists, struct_sizes))
    )
    required = tuple(map(int, lists.get("reqd_work_group_size", ())))
    return Kernel(abi.Signature(function.name, parameters, required), function.name, bare)


def _with_pixels(image: abi.Parameter, kernel: Function, place: int, module: Module) -> abi.Parameter:
    """Follows an image through calls to the built-ins that it reaches. Any other use may lead to any of them."""
    kinds, found = set(), [(kernel.name, place)]
    for name, number in found:
        function = module.functions[name]
        value = function.parameters[number].value
        for user in function.uses(value.text):
            callee = user.callee
            if builtin := _IMAGE_FUNCTION.match(callee):
                kinds |= {"float" if builtin[1] in "fh" else "integer"} if builtin[1] else set()
            elif callee in module.functions:
                places = (at for at, operand in enumerate(user.operands) if operand == value)
                found += [(callee, at) for at in places if (callee, at) not in found]
            else:
                return image
    return image._replace(pixels=kinds.pop()) if len(kinds) == 1 else image


def _parameters(
    received: Sequence[Parameter], lists: dict[str, list[str]], struct_sizes: Mapping[Type, int]
) -> Iterator[abi.Parameter]:
    keys = ("name", "addr_space", "access_qual", "type", "base_type", "type_qual")
    columns = [lists[f"kernel_arg_{key}"] for key in keys]
    for parameter, name, space, access, spelled, base, qualifiers in zip(received, *columns, strict=True):
        # Clang names an unnamed type by its place, which may be in a folder of this build alone.
        spelled = re.sub(r" at .*:\d+:\d+\)", ")", spelled)
        element, width = _element(base.removesuffix("*"))
        if base.endswith("*"):
            words = [word for word in qualifiers.split() if word != "restrict"]
            restrict = "restrict " if "restrict" in qualifiers else ""
            pointee, bracket, extents = _QUALIFIERS.sub("", spelled.removesuffix("*")).partition("[")
            pointer = f"(*{restrict}{name})[{extents}" if bracket else f"*{restrict}{name}"
            declaration = " ".join([_SPACES[space], *words, pointee, pointer])
            kind = abi.LOCAL if space == "3" else abi.BUFFER
            align = max(parameter.align, _item_size(base))
            yield abi.Parameter(name, kind, declaration, element, width, align=align, writable="const" not in words)
        elif access != "none":
            declaration = f"__{access} {spelled} {name}"
            yield abi.Parameter(name, abi.IMAGE, declaration, base, writable=access != "read_only")
        elif base == "sampler_t":
            yield abi.Parameter(name, abi.SAMPLER, f"{spelled} {name}")
        elif not element and (struct := _struct_type(parameter)):
            size = struct_sizes[struct]
            yield abi.Parameter(name, abi.STRUCT, f"{spelled} {name}", size=size, align=parameter.align or size)
        elif element := element or _ENUM_TYPES.get(parameter.type, ""):
            number = abi.Parameter(name, abi.NUMBER, f"{spelled} {name}", element, width)
            if _FLOAT8.fullmatch(base):  # To clang it is a struct, which some targets copy.
                _, size = number.layout()
                number = number._replace(size=size, align=size)
            yield number
        else:
            raise BuildError(f"a kernel cannot take the parameter '{spelled} {name}'")


def _item_size(pointer: str) -> int:
    """Of the numbers or vectors that it points to, or 1. They are aligned to that; clang for AArch64 stops at 16."""
    element, width = _element(re.sub(r"\[\d*\]|\*$", "", pointer))
    return abi.Parameter("", abi.NUMBER, "", element, width).layout()[1] if element else 1


def _element(base: str) -> tuple[str, int]:
    """A type's scalar and width; the scalar is empty for a struct or void."""
    vector = _VECTOR.fullmatch(base)
    scalar, width = (vector[1], int(vector[2])) if vector else (base, 1)
    if scalar == "__bf16":
        return "bfloat16", width
    if small := _FLOAT8.fullmatch(scalar):
        return small[1], int(small[2] or 1)
    scalar = re.sub(r"^_Atomic\((.*)\)$", r"\1", scalar).replace("unsigned ", "u").removeprefix("atomic_")
    return (scalar, width) if scalar in abi.SCALARS else ("", 1)
