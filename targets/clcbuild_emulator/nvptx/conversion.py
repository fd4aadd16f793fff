"""`cvt`. A conversion goes by way of a wider type that holds its source, so that it rounds once."""

import struct

from clcbuild_emulator.nvptx.emitter import Emitter
from clcbuild_emulator.nvptx.floating import ROUNDINGS, finished, prepared
from clcbuild_emulator.nvptx.forms import form
from clcbuild_emulator.nvptx.integer import suffix
from clcbuild_emulator.nvptx.syntax import BITS

_INTEGERS = "u8|u16|u32|u64|s8|s16|s32|s64"
_FLOATS = "f16|bf16|f32|f64"
_WHOLE = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
_LARGEST = {"f16": 65504.0, "bf16": float.fromhex("0x1.fep127")}
_FRACTION_BITS = {"e4m3x2": 3, "e5m2x2": 2}


def _limits(kind: str) -> tuple[int, int]:
    least = -(1 << BITS[kind] - 1) if kind[0] == "s" else 0
    return least, least + (1 << BITS[kind]) - 1


def _double(code: Emitter, value: float) -> int:
    return code.constant(int.from_bytes(struct.pack(">d", value)), 2)


def _read_float(code: Emitter, operand: str, ftz: str, kind: str, whole: str = "") -> tuple[int, str]:
    """As a float or a double. `.ftz` here is for floats alone."""
    (value,), working = prepared(code, [code.read(operand, kind)], ftz * (kind == "f32"), kind)
    if working == "f16":
        value, working = code.apply("widen_f16", value), "f32"
    return code.apply(f"{_WHOLE[whole]}_{working}", value) if whole in _WHOLE else value, working


def _as_double(code: Emitter, value: int, working: str) -> int:
    return code.apply("widen_f32", value) if working == "f32" else value


def _narrowed(code: Emitter, value: int, working: str, rounding: str, ftz: str, limit: str, to: str) -> int:
    """A float or a double as the finished result."""
    mode = code.constant(ROUNDINGS.get(rounding, 0))
    if to == "bf16":
        value = code.apply("ptx_narrow_to_bf16", _as_double(code, value, working), mode)
        return code.part(finished(code, value, "f32", "", limit), 1, 16)
    if to == "f64":
        value = _as_double(code, value, working)
    elif to == "f16":
        value = code.apply("narrow_f32" if working == "f32" else "ptx_narrow_to_f16", value, mode)
    elif working == "f64":
        value = code.apply("narrow_f64", value, mode)
    return finished(code, value, to, ftz * (to == "f32"), limit)


@form(f"cvt {{sat}} {_INTEGERS} {_INTEGERS}")
def _between_integers(code: Emitter, operands: list[str], _: str, saturates: str, to: str, kind: str) -> None:
    result, source = operands
    value = code.extended(code.read(source, kind), kind, 64 if saturates else BITS[to])
    if saturates:
        (least, most), (lowest, highest), name = _limits(to), _limits(kind), f"{suffix(kind)[0]}64"
        value = code.apply(f"max_{name}", value, code.constant(max(least, lowest), 2))
        value = code.apply(f"min_{name}", value, code.constant(min(most, highest), 2))
    code.write(result, value, to)


@form(f"cvt {'|'.join(_WHOLE)} {{ftz}} ~sat {_INTEGERS} {_FLOATS}")
def _to_integer(code: Emitter, operands: list[str], _: str, whole: str, ftz: str, to: str, kind: str) -> None:
    result, source = operands
    value = _as_double(code, *_read_float(code, source, ftz, kind, whole.replace("rzi", "")))
    if BITS[to] == 64:
        value = code.apply(f"ptx_to_{suffix(to)}", value)
    else:
        for_nan = code.constant(1 << BITS[to] - 1 if kind == "f64" else 0)
        value = code.apply("ptx_to_b32", value, *(_double(code, limit) for limit in _limits(to)), for_nan)
    code.write(result, value, to)


@form(f"cvt rn|rz|rm|rp {{ftz}} {{sat}} {_FLOATS} {_INTEGERS}")
def _from_integer(
    code: Emitter, operands: list[str], _: str, rounding: str, __: str, sat: str, to: str, kind: str
) -> None:
    result, source = operands
    value, name = code.extended(code.read(source, kind), kind), f"{suffix(kind)[0]}{max(BITS[kind], 32)}"
    if to in ("f32", "f64"):
        value = code.apply(f"{name}_to_{to}", value, code.constant(ROUNDINGS[rounding]))
        code.write(result, code.apply(f"saturate_{to}", value) if sat else value, to)
    else:
        code.write(result, _narrowed(code, code.apply(f"{name}_to_odd_f64", value), "f64", rounding, "", sat, to), to)


@form(f"cvt {{rn|rz|rm|rp|{'|'.join(_WHOLE)}}} {{ftz}} {{sat}} {_FLOATS} {_FLOATS}")
def _between_floats(
    code: Emitter, operands: list[str], _: str, rounding: str, ftz: str, sat: str, to: str, kind: str
) -> None:
    result, source = operands
    code.write(result, _narrowed(code, *_read_float(code, source, ftz, kind, rounding), rounding, ftz, sat, to), to)


@form("cvt rn|rz {relu} {satfinite} f16|bf16|f16x2|bf16x2 f32")
def _to_halves(
    code: Emitter, operands: list[str], _: str, rounding: str, relu: str, finite: str, to: str, kind: str
) -> None:
    element, halves = to.removesuffix("x2"), []
    for source in reversed(operands[1:]):
        value = _as_double(code, code.read(source, kind), kind)
        if finite:
            value = code.apply("ptx_limit_f64", value, _double(code, _LARGEST[element]))
        halves.append(_narrowed(code, value, "f64", rounding, "", relu, element))
    code.write(operands[0], code.joined(halves, 16), to)


@form("cvt rn satfinite {relu} e4m3x2|e5m2x2 f32|f16x2")
def _to_float8(code: Emitter, operands: list[str], _: str, __: str, ___: str, relu: str, to: str, kind: str) -> None:
    values = code.read_all(operands[:0:-1], kind)
    if kind == "f16x2":
        values = [code.apply("widen_f16", code.part(values[0], index, 16)) for index in range(2)]
    fraction_bits = code.constant(_FRACTION_BITS[to])
    codes = [code.apply("ptx_to_float8", finished(code, each, "f32", "", relu), fraction_bits) for each in values]
    code.write(operands[0], code.joined(codes, 8), "b16")


@form("cvt rn {relu} f16x2 e4m3x2|e5m2x2")
def _from_float8(code: Emitter, operands: list[str], _: str, rounding: str, relu: str, to: str, kind: str) -> None:
    pair, fraction_bits = code.read(operands[1], "b16"), code.constant(_FRACTION_BITS[kind])
    values = [code.apply("ptx_from_float8", code.part(pair, index, 8), fraction_bits) for index in range(2)]
    halves = [_narrowed(code, each, "f32", rounding, "", relu, "f16") for each in values]
    code.write(operands[0], code.joined(halves, 16), to)
