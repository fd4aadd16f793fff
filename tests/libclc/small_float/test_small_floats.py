"""Every bit pattern of bfloat16 and float8, against ml_dtypes."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from support import projects, sampling
from support.building import Builder
from support.numbers import ENABLE_HALF, awkward

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

BFLOAT16, E4M3, E5M2 = map(np.dtype, (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2))
DTYPES = {"bfloat16": BFLOAT16, "float8_e4m3": E4M3, "float8_e5m2": E5M2}
WIDTH = (3, 4, 2, 8, 16)[sampling.SEED % 5]

#: Of each vendor's archs, the first two have instructions for both types. gfx942's are for other formats.
NVIDIA = [f"emulator:{arch}" for arch in ("sm_90", "sm_89", "sm_80", "sm_60")]
AMD = [f"emulator:{arch}" for arch in ("gfx950", "gfx12-generic", "gfx942", "gfx11-generic", "gfx9-generic", "cypress")]
HOSTS = ["cpu:aarch64"] if projects.CPU == "cpu:aarch64" else ["cpu:x86-64-v3", projects.CPU]
SPECS = [
    spec
    for specs in (HOSTS, NVIDIA, AMD)
    for spec in (specs if sampling.CHOSEN == "all" else [specs[sampling.SEED % len(specs)]])
]

HEADING = f"""{ENABLE_HALF}
#define N {WIDTH}
#define WITH_WIDTH(name) PASTE(name, N)
#define PASTE(a, b) PASTE_(a, b)
#define PASTE_(a, b) a##b
#define ITEM const size_t i = get_global_id(0)
"""
EACH_TYPE = """
kernel void TYPE_widen(global float *singly, global float *together, global const TYPE *x) {
  ITEM;
  singly[i] = convert_float(x[i]);
  if (i % N == 0)
    WITH_WIDTH(vstore)(WITH_WIDTH(convert_float)(WITH_WIDTH(vload)(0, x + i)), 0, together + i);
}
kernel void TYPE_narrow(global TYPE *singly, global TYPE *together, global const float *x) {
  ITEM;
  singly[i] = convert_TYPE(x[i]);
  if (i % N == 0)
    WITH_WIDTH(vstore)(WITH_WIDTH(convert_TYPEx)(WITH_WIDTH(vload)(0, x + i)), 0, together + i);
}
#ifdef cl_khr_fp64
kernel void TYPE_from_wide(global TYPE *out, global const double *d, global const long *l, global const uint *u) {
  ITEM;
  out[3 * i] = convert_TYPE(d[i]), out[3 * i + 1] = convert_TYPE(l[i]), out[3 * i + 2] = convert_TYPE(u[i]);
}
#endif
"""
EACH_FLOAT8 = """
kernel void TYPE_saturate(global TYPE *out, global const float *x) { ITEM; out[i] = convert_TYPE_sat(x[i]); }
"""
BFLOAT = """
kernel void directed(global bfloat16x4 *out, global const float *x) {
  ITEM;
  out[i] = (bfloat16x4)(x[i], convert_bfloat16_rtz(x[i]), convert_bfloat16_rtp(x[i]), convert_bfloat16_rtn(x[i]));
}
kernel void scalars(global bfloat16x8 *out, global char4 *truths, global const bfloat16 *x, global const bfloat16 *y) {
  ITEM;
  bfloat16 a = x[i], b = y[i], next = a;
  next++;
  out[i] = (bfloat16x8)(a + b, a - b, a * b, a / b, -a, next, a < b ? a : b, a * 0.3f);
  truths[i] = (char4)(a < b, a == b, a >= b, !a);
}
kernel void pairs(global bfloat16x8 *out, global const bfloat16x2 *x, global const bfloat16x2 *y) {
  ITEM;
  bfloat16x2 a = x[i], b = y[i];
  out[i] = (bfloat16x8)(a + b, a * b, a > b ? a : -b, a * a + b);
}
kernel void others(global half *h, global int *n, global float8_e5m2 *e, global bfloat16 *b, global const bfloat16 *x) {
  ITEM;
  h[i] = convert_half(x[i]), n[i] = convert_int_sat(x[i]), e[i] = convert_float8_e5m2(x[i]);
  b[i] = convert_bfloat16(as_half(x[i]));
}
"""


@pytest.fixture(scope="module", params=SPECS)
def kernels(request, tmp_path_factory):
    """By name. It skips a test that asks for one which the arch lacks."""
    build = Builder(request.param, tmp_path_factory)
    source = "".join((EACH_TYPE + EACH_FLOAT8).replace("TYPE", name) for name in DTYPES if name != "bfloat16")
    if "cl_khr_fp16" in build.features:
        source += EACH_TYPE.replace("TYPE", "bfloat16") + BFLOAT
    program = build(HEADING + source)

    def find(name):
        if build.spec.startswith("r600") and (not name.startswith("float8") or name.endswith("wide")):
            pytest.skip("r600 has neither bfloat16 nor double")
        return program[name]

    return find


def in_whole_vectors(values):
    return np.resize(values, len(values) + -len(values) % (WIDTH * 64))


def every_pattern(dtype):
    return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)


def floats_around_each_rounding(dtype):
    """Each value, each tie between two, the floats beside those, and floats far out of range."""
    fraction_bits = ml_dtypes.finfo(dtype).nmant
    steps = np.arange(2 << 9 + fraction_bits, dtype=np.uint32) << np.uint32(22 - fraction_bits)
    return in_whole_vectors(np.concatenate([steps, steps + 1, steps - 1]).view(np.float32))


def assert_same(actual, expected):
    """Bit for bit, except that one NaN is as good as another."""
    assert actual.dtype == expected.dtype
    bits = f"u{actual.itemsize}"
    wrong = (actual.view(bits) != expected.view(bits)) & ~(np.isnan(actual) & np.isnan(expected))
    assert not wrong.any(), (np.argwhere(wrong)[:5], actual[wrong][:5], expected[wrong][:5])


def rounded_once(number, dtype):
    """ml_dtypes goes through a float, and so rounds a double or a long twice. This gives it nothing to round."""
    if not number or not math.isfinite(number):
        return float(number)
    limits = ml_dtypes.finfo(dtype)
    exponent = abs(number).bit_length() if isinstance(number, int) else math.frexp(number)[1]
    place = Fraction(2) ** (max(exponent - 1, limits.minexp) - limits.nmant)
    return math.copysign(min(abs(round(Fraction(number) / place) * place), 2**200), number)


@pytest.mark.parametrize("name", DTYPES)
def test_every_pattern_widens_exactly(kernels, name):
    x = in_whole_vectors(every_pattern(DTYPES[name]))
    singly, together = np.zeros((2, len(x)), np.float32)
    kernels(f"{name}_widen")(singly, together, x, global_size=len(x))
    assert_same(singly, x.astype(np.float32))
    assert_same(together, singly)


@pytest.mark.parametrize("name", DTYPES)
def test_floats_round_to_the_nearest_even_and_overflow_to_infinity_or_nan(kernels, name):
    x = floats_around_each_rounding(DTYPES[name])
    singly, together = np.zeros((2, len(x)), DTYPES[name])
    kernels(f"{name}_narrow")(singly, together, x, global_size=len(x))
    assert_same(singly, x.astype(DTYPES[name]))
    assert_same(together, singly)


@pytest.mark.parametrize("name", ["float8_e4m3", "float8_e5m2"])
def test_saturation_takes_infinity_to_the_largest_number_and_keeps_nan(kernels, name):
    x, largest = floats_around_each_rounding(DTYPES[name]), float(ml_dtypes.finfo(DTYPES[name]).max)
    kernels(f"{name}_saturate")(out := np.zeros(len(x), DTYPES[name]), x, global_size=len(x))
    assert_same(out, np.clip(x, -largest, largest).astype(DTYPES[name]))


@pytest.mark.parametrize("name", DTYPES)
def test_doubles_and_long_integers_round_once(kernels, name):
    dtype, sources = DTYPES[name], [awkward(each).copy() for each in ("double", "long", "uint")]
    tie = 1 + 2.0 ** -(ml_dtypes.finfo(dtype).nmant + 1)
    sources[0][-2:] = tie + 2.0**-40, -tie - 2.0**-40
    sources[1][-2:] = int(tie * 2**50) + 1, -int(tie * 2**50) - 1
    sources[2][-1] = int(tie * 2**31) + 1
    kernels(f"{name}_from_wide")(out := np.zeros((len(sources[0]), 3), dtype), *sources, global_size=len(out))
    expected = [[rounded_once(number, dtype) for number in each.tolist()] for each in sources]
    assert_same(out, np.array(expected).T.astype(np.float32).astype(dtype))


def test_bfloat16_rounds_in_each_direction(kernels):
    x = floats_around_each_rounding(BFLOAT16)
    kernels("directed")(out := np.zeros((len(x), 4), BFLOAT16), x, global_size=len(x))
    nearest, infinity = x.astype(BFLOAT16), BFLOAT16.type(np.inf)
    up = np.where(nearest.astype(np.float32) < x, np.nextafter(nearest, infinity), nearest)
    down = np.where(nearest.astype(np.float32) > x, np.nextafter(nearest, -infinity), nearest)
    assert_same(out, np.stack([nearest, np.where(x < 0, up, down), up, down], axis=1))


def operands():
    """Every pattern meets any other, one of about its size, and one of the special values."""
    rng, x = np.random.default_rng(sampling.SEED), every_pattern(BFLOAT16)
    near = (x.view(np.uint16) + rng.integers(-1200, 1200, len(x)).astype(np.uint16)).view(BFLOAT16)
    special = rng.choice(np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 2.0**-133, 3e38], BFLOAT16), len(x))
    return np.tile(x, 3), np.concatenate([rng.permutation(x), near, special])


def test_each_operation_on_bfloat16_rounds_once(kernels):
    a, b = operands()
    out, truths = np.zeros((len(a), 8), BFLOAT16), np.zeros((len(a), 4), np.int8)
    kernels("scalars")(out, truths, a, b, global_size=len(a))
    in_float = (a.astype(np.float32) * np.float32(0.3)).astype(BFLOAT16)
    expected = [a + b, a - b, a * b, a / b, -a, a + BFLOAT16.type(1), np.where(a < b, a, b), in_float]
    assert_same(out, np.stack(expected, axis=1))
    np.testing.assert_array_equal(truths, np.stack([a < b, a == b, a >= b, a == 0], axis=1))


def test_vectors_of_bfloat16_compute_by_component_and_may_fuse(kernels):
    a, b = (each.reshape(-1, 2) for each in operands())
    kernels("pairs")(out := np.zeros((len(a), 8), BFLOAT16), a, b, global_size=len(a))
    assert_same(out[:, :6].copy(), np.hstack([a + b, a * b, np.where(a > b, a, -b)]))
    got, apart = out[:, 6:].ravel(), (a * a + b).ravel()
    fused = np.flatnonzero((got != apart) & ~(np.isnan(got) & np.isnan(apart)))[::50]
    pairs = zip(a.ravel()[fused].tolist(), b.ravel()[fused].tolist(), strict=True)
    exact = [Fraction(x) ** 2 + Fraction(y) if math.isfinite(y) else y for x, y in pairs]
    assert_same(got[fused], np.array([rounded_once(each, BFLOAT16) for each in exact], np.float32).astype(BFLOAT16))


def test_bfloat16_converts_to_and_from_the_other_types(kernels):
    x = every_pattern(BFLOAT16)
    outputs = [np.zeros(len(x), dtype) for dtype in (np.float16, np.int32, E5M2, BFLOAT16)]
    kernels("others")(*outputs, x, global_size=len(x))
    wide = x.astype(np.float32)
    whole = np.nan_to_num(wide.astype(np.float64)).clip(-(2**31), 2**31 - 1).astype(np.int32)
    from_half = x.view(np.float16).astype(np.float32).astype(BFLOAT16)
    for actual, expected in zip(outputs, (wide.astype(np.float16), whole, wide.astype(E5M2), from_half), strict=True):
        assert_same(actual, expected)
