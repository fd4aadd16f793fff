"""The accesses that gangs make in ways of their own, against NumPy."""

import platform

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has gangs")

SOURCE = """
#define I get_global_id(0)
#define BUTTERFLY(T) \
  kernel void butterfly_##T(global T *x, int gap, int reach, int n) { \
    int i = I, low = 2 * i - (i & (gap - 1)); \
    if (i >= n) return; \
    T a = x[low], b = x[low + reach]; \
    x[low] = a + b, x[low + reach] = a - b; \
  }
BUTTERFLY(int) BUTTERFLY(int2) BUTTERFLY(int4) BUTTERFLY(long)
kernel void falling_butterfly(global int *x, uint gap) {
  local int own[128];
  uint t = get_local_id(0), low = t + t / gap * gap;
  own[t] = x[t], own[t + 64] = x[t + 64];
  barrier(CLK_LOCAL_MEM_FENCE);
  int a = own[low], b = own[low + gap];
  own[low + gap] = a - b, own[low] = a + b;
  barrier(CLK_LOCAL_MEM_FENCE);
  x[t] = own[t], x[t + 64] = own[t + 64];
}
kernel void by_parts(global int2 *out, global int2 *same) {
  out[I].x = I, out[I].y = 2 * I;
  same[I].x += 5;
  out[I].y += out[I].x;
}
kernel void narrow_fields(global uchar *bytes, global ushort *shorts) {
  vstore4(vload4(I, bytes).yzwx, I, bytes), vstore4(vload4(I, shorts).wxyz, I, shorts);
}
"""


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE, targets=["cpu:x86-64-v3"], target={"cpu": {"gangs": "always"}})


def after_butterflies(values, low, reach):
    result = values.copy()
    result[low], result[low + reach] = values[low] + values[low + reach], values[low] - values[low + reach]
    return result


@pytest.mark.parametrize(("name", "dtype"), [("int", "i4"), ("int2", "2i4"), ("int4", "4i4"), ("long", "i8")])
def test_butterflies_of_every_gap(program, name, dtype):
    kind = np.dtype(dtype)
    values = np.random.default_rng(0).integers(-999, 999, (640, *kind.shape)).astype(kind.base)
    for gap in (1, 2, 4, 8, 16, 32, 64):
        for reach, n in ((gap, 128), (gap, 100), (384, 128)):
            found, i = values.copy(), np.arange(n)
            program[f"butterfly_{name}"](found, gap, reach, n, global_size=128)
            assert_array_equal(found, after_butterflies(values, i // gap * 2 * gap + i % gap, reach))


@pytest.mark.parametrize("gap", [1, 2, 4, 8, 16, 32, 64])
def test_a_butterfly_may_divide_and_store_its_upper_half_first(program, gap):
    values, i = np.arange(128, dtype=np.int32) ** 2, np.arange(64)
    program.falling_butterfly(found := values.copy(), gap, global_size=64, local_size=64)
    assert_array_equal(found, after_butterflies(values, i // gap * 2 * gap + i % gap, gap))


def test_a_store_that_is_overwritten_still_counts_if_another_pointer_reads_it(program):
    out, i = np.zeros((50, 2), np.int32), np.arange(50)
    program.by_parts(out, out, global_size=50)
    assert_array_equal(out.T, [i + 5, 3 * i + 5])


def test_narrow_components_keep_their_order(program):
    arrays = [np.arange(200, dtype=kind).reshape(50, 4) * scale for kind, scale in ((np.uint8, 1), (np.uint16, 300))]
    expected = [np.roll(each, shift, axis=1) for each, shift in zip(arrays, (-1, 1), strict=True)]
    program.narrow_fields(*arrays, global_size=50)
    assert_array_equal(arrays, expected)
