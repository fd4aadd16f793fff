"""A float outside an integer type's range converts to one value, however the work-item is run."""

import math

import numpy as np
import pytest

from clcbuild_cpu import conversions
from support.passes import assert_same, module

INTEGERS = {"char": "i1", "uchar": "u1", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}
REALS = {"half": "f2", "float": "f4", "double": "f8"}
VALUES = [257.55, -0.9, -1.5, -300, 65504, 2**31 - 128, 2**31, -(2**31), -3e9, 2**32, 2**63, -1e19, 2**64]
VALUES += [math.inf, -math.inf, math.nan]

SOURCE = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" + "".join(
    f"kernel void from_{real}(global long *out, global const {real} *in) {{ size_t i = get_global_id(0);"
    + "".join(f"out[{16 * row} + i] = ({kind})in[i];" for row, kind in enumerate(INTEGERS))
    + "}\n"
    for real in REALS
)
SOURCE += "kernel void folded(global int4 *out) { *out = convert_int4((float4)(3e9f, -3e9f, NAN, -7.5f)); }"
CLAMPS = {
    "fmin(fmax(x, -5.0f), 9.0f)": lambda x: np.fmin(np.fmax(x, -5), 9),
    "fmax(x, -5.0f)": lambda x: np.fmax(x, -5),
    "x < 9.0f ? x : 9.0f": lambda x: np.where(x < 9, x, 9),
    "x > 9.0f ? 9.0f : x": lambda x: np.where(x > 9, 9, x),
    "fmin(fmax(x, -4e9f), 4e9f)": lambda x: np.fmin(np.fmax(x, -4e9), 4e9),
}
SOURCE += "kernel void clamped(global int *out, global const float *in) { size_t i = get_global_id(0); float x = in[i];"
SOURCE += "".join(f"out[{16 * row} + i] = (int)({clamp});" for row, clamp in enumerate(CLAMPS)) + "}"


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE, target={"cpu": {"gangs": "always"}})


def converted(value, dtype):
    limits = np.iinfo(dtype if dtype[1] == "8" else f"{dtype[0]}4")
    most = limits.max if dtype[1] in "48" else 2**31 - 1
    whole = 0 if math.isnan(value) else int(min(max(value, limits.min), most))
    return int(np.array(whole, limits.dtype).astype(dtype).astype(np.int64))


@pytest.mark.parametrize("local_size", [1, 4, 16])
@pytest.mark.parametrize("real", REALS)
def test_it_saturates_to_32_or_64_bits_in_groups_of_any_size(program, real, local_size):
    with np.errstate(over="ignore"):
        values = np.array(VALUES, float).astype(REALS[real])
    out = np.zeros((len(INTEGERS), 16), np.int64)
    program[f"from_{real}"](out, values, global_size=16, local_size=local_size)
    assert out.tolist() == [[converted(value, dtype) for value in values.tolist()] for dtype in INTEGERS.values()]


def test_a_clamp_spares_only_the_checks_that_it_makes_needless(program):
    values, out = np.float32(VALUES), np.zeros((len(CLAMPS), 16), np.int32)
    program.clamped(out, values, global_size=16)
    assert out.tolist() == [[converted(each, "i4") for each in clamp(values).tolist()] for clamp in CLAMPS.values()]


def test_so_does_a_constant(program):
    out = np.zeros(4, np.int32)
    program.folded(out, global_size=1)
    assert out.tolist() == [2**31 - 1, -(2**31), 0, -7]


def test_a_narrow_type_goes_through_32_bits():
    unit = module("""
    define i8 @f(float %x) {
      %byte = fptoui float %x to i8
      ret i8 %byte
    }""")
    conversions.saturate(unit)
    conversions.expand(unit)
    expected = """
    define i8 @f(float %x) {
      %positive = fcmp ogt float %x, 0.0
      %raised = select i1 %positive, float %x, float 0.0
      %whole = fptosi float %raised to i32
      %large = fcmp oge float %x, 2147483648.0
      %saturated = select i1 %large, i32 2147483647, i32 %whole
      %unsigned = trunc i32 %saturated to i31
      %byte = trunc i31 %unsigned to i8
      ret i8 %byte
    }"""
    assert_same(unit, expected)
