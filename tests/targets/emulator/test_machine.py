"""What the emulator does whatever the instruction set: its devices, its memory, its scheduler and its errors."""

import signal
import threading

import numpy as np
import pytest

from clcbuild.errors import BuildError
from support.building import build_files

ARCHS = ["sm_80", "gfx90a", "gfx11-generic", "cypress"]
SOURCE = """
kernel void put(global int *out, int at) { out[at] = 1; }
kernel void get(global int *out, global const int *in, int at) { *out = in[at]; }
kernel void overwrite(global const int *in) { *(global int *)(size_t)in = 1; }
kernel void put_local(global int *out, local int *room, int at) {
  room[at] = 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  *out = *room;
}
kernel void unset(global uint *out, local uint *room) { *out = room[1]; }
kernel void root(global float *x) { x[get_global_id(0)] = native_rsqrt(x[get_global_id(0)]); }
kernel void wait_for_last(global int *flag, local int *seen) {
  if (get_local_id(0) == 0) *seen = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) / 64 == 1) atomic_xchg(seen, 7);
  else { while (!atomic_max(seen, 0)); *flag = atomic_max(seen, 0); }
}
kernel void spin(volatile global int *flag) { while (!*flag); }
"""


@pytest.fixture(scope="module")
def package(build):
    return build.package(SOURCE, targets=["emulator", "emulator:cypress"])


@pytest.fixture(params=ARCHS)
def on(request):
    return {"device": f"emulator:{request.param}"}


def test_the_package_has_a_device_for_each_arch_that_it_holds(package):
    assert [each.name for each in package.devices() if each.usable] == [f"emulator:{arch}" for arch in ARCHS]
    with pytest.raises(package.DeviceError, match="there is no device 'emulator:sm_60'"):
        package.main.put(np.zeros(1, np.int32), 0, global_size=1, device="emulator:sm_60")


@pytest.mark.parametrize("at", [-1, 3, 1000])
def test_a_write_outside_an_array_is_an_error_and_touches_nothing(package, on, at):
    memory = np.zeros(4096, np.int32)
    expected = rf"put: out-of-bounds write at byte {4 * at} of 'out', which has 12 bytes, in the work-item \(5, 0, 0\)"
    with pytest.raises(package.KernelError, match=expected):
        package.main.put(memory[8:11], at, global_size=1, global_offset=5, **on)
    assert not memory.any()
    package.main.put(memory[8:11], 2, global_size=1, **on)
    assert memory.nonzero()[0].tolist() == [10]


def test_other_wild_accesses_are_errors(package, on):
    out = np.zeros(1, np.int32)
    with pytest.raises(package.KernelError, match="read at byte 4000 of 'in'"):
        package.main.get(out, out.copy(), 1000, global_size=1, **on)
    with pytest.raises(package.KernelError, match="write through the null pointer 'out', at byte 0"):
        package.main.put(None, 0, global_size=1, **on)
    with pytest.raises(package.KernelError, match="write to read-only memory at byte 0 of 'in'"):
        package.main.overwrite(out, global_size=1, **on)
    with pytest.raises(package.KernelError, match="write at byte 64 of 'room', which has 64 bytes"):
        package.main.put_local(out, package.Local(64), 16, global_size=1, **on)


def test_local_memory_starts_as_garbage(package, on, monkeypatch):
    monkeypatch.setenv("CLCBUILD_EMULATOR_WITHOUT_CHECKS", "unwritten")
    package.main.unset(out := np.zeros(1, np.uint32), package.Local(8), global_size=1, **on)
    assert out[0] == 0xDEADBEEF


def test_more_local_memory_than_the_gpu_has_is_refused(package, on):
    with pytest.raises(ValueError, match="needs 1000000 bytes of local memory"):
        package.main.unset(np.zeros(1, np.uint32), package.Local(10**6), global_size=1, **on)


def test_approximate_instructions_err_as_the_variable_says(package, on, monkeypatch):
    given = np.linspace(1.1, 3.9, 256, dtype=np.float32)
    exact, found = (given.astype(float) ** -0.5).astype(np.float32), {}
    for way in ("exact", "above", "below", ""):
        monkeypatch.setenv("CLCBUILD_EMULATOR_ERRORS", way)
        package.main.root(values := given.copy(), global_size=256, **on)
        found[way] = set(np.sign(values - exact))
    assert (
        found["exact"] == {0} and found["above"] - {0} == {1} and found["below"] - {0} == {-1} and {-1, 1} <= found[""]
    )
    monkeypatch.setenv("CLCBUILD_EMULATOR_ERRORS", "up")
    with pytest.raises(ValueError, match="must be exact, above, below or mixed"):
        package.main.root(given, global_size=1, **on)


def test_a_wave_may_wait_for_a_later_one(package, on):
    package.main.wait_for_last(flag := np.zeros(1, np.int32), package.Local(4), global_size=128, local_size=128, **on)
    assert flag[0] == 7


def test_ctrl_c_ends_a_kernel_that_never_would(package, on, monkeypatch, request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # A run in the background ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    monkeypatch.setenv("CLCBUILD_EMULATOR_WITHOUT_CHECKS", "hangs")
    flag = np.ones(1, np.int32)
    package.main.spin(flag, global_size=1, **on)
    flag[0] = 0
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        package.main.spin(flag, global_size=1, **on)


def test_variables_last_from_launch_to_launch_and_a_trap_is_an_error(build):
    source = (
        "global int count = 5; kernel void k(global int *out) { if (count == 7) __builtin_trap(); *out = count++; }"
    )
    package, out = build.package(source, std="CL2.0", targets=["emulator"]), np.zeros(1, np.int32)
    for device in (each.name for each in package.devices() if each.usable):
        for expected in (5, 6):
            package.main.k(out, global_size=1, device=device)
            assert out[0] == expected
        with pytest.raises(package.KernelError, match="trap"):
            package.main.k(out, global_size=1, device=device)


def test_the_gpu_targets_settings_apply(build):
    source, out = "kernel void k(global uint *out) { *out = get_max_sub_group_size(); }", np.zeros(1, np.uint32)
    for size in (32, 64):
        program = build(source, std="CL2.0", targets=["emulator:RX 7900 XTX"], target={"amdgcn": {"wave-size": size}})
        program.k(out, global_size=64, local_size=64, device="emulator:gfx1100")
        assert out[0] == size


def test_a_long_program_runs_from_each_of_its_pieces(build):
    source = "".join(
        f"constant int t{n}[2] = {{{n}, 1}}; kernel void k{n}(global int *o) {{ *o = t{n}[*o]; }}\n" for n in range(30)
    )
    program = build(source, targets=[f"emulator:{arch}" for arch in ARCHS])
    for arch in ARCHS:
        for n in range(30):
            program[f"k{n}"](out := np.zeros(1, np.int32), global_size=1, device=f"emulator:{arch}")
            assert out[0] == n


def test_a_processor_with_other_encodings_is_refused(tmp_path):
    with pytest.raises(BuildError, match="from gfx900 to gfx1201, and not gfx803's"):
        build_files(tmp_path, {"a.cl": "kernel void k() {}"}, targets=["emulator:gfx803"])
