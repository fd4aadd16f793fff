import ctypes
import mmap
import platform
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.differential import comparing, kernels

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has gangs")

ALWAYS = {"cpu": {"gangs": "always"}}

LOCAL_SIZES = [1, 3, 4, 15, 16, 20, 48, 240]

SOURCE = """
#define I get_global_id(0)
#define COPY(T) \
  kernel void copy_##T(global T *to, global const T *from, int n) { \
    int i = I - 3; \
    if (i >= 0 && i < n) to[i] = from[i] + from[n - 1 - i]; \
  }
COPY(uchar) COPY(short) COPY(float) COPY(double) COPY(int2) COPY(uchar4)

kernel void wrapping(global int *out, global const int *in, uint start) {
  out[I] = in[(ushort)(start + I)] + in[(start + (uint)I) >> 16] + in[I & 31] + in[clamp((int)I - 5, 0, 200)];
}
kernel void dividing(global int4 *out, global const int *a, global const int *b) {
  int x = a[I], y = b[I];
  if (y) out[I] = (int4)(x / y, x % y, (uint)x / (uint)y, (uint)x % (uint)y);
}
kernel void rows(global int *out, global const int *in, int start, int width) {
  int i = start + I;
  out[I] = in[1000 + i / width] * 3 + in[1000 + i % width];
}
kernel void sorting(global float *out, global const float *in) {
  float v[5];
  for (int k = 0; k < 5; k++) v[k] = in[I + k];
  for (int p = 0; p < 3; p++)
    for (int q = p + 1; q < 5; q++) {
      float low = fmin(v[p], v[q]);
      v[q] = fmax(v[p], v[q]), v[p] = low;
    }
  out[I] = v[2];
}
typedef struct { char tag; float weight; } entry;
typedef struct { int offsets[4]; } table;
kernel void records(global entry *out, global const entry *in, table t) {
  entry own[3] = {in[I], in[I + 1], in[I + 2]};
  out[I] = own[t.offsets[I % 4]];
}
kernel void collatz(global int *steps, global int *peaks) {
  uint x = I + 1, peak = 0;
  int step = 0;
  for (; x != 1; step++) {
    if (step == 50) { peaks[I] = -1; return; }
    peak = max(peak, x);
    x = x & 1 ? 3 * x + 1 : x / 2;
  }
  steps[I] = step, peaks[I] = peak;
}
kernel void leaving(global int *out, int stay) {
  local int values[240];
  int t = get_local_id(0), own = I * I;
  if (t >= stay) return;
  for (int round = 0; round < 3; round++) {
    values[t] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    own += values[(t + 1) % stay];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[I] = own;
}
kernel void tickets(global int *out, global int *total) {
  local int next;
  next = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[I] = atomic_inc(&next);
  atomic_add(total, 2);
}
#define EIGHT(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7
constant int steps[32] = {EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)};
kernel void short_table(global int *out, int start) {
  if (I + start < 32) out[I] = steps[I + start];
}
kernel void unreached(global int *out, global const int *missing, int zero) {
  out[I] = I > 1000 ? *missing + 7 / zero : I;
}
kernel __attribute__((reqd_work_group_size(24, 2, 1))) void required(global int *out) {
  out[get_global_id(1) * get_global_size(0) + I] = get_local_id(0) + 100 * get_local_id(1);
}

kernel void locking(global int *count, volatile global int *lock) {
  while (atomic_cmpxchg(lock, 0, 1)) {}
  ++*(volatile global int *)count;
  atomic_xchg(lock, 0);
}
kernel void padding(global int *out, int stay) {
  local int values[240];
  int t = get_local_id(0);
  values[t] = -1;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (t >= stay) { values[t] = 0; out[I] = 7; return; }
  values[t] = t;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[I] = values[get_local_size(0) - 1 - t];
}
kernel void tangled(global int *out) {
  int x = I;
  if (x & 1) goto middle;
  do {
    x += 3;
  middle:
    out[I] += x;
    x *= 2;
  } while (x < 100);
}
"""
ONE_AT_A_TIME = {"locking", "padding", "tangled"}


@pytest.fixture(scope="module", params=["x86-64-v3", "x86-64-v4"])
def spec(request):
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if not flags >= ({"avx2", "fma"} if "v3" in request.param else {"avx512vl", "avx512bw", "avx512dq"}):
        pytest.skip(f"this processor is not {request.param}")
    return f"cpu:{request.param}"


@pytest.fixture(scope="module")
def program(build, spec):
    return build(SOURCE, targets=[spec], target=ALWAYS)


def has_gangs(kernel):
    return kernel._binaries[0].kernels[kernel.__name__]["lanes"] > 1


def against_a_wall(values, at_end):
    """A copy that starts or ends at a page that cannot be touched."""
    memory = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.uint8)
    for page in (0, 2):
        assert not ctypes.CDLL(None).mprotect(
            ctypes.c_void_p(memory.ctypes.data + page * mmap.PAGESIZE), mmap.PAGESIZE, 0
        )
    room = memory[mmap.PAGESIZE : -mmap.PAGESIZE].view(values.dtype)
    copy = (room[-values.size :] if at_end else room[: values.size]).reshape(values.shape)
    copy[:] = values
    return copy


def test_kernels_get_gangs_unless_lockstep_could_change_them(program):
    assert {name for name in program if not has_gangs(program[name])} == ONE_AT_A_TIME


@pytest.mark.parametrize(("setting", "expected"), [("auto", {"series"}), ("never", set())])
def test_the_setting_decides_which_kernels_get_gangs(build, setting, expected):
    source = """
    kernel void series(global float *x, int n) { while (n--) x[get_global_id(0)] = exp(-x[get_global_id(0)]); }
    kernel void shuffling(global int *out, global const int *places) { out[places[get_global_id(0)]] = 1; }
    """
    program = build(source, target={"cpu": {"gangs": setting}})
    assert {name for name in program if has_gangs(program[name])} == expected


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("uchar", "u1"), ("short", "i2"), ("float", "f4"), ("double", "f8"), ("int2", "2i4"), ("uchar4", "4u1")],
)
def test_idle_lanes_touch_no_memory(program, name, dtype):
    values = np.random.default_rng(0).integers(0, 100, (101, *np.dtype(dtype).shape)).astype(np.dtype(dtype).base)
    for at_end in (False, True):
        to = against_a_wall(0 * values, at_end)
        program[f"copy_{name}"](to, against_a_wall(values, at_end), 101, global_size=128, local_size=64)
        assert_array_equal(to, values + values[::-1])


@pytest.mark.parametrize("start", [0, 65530, 2**32 - 7])
def test_indices_may_wrap_or_be_clamped_inside_a_gang(program, start):
    values, out, i = (
        np.random.default_rng(0).integers(0, 1000, 65536, np.int32),
        np.zeros(240, np.int32),
        np.arange(240),
    )
    program.wrapping(out, values, start, global_size=240, local_size=48)
    places = [(start + i) % 65536, (start + i) % 2**32 >> 16, i & 31, (i - 5).clip(0, 200)]
    assert_array_equal(out, values[places].sum(axis=0))


@pytest.mark.parametrize("width", [1, -1, 7, 16, 50, -50])
def test_a_gang_may_straddle_rows(program, width):
    values, out, i = np.arange(2000, dtype=np.int32) ** 2, np.zeros(240, np.int32), np.arange(240) - 70
    program.rows(out, values, -70, width, global_size=240, local_size=48)
    rest = np.fmod(i, width)
    assert_array_equal(out, values[1000 + (i - rest) // width] * 3 + values[1000 + rest])


def test_each_lane_has_its_own_private_array(program):
    values, out = np.random.default_rng(0).random(244, np.float32), np.zeros(240, np.float32)
    program.sorting(out, values, global_size=240)
    assert_array_equal(out, np.median(np.lib.stride_tricks.sliding_window_view(values, 5), axis=1))


def test_each_lane_indexes_its_own_structs(program):
    records = np.zeros(50, np.dtype([("tag", "i1"), ("weight", "f4")], align=True))
    records["tag"], records["weight"] = np.arange(50), np.arange(50) / 8
    out, offsets = np.zeros_like(records[:48]), np.int32([2, 0, 1, 1])
    program.records(out, records, offsets.tobytes(), global_size=48)
    assert_array_equal(out, records[np.arange(48) + np.tile(offsets, 12)])


def test_division_is_exact(program):
    random = np.random.default_rng(0)
    a, b = (random.integers(-(2**31), 2**31, (2, 4096)) >> random.integers(0, 32, (2, 4096))).astype(np.int32)
    a[:4], b[:4] = [2**31 - 1, -(2**31), -1, -2], [2**31 - 2, 3, -2, -1]
    out = np.zeros((4096, 4), np.int32)
    program.dividing(out, a, b, global_size=4096)
    x, y = a[b != 0], b[b != 0]
    expected = [(x - np.fmod(x, y)) // y, np.fmod(x, y), *np.divmod(x.view(np.uint32), y.view(np.uint32))]
    assert_array_equal(out[b != 0].T, np.array(expected).astype(np.int32))


@pytest.mark.parametrize("size", LOCAL_SIZES)
def test_lanes_leave_a_loop_at_different_times_and_places(program, size):
    def walk(x):
        seen = []
        while x != 1:
            seen.append(x)
            x = 3 * x + 1 if x % 2 else x // 2
        return (len(seen), max(seen, default=0)) if len(seen) <= 50 else (0, -1)

    steps, peaks = np.zeros((2, 240), np.int32)
    program.collatz(steps, peaks, global_size=240, local_size=size)
    assert list(zip(steps, peaks, strict=True)) == [walk(x) for x in range(1, 241)]


@pytest.mark.parametrize("size", LOCAL_SIZES)
def test_lanes_and_whole_gangs_may_return_before_a_barrier(program, size):
    out, stay = np.zeros((240 // size, size), np.int32), size // 2 + 1
    program.leaving(out, stay, global_size=240, local_size=size)
    expected = np.arange(240).reshape(out.shape)[:, :stay] ** 2
    for _ in range(3):
        expected = expected + np.roll(expected, -1, axis=1)
    assert_array_equal(out, np.pad(expected, [(0, 0), (0, size - stay)]))


def test_what_a_work_item_writes_before_it_returns_is_seen_after_the_barrier(program):
    out = np.zeros(48, np.int32)
    program.padding(out, 40, global_size=48, local_size=48)
    assert out.tolist() == [0] * 8 + list(range(39, 7, -1)) + [7] * 8


@pytest.mark.parametrize("size", LOCAL_SIZES)
def test_each_lane_does_its_own_atomic_operation(program, size):
    out, total = np.zeros((240 // size, size), np.int32), np.zeros(1, np.int32)
    program.tickets(out, total, global_size=240, local_size=size)
    assert (np.sort(out) == np.arange(size)).all()
    assert total[0] == 480


def test_a_branch_that_no_lane_takes_is_not_run(program):
    out = np.zeros(64, np.int32)
    program.unreached(out, None, 0, global_size=64)
    assert_array_equal(out, np.arange(64))


def test_a_gang_may_reach_past_the_end_of_a_table(program):
    out = np.zeros(32, np.int32)
    program.short_table(out, 5, global_size=32)
    assert out.tolist() == [*range(5, 32), *[0] * 5]


def test_a_required_size_may_end_inside_a_gang(program):
    out = np.zeros((4, 48), np.int32)
    program.required(out, global_size=(48, 4))
    assert_array_equal(out, np.arange(48) % 24 + 100 * (np.arange(4) % 2)[:, None])


def test_work_items_may_wait_for_each_others_lock(program):
    count = np.zeros(1, np.int32)
    program.locking(count, np.zeros(1, np.int32), global_size=256, local_size=64)
    assert count[0] == 256


def test_random_control_flow_gives_what_single_work_items_give(build, spec):
    seeds = (1, 2, 3, 4, 6)  # About half of the generated kernels can have gangs.
    source = comparing.source(map(kernels.kernel, seeds))
    ganged = build.package(source, targets=[spec], options=["-w"], target=ALWAYS)
    single = build.package(source, targets=["cpu:x86-64"], options=["-w"])
    assert all(has_gangs(ganged.main[name]) for name in ganged.main)
    for seed in seeds:
        found = (kernels.results(each.main[f"random_{seed}"], seed, each.Local) for each in (ganged, single))
        assert_array_equal(*found, f"seed {seed}")


def test_the_best_arch_that_was_built_is_loaded(build, spec):
    source = """
    kernel void level(global int *out) {
      *out = 1;
    #ifdef __AVX2__
      *out = 3;
    #endif
    #ifdef __AVX512F__
      *out = 4;
    #endif
    }"""
    out = np.zeros(1, np.int32)
    build(source, targets=sorted({"cpu:x86-64", "cpu:x86-64-v3", spec})).level(out, global_size=1)
    assert out[0] == int(spec[-1])


def test_double_math_gives_the_bits_that_single_work_items_give(build, spec):
    """Gangs work on the upper words of doubles in another way."""
    calls = ["exp(x)", "log(x)", "sin(x)", "pow(x, y)", "ldexp(x, (int)y)", "cbrt(x)", "log1p(x)", "atan2(x, y)"]
    start = (
        "(global double *out, global const double *in) { size_t i = get_global_id(0); double x = in[i], y = in[i + 1];"
    )
    source = "".join(f"kernel void f{at}{start} out[i] = {call}; }}\n" for at, call in enumerate(calls))
    ganged, single = (build(source, targets=[spec], target={"cpu": {"gangs": each}}) for each in ("always", "never"))
    random = np.random.default_rng(0)
    values = np.concatenate(
        [np.frombuffer(random.bytes(8 * 2048)), random.normal(0, 30, 2048), [0, np.inf, -1, 5e-324, 1]]
    )
    for at, call in enumerate(calls):
        found = np.zeros((2, len(values) - 1))
        for program, out in zip((ganged, single), found, strict=True):
            program[f"f{at}"](out, values, global_size=len(out))
        assert has_gangs(ganged[f"f{at}"])
        assert_array_equal(*np.where(np.isnan(found), np.nan, found).view(np.uint64), call)
