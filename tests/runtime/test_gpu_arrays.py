"""What is particular to device arrays on CUDA and HIP: the pool, streams, contexts and other libraries."""

import ctypes
import os
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from clcbuild.runtime import interchange
from support.projects import CPU
from support.repeated_calls import is_quick, warmed
from support.stand_ins import Cuda
from support.stand_ins.arrays import InterfaceArray, cupy_like, torch_like
from support.stand_ins.model import KERNEL_SECONDS

SOURCE = "kernel void add(global float *y, global const float *x) { y[get_global_id(0)] += x[get_global_id(0)]; }"
only_cuda = pytest.mark.parametrize("driver", [13000, 11080], indirect=True, ids=["cuda13", "cuda11"])


@pytest.fixture(scope="module")
def built(build):
    return build.package(SOURCE, targets=[CPU, "nvptx:sm_80", "amdgcn:gfx1100"])


@pytest.fixture
def package(plug, driver, built):
    return plug(driver, built)


@pytest.fixture
def gpu(package):
    return package.Device()


def ones(device, count=1):
    return device.array([1] * count, "float32")


def allocations_made(driver):
    return driver.calls["cuMemAlloc_v2"] + driver.calls["hipMalloc"]


def float_at(address):
    return ctypes.c_float.from_address(address).value


def test_the_best_device_is_the_first_gpu_that_a_binary_fits_or_else_the_cpu(plug, built):
    assert plug(Cuda(["sm_75", "sm_90"]), built).Device().name == "cuda:1"
    package = plug(Cuda(["sm_75"]), built)
    assert package.Device().name == "cpu"
    (hip,) = (each for each in package.devices() if each.name == "hip")
    for attempt in (lambda: package.Device("hip"), lambda: hip.zeros(1), lambda: hip.memory_bytes):
        with pytest.raises(package.DeviceError, match="cannot use hip: ROCm's HIP runtime is not installed"):
            attempt()
    with pytest.raises(TypeError, match="a device has a name such as"):
        package.Device(0)


def test_queries_start_no_context(driver, package, gpu):
    found = gpu.compute_units, gpu.memory_bytes, gpu.local_memory_bytes, gpu.max_work_group_size, gpu.sub_group_size
    assert found == {"cuda": (28, 8 << 30, 99 << 10, 1024, 32), "hip": (48, 8 << 30, 64 << 10, 1024, 32)}[driver.kind]
    assert gpu is package.Device(driver.kind) and gpu in package.devices()
    assert not getattr(driver, "retained", None)


def test_a_launch_is_two_calls_and_an_allocation_at_most_one(driver, package, gpu):
    y, x = ones(gpu), ones(gpu)
    add = warmed(package.main.add, y, x, global_size=1)
    gpu.empty(100)
    driver.calls.clear()
    add(y, x, global_size=1)
    assert driver.calls.total() == 2
    gpu.empty(99)
    assert driver.calls.total() <= 3 and y.get() == 4


def test_the_threads_device_is_left_as_it_was(driver, package):
    second = package.Device(f"{driver.kind}:1")
    y, before = ones(second), driver.selected
    for _ in range(3):
        package.main.add(y, y, global_size=1)
    assert (y.get(), driver.selected) == (8, before)


def test_nothing_waits_but_transfers_the_timer_and_synchronize(driver, package, gpu):
    y = ones(gpu)
    address = next(iter(driver.allocations))
    package.main.add(y, y, global_size=1)
    with gpu.timer() as timer:
        for _ in range(3):
            package.main.add(y, y.copy(), global_size=1)
            gpu.zeros(1).fill(7)
            gpu.empty(3, "float64").fill(0.1)
    package.main.add(y, y, global_size=1)
    assert float_at(address) == 1
    assert (timer.seconds, float_at(address)) == (3 * KERNEL_SECONDS, 16)
    gpu.synchronize()
    assert float_at(address) == 32


def test_running_out_of_memory_frees_what_is_unused_and_leaves_the_rest_usable(driver, package):
    driver.memory_bytes = 1 << 20
    gpu = package.Device()
    y = ones(gpu)
    gpu.empty(200_000, "uint8")
    cycle = [gpu.empty(600_000, "uint8")]
    cycle.append(cycle)
    del cycle
    large = gpu.empty(1_000_000, "uint8")
    with pytest.raises(package.DeviceError, match=r":0 is out of memory: .* needs 400,000 bytes") as caught:
        gpu.zeros(100_000)
    assert isinstance(caught.value, MemoryError)
    with pytest.raises(MemoryError, match=r"add: .* no room to copy '__global float \*y'"):
        package.main.add(np.zeros(100_000, np.float32), y, global_size=1, device=gpu)
    del large
    package.main.add(y, ones(gpu, 100_000), global_size=1)
    assert y.get() == 2


def test_the_pool_keeps_at_most_a_quarter_of_the_gpu_and_frees_behind_kernels(driver, package):
    driver.memory_bytes = 1 << 20
    gpu = package.Device()
    y = gpu.zeros(1)
    for count in range(10_000, 100_000, 10_000):
        (x := gpu.empty(count)).fill(1)
        package.main.add(y, x, global_size=1)
        del x
        assert sum(size for size, _ in driver.allocations.values()) <= (1 << 18) + 512
    assert y.get() == 9


def test_work_on_another_stream_is_in_order_with_the_arrays_own(driver, package, gpu):
    y, stream = gpu.zeros(1), driver.new_stream()
    for _ in range(2):
        (x := gpu.empty(1)).fill(5)
        package.main.add(y, x, global_size=1, stream=stream)
        assert driver.launches[-1].stream is driver.stream(stream)
        del x
        gpu.zeros(1)
    theirs = InterfaceArray(driver, np.float32([0]), stream=driver.new_stream())
    theirs.fill_later(100)
    package.main.add(y, theirs, global_size=1)
    assert y.get() == 110


@pytest.mark.parametrize("side", [False, True], ids=["default stream", "side stream"])
def test_a_frameworks_array_beside_ours_needs_events_only_on_another_stream(driver, package, gpu, monkeypatch, side):
    monkeypatch.setitem(sys.modules, "torch", torch := torch_like(driver))
    torch.current = driver.new_stream() if side else 0
    y, theirs = gpu.zeros(1), torch.Tensor(driver, np.float32([0]), stream=torch.current)
    for value in (1, 10, 100):
        theirs.fill_later(value)
        package.main.add(y, theirs, global_size=1)
        (x := gpu.empty(1)).fill(2 * value)
        package.main.add(theirs, x, global_size=1)
        x.fill(0)
    assert (y.get(), theirs.get(), theirs.version) == (111, [300], 3)
    assert sum(count for name, count in driver.calls.items() if "WaitEvent" in name) == 12 * side


@only_cuda
def test_a_frameworks_default_stream_is_another_once_the_thread_has_another_context(driver, package, gpu, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := cupy_like(driver))
    y, theirs = gpu.zeros(1), cupy.ndarray(driver, np.float32([1]))
    add = warmed(package.main.add, y, theirs, global_size=1)
    driver.thread.foreign = driver.new_context()
    driver.thread.foreign.default_stream.add(lambda: theirs.view.fill(10))
    driver.primary[0].default_stream.finish()
    add(y, theirs, global_size=1)
    assert y.get() == 12


def test_a_call_with_host_arrays_is_checked_once_and_keeps_none_of_them(package, gpu):
    first, second = np.ones(2, np.float32), np.float32([1, 2, 3])
    add = package.main.add
    add(first[:1], first[1:], global_size=1, device=gpu)
    assert is_quick(add, second[2:], second[1:2], global_size=1, device=gpu)
    assert (first.tolist(), second.tolist()) == ([2, 1], [1, 2, 5])
    alive, first = weakref.ref(first), None
    assert alive() is None


def test_an_array_that_names_no_gpu_is_placed_anew_in_each_call(driver, package):
    for ordinal in (0, 1, 0):
        y = InterfaceArray(driver, np.float32([1]), ordinal)
        package.main.add(y, y, global_size=1)
        assert (driver.launches[-1].function.device, y.get()) == (ordinal, [2])


def test_arrays_can_be_made_and_used_during_a_capture(driver, package, gpu):
    y, stream = ones(gpu), driver.new_stream()
    graph = driver.stream(stream).graph = []
    x = ones(gpu)
    package.main.add(y, x, global_size=1, stream=stream)
    gpu.empty(5000)
    gpu.free_unused()
    for operation in graph * 3:
        operation()
    assert y.get() == 4


def test_dlpack_makes_the_consumers_stream_wait_and_keeps_the_memory_from_reuse(driver, package, gpu):
    x, stream = ones(gpu, 6).reshape(3, 2), driver.new_stream()
    package.main.add(x, x, global_size=6)
    _, address, traits = found = interchange._from_dlpack(_only_dlpack(x[1:]), lambda _: (stream, False))
    assert traits.fields[:5] == (16, (2, 2), "float", True, gpu.name)
    driver.stream(stream).finish()
    assert float_at(address) == 2
    seen = []
    driver.stream(stream).add(lambda: seen.append(float_at(address)))
    del x, found, _
    gpu.zeros(6).get()
    gpu.synchronize()
    made, _ = allocations_made(driver), [gpu.empty(6), gpu.empty(6)]
    assert seen == [2] and allocations_made(driver) == made, "after the wait it serves again"


def _only_dlpack(array):
    return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)


def test_memory_that_was_lent_does_not_pile_up(driver, gpu):
    for _ in range(40):
        gpu.empty(1).__dlpack__()
    assert allocations_made(driver) == 32


def test_the_cuda_array_interface_gives_a_stream_to_wait_for_or_has_waited(driver, package, gpu):
    x = ones(gpu, 4)
    package.main.add(x, x, global_size=4)
    interface = x[2:].__cuda_array_interface__
    assert (interface["shape"], interface["typestr"], interface["version"]) == ((2,), "<f4", 3)
    assert (interface["stream"], float_at(interface["data"][0])) == {"cuda": (1, 1), "hip": (None, 2)}[driver.kind]
    with pytest.raises(TypeError, match=r"NumPy cannot reach .* get\(\)"):
        np.asarray(x)
    assert np.from_dlpack(x, device="cpu").tolist() == [2] * 4


def test_arrays_move_between_devices_and_a_launch_refuses_a_mixture(driver, package, gpu):
    with pytest.raises(ValueError, match=f"is on {gpu}, but device='cpu'$"):
        package.main.add(ones(gpu), ones(gpu), global_size=1, device="cpu")
    second, cpu = package.Device(f"{driver.kind}:1"), package.Device("cpu")
    x, y = second.array(ones(gpu)), cpu.zeros(1)
    y.set(x)
    package.main.add(y, x, global_size=1, device=second)
    assert y.get() == 2
    with pytest.raises(ValueError, match=f"is on {second.name}, but 'y' is on {gpu.name}"):
        package.main.add(ones(gpu), x, global_size=1)


@only_cuda
def test_arrays_stay_in_the_primary_context_whatever_the_threads_is(driver, package, gpu):
    driver.thread.foreign = own = driver.new_context()
    y = ones(gpu)
    for _ in range(3):
        package.main.add(y, y, global_size=1)
    assert {launch.stream for launch in driver.launches} == {driver.primary[0].default_stream}
    assert y.get() == 8 and driver.thread.foreign is own


@only_cuda
@pytest.mark.parametrize("restarted", [False, True])
def test_a_reset_ends_the_arrays_and_the_pool_but_not_the_device(driver, package, gpu, restarted):
    old = ones(gpu)
    add = warmed(package.main.add, old, old, global_size=1)
    gpu.zeros(1).get()
    driver.reset()
    if restarted:
        driver.activate()
    for _ in range(2):
        for use in (old.get, old.copy, lambda: old.fill(0), lambda: add(old, old, global_size=1)):
            with pytest.raises(package.DeviceError, match="ended when cuda:0 was reset"):
                use()
        new = ones(gpu)
        add(new, new, global_size=1)
        assert new.get() == 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_that_it_cannot_have_arrays(gpu):
    ones(gpu)
    if (child := os.fork()) == 0:
        try:
            gpu.empty(1)
        finally:
            os._exit(7 if '"spawn"' in str(sys.exception()) else 1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
