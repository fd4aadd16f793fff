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
#define UNKNOWN get_global_size(0)
#define LANE get_sub_group_local_id()
#define WIDTH CLCBUILD_SUB_GROUP_SIZE
__attribute__((overloadable)) int sub_group_peer(int x, int distance) { return sub_group_shuffle_xor(x, distance); }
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
SUMS(through_a_wrapper, for (int d = 16; d; d /= 2) x += sub_group_peer(x, d))
SUMS(asks_in_vain, x = down(x + get_sub_group_size() / 128))
SUMS(guards, for (uint d = 16; d; d /= 2) if (d < get_sub_group_size()) x += sub_group_peer(x, d); x = across(x))
SUMS(pairs, int y = sub_group_shuffle(x, LANE ^ 1); x = (int)((long)x + y))
SUMS(lane_by_lane, int sum = 0; for (int k = 0; k < 32; k++) sum += sub_group_broadcast(x, k); x = sum)
SUMS(lanes_by_macro, int sum = 0; for (int k = 0; k < WIDTH; k++) sum += sub_group_broadcast(x, k); x = across(sum))
SUMS(from_the_first, x = across(sub_group_broadcast(x, 0)))
SUMS(cut_ids, x = across(get_global_id(0) % 32 < UNKNOWN ? x : 0))
SUMS(cut_ids_of_a_wave, x = across((get_local_id(0) >> 6) < UNKNOWN ? x : 0))
SUMS(cut_by_macro, x = across(get_local_id(0) / WIDTH + get_global_id(0) / 32 < UNKNOWN ? x : 0))
SUMS(strides, int y = 0; for (int i = LANE * 4; i < UNKNOWN / 2; i += 128) y += x; x = across(y))
SUMS(strides_by_macro, int y = 0; for (int i = LANE; i < get_group_id(1) + WIDTH; i += WIDTH) y += x; x = across(y))
SUMS(adds_its_part, x = across(x); if (LANE == 0) atomic_add(data + get_global_id(0), get_group_id(1)))
SUMS(shared_loop, int y = 0; for (int i = get_local_id(0); i < 128; i += get_local_size(0)) y += x; x = across(y))
SUMS(first_item, x = across(x); if (get_local_id(0) == 0) data[get_global_id(0)] = x)
SUMS(first_lane, x = across(x); if (LANE == 0) data[get_global_id(0) + get_group_id(1)] = x)
SUMS(only_an_index, x = across(x + get_local_id(1) + get_group_id(1)))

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
    return build(SOURCE, std="CL3.0")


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
        "pairs": 2,
        "cut_ids_of_a_wave": 64,
        **dict.fromkeys(["through_a_wrapper", "lane_by_lane", "cut_ids", "strides"], 32),
        **dict.fromkeys(["shared_loop", "first_item", "first_lane", "asks_in_vain"], 32),
        **dict.fromkeys(["plain", "asks", "by_macro", "by_argument", "from_the_first", "adds_its_part"], 1),
        **dict.fromkeys(["lanes_by_macro", "cut_by_macro", "strides_by_macro", "only_an_index", "guards"], 1),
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
