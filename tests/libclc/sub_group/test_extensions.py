"""Khronos's sub-group extensions against models of their specification, where only some lanes take part."""

import numpy as np
import pytest

from support.building import Builder
from support.projects import CPU
from support.sampling import sample
from workloads import sub_groups

#: One arch for each way that the library has of crossing lanes, with its settings and its sub-groups' size.
WAYS = {
    "sm_60": ("emulator:sm_60", {}, 32),
    "sm_80": ("emulator:sm_80", {}, 32),
    "gfx90a": ("emulator:gfx90a", {}, 64),
    "gfx1100": ("emulator:gfx1100", {}, 32),
    "gfx1030-wave64": ("emulator:gfx1030", {"amdgcn": {"wave-size": 64}}, 64),
    "cpu": (CPU, {}, 1),
    "cpu-16": (CPU, {"cpu": {"sub-group-size": 16}}, 16),
}

#: Each call records the lanes that make it, and the sum of their ids.
FLOW = """
#define MEET(slot) (out[slot] = (ulong2)(as_ulong2(sub_group_ballot(1)).x, sub_group_non_uniform_reduce_add(lane)))
__attribute__((noinline)) void apart(global ulong2 *out, uint lane) { MEET(8); }
kernel void flow(global ulong2 *out, global const uint *in) {
  uint lane = get_sub_group_local_id(), n = in[get_global_id(0)];
  out += 20 * get_global_id(0);
  if (n & 1) {
    MEET(0);
    if (n & 2) MEET(1); else MEET(2);
    MEET(3);
  } else {
    MEET(4);
  }
  MEET(5);
  if (n & 4 || in[0] + n > 200) MEET(6);
  switch (n % 3) {
    case 0: MEET(7); break;
    case 1: apart(out, lane); break;
  }
  _Pragma("nounroll") for (uint round = 0; round < n % 5; round++) {
    if (n >> round & 8) continue;
    MEET(9 + round);
  }
  MEET(13);
  if (n & 16) return;
  // Each round serves the lanes that agree with the first, as code that aggregates atomics does.
  for (bool served = false; !served;) {
    uint count = sub_group_ballot_bit_count(sub_group_ballot(1));
    served = sub_group_broadcast_first(n % 4) == n % 4;
    out[14].x = count;
  }
  MEET(15);
  // Ways join that others pass by, after a branch that some leave the kernel at.
  if (n & 32) {
    MEET(16);
  } else {
    if (n & 64) return;
    if (n & 128) goto last;
    if (n & 1) MEET(17);
  }
  MEET(18);
last:
  MEET(19);
}"""


def reaches(n, first):
    """Whether a work-item makes each call of FLOW."""
    rounds = [step < n % 5 and not n >> step & 8 for step in range(4)]
    branches = [n & 1, n & 3 == 3, n & 3 == 1, n & 1, not n & 1, True, n & 4 or first + n > 200]
    stays = not n & 16 and (n & 32 or not n & 64)
    late = [stays and each for each in (n & 32, n & 161 == 1, n & 32 or not n & 128, True)]
    return [*branches, n % 3 == 0, n % 3 == 1, *rounds, True, False, not n & 16, *late]


def some_ways(start, count):
    return sample([name for name in WAYS if name.startswith(start)], count, "ways")


@pytest.fixture(scope="module", params=[*some_ways("sm", 1), *some_ways("gfx", 2), *some_ways("cpu", 1)])
def way(request, tmp_path_factory):
    spec, settings, size = WAYS[request.param]
    cases = sample(sub_groups.CASES, 5, request.param)
    chosen = sub_groups.choose(lambda number, types: sample(types, 1, f"{request.param} {number // 3}"), cases)
    return Builder(spec, tmp_path_factory)(sub_groups.source(chosen) + FLOW, std="CL3.0", target=settings), chosen, size


def test_each_function_gives_what_the_specification_says(way):
    program, chosen, _ = way
    assert [line for kind, cases in chosen.items() for line in sub_groups.wrong_calls(program, kind, cases)] == []


def test_lanes_part_at_branches_and_meet_again_where_their_paths_join(way):
    program, _, size = way
    numbers, out = np.random.default_rng(3).integers(0, 256, 100, np.uint32), np.zeros((100, 20, 2), np.uint64)
    program.flow(out, numbers, global_size=100, local_size=100)
    expected = np.zeros_like(out)
    for first in range(0, 100, size):
        own = numbers[first : first + size].tolist()
        for slot, taking in enumerate(zip(*(reaches(n, int(numbers[0])) for n in own), strict=True)):
            lanes = np.flatnonzero(taking).tolist()
            expected[[first + lane for lane in lanes], slot] = sum(1 << lane for lane in lanes), sum(lanes)
        waiting = [lane for lane, n in enumerate(own) if not n & 16]
        while waiting:
            expected[[first + lane for lane in waiting], 14, 0] = len(waiting)
            waiting = [lane for lane in waiting if own[lane] % 4 != own[waiting[0]] % 4]
    np.testing.assert_array_equal(out, expected)
