"""Which function of one lane's values an instruction stands for.

An instruction has the function of its own name in this folder's .cl files, with its sources in order, unless it is in
the table below. There a digit is a source, `d` the destination's old value, `k` the literal, `m` the mask that the
instruction selects by, `v` VCC, `l` the lane's number, `e` the way to err, `r` the rounding mode, `g` the
processor's major number, `t` a truth table, and `#N` a number.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from clcbuild_emulator.amdgcn.context import ERRING, LANE, MODE, VCC, Context
from clcbuild_emulator.vocabulary import Rounding

#: Patterns of names without their `v_` or `s_`, and templates.
_TABLE = {
    r"(mov|not|and|or|xor)_b(32|64)": r"\1_b\2",
    r"(add|sub|mad)_[ui](16|32|64)": r"\1_u\2",
    r"subrev_([uf](?:16|32))": r"sub_\1 1 0",
    r"(min|max)_([ui](?:16|32))": r"\1_\2",
    r"mul_(?:lo_u|i|u)(16|32|64)": r"mul_u\1",
    r"mul_hi_([ui]32)": r"mul_hi_\1",
    r"(mul|mad)_[ui]32_([ui]24)": r"\1_\2",
    r"mad_[ui]64_([ui]32)": r"mad_wide_\1",
    r"lshl_b(32|64)": r"shl_u\1",
    r"lshr_b(32|64)": r"shr_u\1",
    r"ashr_i(32|64)": r"shr_i\1",
    r"lshlrev_b(\d\d)": r"shl_u\1 1 0",
    r"lshrrev_b(\d\d)": r"shr_u\1 1 0",
    r"ashrrev_i(\d\d)": r"shr_i\1 1 0",
    r"lshl([1-4])_add_u32": r"v_lshl_add_u32 0 #\1 1",
    r"bf?rev_b(32|64)": r"reverse_b\1",
    r"bcnt1_i32_b(32|64)": r"count_ones_b\1",
    r"alignbit_b32": "funnel_right_b32",
    r"cndmask_b(16|32)": r"v_cndmask_b\1 0 1 m l",
    r"mbcnt_(lo|hi)_u32_b32": r"v_mbcnt_\1_u32_b32 0 1 l",
    r"(add|sub|mul|fma|minimum|maximum|floor|ceil|trunc)_(f\d\d)": r"\1_\2",
    r"rndne_(f\d\d)": r"rint_\1",
    r"fmac_(f\d\d)": r"fma_\1 0 1 d",
    r"fmaak_(f\d\d)": r"fma_\1 0 1 k",
    r"fmamk_(f\d\d)": r"fma_\1 0 k 1",
    r"mac_(f\d\d)": r"v_mad_\1 0 1 d",
    r"madak_(f\d\d)": r"v_mad_\1 0 1 k",
    r"madmk_(f\d\d)": r"v_mad_\1 0 k 1",
    r"fmac_dx9_zero_f32": "v_fma_dx9_zero_f32 0 1 d",
    r"dot2acc_f32_f16": "v_dot2_f32_f16 0 1 d",
    r"(dot\d)c_(i32_i\d+)": r"v_\1_\2 0 1 d",
    r"cvt_f32_f16": "widen_f16",
    r"cvt_f64_f32": "widen_f32",
    r"cvt_f16_f32": "narrow_f32 0 r",
    r"cvt_f32_f64": "narrow_f64 0 r",
    r"cvt_f32_ubyte(\d)": r"v_cvt_f32_ubyte 0 #\1",
    r"(?:s_)?(rcp|rsq|sqrt|exp|log)_(f\d\d)": r"v_\1_\2 e 0",
    r"(sin|cos)_(f\d\d)": r"v_\1_\2 e 0 g",
    r"div_fmas_(f\d\d)": r"v_div_fmas_\1 0 1 2 v l",
    r"(min|max)_(f\d\d)": r"v_\1_\2 0 1 g",
    r"(min3|max3|med3|minmax|maxmin)_(f\d\d)": r"v_\1_\2 0 1 2 g",
    r"bitop3_(b\d\d)": r"v_bitop3_\1 0 1 2 t",
    r"bfe_([ui]32)": r"extract_\1",
}

#: In this order, a comparison's number is its set of `Outcome`s.
_COMPARISONS = ("f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t")
_TRUTHS = {name: truth for truth, name in enumerate(_COMPARISONS)} | {"ne": 5, "tru": 15}
_SUFFIXES = {"half": "f16", "float": "f32", "double": "f64"}
_EXACT = re.compile(r"(v_)?(min|max|med|widen|floor|ceil|trunc|rint|frexp|cvt_f64|cvt_f32_ubyte)")
_KEEP_SUBNORMALS = ("v_cmp_class", "v_div_scale", "v_div_fmas")


class Operation(NamedTuple):
    function: str
    operands: tuple[str, ...]


@functools.cache
def _template(name: str) -> tuple[str, ...]:
    bare = name[2:]
    if compare := re.fullmatch(r"cmp[xk]?_(\w+)_([fiu]\d\d)", bare):
        if compare[1] == "class":
            return (f"v_cmp_class_{compare[2]}",)
        return f"compare_{compare[2]}", "0", "1", f"#{_TRUTHS[compare[1]]}"
    for pattern, template in _TABLE.items():
        if found := re.fullmatch(pattern, bare):
            return tuple(found.expand(template).split())
    return (name,)


def find(context: Context, name: str) -> Operation:
    """A scalar instruction may have the function of its vector twin."""
    if re.search("_[fb][pf]8", name) and context.processor.startswith(("gfx942", "gfx9-4")):
        raise context.lacking("for this processor's own 8-bit formats")
    functions = context.program.functions
    function, *operands = (name,) if name.startswith("s_") and name in functions else _template(name)
    function = function if function in functions else f"v_{function[2:]}"
    if function not in functions:
        raise context.lacking()
    return Operation(function, tuple(operands or map(str, range(len(functions[function].operands)))))


def apply(
    context: Context, operation: Operation, result: int, values: Mapping[str, int], *, scalar: bool = False
) -> None:
    """Compute into `result`, in the wave's floating-point mode. `values` has the sources, `d`, `k` and `m`."""
    program, function = context.program, operation.function
    kinds, result_kind = program.functions[function].operands, program.functions[function].result
    run = program.first if scalar else program.lanes
    rows = [values[each] if each in values else _implied(context, each, result_kind) for each in operation.operands]
    flushes = context.flushes and not function.startswith(_KEEP_SUBNORMALS)
    if flushes:
        rows = [
            context.computed(f"flush_source_{_SUFFIXES[kind]}", row, MODE, scalar=scalar) if kind in _SUFFIXES else row
            for row, kind in zip(rows, kinds, strict=True)
        ]
    if context.rounds and result_kind in _SUFFIXES and "r" not in operation.operands and not _EXACT.match(function):
        directed = "_rounded_".join(function.rsplit("_", 1))
        if directed in program.functions:
            function, rows = directed, [*rows, _implied(context, "r", result_kind)]
        else:
            message = f"the emulator has '{context.instruction.name}' only with rounding to nearest"
            program.call("require_zero", _implied(context, "r", result_kind), program.message(message))
    run(function, result, *rows)
    if flushes and result_kind in _SUFFIXES:
        run(f"flush_result_{_SUFFIXES[result_kind]}", result, result, MODE)


def _implied(context: Context, letter: str, result_kind: str) -> int:
    constant = context.program.constant
    if letter == "r" and context.rounds:
        return context.computed(
            "extract_u32", MODE, constant(0 if result_kind == "float" else 2), constant(2), scalar=True
        )
    numbers = {"r": Rounding.NEAREST, "g": context.major}
    return {"v": VCC, "l": LANE, "e": ERRING}.get(letter) or constant(
        numbers[letter] if letter in numbers else int(letter[1:])
    )
