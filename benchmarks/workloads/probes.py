"""Kernels of about one instruction each, with inputs, to compare the emulator with a real GPU. It needs only NumPy."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workloads.round_trips import DTYPES

GROUP = 64
_ROWS = 64 * GROUP
_PTX_TYPES = {
    "u32": "uint",
    "s32": "int",
    "b32": "uint",
    "u64": "ulong",
    "s64": "long",
    "f32": "float",
    "f64": "double",
}
_CONSTRAINTS = {"uint": "r", "int": "r", "ulong": "l", "long": "l", "float": "f", "double": "d"}


class Probe(NamedTuple):
    title: str
    statement: str
    """It sets `d` from `a`, `b` and `c`."""
    types: tuple[str, ...]
    """Of those, in that order."""

    def kernel(self, name: str) -> str:
        result, *operands = self.types
        named = list(zip(operands, "abc", strict=False))
        parameters = "".join(f", global const {kind} *{each}_in" for kind, each in named)
        reads = "".join(f"{kind} {each} = {each}_in[i]; " for kind, each in named)
        body = f"size_t i = get_global_id(0); {reads}{result} d; {self.statement}; out[i] = d;"
        return f"kernel void {name}(global {result} *out{parameters}) {{ {body} }}\n"

    def inputs(self) -> list[np.ndarray]:
        """Every combination of edge cases, then random bits, and numbers near 1."""
        random, dtypes = np.random.default_rng(0), [np.dtype(DTYPES[kind]) for kind in self.types[1:]]
        edges = zip(*itertools.product(*map(_edges, dtypes)), strict=True)
        columns = []
        for dtype, first in zip(dtypes, edges, strict=True):
            bits = np.frombuffer(random.bytes(_ROWS * dtype.itemsize), dtype)
            small = random.uniform(0 if dtype.kind == "u" else -8, 8 if dtype.kind == "f" else 70, _ROWS).astype(dtype)
            columns.append(
                np.concatenate([np.array(first, dtype), bits, small])[: len(first) // GROUP * GROUP + 2 * _ROWS]
            )
        return columns


def _edges(dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        sizes = np.array(
            [0, limits.smallest_subnormal, limits.tiny, 1 - limits.epsneg, 1, 2.5, limits.max, np.inf, np.nan], dtype
        )
        return np.concatenate([sizes, -sizes])
    top = 8 * dtype.itemsize - 1
    return np.array([0, 1, 8, 31, 32, 64, 256, 1 << 23, 1 << top, (1 << top) - 1, 2**64 - 1], np.uint64).astype(dtype)


def _expressions(kinds: str, *expressions: str, result: str = "") -> Iterator[Probe]:
    for kind, expression in itertools.product(kinds.split(), expressions):
        yield Probe(f"{kind} {expression}", f"d = {expression}", (result or kind, kind, kind, kind))


def _ptx(mnemonic: str, count: int, result: str = "") -> Probe:
    types = [_PTX_TYPES[kind] for kind in (result or mnemonic[-3:], *[mnemonic[-3:]] * count)]
    operands = ", ".join(f"%{index}" for index in range(count + 1))
    sources = ", ".join(f'"{_CONSTRAINTS[kind]}"({name})' for kind, name in zip(types[1:], "abc", strict=False))
    return Probe(
        mnemonic, f'__asm("{mnemonic} {operands};" : "={_CONSTRAINTS[types[0]]}"(d) : {sources})', tuple(types)
    )


def _amd(kinds: str, *calls: str) -> Iterator[Probe]:
    return _expressions(kinds, *(f"__builtin_amdgcn_{call}" for call in calls))


_REALS = "half float double"
_COMMON = (
    *_expressions("int uint long", "mul_hi(a, b)", "add_sat(a, b)", "rotate(a, b)", "clz(a) + popcount(b)"),
    *_expressions("short uint long", "b > 0 ? a / b ^ a % b : c", "clamp(a, min(b, c), max(b, c))"),
    *_expressions(
        _REALS, "a + b", "a * b", "fma(a, b, c)", "fmin(a, b)", "fmax(a, b)", "rint(a)", "a < b ? -c : fabs(c)"
    ),
    *_expressions("double", "a / b", "sqrt(a)"),
    *_expressions("float double", "convert_int_sat_rte(a)", "convert_ulong_sat_rtp(a)", result="ulong"),
    *_expressions("long double", "convert_float(a)", "convert_float_rtn(a)", result="float"),
    *_expressions("float", "convert_half(a)", "convert_half_rtz(a)", result="half"),
    *_expressions("half", "as_uint(fma((half2)(a, b), (half2)(b, c), (half2)(c, a)) * (half2)(0.5h))", result="uint"),
    *_expressions("int", "sub_group_reduce_min(a)", "sub_group_scan_inclusive_add(a)", "sub_group_broadcast(a, 5)"),
    *_expressions("uint", "work_group_scan_exclusive_max(a)", "work_group_reduce_add(a)"),
    *_expressions("uint", "dot_acc_sat_4x8packed_uu_uint(a, b, c)", "dot_4x8packed_us_int(a, b) + c"),
    *_expressions("int", "dot_acc_sat_4x8packed_ss_int(a, b, c)"),
)
_NVIDIA = (
    *(_ptx(mnemonic, 3) for mnemonic in ("bfe.s32", "prmt.b32", "shf.l.clamp.b32", "sad.s32", "mad24.hi.s32")),
    *(
        _ptx(mnemonic, 2)
        for mnemonic in ("shl.b32", "shr.s32", "add.rz.f32", "mul.rn.ftz.f32", "div.rp.f32", "mul.rm.f64")
    ),
    *(_ptx(mnemonic, 3) for mnemonic in ("fma.rm.ftz.sat.f32", "fma.rp.f64")),
    *(_ptx(mnemonic, 1) for mnemonic in ("neg.f32", "abs.f32", "neg.f64", "abs.f64", "cvt.sat.f32.f32", "sqrt.rz.f64")),
    *(_ptx(f"cvt.rzi.{to}.{kind}", 1, to) for to in ("s32", "u32", "s64") for kind in ("f32", "f64")),
    *(_ptx(f"{name}.approx{ftz}.f32", 1) for name in ("rcp", "sqrt", "rsqrt", "ex2", "lg2") for ftz in ("", ".ftz")),
    *(
        _ptx(mnemonic, 1)
        for mnemonic in ("sin.approx.f32", "cos.approx.f32", "rcp.approx.ftz.f64", "rsqrt.approx.ftz.f64")
    ),
    *(_ptx(mnemonic, 2) for mnemonic in ("div.full.f32", "div.approx.f32")),
)
_AMD = (
    *_amd(
        "uint",
        "ubfe(a, b, c)",
        "sbfe(a, b, c)",
        "alignbyte(a, b, c)",
        "perm(a, b, c)",
        "sad_u8(a, b, c)",
        "lerp(a, b, c)",
    ),
    *_amd("float", "fractf(a)", "frexp_mantf(a)", "fmed3f(a, b, c)", "div_fixupf(a, b, c)"),
    *_amd("double", "fract(a)", "trig_preop(a, 1)"),
    *_amd("float", "rcpf(a)", "sqrtf(a)", "rsqf(a)", "exp2f(a)", "logf(a)", "sinf(a)", "cosf(a)"),
    *_amd("half", "rcph(a)", "sqrth(a)", "rsqh(a)"),
    *_amd("double", "rcp(a)", "sqrt(a)", "rsq(a)"),
)
#: By the kind of device, and then by their kernels' names.
PROBES = {
    kind: {f"probe_{index}": probe for index, probe in enumerate((*_COMMON, *own))}
    for kind, own in (("cuda", _NVIDIA), ("hip", _AMD))
}


def source(kind: str) -> str:
    kernels = (probe.kernel(name) for name, probe in PROBES[kind].items())
    return "".join(["#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n", *kernels])
