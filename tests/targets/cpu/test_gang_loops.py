"""What gangs do with atomics on one place, with walks along rows, and with AVX-512's registers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.differential.comparing import cpu_specs

pytestmark = pytest.mark.skipif(cpu_specs() == ["cpu:x86-64"], reason="this processor runs no gangs")

SOURCE = """
#define I (int)get_global_id(0)
#define UPDATE(OP, T) \
  kernel void OP##_##T(global T *place, global T *olds, global const T *in) { \
    if (in[I] % 5) olds[I] = atomic_##OP(place, in[I]); \
  }
UPDATE(add, uint) UPDATE(sub, uint) UPDATE(and, uint) UPDATE(or, uint) UPDATE(xor, uint)
UPDATE(min, uint) UPDATE(max, uint) UPDATE(min, int) UPDATE(max, int)

kernel void compact(global int *out, global int *count, global const int *in) {
  if (in[I] % 3) out[atomic_inc(count)] = in[I];
}

#define WALK(T) \
  kernel void last_##T(global int *out, global const T *in, int first, int n) { \
    T most = 0; \
    int place = -1; \
    for (int k = first; k < n; k++) \
      if (in[I * n + k] >= most) most = in[I * n + k], place = k; \
    out[I] = place; \
  }
WALK(uchar) WALK(short) WALK(float) WALK(long)

kernel void reloading(global int *first, global int *second) {
  if (first[I] > 0) {
    second[I] = -7;
    if (I % 2) second[I] += first[I];
  }
}

kernel void chains(global float *out, global const float *in) {
  float x = in[I];
  out[I] = exp(x) * log(x + 2) + exp(-2 * x) / log(x + 3) + sinpi(x);
}
"""
UPDATES = {"add": np.add, "sub": np.subtract, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
UPDATES |= {"min": np.minimum, "max": np.maximum}


@pytest.fixture(scope="module", params=cpu_specs()[-2:])
def program(build, request):
    return build(SOURCE, targets=[request.param])


def lanes(kernel):
    return {each.arch.rpartition("-")[2]: each.kernels[kernel.__name__]["lanes"] for each in kernel._binaries}


@pytest.mark.parametrize("name", [*(f"{op}_uint" for op in UPDATES), "min_int", "max_int"])
def test_atomics_on_one_place_act_as_if_one_after_the_other(program, name):
    op, _, kind = name.partition("_")
    values = np.random.default_rng(1).integers(0, 2**32, 61, np.uint32).view(np.int32 if kind == "int" else np.uint32)
    place, olds, is_active = values[-1:] // 3, np.zeros_like(values), np.fmod(values, 5) != 0
    expected = UPDATES[op].accumulate(np.concatenate([place, values[is_active]]), dtype=values.dtype)
    program[name](place, olds, values, global_size=61, local_size=61)
    assert_array_equal([*olds[is_active], *place], expected)
    assert not olds[~is_active].any()


def test_threads_that_append_to_one_list_lose_nothing(program):
    values, out, count = np.arange(10**6, dtype=np.int32), np.zeros(10**6, np.int32), np.zeros(1, np.int32)
    program.compact(out, count, values, global_size=len(values))
    assert_array_equal(np.sort(out[: count[0]]), values[values % 3 > 0])


@pytest.mark.parametrize(("name", "kind"), [("uchar", "u1"), ("short", "i2"), ("float", "f4"), ("long", "i8")])
def test_a_walk_along_a_row_takes_each_element_once_and_in_order(program, name, kind):
    for first, length in [(0, n) for n in range(1, 11)] + [(3, 4), (2, 9), (1, 101)]:
        rows, out = np.random.default_rng(length).integers(0, 4, (75, length)).astype(kind), np.zeros(75, np.int32)
        program[f"last_{name}"](out, rows, first, length, global_size=75)
        assert_array_equal(out, length - 1 - rows[:, first:][:, ::-1].argmax(axis=1))


def test_a_load_is_made_again_after_a_store_that_may_change_it(program):
    both = np.ones(64, np.int32)
    program.reloading(both, both, global_size=64)
    assert both.tolist() == [-7, -14] * 32


def test_interleaved_chains_keep_their_values(program):
    x, out = np.linspace(0, 3, 1000, dtype=np.float32), np.zeros(1000, np.float32)
    program.chains(out, x, global_size=1000)
    x = x.astype(float)
    assert_allclose(out, np.exp(x) * np.log(x + 2) + np.exp(-2 * x) / np.log(x + 3) + np.sin(np.pi * x), 1e-6)


@pytest.mark.parametrize("targets", [["cpu:avx2", "cpu:avx512"], ["cpu:avx512"], ["cpu:windows-avx512", "cpu:avx2"]])
def test_a_loop_that_lanes_leave_at_different_times_is_wider_with_avx512(build, targets):
    source = "kernel void k(global float *p) { float x = p[I]; while (x < 9) x = x * x + 1; p[I] = x; }"
    found = lanes(build(f"#define I get_global_id(0)\n{source}", targets=targets).k)
    assert found == {"v4": 32} | ({"v3": 16} if len(targets) > 1 else {})
