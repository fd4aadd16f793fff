"""Gangs that take their lanes from several rows, and rows that two workers share."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.differential.comparing import cpu_specs

SPEC = cpu_specs()[-1]
pytestmark = pytest.mark.skipif(SPEC == "cpu:x86-64", reason="this processor runs no gangs")

SOURCE = """
#define X (int)get_global_id(0)
#define Y (int)get_global_id(1)
#define Z (int)get_global_id(2)
#define FROM(axis) (int)(get_global_id(axis) - get_global_offset(axis))
#define PLACE ((FROM(2) * (int)get_global_size(1) + FROM(1)) * pitch + FROM(0))
#define SIZE(...) __attribute__((reqd_work_group_size(__VA_ARGS__)))

uint mixed(uint a, int rounds) {
  while (rounds--) a = (a ^ a >> 7) * 5 + (a ^ a << 3) * 9;
  return a;
}
#define COUNT(NAME, ATTRIBUTE, ROUNDS) \
  kernel ATTRIBUTE void NAME(global uint *out, int pitch, int rounds) { \
    out[PLACE] += mixed(1 + X + 1000 * Y + 1000000 * Z, ROUNDS); \
  }
COUNT(light, , 0)
COUNT(heavy, , rounds)
COUNT(grouped, , rounds + get_local_id(1) / 1024)
COUNT(eights, SIZE(8, 8, 1), rounds)
COUNT(cubes, SIZE(4, 4, 4), rounds)
COUNT(odd, SIZE(3, 5, 1), rounds)

#define ACROSS(NAME, A, B, C) \
  kernel void NAME(global int *out, int rows, int columns) { \
    out[(FROM(A) * rows + FROM(B)) * columns + FROM(C)] += X + 1000 * Y + 1000000 * Z + get_global_size(0); \
  }
ACROSS(along_x, 2, 1, 0) ACROSS(along_y, 2, 0, 1) ACROSS(along_z, 0, 1, 2)

kernel void only_y(global int *out, int pitch) { out[Y * pitch] = Y; }

#define FLIP(NAME, ATTRIBUTE) \
  kernel ATTRIBUTE void NAME(global int *out, global const int *in, int columns) { \
    local int tile[16][16]; \
    int row = get_local_id(0), column = get_local_id(1); \
    tile[row][column] = in[X * columns + Y] + get_group_id(0); \
    barrier(CLK_LOCAL_MEM_FENCE); \
    out[X * columns + Y] = tile[get_local_size(0) - 1 - row][column]; \
  }
FLIP(flip, ) FLIP(flip_fixed, SIZE(4, 16, 1))

#define TURN(NAME, SIDE) \
  kernel void NAME(global int *out, global const int *in, int width, int height) { \
    local int tile[SIDE][SIDE + 1]; \
    int x = get_local_id(0), y = get_local_id(1), u = Y - y + x, v = X - x + y; \
    if (X < width && Y < height) tile[y][x] = in[Y * width + X]; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    if (u >= height || v >= width) return; \
    out[v * height + u] = tile[x][y]; \
  }
TURN(turn_4, 4) TURN(turn_8, 8)

kernel SIZE(4, 4, 1) void parting(global int *out) {
  local int values[4][4];
  int x = get_local_id(0), y = get_local_id(1);
  if (y > 1) { values[y][x] = -y; return; }
  values[y][x] = y;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[4 * y + x] = values[3 - y][x];
}
"""


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE, targets=[SPEC])


def details(kernel):
    return kernel._binaries[0].kernels[kernel.__name__]


def check_counts(kernel, size, rounds, **more):
    """Each work-item adds to its place, so one that ran twice would show."""
    for padding, offset in ((0, (0, 0, 0)), (3, (5, 70, 2))):
        out = np.zeros((size[2], size[1], size[0] + padding), np.uint32)
        kernel(out, size[0] + padding, rounds, global_size=size, global_offset=offset, **more)
        z, y, x = np.indices(size[::-1], np.uint32) + np.uint32(offset[::-1]).reshape(3, 1, 1, 1)
        expected = 1 + x + 1000 * y + 1000000 * z
        for _ in range(rounds):
            expected = (expected ^ expected >> 7) * 5 + (expected ^ expected << 3) * 9
        assert_array_equal(out, np.pad(expected, [(0, 0), (0, 0), (0, padding)]), f"{size} {more}")


@pytest.mark.parametrize(("name", "rounds"), [("light", 0), ("heavy", 3)])
def test_each_work_item_of_any_range_runs_once(program, name, rounds):
    for width in (*range(1, 68), 100, 257):
        check_counts(program[name], (width, 41, 3), rounds)
    for size, local in [
        ((1, 70001, 1), None),
        ((1, 1, 999), None),
        ((17, 900, 2), (1, 1, 1)),
        ((42, 640, 1), (2, 32, 1)),
    ]:
        check_counts(program[name], size, rounds, local_size=local)


@pytest.mark.parametrize("local", [(1, 1, 1), (1, 64, 1), (4, 4, 4), (8, 8, 2), (8, 3, 1), (24, 4, 1), (31, 33, 1)])
def test_a_kernel_that_sees_its_group_takes_any_shape(program, local):
    check_counts(program.grouped, (3 * local[0], 2 * local[1], 2 * local[2]), 3, local_size=local)


@pytest.mark.parametrize(("name", "local"), [("eights", (8, 8, 1)), ("cubes", (4, 4, 4)), ("odd", (3, 5, 1))])
def test_a_narrow_required_size_fills_its_lanes_from_the_next_rows(program, name, local):
    assert details(program[name])["lanes"] >= 16
    check_counts(program[name], tuple(3 * each for each in local), 3)


@pytest.mark.parametrize(("name", "axes"), [("along_x", (2, 1, 0)), ("along_y", (2, 0, 1)), ("along_z", (0, 1, 2))])
def test_gangs_lie_along_the_axis_that_memory_runs_along(program, name, axes):
    assert details(program[name])["along"] == axes[-1]
    ranges = [((64, 64, 2), None), ((37, 5, 70), None), ((300, 1, 1), None), ((2, 3001, 3), None), ((1, 1, 1), None)]
    for size, local in [*ranges, ((64, 48, 6), (64, 1, 1)), ((64, 48, 6), (4, 16, 3)), ((9, 9, 9), (1, 1, 1))]:
        for offset in ((0, 0, 0), (5, 70, 2), (2**32 - 3, 0, 0)):
            out = np.zeros([size[axis] for axis in axes], np.int32)
            program[name](out, *out.shape[1:], global_size=size, local_size=local, global_offset=offset)
            x, y, z = np.indices(size) + np.reshape(offset, (3, 1, 1, 1))
            expected = (x + 1000 * y + 1000000 * z + size[0]).astype(np.int32)
            assert_array_equal(out, expected.transpose(axes), f"{size} {local} {offset}")


@pytest.mark.parametrize(
    ("name", "local"), [("flip", (16, 16)), ("flip", (5, 1)), ("flip", (3, 8)), ("flip_fixed", (4, 16))]
)
def test_groups_keep_their_shape_when_gangs_lie_along_y(program, name, local):
    assert details(program[name])["along"] == 1
    values = np.arange(6 * local[0] * local[1], dtype=np.int32).reshape(3, local[0], 2 * local[1])
    out = np.zeros_like(values)
    program[name](out, values, 2 * local[1], global_size=(3 * local[0], 2 * local[1]), local_size=local)
    assert_array_equal(out, values[:, ::-1] + np.arange(3)[:, None, None])


def test_a_kernel_that_reads_only_y_runs_a_ragged_range(program):
    out = np.zeros(2 * 1009, np.int32)
    program.only_y(out, 1, global_size=(1, 1009))
    assert out.tolist() == [*range(1009), *[0] * 1009]


@pytest.mark.parametrize(("side", "local"), [(4, 4), (8, 8), (8, 4), (8, 6)])
def test_rows_and_columns_of_a_tile_may_lie_outside_the_array(program, side, local):
    values, out = np.arange(21 * 13, dtype=np.int32).reshape(21, 13), np.zeros((13, 21), np.int32)
    program[f"turn_{side}"](out, values, 13, 21, global_size=(24, 24), local_size=(local, local))
    assert_array_equal(out, values.T)


def test_what_a_row_writes_before_it_returns_is_seen_after_the_barrier(program):
    out = np.zeros(8, np.int32)
    program.parting(out, global_size=(4, 4))
    assert out.tolist() == [-3] * 4 + [-2] * 4
