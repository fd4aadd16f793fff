"""Forms that the vendors' compilers accept and clang refuses.

One with a clear meaning is compiled again with flags, most of which select a part of clc/lenient.h. That happens only
after its error, so other programs neither change nor wait. The rest get a line that says what to change.
"""

import re
from collections.abc import Iterator, Sequence

from clcbuild.frontend import cpp

#: Older versions of clang, on which the vendors' compilers are built, only warn of these.
WARNINGS = tuple(f"-Wno-error={name}" for name in ("incompatible-pointer-types", "int-conversion", "implicit-int"))

_NO_GENERIC = ("-cl-ext=-__opencl_c_generic_address_space", "-cl-std=CL3.0")
_SUB_GROUPS = r"undeclared identifier '(?:sub_group_|get_\w*sub_group)"
_FLAGS = {
    "bit-fields are not supported": "-D__CLC_BIT_FIELDS",
    "global sampler requires a const": "-D__CLC_CONST_SAMPLERS",
    r"'(?:__private |const )*(?:size|ptrdiff|u?intptr)_t'.* kernel parameter|illegal type '\w*(?:size|diff|ptr)_t'": (
        "-D__CLC_PLAIN_SIZES"
    ),
}
_GENERIC_TO_PRIVATE = r"passing '[^']*__generic .* to parameter of type '[^']*__private .*changes address space"

#: The built-ins whose result does not depend on the width that mixed arguments are given, with how to call each.
_MIXED = {
    **{
        name: f"__CLC_CALL_{count}(__CLC_COMMON, {name}, __VA_ARGS__)"
        for count, names in (
            (2, "min max fmin fmax maxmag minmag fdim fmod remainder pow powr atan2 atan2pi hypot copysign step"),
            (3, "clamp mad fma mix smoothstep"),
        )
        for name in names.split()
    },
    "mul24": "__CLC_CALL_2(__CLC_WORD, __CLC_MUL24, __VA_ARGS__)",
    "mad24": "__CLC_CALL_3(__CLC_WORD, __CLC_MAD24, __VA_ARGS__)",
}

_SET_STD = 'set std = "CL2.0", or pass -cl-std=CL2.0'
_ADVICE = {
    "non-kernel function variable cannot be declared in local": (
        "declare the `local` variable in the kernel, and pass the function a `local` pointer to it"
    ),
    "in the local address space can only be declared in the outermost": (
        "move the `local` variable to the kernel's outermost block"
    ),
    r"(?:incompatible type|invalid operands|arithmetic or pointer type).*float8_e\dm\d|float8_e\dm\d.*arithmetic": (
        "float8 only holds a number; use convert_float(x), and convert_float8_e4m3(x) or its kin to go back"
    ),
    r"undeclared identifier 'convert_bfloat16\w*_sat": "as with `float`, a conversion to bfloat16 has no `_sat`",
    "unknown type name '(?:template|class|namespace|constexpr|using)'": (
        'for C++, end the file\'s name in .clcpp, or set std = "CLC++2021"'
    ),
    "kernel functions cannot be used in a template": (
        "let a plain kernel call the template, with its type from a macro that `variants` lists"
    ),
    r"'(?:c(?:std\w+|math|float|limits)|type_traits|limits|utility|array|algorithm)' file not found": (
        "C++ for OpenCL has no standard library; the built-ins and their types need no header"
    ),
    r"call to '\w+' is ambiguous": "cast the arguments to the one type that you mean, as in sqrt((float)n)",
    _GENERIC_TO_PRIVATE: "a parameter that is written as an array points to private memory; write it as `T *name`",
    r"(?:passing|assigning|initializing) '(?![^']*__generic).*changes address space": (
        "give the pointer the address space of what it points to, such as `global`; from CL2.0 on, one with none "
        "takes all but `constant`"
    ),
    "undeclared identifier 'asm'|invalid (?:in|out)put constraint": (
        "assembly suits one target; put it under `#ifdef __NVPTX__` or `__AMDGCN__`, or build only for that"
    ),
    r"bool'.* kernel parameter|illegal type 'bool'": "pass `int` or `uchar`, since `bool` has no fixed size",
    "struct kernel parameters may not contain pointers|illegal pointer type": (
        "pass each pointer as a parameter of its own"
    ),
    "program scope variable must reside in constant": (
        f"declare it `constant`; for a variable that kernels write, {_SET_STD}"
    ),
    "variables in function scope cannot be declared static": "write `const` for `static`, or move it out as `constant`",
    r"type '(?:__private |const )*half'? .*not allowed|half' requires cl_khr_fp16": (
        "put `#pragma OPENCL EXTENSION cl_khr_fp16 : enable` before it"
    ),
    r"(?:undeclared identifier|unknown type name) '(?:work_group_|memory_(?:order|scope)|to_(?:global|local|private)'"
    r"|atomic_(?:load|store|init|fetch|exchange|compare|flag|u?int'|u?long'|float')|ctz'|get_\w+_linear_id)": (
        f"this came with OpenCL C 2.0; unless that is in use, {_SET_STD}"
    ),
}
_ERROR = re.compile(r"^(.*?):\d+: (?:fatal )?error: ", re.MULTILINE)


def remedies(errors: str, flags: Sequence[str]) -> tuple[str, ...]:
    """Further flags with which the program may compile, after it gave these errors with `flags`."""
    new = tuple(flag for flag in dict.fromkeys(_remedies(errors, flags)) if flag not in flags)
    return new and (*new, "-D__CLC_LENIENT")


def _remedies(errors: str, flags: Sequence[str]) -> Iterator[str]:
    yield from (flag for pattern, flag in _FLAGS.items() if re.search(pattern, errors))
    if cpp.is_chosen(flags):  # The rest is for C alone.
        return
    for name in re.findall(r"error: call to '(\w+)' is ambiguous", errors):
        if name in _MIXED:
            yield f"-U{name}"  # It may be widening small floats, which this does too.
            yield f"-D{name}(...)={_MIXED[name]}"
    if re.search(_SUB_GROUPS, errors):
        # Clang would call their extensions unsupported in this version.
        yield from ("-D__CLC_SUB_GROUPS", "-Wno-ignored-pragmas")
    if re.search(_GENERIC_TO_PRIVATE, errors):
        yield from _NO_GENERIC
        if "-cl-std=CL2.0" in flags:
            yield "-D__CLC_AS_VERSION_2"


def clearer(earlier: str, later: str) -> str:
    """The errors to show of two attempts: the later ones, unless a remedy has caused some."""
    cut_short = "too many errors emitted" in earlier and "lenient.h" not in later
    fewer = set(_ERROR.findall(later)) < set(_ERROR.findall(earlier))
    return later if not earlier or cut_short or fewer else earlier


def advised(errors: str) -> str:
    """Clang's errors, with a line for each kind that says what to change."""
    said = "\n".join(re.findall(r": (?:fatal error|error|note): .*", errors))
    return errors + "".join(f"\nnote: {advice}" for pattern, advice in _ADVICE.items() if re.search(pattern, said))
