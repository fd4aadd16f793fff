"""The real CUDA and HIP drivers, on stand-in libraries."""

import gc
import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from support.repeated_calls import is_quick, warmed
from support.stand_ins.arrays import DLPackArray, InterfaceArray, OldDLPackArray, cupy_like, torch_like

SOURCE = """
kernel void add(global float *y, global const float *x, float a) { y[get_global_id(0)] += a * x[get_global_id(0)]; }
kernel void wide(global float4 *y, global const float *x) { *y += x ? *x : 1; }
kernel void stage(global int *out, local int *big, local long *small, int count) {
  local int fixed[256];
  fixed[count % 256] = 1;
  small[0] = 10;
  for (int i = 0; i < count; i++) big[i] = 100;
  barrier(CLK_LOCAL_MEM_FENCE);
  *out = fixed[*out] + small[0] + big[0] + big[count - 1];
}
kernel void where(global uint *out) {
  size_t index = get_group_id(2) * get_num_groups(1) + get_group_id(1);
  vstore4((uint4)(get_global_id(1), get_global_id(2), get_global_size(1), get_work_dim()), index, out);
}
kernel void size(global int *out) { *out = get_local_size(0); }
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fixed(global int *out) { *out = get_local_size(0); }
kernel void say(int n) { printf("%d and %s\\n", n, "more"); }
kernel void pixel(global float *out, read_only image2d_t image, sampler_t sampler) {
  *out = read_imagef(image, sampler, (float2)(1.0f, 1.5f)).x;
}
"""


@pytest.fixture(scope="module")
def built(build):
    return build.package(SOURCE, targets=["nvptx:sm_80", "amdgcn:gfx1100"])


@pytest.fixture
def package(plug, driver, built):
    return plug(driver, built)


@pytest.fixture
def kernels(package):
    return package.main


@pytest.fixture
def gpu(driver):
    return f"{driver.kind}:0"


@pytest.fixture(params=[cupy_like, torch_like])
def framework(request, driver, monkeypatch):
    module = request.param(driver)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    return module


def floats(*values):
    return np.array(values, np.float32)


def count(driver, *words):
    return sum(number for symbol, number in driver.calls.items() if any(word in symbol for word in words))


def test_nothing_is_loaded_before_the_first_launch_and_then_only_once(driver, kernels):
    add = kernels.add
    assert not driver.calls
    y = InterfaceArray(driver, floats(1, 2, 3, 4))
    add(y, y, 1, global_size=4)
    kernels.wide(y, None, global_size=1)
    assert count(driver, "Init") == count(driver, "ModuleLoad") == 1
    assert y.get() == [3, 5, 7, 9]


@pytest.mark.parametrize("kind", [InterfaceArray, DLPackArray, OldDLPackArray])
def test_device_arrays_are_used_where_they_are(driver, kernels, kind):
    y, x = kind(driver, floats(1, 2), device=1), kind(driver, floats(10, 20), device=1)
    before = driver.selected
    kernels.add(y, x, 2, global_size=2)
    assert y.view.tolist() == ([1, 2] if kind is InterfaceArray else [21, 42]), "DLPack has no way but to wait"
    assert y.get() == [21, 42]
    assert not count(driver, "Memcpy", "Alloc", "Malloc")
    assert driver.selected == before
    assert getattr(driver, "retained", {1}) == {1}


@pytest.mark.parametrize("kind", [InterfaceArray, DLPackArray])
def test_a_kernel_waits_for_what_is_being_written(driver, kernels, kind):
    y, x = (kind(driver, floats(0), stream=driver.new_stream()) for _ in range(2))
    for chosen in (None, driver.new_stream()):
        y.fill_later(1)
        x.fill_later(10 if chosen else 20)
        kernels.add(y, x, 1, global_size=1, stream=chosen)
        driver.launches[-1].stream.finish()
        assert y.view[0] == (11 if chosen else 21)
    assert driver.launches[-1].stream is driver.stream(chosen)


def test_the_streams_of_the_other_arrays_wait_for_the_kernel(driver, kernels):
    y, x = (InterfaceArray(driver, floats(1), stream=driver.new_stream()) for _ in range(2))
    kernels.add(y, x, 1, global_size=1)
    x.fill_later(100)
    assert x.get() == [100]
    assert y.get() == [2]


def test_an_array_with_both_protocols_runs_on_its_own_stream(driver, kernels):
    class Both(DLPackArray, InterfaceArray): ...

    y = Both(driver, floats(1), stream=driver.new_stream())
    kernels.add(y, y, 1, global_size=1)
    assert y.get() == [2]


def test_a_frameworks_arrays_run_on_its_current_stream_with_one_call(driver, kernels, framework):
    driver.thread.device = 0
    y = framework.ndarray(driver, floats(1))
    for stream, expected in ((0, 4), (driver.new_stream(), 16)):
        y.stream = framework.current = stream
        kernels.add(y, y, 1, global_size=1)
        driver.calls.clear()
        kernels.add(y, y, 1, global_size=1)
        assert y.get() == [expected]
        assert driver.calls.total() == 2, "the launch, and the check of the current context"


def test_repeated_calls_still_follow_the_stream_and_the_device_and_are_checked(driver, kernels, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", framework := torch_like(driver))
    driver.thread.device = 0
    y, x = (framework.ndarray(driver, floats(*[value] * 4)) for value in (0, 1))
    wide = warmed(kernels.wide, y, x, global_size=1)
    assert y.get() == [2] * 4
    y.stream = framework.current = driver.new_stream()
    wide(y, x, global_size=1)
    driver.calls.clear()
    wide(y, x, global_size=1, stream=y.stream, device=f"{driver.kind}:0")
    assert (driver.calls.total(), y.get()) == (2, [4] * 4)
    driver.thread.device = 1
    assert is_quick(wide, y, x, global_size=1)
    assert (driver.selected, y.get()) == (1, [5] * 4)
    wide(y, x, global_size=1, stream=(other := driver.new_stream()))
    y.fill_later(5)
    assert is_quick(wide, y, x, global_size=1, stream=other)
    driver.stream(other).finish()
    assert y.view.tolist() == [6] * 4, "that stream must wait for this one each time"
    strided = framework.ndarray(driver, floats(*[0] * 8))
    strided.view = strided.view[::2]
    for wrong, keywords, message in (
        (framework.ndarray(driver, y.view, offset=4), {}, "must be aligned"),
        (strided, {}, "must be C-contiguous"),
        (framework.ndarray(driver, y.view, device=1), {}, "but 'y' is on"),
        (y, {"device": f"{driver.kind}:1"}, "but device="),
        (y, {"global_size": 2**31 * 256}, "too large"),
    ):
        with pytest.raises(ValueError, match=message):
            wide(wrong, x, **{"global_size": 1} | keywords)
    other, framework.current = framework.ndarray(driver, y.view, device=1), 0
    wide(other, other, global_size=1)
    assert other.get() == [12] * 4


def test_repeated_calls_release_the_arrays_of_earlier_ones_and_can_be_captured(driver, kernels, framework):
    y, x = framework.ndarray(driver, floats(0)), InterfaceArray(driver, floats(1))
    add = warmed(kernels.add, y, y, 1, global_size=1)
    add(y, x, 1, global_size=1)
    alive = weakref.ref(x)
    del x
    driver.finish()
    framework.current = driver.new_stream()
    graph = driver.stream(framework.current).graph = []
    add(y, y, 1, global_size=1)
    framework.current = 0
    assert is_quick(add, y, y, 1, global_size=1)
    assert (alive(), len(graph), y.get()) == (None, 1, [2])


def test_cupys_arrays_stay_on_the_gpu_even_where_they_have_a_buffer(driver, kernels, monkeypatch):
    """They have one on machines with unified memory."""
    cupy = cupy_like(driver)
    y = cupy.ndarray(driver, floats(1))
    cupy.ndarray = type("ndarray", (bytearray,), {"__getattr__": lambda _, name: getattr(y, name)})
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    kernels.add(cupy.ndarray(4), cupy.ndarray(4), 1, global_size=1)
    assert y.get() == [2]


@pytest.mark.parametrize("kind", [InterfaceArray, DLPackArray])
def test_the_legacy_and_per_thread_streams_have_their_own_handles(driver, kernels, kind):
    y = kind(driver, floats(0), stream=driver.new_stream())
    for handle, expected in ((1, 0), (2, 2)):
        y.fill_later(handle)
        kernels.add(y, y, 1, global_size=1, stream=handle)
        assert driver.launches[-1].stream is driver.stream(expected)
        driver.launches[-1].stream.finish()
        assert y.view[0] == 2 * handle


def test_a_stream_may_be_given_in_each_frameworks_way(driver, kernels):
    y, handle = InterfaceArray(driver, floats(1)), driver.new_stream()
    ways = [{"cuda_stream": handle}, {"ptr": handle}, {"handle": handle}, {"__cuda_stream__": lambda: (0, handle)}]
    ways += [{"native_handle": handle}, {"handle": type("CUstream", (), {"__int__": lambda _: handle})()}]
    for stream in [handle, np.uint64(handle), *(SimpleNamespace(**way) for way in ways)]:
        kernels.add(y, y, 1, global_size=1, stream=stream)
        assert driver.launches[-1].stream is driver.stream(handle)
    for wrong, error in (("fast", TypeError), (True, TypeError), (1.0, TypeError), (-1, ValueError)):
        with pytest.raises(error, match=r"main\.add: stream"):
            kernels.add(y, y, 1, global_size=1, stream=wrong)


@pytest.mark.parametrize("kind", [InterfaceArray, DLPackArray])
def test_arrays_live_until_the_kernel_is_done_and_no_longer(driver, kernels, kind):
    y, x = InterfaceArray(driver, floats(1)), kind(driver, floats(10))
    kernels.add(y, x, 1, global_size=1, stream=0)
    alive = weakref.ref(x)
    del x
    kernels.add(y, y, 1, global_size=1)
    gc.collect()
    assert y.get() == [22]
    kernels.add(y, y, 1, global_size=1)
    assert alive() is None
    assert count(driver, "EventCreate") == 2


def test_a_frameworks_array_is_kept_alive_on_a_stream_that_it_does_not_know(driver, kernels, framework):
    y = framework.ndarray(driver, floats(1))
    kernels.add(y, framework.ndarray(driver, floats(10)), 1, global_size=1, stream=driver.new_stream())
    driver.finish()
    assert y.get() == [11]


def test_launches_can_be_captured_even_the_first(driver, kernels, framework, gpu):
    framework.current = driver.new_stream()
    y, x = framework.ndarray(driver, floats(0)), InterfaceArray(driver, floats(5), stream=driver.new_stream())
    graph = driver.stream(framework.current).graph = []
    kernels.add(y, x, 1, global_size=1)
    kernels.add(y, y, 1, global_size=1)
    with pytest.raises(ValueError, match=r"a host array .* capture"):
        kernels.add(y, floats(1), 1, global_size=1, device=gpu)
    with pytest.raises(ValueError, match=r"printf .* capture"):
        kernels.say(1, global_size=1, device=gpu, stream=framework.current)
    with pytest.raises(ValueError, match="an array's stream is being captured"):
        kernels.add(y, y, 1, global_size=1, stream=driver.new_stream())
    assert y.get() == [0]
    for operation in graph * 2:
        operation()
    assert y.get() == [30]


def test_a_launch_does_not_spoil_another_streams_capture(driver, kernels, gpu):
    y, host = InterfaceArray(driver, floats(1)), floats(1)
    kernels.add(y, y, 1, global_size=1)
    driver.stream(driver.new_stream()).graph = []
    kernels.add(host, y, 1, global_size=1, device=gpu)
    assert host == 3
    assert driver.thread.mode == 0


def test_threads_launch_on_several_devices(driver, kernels):
    start = threading.Barrier(4)

    def work(number):
        y, x = (InterfaceArray(driver, floats(value), device=number % 2) for value in (0, number))
        start.wait()
        for _ in range(25):
            kernels.add(y, x, number, global_size=1)
        return y, x

    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(work, range(4)))
    assert [y.get() for y, _ in results] == [[0], [25], [100], [225]]


def test_a_prepared_launch_repeats_a_call(driver, kernels, framework, gpu):
    y, host = framework.ndarray(driver, floats(1), device=1), floats(1)
    launch = kernels.add.prepare(y, framework.ndarray(driver, floats(10), device=1), 1, global_size=1)
    gc.collect()
    launch()
    driver.thread.device = 1
    launch()
    assert y.get() == [21]
    launch = kernels.add.prepare(host, host, 1, global_size=1, device=gpu)
    launch()
    launch()
    assert host == 4


def test_host_arrays_are_copied_in_and_only_writable_ones_back(driver, package, kernels, gpu):
    y, x = floats(1, 2), floats(10, 20)
    x.flags.writeable = False
    kernels.add(y, x, 1, global_size=2, device=gpu)
    assert y.tolist() == [11, 22]
    assert (count(driver, "HtoD"), count(driver, "DtoH")) == (2, 1)
    kernels.add(y, floats(), 1, global_size=0, device=driver.kind)
    assert len(driver.launches) == 1
    kernels.add(y, x, 1, global_size=2, device=gpu, stream=driver.new_stream())
    assert (y.tolist(), count(driver, "Alloc", "Malloc")) == ([21, 42], 2), "the same memory serves again"
    package.Device(gpu).free_unused()
    assert not driver.allocations


def test_host_arrays_that_overlap_still_do(kernels, gpu):
    y = floats(1, 2, 3, 4, 5, 6)
    kernels.add(y[1:2], y, 10, global_size=1, device=gpu)
    kernels.add(y[2:], y[:3], 100, global_size=1, device=gpu)
    assert y.tolist() == [1, 12, 103, 4, 5, 6]
    with pytest.raises(ValueError, match="overlaps another"):
        kernels.wide(y[1:], y, global_size=1, device=gpu)


def test_alignment_matters_for_device_arrays_only(driver, kernels, gpu):
    with pytest.raises(ValueError, match=r"wide: the argument '__global float4 \*y' must be aligned to 16 bytes"):
        kernels.wide(InterfaceArray(driver, floats(1, 2, 3, 4), offset=4), None, global_size=1)
    host = floats(0, 1, 2, 3, 4)
    kernels.wide(host[1:], floats(), global_size=1, device=gpu)
    assert host.tolist() == [0, 2, 3, 4, 5]


def test_arrays_on_different_devices_are_refused(driver, kernels, gpu):
    first, second = (InterfaceArray(driver, floats(1), device) for device in (0, 1))
    kind = driver.kind
    for y, x, device, message in (
        (first, second, None, f"'__global const float \\*x' is on {kind}:1, but 'y' is on {kind}:0"),
        (first, floats(1), None, "is on cpu, but 'y' is on .*; name the GPU in device="),
        (floats(1), first, None, f"is on {kind}:0, but 'y' is on cpu"),
        (second, second, gpu, f"is on {kind}:1, but device='{gpu}'"),
    ):
        with pytest.raises(ValueError, match=message):
            kernels.add(y, x, 1, global_size=1, device=device)
    assert not driver.launches


@pytest.mark.parametrize("kind", [InterfaceArray, DLPackArray])
def test_wrong_device_arrays_are_refused(driver, kernels, kind):
    with pytest.raises(TypeError, match="must hold float, not double"):
        kernels.wide(kind(driver, np.zeros(4)), None, global_size=1)
    strided, read_only = kind(driver, np.zeros(8, np.float32)), kind(driver, np.zeros(4, np.float32))
    strided.view, read_only.view.flags.writeable = strided.view[::2], False
    with pytest.raises(ValueError, match="must be C-contiguous"):
        kernels.wide(strided, None, global_size=1)
    with pytest.raises(ValueError, match="must be writable"):
        kernels.wide(read_only, None, global_size=1)


def test_host_memory_that_claims_to_be_on_a_gpu_is_refused(kernels):
    host = floats(1, 2, 3, 4)
    with pytest.raises(RuntimeError, match="no GPU has an array at 0x"):
        kernels.wide(SimpleNamespace(__cuda_array_interface__=host.__array_interface__), None, global_size=1)


def test_local_memory_goes_up_to_the_devices_limit(driver, package, gpu):
    most = {"cuda": 99 << 10, "hip": 64 << 10}[driver.kind]
    size = most - 1024 - 16
    out = np.array([size // 4 % 256], np.int32)
    package.main.stage(out, package.Local(size), package.Local(16), size // 4, global_size=1, device=gpu)
    assert out == 211
    with pytest.raises(ValueError, match=f"stage: needs {most + 1} bytes of local memory; {gpu} has {most}"):
        package.main.stage(out, package.Local(size), package.Local(17), 1, global_size=1, device=gpu)


@pytest.mark.parametrize("shape", [(65537, 2), (1, 65536)])
def test_grids_past_the_limits_in_y_and_z_are_split(driver, kernels, gpu, shape):
    out = np.zeros((*shape[::-1], 4), np.uint32)
    kernels.where(out, global_size=(1, *shape), local_size=(1, 1, 1), global_offset=(0, 7, 9), device=gpu)
    z, y = np.indices(shape[::-1])
    assert (out == np.stack(np.broadcast_arrays(y + 7, z + 9, shape[0], 3), -1)).all()
    assert len(driver.launches) == 2


def test_ranges_past_the_other_limits_are_refused(driver, kernels, gpu):
    out = np.zeros(1, np.int32)
    too_large = [(2**31, 1), ((1, 1025), (1, 1025))]
    too_large.append(((1, 1, 128), (1, 1, 128)) if driver.kind == "cuda" else (2**32, 256))
    for total, local in too_large:
        with pytest.raises(ValueError, match=r"size: .*too large"):
            kernels.size(out, global_size=total, local_size=local, device=gpu)


def test_the_work_group_is_the_required_one_or_a_large_divisor(kernels, gpu):
    out = np.zeros(1, np.int32)
    for kernel, total, expected in ((kernels.size, 1024, 256), (kernels.size, 1000, 250), (kernels.fixed, 64, 4)):
        kernel(out, global_size=total, device=gpu)
        assert out == expected


def test_printf_and_images_work(driver, package, gpu, capsys):
    package.main.say(42, global_size=2, device=gpu)
    assert capsys.readouterr().out == "42 and more\n" * 2
    out, pixels = floats(0), floats(1, 2, 3, 5).reshape(2, 2)
    for image in (pixels, DLPackArray(driver, pixels)):
        out[0] = 0
        package.main.pixel(out, image, package.Sampler(filter="linear"), global_size=1, device=gpu)
        assert out == 4


def test_a_drivers_failure_is_named_and_leaks_nothing(driver, package, gpu):
    symbol = {"cuda": "cuLaunchKernel", "hip": "hipModuleLaunchKernel"}[driver.kind]
    driver.failing[symbol] = 700
    y = floats(1)
    with pytest.raises(package.DeviceError, match=f"{symbol} failed with (CUDA_ERROR_ILLEGAL_ADD|hipErrorIllegalAdd)"):
        package.main.add(y, y, 1, global_size=1, device=gpu)
    package.Device(gpu).free_unused()
    assert not driver.allocations
    driver.failing.clear()
    package.main.add(y, y, 1, global_size=1, device=gpu)
    assert y == 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_that_it_cannot_use_the_gpu(driver, kernels, framework):
    driver.thread.device = 0
    y = framework.ndarray(driver, floats(1))
    kernels.add(y, y, 1, global_size=1)
    if (child := os.fork()) == 0:
        try:
            kernels.add(y, y, 1, global_size=1)
        finally:
            os._exit(7 if '"spawn"' in str(sys.exception()) else 1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


HIDDEN_WRITES = """
kernel void by_number(global const int *p, int n) { *(global int *)((size_t)p + n) = 7; }
kernel void by_table(global const int *p, int n) {
  global const int *all[] = {p, p + 1};
  *(global int *)all[n / 4] = 7;
}
kernel void only_reads(global const int *p, int n, global int *out) {
  global const int *all[] = {p, p + 1};
  *out = *all[n / 4];
}
"""


def test_a_write_that_the_build_cannot_see_through_a_const_pointer_comes_back(build, plug, driver, gpu):
    kernels = plug(driver, build.package(HIDDEN_WRITES, targets=["nvptx:sm_80", "amdgcn:gfx1100"])).main
    for kernel in (kernels.by_number, kernels.by_table):
        kernel(values := np.zeros(3, np.int32), 4, global_size=1, device=gpu)
        assert values.tolist() == [0, 7, 0]
    kernels.only_reads(np.int32([5, 6]).tobytes(), 4, out := np.zeros(1, np.int32), global_size=1, device=gpu)
    assert out[0] == 6
