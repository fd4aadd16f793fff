"""Kernels that were written for a GPU's sub-groups get them on the CPU, and the others keep sub-groups of one."""

import numpy as np
import pytest

from clcbuild.errors import BuildError

SOURCE = """
#define SUMS(name, ...) kernel void name(global int *data) { int x = data[get_global_id(0)]; __VA_ARGS__; \\
  data[get_global_id(0)] = x; }
#ifdef cl_intel_required_subgroup_size
#define REQUIRES(size) __attribute__((intel_reqd_sub_group_size(size)))
#endif
int across(int x) { return sub_group_reduce_add(x); }
int down(int x) { for (int d = 16; d; d /= 2) x += sub_group_shuffle_down(x, d); return sub_group_broadcast(x, 0); }

REQUIRES(8) SUMS(of_8, x = across(x))
REQUIRES(64) SUMS(of_64, x = across(x))
SUMS(plain, x = across(x))
SUMS(butterfly, for (int d = 1; d < 32; d *= 2) x += sub_group_shuffle_xor(x, d))
SUMS(wide_butterfly, for (int d = 32; d; d >>= 1) x += sub_group_shuffle_xor(x, d))
SUMS(in_a_helper, x = down(x))
SUMS(clusters, x = sub_group_clustered_reduce_add(x, 4))
SUMS(asks, for (uint d = 1; d < get_max_sub_group_size(); d *= 2) x += sub_group_shuffle_xor(x, d); x = across(x))
SUMS(by_macro, for (uint d = 1; d < CLCBUILD_SUB_GROUP_SIZE; d *= 2) x += sub_group_shuffle_xor(x, d); x = across(x))
SUMS(by_argument, for (int d = data[0]; d; d /= 2) x += sub_group_shuffle_xor(x, d); x = across(x))

kernel void two_rounds(global int *data) {
  local int sums[32];
  uint lane = get_sub_group_local_id();
  int x = across(data[get_global_id(0)]);
  if (lane == 0) sums[get_sub_group_id()] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_sub_group_id() == 0) x = across(lane < get_num_sub_groups() ? sums[lane] : 0);
  data[get_global_id(0)] = work_group_broadcast(x, 0);
}
kernel void portable_rounds(global int *data) {
  local int sums[1024];
  uint lane = get_sub_group_local_id();
  int x = across(data[get_global_id(0)]), total = 0;
  if (lane == 0) sums[get_sub_group_id()] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = lane; i < get_num_sub_groups(); i += get_sub_group_size()) total += sums[i];
  data[get_global_id(0)] = across(total) * get_max_sub_group_size();
}
REQUIRES(32) kernel void scans(global int *data) {
  data[get_global_id(0)] = sub_group_scan_inclusive_add(data[get_global_id(0)]);
}
"""


@pytest.fixture(scope="module")
def program(build):
    """It is long enough to be built in pieces, which are then linked."""
    return build(SOURCE + "".join(f"SUMS(more_{n}, x = across(x))" for n in range(3)), std="CL3.0")


@pytest.mark.parametrize(
    ("name", "together"),
    {
        "of_8": 8,
        "of_64": 64,
        "two_rounds": 128,
        "portable_rounds": 128,
        "butterfly": 32,
        "wide_butterfly": 64,
        "in_a_helper": 32,
        "clusters": 4,
        **dict.fromkeys(["plain", "asks", "by_macro", "by_argument"], 1),
    }.items(),
)
def test_each_kernel_of_a_program_sums_over_the_lanes_that_it_needs(program, name, together):
    data = np.arange(256, dtype=np.int32) ** 2
    data[0] = 0
    expected = data.reshape(-1, together).sum(axis=1).repeat(together)
    program[name](data, global_size=256, local_size=128)
    assert data.tolist() == expected.tolist()


def test_the_last_sub_group_may_be_partial(program):
    data = np.ones(45, np.int32)
    program.scans(data, global_size=45, local_size=45)
    assert data.tolist() == [*range(1, 33), *range(1, 14)]


def test_the_setting_is_the_size_that_a_kernel_is_told(build):
    source = "kernel void k(global uint *out) { out[0] = CLCBUILD_SUB_GROUP_SIZE, out[1] = get_max_sub_group_size(); }"
    build(source, target={"cpu": {"sub-group-size": 32}}).k(out := np.zeros(2, np.uint32), global_size=1)
    assert out.tolist() == [32, 32]


@pytest.mark.parametrize(
    ("spec", "advice"), [("cpu", "a power of two up to 64"), ("nvptx:sm_80", "have 32 work-items")]
)
def test_a_required_size_that_cannot_be_had_is_an_error_if_the_kernel_could_tell(build, spec, advice):
    source = "__attribute__((intel_reqd_sub_group_size(24))) kernel void k(global int *p) { *p = %s; }"
    build(source % "1", targets=[spec])
    with pytest.raises(BuildError, match=f"'k' requires sub-groups of 24.*{advice}"):
        build(source % "get_sub_group_id()", targets=[spec])
