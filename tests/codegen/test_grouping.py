"""A kernel that cannot tell how it is grouped runs any range in full groups."""

import math

import numpy as np
import pytest

from support.building import Builder
from support.projects import CPU, PTX

BLIND = """
kernel void visit(global uint *visits, global uint *sizes) {
  size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
  size_t z = get_global_id(2) - get_global_offset(2);
  atomic_inc(visits + (z * get_global_size(1) + y) * get_global_size(0) + x);
  if (x + y + z == 0) for (uint axis = 0; axis < 4; axis++) sizes[axis] = get_global_size(axis);
}
kernel void before_asking(global uint *count) { atomic_inc(count); count[1] = get_global_id(0) / 1000000; }
kernel void only_x(global uint *visits) { atomic_inc(visits + get_global_id(0)); }
kernel void sees_groups(global uint *out) { out[get_global_id(0)] = get_num_groups(0) * get_local_size(0); }
"""
RANGES = [(1,), (257,), (1009,), (263, 3), (3, 263), (1, 1, 263), (5, 7, 67), (259, 2, 3)]


@pytest.fixture(scope="module")
def blind(build_each):
    return build_each(BLIND)


@pytest.mark.parametrize("size", RANGES, ids=str)
@pytest.mark.parametrize("start", [0, 1000003])
def test_each_work_item_of_any_range_runs_once(blind, size, start):
    visits, sizes = np.zeros(math.prod(size) + 300, np.uint32), np.zeros(4, np.uint32)
    blind.visit(visits, sizes, global_size=size, global_offset=(start,) * len(size))
    assert visits.tolist() == [1] * math.prod(size) + [0] * 300
    assert sizes.tolist() == [*size, 1, 1, 1][:4]


ROWS = """
kernel void row(global uint *visits, ulong start) { atomic_inc(visits + (get_global_id(0) - start)); }
kernel void row_of_a_plane(global uint *visits, ulong start) { row(visits + get_global_id(1), start); }
kernel void row_of_ints(global uint *visits, ulong start) { atomic_inc(visits + (uint)(get_global_id(0) - start)); }
"""


@pytest.fixture(scope="module", params=[CPU, "emulator:sm_80", "emulator:gfx1100"])
def rows(request, tmp_path_factory):
    return Builder(request.param, tmp_path_factory)(ROWS)


@pytest.mark.parametrize("size", [1009, 1024])
@pytest.mark.parametrize("start", [7, 2**31 - 500, 2**32 - 2033, 2**32 - 1009, 2**32 - 500, 5 * 2**32, 2**64 - 3000])
def test_a_row_runs_once_wherever_its_ids_lie(rows, start, size):
    """The entry point tests only their low 32 bits."""
    for kernel in (rows.row, rows.row_of_a_plane, rows.row_of_ints):
        kernel(visits := np.zeros(size + 300, np.uint32), start, global_size=size, global_offset=start)
        assert visits.tolist() == [1] * size + [0] * 300


def test_no_work_item_past_the_range_even_starts(blind):
    blind.before_asking(count := np.zeros(2, np.uint32), global_size=1009)
    assert count[0] == 1009


def test_that_holds_along_an_axis_that_the_kernel_ignores(blind):
    blind.only_x(visits := np.zeros(4, np.uint32), global_size=(3, 263))
    assert visits.tolist() == [263, 263, 263, 0]


def test_a_kernel_that_can_tell_gets_groups_that_divide_its_range(blind):
    blind.sees_groups(out := np.zeros(1009, np.uint32), global_size=1009)
    assert set(out) == {1009}


def test_a_local_size_that_is_given_must_still_divide(blind):
    with pytest.raises(ValueError, match="does not divide"):
        blind.only_x(np.zeros(1009, np.uint32), global_size=1009, local_size=64)


TELLING = {
    "local_id": "*p = get_local_id(0);",
    "helper": "*p = group();",
    "sub_group": "*p = sub_group_reduce_add(*p);",
    "work_group": "*p = work_group_any(*p);",
    "waits": "barrier(CLK_GLOBAL_MEM_FENCE);",
    "shares": "local int cell; *p = atomic_inc(&cell);",
    "assembly": '__asm__ volatile("");',
    "overridden": "*p = popcount(*p);",
}


@pytest.mark.parametrize("spec", [CPU, PTX])
def test_any_way_to_see_the_group_counts(make, spec):
    kernels = {**TELLING, "blind": "*p = exp((float)*p) + get_global_size(1);"}
    source = "int group(void) { return get_group_id(0); }\n" + "".join(
        f"kernel void {name}(global int *p) {{ p += get_global_id(0); {body} }}\n" for name, body in kernels.items()
    )
    source += "kernel void takes_local(global int *p, local int *q) { p[get_global_id(0)] = *q; }\n"
    source += "kernel void any_axis(global int *p) { *p = get_global_id(*p); }\n"
    override = "__attribute__((overloadable)) int popcount(int x) { return get_local_id(0); }"
    files = {"main.cl": source, "own/popcount.cl": override}
    program = make(files, targets=[spec], std="CL3.0", overrides=["own"]).main
    found = {name: program[name]._binaries[0].kernels[name].get("partial_axes") for name in program}
    assert found == {**dict.fromkeys([*TELLING, "takes_local"]), "blind": [0], "any_axis": [0, 1, 2]}
