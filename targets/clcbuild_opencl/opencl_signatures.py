"""Kernels' signatures as a device's own compiler sees them, which its macros can make differ from the build's.

A driver names each parameter's type as the source spells it. A kernel that is added to the source tells what the
names of the program's own types stand for.
"""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from clcbuild.runtime import abi

PROBE = "clcbuild_probe"
FACTS_PER_TYPE = 3

_SPACES = {0x119B: "__global", 0x119C: "__local", 0x119D: "__constant"}
_ACCESS = {0x11A0: "__read_only", 0x11A1: "__write_only", 0x11A2: "__read_write"}
_CONST = 1
_QUALIFIERS = re.compile(r"\*|\b(?:const|volatile|restrict|__(?:global|constant|local|private|generic|\w+_only))\b")
_WIDTHS = (1, 2, 3, 4, 8, 16)
_NUMBERS = {f"{name}{width}".removesuffix("1"): (name, width) for name in abi.SCALARS for width in _WIDTHS}
_NUMBERS["signed char"] = _NUMBERS["char"]


class Argument(NamedTuple):
    """The answers of `clGetKernelArgInfo`."""

    space: int
    access: int
    type: str
    qualifiers: int
    name: str


def bare_type(spelled: str) -> str:
    """A type without its qualifiers; for a pointer, what it points to."""
    words = " ".join(_QUALIFIERS.sub(" ", spelled).split())
    return re.sub(r"^atomic_(?=u?int$|u?long$|float$|double$)", "", words.replace("unsigned ", "u"))


def type_of(parameter: abi.Parameter) -> str:
    return bare_type(parameter.declaration.removesuffix(parameter.name))


def own_types(names: Iterable[str]) -> list[str]:
    """Those of these bare types that need the probe. A type with no name cannot be asked about."""
    builtin = re.compile(r"void|sampler_t|(__\w+ )?image\w+_t|.*\(.*")
    return sorted({name for name in names if name not in _NUMBERS and not builtin.fullmatch(name)})


def probe(types: Sequence[str]) -> bytes:
    """Text to follow a program. Its kernel gives each type's size, its alignment, and its place among the numbers."""
    if not types:
        return b""
    tests = {"": "", "half": "", "double": ""}
    for place, (name, (element, _)) in enumerate(_NUMBERS.items(), 1):
        group = element if element in tests and name != "half" else ""
        tests[group] += f" + {place} * CLCBUILD_SAME(const T, const {name})"
    lines = ['\n#line 1 "<clcbuild>"', "#ifdef __OPENCL_CPP_VERSION__", "#define CLCBUILD_SAME __is_same", "#else"]
    lines += ["#define CLCBUILD_SAME __builtin_types_compatible_p", "#endif", f"#define CLCBUILD_ANY(T) {tests['']}"]
    for element, extension in (("half", "cl_khr_fp16"), ("double", "cl_khr_fp64")):
        lines += [f"#ifdef {extension}", f"#pragma OPENCL EXTENSION {extension} : enable"]
        lines += [
            f"#define CLCBUILD_{element}(T) {tests[element]}",
            "#else",
            f"#define CLCBUILD_{element}(T)",
            "#endif",
        ]
    lines.append(f"__kernel void {PROBE}(__global ulong *clcbuild_facts) {{")
    for name in types:
        number = f"CLCBUILD_ANY({name}) CLCBUILD_half({name}) CLCBUILD_double({name})"
        lines += [f"*clcbuild_facts++ = {fact};" for fact in (f"sizeof({name})", f"__alignof__({name})", number)]
    return "\n".join([*lines, "}\n"]).encode()


def parameter(argument: Argument, facts: Mapping[str, Sequence[int]]) -> abi.Parameter:
    """`facts` has what the probe gave for each type. A struct that it lacks has the size 0."""
    name, kind = argument.name, bare_type(argument.type)
    if access := _ACCESS.get(argument.access):
        return abi.Parameter(name, abi.IMAGE, f"{access} {kind} {name}", kind, writable=access != "__read_only")
    if kind == "sampler_t":
        return abi.Parameter(name, abi.SAMPLER, f"{kind} {name}")
    size, align, place = facts.get(kind, (0, 1, 0))
    element, width = _NUMBERS.get(list(_NUMBERS)[place - 1] if place else kind, ("", 1))
    if space := _SPACES.get(argument.space):
        is_const = bool(argument.qualifiers & _CONST) or space == "__constant"
        return abi.Parameter(
            name,
            abi.LOCAL if space == "__local" else abi.BUFFER,
            f"{space} {'const ' * is_const}{kind} *{name}",
            element,
            width,
            align=_number_size(element, width) or align,
            writable=not is_const,
            record=json.dumps({"size": size}) if size and not element else "",
        )
    if element:
        return abi.Parameter(name, abi.NUMBER, f"{kind} {name}", element, width)
    return abi.Parameter(name, abi.STRUCT, f"{kind} {name}", size=size, align=align)


def difference(built: Sequence[abi.Parameter], found: Sequence[abi.Parameter]) -> str:
    """Why arguments for the first parameters do not suit the second; empty if they do."""
    if len(built) != len(found):
        return f"it has {len(found)} parameters there, not {len(built)}"
    for ours, theirs in zip(built, found, strict=True):
        if not _suits(ours, theirs):
            return f"'{ours.declaration}' ({_meaning(ours)}) is '{theirs.declaration}' ({_meaning(theirs)}) there"
    return ""


def _suits(ours: abi.Parameter, theirs: abi.Parameter) -> bool:
    by_value = (abi.NUMBER, abi.STRUCT, abi.SAMPLER)  # The name of a type that is not known may be any of them.
    if ours.kind != theirs.kind and not (ours.kind in by_value and theirs.kind in by_value):
        return False
    if theirs.writable and not (ours.writable or ours.proved):
        return False
    if ours.element and theirs.element and ours.kind != abi.IMAGE:
        # C leaves the sign of an enum open.
        return (ours.element.removeprefix("u"), ours.width) == (theirs.element.removeprefix("u"), theirs.width)
    return _size(ours) == _size(theirs) or not (_size(ours) and _size(theirs))


def _meaning(parameter: abi.Parameter) -> str:
    if parameter.element:
        return parameter.element + str(parameter.width) * (parameter.width > 1)
    return f"{_size(parameter)} bytes" if _size(parameter) else parameter.kind


def _size(parameter: abi.Parameter) -> int:
    """Of its value or of what it points to; 0 if that is not known."""
    recorded: int = json.loads(parameter.record)["size"] if parameter.record else 0
    return _number_size(parameter.element, parameter.width) or parameter.size or recorded


def _number_size(element: str, width: int) -> int:
    return struct.calcsize(f"<{abi.SCALARS[element]}") * (4 if width == 3 else width) if element in abi.SCALARS else 0
