"""Sub-group and work-group functions against NumPy, with partial last sub-groups."""

import math

import numpy as np
import pytest

from clcbuild.elf import Elf
from clcbuild.runtime.abi import SCALARS
from clcbuild.toolchain import LIBRARY
from clcbuild_amdgcn import Amdgcn
from clcbuild_emulator.amdgcn import functions
from support.building import Builder, registry

OPERATIONS = {"add": np.add, "min": np.minimum, "max": np.maximum}
FORMS = ("reduce", "scan_inclusive", "scan_exclusive")
SHAPES = [(1,), (5,), (32,), (33,), (64,), (7, 3, 5), (177,), (16, 64)]

# One body serves every type, so each type takes one operation.
CASES = [("int", "add"), ("int", "min"), ("uint", "max"), ("long", "max"), ("ulong", "add")]
CASES += [("float", "add"), ("double", "min"), ("half", "max")]

#: The halves of the scratch memory take turns through a loop, a call that is not inlined, and each kind of function.
IN_A_ROW = """
__attribute__((noinline)) long greatest(long x) { return work_group_reduce_max(x); }
void in_a_row(global long *out, int rounds) {
  long x = get_local_linear_id();
  for (int round = 0; round < rounds; round++) {
    x += work_group_reduce_add((int)x) % 7;
    if (round % 2) x ^= greatest(x);
    x += work_group_scan_exclusive_add(x) % 5 + work_group_broadcast(x, 0) % 3;
  }
  out[get_global_id(0)] = x;
}
kernel void any_size(global long *out, int rounds) { in_a_row(out, rounds); }
__attribute__((reqd_work_group_size(160, 1, 1))) kernel void whole(global long *out, int n) { in_a_row(out, n); }
__attribute__((reqd_work_group_size(77, 1, 1))) kernel void partial(global long *out, int n) { in_a_row(out, n); }
kernel void small(global char *bytes, global ushort *shorts) {
  size_t i = get_global_id(0);
  char x = bytes[4 * i];
  char3 first = sub_group_broadcast((char3)(x, 1, ~x), 0);
  vstore4((char4)(sub_group_reduce_add(x), sub_group_scan_exclusive_max(x), first.xz), i, bytes);
  shorts[i] = sub_group_scan_exclusive_min(shorts[i]);
}
kernel void claim_for_group(global int *places, global int *count) {
  int first;
  if (get_local_id(0) == 0) first = atomic_add(count, get_local_size(0));
  places[get_global_id(0)] = work_group_broadcast(first, 0) + get_local_id(0);
}
int from_lane_0(int x) { return sub_group_shuffle(x, 0); }
kernel void claim_for_sub_group(global int *places, global int *count) {
  int first;
  if (get_sub_group_local_id() == 0) first = atomic_add(count, get_sub_group_size());
  places[get_global_id(0)] = from_lane_0(first) + get_sub_group_local_id();
}"""


def source(cases):
    kernels = [
        f"""kernel void {kind}_{operation}(global {kind} *in, global {kind} *out) {{
          out += 8 * ITEM;
          {kind} x = in[ITEM];
          {"".join(f"*out++ = {scope}_group_{form}_{operation}(x);" for scope in ("sub", "work") for form in FORMS)}
          *out++ = sub_group_broadcast(x, get_sub_group_size() / 2);
          *out++ = work_group_broadcast(x, get_local_size(0) / 2, get_local_size(1) - 1, get_local_size(2) / 2);
        }}"""
        for kind, operation in cases
    ]
    return f"""
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #define ITEM (get_group_id(0) * get_local_size(0) * get_local_size(1) * get_local_size(2) + get_local_linear_id())
    {"".join(kernels)}
    kernel void ids(global uint *out) {{
      out += 6 * ITEM;
      *out++ = get_sub_group_id(), *out++ = get_sub_group_local_id(), *out++ = get_sub_group_size();
      *out++ = get_max_sub_group_size(), *out++ = get_num_sub_groups(), *out++ = get_enqueued_num_sub_groups();
    }}
    kernel void votes(global int *in, global int *out) {{
      int x = in[ITEM];
      vstore4((int4)(sub_group_all(x), sub_group_any(x), work_group_all(x), work_group_any(x)), ITEM, out);
    }}
    kernel void neighbours(global int *out) {{
      local int board[1024];
      uint me = get_local_linear_id(), lane = get_sub_group_local_id();
      board[me] = me;
      sub_group_barrier(CLK_LOCAL_MEM_FENCE);
      out[2 * ITEM] = board[me - lane + (lane + 1) % get_sub_group_size()];
      work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_scope_device);
      out[2 * ITEM + 1] = board[get_local_size(0) * get_local_size(1) * get_local_size(2) - 1 - me];
    }}"""


@pytest.fixture(scope="module")
def program(build_each):
    if "cl_khr_subgroups" not in build_each.features:
        pytest.skip("the arch has no collective functions")
    return build_each(source(CASES) + IN_A_ROW, std="CL2.0")


@pytest.fixture(scope="module")
def width(build_each):
    return registry().resolve([build_each.spec], {})[0].arch.sub_group_size


def launch(kernel, shape, *arrays):
    """Two work-groups."""
    kernel(*arrays, global_size=(2 * shape[0], *shape[1:]), local_size=shape)


def runs(values, length):
    return [values[start : start + length] for start in range(0, len(values), length)]


def collected(values, operation):
    """A column for each of FORMS."""
    floating = values.dtype.kind == "f"
    least, most = (-np.inf, np.inf) if floating else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
    identity = np.array([{"add": 0, "min": most, "max": least}[operation]], values.dtype)
    inclusive = OPERATIONS[operation].accumulate(values, dtype=values.dtype)
    return np.column_stack([np.full_like(values, inclusive[-1]), inclusive, np.concatenate([identity, inclusive[:-1]])])


def check_collectives(program, width, kind, operation):
    dtype, random = np.dtype(SCALARS[kind]), np.random.default_rng(5)
    for shape in SHAPES:
        size = math.prod(shape)
        if dtype.kind == "f":  # Whole numbers, whose sums do not depend on the order.
            values = random.integers(-1000, 1000, 2 * size).astype(dtype)
        else:
            values = np.frombuffer(random.bytes(2 * size * dtype.itemsize), dtype).copy()
        out = np.zeros((2 * size, 8), dtype)
        launch(program[f"{kind}_{operation}"], shape, values, out)
        x, y, z = (*shape, 1, 1)[:3]
        for group, got in zip(runs(values, size), runs(out, size), strict=True):
            expected = [
                np.concatenate([collected(part, operation) for part in runs(group, width)]),
                collected(group, operation),
                np.concatenate([np.full_like(part, part[len(part) // 2]) for part in runs(group, width)]),
                np.full_like(group, group.reshape(z, y, x)[z // 2, y - 1, x // 2]),
            ]
            np.testing.assert_array_equal(got, np.column_stack(expected), err_msg=str(shape))


@pytest.mark.parametrize(("kind", "operation"), CASES)
def test_reductions_scans_and_broadcasts_match_numpy(program, width, kind, operation):
    check_collectives(program, width, kind, operation)


@pytest.mark.parametrize(("name", "size"), [("any_size", 333), ("whole", 160), ("partial", 77)])
def test_work_group_functions_may_follow_each_other_with_no_barrier_between(program, name, size):
    expected, out = np.arange(size), np.zeros(size, np.int64)
    for step in range(5):
        expected += expected.sum() % 7
        expected ^= expected.max() * (step % 2)
        expected += (expected.cumsum() - expected) % 5 + expected[0] % 3
    program[name](out, 5, global_size=size, local_size=size)
    assert out.tolist() == expected.tolist()


def test_bytes_and_shorts_wrap_and_have_their_own_identities(program, width):
    random = np.random.default_rng(2)
    small, shorts = random.integers(-128, 128, (70, 4), np.int8), random.integers(0, 1 << 16, 70, np.uint16)
    expected = [
        np.column_stack([collected(x, "add")[:, 0], collected(x, "max")[:, 2], np.tile([x[0], ~x[0]], (len(x), 1))])
        for x in runs(small[:, 0], width)
    ]
    least = np.concatenate([collected(part, "min")[:, 2] for part in runs(shorts, width)])
    program.small(small, shorts, global_size=70, local_size=70)
    assert (small.tolist(), shorts.tolist()) == (np.concatenate(expected).tolist(), least.tolist())


@pytest.mark.parametrize(
    ("spec", "settings", "size"),
    [
        ("amdgcn:gfx1100", {}, 32),
        ("amdgcn:gfx1100", {"wave-size": 64}, 64),
        ("nvptx:sm_60", {}, 32),
        ("nvptx:sm_80", {}, 32),
    ],
)
def test_each_way_of_crossing_lanes_is_right(tmp_path_factory, spec, settings, size):
    build = Builder(f"emulator:{spec.partition(':')[2]}", tmp_path_factory)
    program = build(source(CASES[:1]), std="CL2.0", target={spec.partition(":")[0]: settings})
    check_collectives(program, size, *CASES[0])


def test_the_way_of_processors_without_dpp_is_right(tmp_path, tmp_path_factory):
    """The emulator lacks the encodings of gfx6 and gfx7, so their override is built for gfx9."""
    lanes = (Amdgcn.overrides / "sub_group" / "lanes.cl").read_text()
    (tmp_path / "lanes.cl").write_text(lanes.replace("defined(__GFX7__)", "defined(__GFX9__)"))
    table = {"std": "CL2.0", "overrides": [str(tmp_path)], "include_dirs": [str(LIBRARY), str(LIBRARY / "include")]}
    build = Builder("emulator:gfx900", tmp_path_factory)
    program = build(source(CASES[:1]), targets=[build.spec], **table)
    bodies = functions(Elf(program[next(iter(program))].binary(build.spec)), "gfx900").values()
    assert "ds_swizzle_b32" in {each.name for body in bodies for each in body}
    check_collectives(build(source(CASES[:1]), **table), 64, *CASES[0])


@pytest.mark.parametrize("shape", SHAPES)
def test_sub_groups_are_runs_of_linear_ids(program, width, shape):
    size = math.prod(shape)
    out = np.zeros((2 * size, 6), np.uint32)
    launch(program.ids, shape, out)
    parts = runs(range(size), width)
    expected = [
        [index, lane, len(part), width, len(parts), len(parts)]
        for index, part in enumerate(parts)
        for lane in range(len(part))
    ]
    assert out.tolist() == 2 * expected


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("usual", "last"), [(0, -4), (6, 0)])
def test_one_work_item_decides_a_vote(program, width, shape, usual, last):
    size = math.prod(shape)
    values, out = np.full(2 * size, usual, np.int32), np.zeros((2 * size, 4), np.int32)
    values[-1] = last
    launch(program.votes, shape, values, out)
    expected = [
        [part.all(), part.any(), group.all(), group.any()]
        for group in runs(values, size)
        for part in runs(group, width)
        for _ in part
    ]
    assert (out != 0).tolist() == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_barriers_show_the_writes_of_others(program, width, shape):
    size = math.prod(shape)
    out = np.zeros((2 * size, 2), np.int32)
    launch(program.neighbours, shape, out)
    following = [item for part in runs(range(size), width) for item in [*part[1:], part[0]]]
    assert out.tolist() == 2 * [[following[item], size - 1 - item] for item in range(size)]


@pytest.mark.parametrize("name", ["claim_for_group", "claim_for_sub_group"])
def test_only_the_sender_of_a_broadcast_need_have_set_its_variable(program, name):
    places, count = np.zeros(128, np.int32), np.zeros(1, np.int32)
    program[name](places, count, global_size=128, local_size=64)
    assert (sorted(places.tolist()), count[0]) == (list(range(128)), 128)
