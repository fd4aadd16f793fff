"""cl_khr_integer_dot_product against NumPy's 64-bit arithmetic, and cl_khr_expect_assume."""

import numpy as np
import pytest

from support.building import Builder
from support.projects import CPU

SIGNS = {"uu": ("uchar4", "uchar4"), "ss": ("char4", "char4"), "us": ("uchar4", "char4"), "su": ("char4", "uchar4")}
HINTS = """
#if defined(cl_khr_expect_assume) && defined(cl_khr_integer_dot_product)
kernel void hinted(global int *data) {
  int x = __builtin_expect(data[get_global_id(0)], 0);
  __builtin_assume(x >= 0);
  data[get_global_id(0)] = __builtin_expect(x > 50, 0) ? -x : x % 4;
}
#endif"""


def kernel(signs):
    result, (first, second) = "uint" if signs == "uu" else "int", SIGNS[signs]
    return f"""kernel void {signs}(global {result} *out, global const uint *in) {{
      uint3 all = vload3(get_global_id(0), in);
      uint a = all.x, b = all.y;
      {result} sum = all.z;
      out += 4 * get_global_id(0);
      out[0] = dot(as_{first}(a), as_{second}(b)), out[1] = dot_4x8packed_{signs}_{result}(a, b) + all.z;
      out[2] = dot_acc_sat(as_{first}(a), as_{second}(b), sum);
      out[3] = dot_acc_sat_4x8packed_{signs}_{result}(a, b, sum);
    }}"""


# Each has other instructions. Programs for gfx908 are optimised with gfx900's, which has none.
@pytest.fixture(scope="module", params=[CPU, *(f"emulator:{arch}" for arch in ("sm_80", "gfx908", "gfx1100"))])
def program(request, tmp_path_factory):
    return Builder(request.param, tmp_path_factory)("".join(map(kernel, SIGNS)) + HINTS)


@pytest.mark.parametrize("signs", SIGNS)
def test_products_are_exact_and_only_the_accumulation_saturates(program, signs):
    random = np.random.default_rng(1)
    edges = random.choice(np.array([0, 1, 127, 128, 255], np.uint8), (256, 12))
    data = np.concatenate([edges, random.integers(0, 256, (256, 12), np.uint8)])
    dtype = np.dtype(np.uint32 if signs == "uu" else np.int32)
    limits, sums = np.iinfo(dtype), data[:, 8:].view(dtype)[:, 0]
    sums[::2] = random.choice([limits.min, limits.min + 9000, limits.max - 9000, limits.max], 256)
    a, b = (
        data[:, 4 * at : 4 * at + 4].view("u1" if sign == "u" else "i1").astype(int) for at, sign in enumerate(signs)
    )
    products, out = (a * b).sum(axis=1), np.zeros((512, 4), dtype)
    program[signs](out, data.view(np.uint32), global_size=512)
    saturated = np.clip(products + sums, limits.min, limits.max)
    np.testing.assert_array_equal(out, np.column_stack([products, products + sums, saturated, saturated]).astype(dtype))


def test_hints_change_no_result(program):
    data = np.arange(64, dtype=np.int32)
    program.hinted(data, global_size=64)
    assert data.tolist() == [-x if x > 50 else x % 4 for x in range(64)]
